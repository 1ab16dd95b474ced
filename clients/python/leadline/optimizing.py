"""`optimize`: a campaign run on a Python function."""

import copy
import inspect
import os
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from leadline import arguments, evaluations, limits, scalars, specs
from leadline.client import Campaign, Client, local
from leadline.display import Shown
from leadline.errors import FailedPrecondition, InvalidArgument, quoted
from leadline.fingerprints import fingerprint
from leadline.v1 import campaign_pb2
from leadline.values import Leader, Report, Trial, TrialList

_FUNCTION = "function"  # the label that holds the fingerprint of what a trial was run with


@dataclass(frozen=True)
class Optimum(Shown):
    """What `optimize` found. `best` and `parameters` are None if no trial completed within the constraints."""

    best: Leader | None
    parameters: dict[str, Any] | None  # the best trial's, as the function got them
    campaign: Campaign
    trials: TrialList = field(repr=False)


def optimize(
    function: Callable[..., Any],
    campaign: str | os.PathLike[str] | Mapping[str, Any] | Campaign,
    *,
    budget: int | None = None,
    client: Client | None = None,
    resume: bool | Literal["changed"] = False,
    catch: type[Exception] | tuple[type[Exception], ...] = (),
) -> Optimum:
    """Calls `function` on one suggestion after another, until the campaign has spent its budget.

    The function takes the parameters by name or as one dict, and returns a number or a mapping of results. Without
    `objectives`, its `value` is minimised. Trials are stored by `client`, or else in the folder .leadline.
    `resume=True` goes on with a named campaign, and `resume="changed"` does so though the function has changed.
    NaN, or an exception of a kind in `catch`, fails the trial. Any other leaves it pending, and is raised.
    """
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise scalars.wrong(function, "a plain function of the parameters", "function")
    if resume not in (True, False, "changed"):
        raise scalars.wrong(resume, 'True, False or "changed"', "resume")
    version, source = fingerprint(function), campaign
    with ExitStack() as on_failure:
        if isinstance(campaign, Campaign):
            campaign.status()
            budget = _budget(budget, campaign.spec.get("budget"), "simulator" in campaign.spec)
        else:
            spec = _completed(specs.load(campaign), function, budget, bool(resume))
            client = client or on_failure.enter_context(local())
            campaign, budget = evaluations.open_campaign(client, spec, resume=bool(resume)), spec.budget
        ours = [trial for trial in campaign.trials() if _FUNCTION in trial.labels and not trial.excluded]
        if resume != "changed" and any(t.state != "pending" and t.labels[_FUNCTION] != version for t in ours):
            raise FailedPrecondition(
                f"is not the one that gave the results in {quoted(campaign.name)}; give the campaign another name, "
                'or pass resume="changed" if they still hold',
                field="function",
            )
        if budget != campaign.spec.get("budget"):
            campaign.update(budget=budget)
        waiting, texts = [trial for trial in ours if trial.state == "pending"], arguments.given_as_text(source)
        try:
            while waiting := waiting or campaign.suggest(labels={_FUNCTION: version}):
                report = _evaluate(function, campaign, waiting.pop(0), texts, catch)
                _store(campaign, replace(report, labels={**report.labels, _FUNCTION: version}))
        except BaseException as stop:
            stop.add_note(
                f"The trials so far are kept. To go on, name the campaign {campaign.name!r} with resume=True."
            )
            raise
        parameters = arguments.of(best, campaign._vocabulary, texts) if (best := campaign.best()) else None
        found = Optimum(best, parameters, campaign, campaign.trials())
        on_failure.pop_all()  # the campaign stays usable, until the program ends
        return found


def _budget(given: int | None, declared: int | None, has_simulator: bool) -> int:
    if has_simulator:
        raise InvalidArgument("would compete with the function; remove it", field="simulator")
    if (budget := declared if given is None else given) is None:
        raise InvalidArgument("is missing; say how often to call the function, as in budget=30", field="budget")
    return scalars.whole(budget, "budget")


def _completed(
    spec: campaign_pb2.CampaignSpec, function: object, budget: int | None, resume: bool
) -> campaign_pb2.CampaignSpec:
    spec = copy.deepcopy(spec)  # it may be the caller's own
    spec.budget = _budget(budget, spec.budget if spec.HasField("budget") else None, spec.HasField("simulator"))
    if resume and not spec.name:
        raise InvalidArgument("is missing; name the campaign to resume", field="name")
    spec.name = spec.name or evaluations.fresh_name(getattr(function, "__name__", "function").strip("<>"))
    if not spec.objectives:
        spec.objectives.add(name="value", goal="minimize")
    return spec


def _evaluate(
    function: Callable[..., Any],
    campaign: Campaign,
    trial: Trial,
    texts: arguments.Texts,
    catch: type[Exception] | tuple[type[Exception], ...],
) -> Report:
    declared, objectives = campaign._vocabulary.parameters_of(trial.family), campaign._vocabulary.objectives
    call = arguments.bound(function, arguments.of(trial, campaign._vocabulary, texts))
    try:
        returned = call()
    except catch as failure:
        return Report(trial.id, state="failed", reason=repr(failure)[: limits.REASON_LENGTH])
    outputs = dict(scalars.pairs(returned, "function")) if hasattr(returned, "items") else {}
    if scalars.is_number(returned):
        outputs = {objectives[0]: returned}
    report = evaluations.outcome(trial.id, outputs, objectives)
    is_failure = scalars.is_number(returned) and report.state == "failed"
    if not is_failure and not outputs.keys() >= set(objectives):
        wanted = f"{'a number, or ' * (len(objectives) == 1)}a mapping with {', '.join(map(quoted, objectives))}"
        raise InvalidArgument(f"returned {returned!r:.500}; return {wanted}", field="function")
    return replace(report, results={name: value for name, value in report.results.items() if name not in declared})


def _store(campaign: Campaign, report: Report) -> None:
    """A result may have cost hours, so a first Ctrl-C waits until it is stored."""
    request_id = uuid.uuid4().hex

    def send() -> None:
        if new := [name for name in report.results if name not in campaign._vocabulary.results]:
            campaign.update(results=[*campaign.spec.get("results", ()), *new])
        campaign.report_many([report], request_id=request_id)

    try:
        send()
    except KeyboardInterrupt:
        send()
        raise
    except Exception as failure:
        failure.add_note(f"Trial {report.trial_id} gave {report.results}.")
        raise
