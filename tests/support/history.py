"""A record of what clients sent and were told, and a checker of that record against promises 1 to 7.

The checker uses none of the server's code. To let it trace effects to calls, a client puts each call's request id in
the label `call` of the trials that it makes, and in the reason of its reports, and reports only what is news.
"""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from leadline.v1 import campaign_pb2 as pb

_SPENDING = (pb.TRIAL_STATE_PENDING, pb.TRIAL_STATE_COMPLETED, pb.TRIAL_STATE_FAILED)


@dataclass
class Call:
    """A SuggestTrials, AddTrials or ReportTrials request. With no answer and no refusal, its fate is unknown."""

    request: object
    answers: list = field(default_factory=list)  # one for each time that it was sent and answered
    refused: bool = False

    @property
    def reports(self):
        return getattr(self.request, "reports", [])


@dataclass
class History:
    """One campaign's calls, and how it stood once faults had stopped and its loop, if any, had come to rest."""

    calls: list
    campaign: pb.Campaign
    trials: list
    events: list
    most_runs_at_once: int = 0

    def __post_init__(self):
        self.by_id = {trial.id: trial for trial in self.trials}
        self.events_of, self.reported_by, self.made_by = defaultdict(list), defaultdict(list), defaultdict(list)
        for event in self.events:
            self.events_of[event.trial_id].append(event)
            self.reported_by[event.reason].append(event.trial_id)
        for trial in self.trials:
            self.made_by[_pairs(trial.labels).get("call")].append(trial.id)


def violations(history):
    """Each broken promise, as (its number, what was seen)."""
    checks = (_durable, _one_effect, _whole_or_nothing, _counted_once, _valid_suggestions, _within_budget, _ends)
    return [(promise, seen) for promise, check in enumerate(checks, 1) for seen in check(history)]


def _durable(history):
    for call in history.calls:
        for told in call.answers[0].trials if call.answers else ():
            if told.id not in history.by_id or history.by_id[told.id].parameters != told.parameters:
                yield f"acknowledged trial {told.id} is gone, or has another setting"
            elif _standing(told) not in map(_standing, history.events_of[told.id]):
                yield f"what was acknowledged of trial {told.id} is not in its history"
    if [event.sequence for event in history.events] != list(range(1, len(history.events) + 1)):
        yield "the events have a gap"


def _one_effect(history):
    for call in history.calls:
        id = call.request.request_id
        if any(answer != call.answers[0] for answer in call.answers) or (call.answers and call.refused):
            yield f"{id} had two answers"
        if len(set(history.reported_by[id])) < len(history.reported_by[id]):
            yield f"{id} was applied twice"
        if call.answers and not call.reports and history.made_by[id] != [told.id for told in call.answers[0].trials]:
            yield f"{id} made other trials than it answered with"


def _whole_or_nothing(history):
    for call in history.calls:
        id = call.request.request_id
        touched = set(history.reported_by[id])
        if call.refused and (touched or history.made_by[id]):
            yield f"{id} was refused, but had an effect"
        if call.reports and (touched or call.answers) and touched != {report.trial_id for report in call.reports}:
            yield f"the plate of {id} is stored in part"


def _counted_once(history):
    sent = {(call.request.request_id, report.trial_id): report for call in history.calls for report in call.reports}
    for trial in history.trials:
        events = history.events_of[trial.id]
        if not events or _standing(events[-1]) != _standing(trial):
            yield f"trial {trial.id} is not as its history leaves it"
        for before, after in itertools.pairwise(events):
            report, results = sent.get((after.reason, trial.id)), _pairs(after.results)
            if not _pairs(before.results).items() <= results.items() and not (report and report.correction):
                yield f"a result of trial {trial.id} changed without a correction"
            if report and not _pairs(report.results).items() <= results.items():
                yield f"trial {trial.id} does not hold what was reported"
    for state, code in pb.TrialState.items()[1:]:
        stated = getattr(history.campaign, state.removeprefix("TRIAL_STATE_").lower())
        if stated != sum(trial.state == code for trial in history.trials):
            yield f"the count of {state} is wrong"


def _valid_suggestions(history):
    spec, seen = history.campaign.spec, set()
    for trial in history.trials:
        setting = tuple(getattr(value, value.WhichOneof("kind")) for value in trial.parameters)
        if trial.origin == "suggested":
            if not all(map(allows, spec.parameters, setting, strict=True)):
                yield f"trial {trial.id} is outside the space"
            if setting in seen and not spec.replicates:
                yield f"trial {trial.id} is a repeat"
        seen.add(setting)


def allows(parameter, value):
    if parameter.choices or parameter.values:
        return value in (parameter.choices or parameter.values)
    low, step, exact = (Decimal(repr(number)) for number in (parameter.min, parameter.step, value))
    return parameter.min <= value <= parameter.max and (not step or (exact - low) % step == 0)


def _within_budget(history):
    """Late results may take the total past the budget; a new trial may not."""
    spec, states, counts = history.campaign.spec, {}, Counter()
    parallel = spec.parallel or 1
    imported = {trial.id for trial in history.trials if trial.origin == "imported"}
    for event in history.events:
        if event.trial_id and event.trial_id not in imported:
            counts[states.get(event.trial_id)] -= 1
            counts[event.state] += 1
            states[event.trial_id] = event.state
        if event.kind in ("suggested", "added", "repeated"):
            if spec.budget and sum(counts[state] for state in _SPENDING) > spec.budget:
                yield f"trial {event.trial_id} passes the budget"
            if spec.simulator.name and event.kind == "suggested" and counts[pb.TRIAL_STATE_PENDING] > parallel:
                yield f"trial {event.trial_id} was suggested with no free slot"
    if history.campaign.spent != sum(counts[state] for state in _SPENDING):
        yield "the spent budget is miscounted"
    if history.most_runs_at_once > parallel:
        yield f"{history.most_runs_at_once} simulations ran at once"


def _ends(history):
    """Without a simulator, a pending trial waits for a person, who finds it in the list."""
    campaign = history.campaign
    waits_visibly = campaign.state == pb.CAMPAIGN_STATE_PAUSED and campaign.reason
    if campaign.spec.simulator.name and campaign.state != pb.CAMPAIGN_STATE_FINISHED and not waits_visibly:
        yield "the loop has neither finished nor paused with a reason"


def _pairs(messages):
    return {message.name: message.value for message in messages}


def _standing(trial_or_event):
    return trial_or_event.state, _pairs(trial_or_event.results)
