"""What the model believes, as people read it."""

from collections.abc import Mapping

from leadline.cli import terminal, views
from leadline.values import Assessment, Estimate, Findings, PhysicsReport, Slices, TransferReport

_BAR = 30  # characters


def estimates(shown: Mapping[str, Estimate]) -> None:
    rows = [
        (name, each.mean, each.sd, views.span(each.lower, each.upper), views.span(each.true_lower, each.true_upper))
        for name, each in shown.items()
    ]
    terminal.table(["result", "mean", "sd", "a measurement (95%)", "the true value (95%)"], rows)


def assessments(shown: Mapping[str, Assessment]) -> None:
    for at, (name, each) in enumerate(shown.items()):
        if at:
            terminal.say()
        measurements = views.count(len(each.measured), "measurement")
        terminal.say(f"{name}{_within(each.family)}: each of {measurements} predicted from the others")
        rows = [
            ("  error", f"{each.error:.3g}", f"guessing the mean gives {each.baseline_error:.3g}"),
            ("  coverage", f"{each.coverage:.0%}", "lie inside their 95% intervals"),
            ("  noise", f"{each.noise:.3g}", "as a standard deviation"),
        ]
        terminal.table(None, rows)
        terminal.say("  importance:")
        shares = each.importances.items()
        terminal.table(None, [(f"    {key}", f"{share:4.0%}", "#" * round(share * _BAR)) for key, share in shares])
    if shown:
        findings(next(iter(shown.values())).findings)


def findings(shown: Findings) -> None:
    if shown.physics:
        physics(shown.physics)
    for name, report in shown.transfer.items():
        transfer(name, report)


def transfer(name: str, report: TransferReport) -> None:
    terminal.say()
    latent = f", in {views.count(report.dimension, 'dimension')}" if report.dimension else ""
    terminal.say(f"{name}: learnt from {views.count(len(report.sources), 'source')} by {report.method}{latent}")
    if report.set_aside:
        terminal.say("none of them helps, so they are set aside and the default model is used")
    if report.directions:
        inputs = [", ".join(f"{key} {part:+.2f}" for key, part in each.loadings.items()) for each in report.directions]
        rows = [(at + 1, f"{each.share:.0%}", inputs[at]) for at, each in enumerate(report.directions)]
        terminal.table(["direction", "share", "inputs"], rows)
    lines = [
        (source, each.rows, f"{each.weight:.2f}", "" if each.agreement is None else f"{each.agreement:.2f}")
        for source, each in report.sources.items()
    ]
    terminal.table(["source", "rows", "weight", "agreement"], lines)


def physics(report: PhysicsReport) -> None:
    if report.constants:
        terminal.say()
        rows = [
            (name, f"{each.value:.4g}", views.span(each.lower, each.upper)) for name, each in report.constants.items()
        ]
        terminal.table(["constant", "value", "95%"], rows)
    terminal.say()
    verdicts = {True: "CONTRADICTED", False: "kept"}
    lines = [(each.text, f"{each.residual:.3g}", verdicts[each.contradicted]) for each in report.equations]
    terminal.table(["equation", "residual", ""], lines)
    for each in report.equations:
        if each.contradicted:
            terminal.say()
            terminal.say(f"WARNING: the data contradict {each.text}, so the model does without it")


def slices(shown: Slices) -> None:
    """All slices of a result are drawn on one scale, so that they can be compared."""
    terminal.say(f"through {views.pairs(shown.through)}{_within(shown.family)}")
    predictions = [prediction for cut in shown.along.values() for prediction in cut.predictions]
    for result in predictions[0]:
        low = min(prediction[result].true_lower for prediction in predictions)
        high = max(prediction[result].true_upper for prediction in predictions)
        for parameter, cut in shown.along.items():
            rows = []
            for value, prediction, allowed in zip(cut.values, cut.predictions, cut.allowed, strict=True):
                each, note = prediction[result], "" if allowed else "breaks a constraint"
                interval = views.span(each.true_lower, each.true_upper)
                rows.append((value, each.median, interval, _whisker(each, low, high), note))
            terminal.say()
            terminal.table([parameter, result, "95%", "", ""], rows)


def _within(family: str) -> str:
    return f" in {family}" if family else ""


def _whisker(estimate: Estimate, low: float, high: float) -> str:
    first, middle, last = (
        round((_BAR - 1) * (number - low) / (high - low or 1))
        for number in (estimate.true_lower, estimate.median, estimate.true_upper)
    )
    return f"|{' ' * first + '-' * (middle - first) + 'o' + '-' * (last - middle):{_BAR}}|"
