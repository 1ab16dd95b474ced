"""Trials, campaigns and events as people read them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from leadline.cli import terminal
from leadline.cli.terminal import Cell
from leadline.values import TRIAL_STATES, Event, Leader, Status, Trial
from leadline.vocabulary import Vocabulary


def pairs(named: Mapping[str, Cell]) -> str:
    return " ".join(f"{name}={terminal.spell(value)}" for name, value in named.items())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(low: float, high: float) -> str:
    return f"{terminal.spell(low)} to {terminal.spell(high)}"


def trials(shown: Sequence[Trial], spec: Mapping[str, Any]) -> None:
    """A row for each trial, without the columns that are empty."""
    if not shown:
        terminal.say("no trials")
        return
    vocabulary = Vocabulary.of(spec)
    columns: list[tuple[str, Sequence[Cell]]] = [
        ("trial", [trial.id for trial in shown]),
        ("state", [trial.state + ", excluded" * trial.excluded for trial in shown]),
        ("family", [trial.family or None for trial in shown]),
        ("role", [role(trial) or None for trial in shown]),
        *(
            (f"{name} ({each['unit']})" if "unit" in each else name, [trial.parameters.get(name) for trial in shown])
            for name, each in vocabulary.parameters.items()
        ),
        *((name, [trial.results.get(name) for trial in shown]) for name in vocabulary.results),
        ("sd", [pairs(trial.sds) or None for trial in shown]),
        ("actual", [pairs(trial.actual) or None for trial in shown]),
        *((f"true {name} (95%)", [_true_value(trial, name) for trial in shown]) for name in vocabulary.results),
        ("labels", [pairs(trial.labels) or None for trial in shown]),
        ("reason", [trial.reason or trial.exclusion_reason or None for trial in shown]),
    ]
    filled = [(name, cells) for name, cells in columns if any(cell is not None for cell in cells)]
    terminal.table([name for name, _ in filled], zip(*(cells for _, cells in filled), strict=True))


def role(trial: Trial) -> str:
    return f"a check of trial {trial.check_of}" if trial.check_of else "the baseline" * (trial.origin == "baseline")


def _true_value(trial: Trial, name: str) -> str | None:
    if not isinstance(trial, Leader) or (estimate := trial.estimates.get(name)) is None:
        return None
    return f"{terminal.spell(estimate.median)} ({span(estimate.true_lower, estimate.true_upper)})"


def recipe(trial: Trial, spec: Mapping[str, Any]) -> None:
    """One trial down the page: its results, its setting, then its labels."""
    declared = Vocabulary.of(spec).parameters_of(trial.family)
    rows: list[tuple[str, Cell, str]] = [
        *((name, value, _result_note(trial, name)) for name, value in trial.results.items()),
        *([("", "", "")] if trial.results else []),
        *([("family", trial.family, "")] if trial.family else []),
        *((name, value, _parameter_note(trial, declared[name])) for name, value in trial.parameters.items()),
        *((f"label {name}", value, "") for name, value in trial.labels.items()),
    ]
    terminal.table(None, [(f"  {name}", f"{terminal.spell(value)} {unit}") for name, value, unit in rows])


def _result_note(trial: Trial, name: str) -> str:
    sd = f"(sd {terminal.spell(trial.sds[name])}) " if name in trial.sds else ""
    true = _true_value(trial, name)
    return f"{sd}measured; the true value is about {true.removesuffix(')')}, 95%)" if true else sd


def _parameter_note(trial: Trial, parameter: Mapping[str, Any]) -> str:
    actual = trial.actual.get(parameter["name"])
    return f"{parameter.get('unit', '')} {'' if actual is None else f'(run at {terminal.spell(actual)})'}".strip()


def best(leader: Leader | None, status: Status) -> None:
    if leader is None:
        _no_best(status)
        return
    several = len(status.spec["objectives"]) > 1
    terminal.say(f"best{' compromise' * several}: trial {leader.id}")
    recipe(leader, status.spec)
    if leader.check:
        _checked(leader, leader.check, status.spec)
    elif leader.luckiest and leader.luckiest.id != leader.id:
        lucky = leader.luckiest
        terminal.say(f"luckiest: trial {lucky.id} measured {pairs(lucky.results)}, which the model puts down to noise")
    if several:
        terminal.say("`leadline pareto` lists every trade-off")


def _checked(leader: Leader, check: Trial, spec: Mapping[str, Any]) -> None:
    settings = pairs(spec["checks"].get("settings", {}))
    terminal.say(f"checked{f' at {settings}' * bool(settings)} in trial {check.id}:")
    if check.state != "completed":
        terminal.say(f"  the check {check.state}, so treat this result with care: {check.reason}")
        return
    baseline = spec["checks"].get("baseline", {}).get("name")
    for objective in spec["objectives"]:
        name = objective["name"]
        if (value := check.results.get(name)) is None:
            continue
        terminal.say(f"  {name} {value:.5g}, where the search had {leader.results[name]:.5g}")
        if leader.baseline and (other := leader.baseline.results.get(name)) is not None:
            terminal.say(f"  the {baseline} has {other:.5g}: {gain(objective, value, other, baseline)}")


def gain(objective: Mapping[str, Any], value: float, other: float, baseline: str) -> str:
    if "target" in objective:
        value, other = abs(value - objective["target"]), abs(other - objective["target"])
    better = value - other if objective.get("goal") == "maximize" else other - value
    size = f"{abs(better / other):.1%}" if other else f"{abs(better):.3g}"
    if not better or size == "0.0%":
        return f"no gain; the best trial is level with the {baseline}"
    return f"a gain of {size} over the {baseline}" if better > 0 else f"no gain; the best trial is {size} worse"


def families(shown: Status) -> None:
    rows = [
        (
            name,
            each.trials,
            f"{each.share:4.0%}",
            f"{pairs(each.best_results)} (trial {each.best_trial_id})" if each.best_trial_id else None,
            None if each.chance is None else f"{each.chance:4.0%}",
        )
        for name, each in shown.families.items()
    ]
    if rows:
        terminal.table(["family", "trials", "share", "best", "chance of the optimum"], rows)


def pareto(leaders: Sequence[Leader], status: Status) -> None:
    if leaders:
        trials(leaders, status.spec)
    else:
        _no_best(status)


def _no_best(status: Status) -> None:
    wanted = " and ".join(each["name"] for each in status.spec["objectives"])
    kept = (
        "keep the constraints, "
        if any("constraints" in each for each in (status.spec, *status.spec.get("families", ())))
        else ""
    )
    why = f"it must have a value for {wanted}, lie within the bounds, {kept}and not be excluded"
    terminal.say(f"no best trial yet: {why if status.completed else 'no results have been reported'}")


def headline(status: Status) -> str:
    return f"{status.name} is {status.state}" + (f": {status.reason}" if status.reason else "")


def status(shown: Status) -> None:
    terminal.say(headline(shown))
    spec = shown.spec
    rows = [
        ("goal", ", ".join(map(_goal, spec["objectives"]))),
        ("parameters", ", ".join(each["name"] for each in spec.get("parameters", ()))),
        *(("constraint", text) for text in spec.get("constraints", ())),
        ("candidates", f"{shown.candidate_count:,}" if shown.candidate_count else ""),
        ("simulator", spec.get("simulator", {}).get("name", "")),
        ("trials", ", ".join(f"{getattr(shown, state):,} {state}" for state in TRIAL_STATES)),
        ("budget", _budget(shown)),
        ("revision", str(shown.revision) if shown.revision > 1 else ""),
    ]
    terminal.table(None, [(f"  {name}", text) for name, text in rows if text])
    families(shown)


def _goal(objective: Mapping[str, Any]) -> str:
    if "target" in objective:
        return f"bring {objective['name']} to {terminal.spell(objective['target'])}"
    return f"{objective['goal']} {objective['name']}"


def campaigns(shown: Sequence[Status]) -> None:
    if not shown:
        terminal.say("no campaigns")
        return
    rows = [(each.name, each.state, *(getattr(each, state) for state in TRIAL_STATES), _budget(each)) for each in shown]
    terminal.table(["campaign", "state", *TRIAL_STATES, "budget"], rows)


def _budget(shown: Status) -> str:
    return "" if shown.budget is None else f"{shown.spent:,} of {shown.budget:,} spent"


def happening(event: Event) -> str:
    subject = "campaign" if event.trial_id is None else f"trial {event.trial_id}"
    what = f"{subject} {event.kind}" + (f" (attempt {event.attempt})" if event.attempt else "")
    what += f"  {event.family}" if event.family else ""
    sds, actual = event.sds and f"sd {pairs(event.sds)}", event.actual and f"run at {pairs(event.actual)}"
    return "  ".join(str(part) for part in (what, pairs(event.results), sds, actual, event.reason) if part)


def event(shown: Event) -> None:
    terminal.say(f"{shown.sequence:>5}  {shown.time}  {happening(shown)}")


def log(text: str, show: Callable[[str], None]) -> None:
    if text.strip():
        show("log:")
        for line in text.expandtabs().splitlines():
            show(f"  {line}")
