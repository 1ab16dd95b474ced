"""Every way that a trial is made or changed. Each works within one transaction, and raises to undo all of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from leadline import limits
from leadline.errors import FailedPrecondition, InvalidArgument, NotFound, quoted
from leadline.v1 import coordinator_pb2 as api
from leadline_services import checks
from leadline_services.coordinator import messages
from leadline_services.coordinator.records import lifecycle
from leadline_services.coordinator.records.lifecycle import Origin, State, Trial
from leadline_services.coordinator.store.ledger import Ledger


def fetch(ledger: Ledger, ids: Sequence[int], field: str) -> list[Trial]:
    """The trials in the order of `ids`. In `field`, {} stands for the position."""
    found = ledger.trials_by_id(ids)
    seen: set[int] = set()
    for at, trial_id in enumerate(ids):
        if trial_id not in found:
            problem = f"there is no trial {trial_id}; list the campaign's trials to see their ids"
            raise NotFound(problem, field=field.format(at))
        if trial_id in seen:
            raise InvalidArgument(f"trial {trial_id} is given twice; give it once", field=field.format(at))
        seen.add(trial_id)
    return [found[trial_id] for trial_id in ids]


def queue(ledger: Ledger, drafts: Sequence[Trial], labels: Mapping[str, str]) -> list[Trial]:
    """Gives new trials their ids, and stores them. The labels are for those that are to be run."""
    ids = ledger.new_ids(len(drafts))
    new = [each if each.id == n else replace(each, id=n) for n, each in zip(ids, drafts, strict=True)]
    return _insert(ledger, [trial if trial.invalid else _labelled(trial, labels, "labels") for trial in new])


def repeat(ledger: Ledger, trial_id: int, labels: Mapping[str, str]) -> Trial:
    (original,) = fetch(ledger, [trial_id], "trial_id")
    if original.origin is Origin.BASELINE or original.invalid:
        what = "an invalid shape" if original.invalid else "the baseline"
        raise FailedPrecondition(
            f"trial {trial_id} is {what}, with no setting to run; choose another", field="trial_id"
        )
    ledger.definition.families[original.family].require_runnable(original.parameters, "trial.parameters")
    require_budget(ledger, 1, "trial_id")
    return queue(ledger, [Trial(0, Origin.REPEATED, original.parameters, family=original.family)], labels)[0]


def add(ledger: Ledger, additions: Sequence[api.NewTrial], field: str) -> list[Trial]:
    if not additions:
        return []
    definition, new = ledger.definition, []
    for at, (trial_id, addition) in enumerate(zip(ledger.new_ids(len(additions)), additions, strict=True)):
        path = f"{field}[{at}]"
        family = definition.family_of(addition.family, addition.parameters, f"{path}.family")
        setting = family.space.read(addition.parameters, f"{path}.parameters")
        outcome = messages.read_outcome(definition, family.name, addition, path)
        if outcome.state is State.PENDING:
            family.require_runnable(setting, f"{path}.parameters")
            trial = Trial(trial_id, Origin.ADDED, setting, family=family.name)
        else:
            trial, _ = lifecycle.apply(Trial(trial_id, Origin.IMPORTED, setting, family=family.name), outcome, path)
        if addition.excluded:
            why = checks.text(addition.exclusion_reason, f"{path}.exclusion_reason", limits.REASON_LENGTH)
            trial = replace(trial, exclusion=why)
        new.append(_labelled(trial, messages.read_labels(addition.labels, f"{path}.labels"), f"{path}.labels"))
    require_budget(ledger, sum(trial.state is State.PENDING for trial in new), field)
    return _insert(ledger, new)


def report(ledger: Ledger, reports: Sequence[api.Report]) -> list[Trial]:
    limits.at_most(len(reports), limits.TRIALS, "reports", "reports")
    stored = fetch(ledger, [report.trial_id for report in reports], "reports[{}].trial_id")
    paths = [f"reports[{at}]" for at in range(len(reports))]
    outcomes = [
        messages.read_outcome(ledger.definition, trial.family, r, path)
        for trial, r, path in zip(stored, reports, paths, strict=True)
    ]
    labels = [messages.read_labels(r.labels, f"{path}.labels") for r, path in zip(reports, paths, strict=True)]
    return label(ledger, end(ledger, stored, outcomes), labels)


def end(ledger: Ledger, stored: Sequence[Trial], outcomes: Sequence[lifecycle.Outcome]) -> list[Trial]:
    after, replaced, happened = [], [], []
    for at, (before, outcome) in enumerate(zip(stored, outcomes, strict=True)):
        trial, kind = lifecycle.apply(before, outcome, f"reports[{at}]")
        after.append(trial)
        if kind:
            replaced.append(before)
            happened.append((kind, trial, outcome.reason))
    ledger.update(replaced, [trial for _, trial, _ in happened])
    ledger.record(happened)
    return after


def label(ledger: Ledger, stored: Sequence[Trial], changes: Sequence[Mapping[str, str]]) -> list[Trial]:
    after = [_labelled(trial, change, "labels") for trial, change in zip(stored, changes, strict=True)]
    if changed := [new for new, old in zip(after, stored, strict=True) if new.labels != old.labels]:
        ledger.update_labels(changed)
        ledger.record(("labelled", trial, "") for trial in changed)
    return after


def exclude(ledger: Ledger, stored: Sequence[Trial], reason: str, *, include: bool) -> list[Trial]:
    exclusion = None if include else reason
    before = [trial for trial in stored if trial.exclusion != exclusion]
    changed = [replace(trial, exclusion=exclusion) for trial in before]
    ledger.update(before, changed)
    ledger.record(("included" if include else "excluded", trial, reason) for trial in changed)
    return [replace(trial, exclusion=exclusion) for trial in stored]


def _labelled(trial: Trial, changes: Mapping[str, str], field: str) -> Trial:
    if not changes:
        return trial
    labels = {name: value for name, value in {**trial.labels, **changes}.items() if value}
    limits.at_most(len(labels), limits.LABELS, f"labels on trial {trial.id}", field)
    return replace(trial, labels=labels)


def _insert(ledger: Ledger, new: list[Trial]) -> list[Trial]:
    ledger.insert(new)
    ledger.record((trial.origin, trial, trial.reason) for trial in new)
    if invalid := [("failed", trial, trial.reason) for trial in new if trial.invalid]:
        ledger.record(invalid)
    if excluded := [("excluded", trial, trial.exclusion) for trial in new if trial.exclusion is not None]:
        ledger.record(excluded)
    return new


def require_active(ledger: Ledger) -> None:
    if (reason := ledger.campaign.pause_reason) is not None:
        problem = f"{quoted(ledger.campaign.name)} is paused{f' ({reason})' if reason else ''}; resume it first"
        raise FailedPrecondition(problem, field="campaign")


def require_budget(ledger: Ledger, count: int, field: str) -> None:
    if count and count > (left := ledger.budget_left()):
        remedy = "raise it, or abandon a pending trial"
        problem = f"the budget of {ledger.definition.budget} has room for {left} more to run; {remedy}"
        raise FailedPrecondition(problem, field=field)
