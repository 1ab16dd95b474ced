"""The runs that end a closed loop: its leaders again with other settings, and a baseline to compare them with."""

from dataclasses import dataclass, replace

import numpy as np

from leadline_services import objectives
from leadline_services.coordinator.reading import ranking
from leadline_services.coordinator.reading.ranking import Ranking, Scores
from leadline_services.coordinator.records import trials
from leadline_services.coordinator.records.evidence import Dossier
from leadline_services.coordinator.records.lifecycle import Origin, State, Trial
from leadline_services.coordinator.store.ledger import Ledger


@dataclass(frozen=True)
class Checks:
    leaders: list[int]  # the trials that should have one, as the results now stand
    by_trial: dict[int, Trial]  # those that there are, except lost ones
    baseline: Trial | None

    @staticmethod
    def of(ledger: Ledger, dossier: Dossier) -> Checks:
        if not (count := ledger.definition.spec.checks.leaders):
            return Checks([], {}, None)
        stored = {trial.check_of: trial for trial in ledger.checks() if trial.state is not State.LOST}
        baseline = stored.pop(0, None)
        return Checks(_leaders(ranking.measured(dossier), count), stored, baseline)

    def ended(self, trial_id: int) -> Trial | None:
        check = self.by_trial.get(trial_id)
        return check if check and check.state is not State.PENDING and check.exclusion is None else None

    def decide(self, dossier: Dossier, ranked: Ranking) -> Ranking:
        """Once every leader's check has ended, the best of those is recommended."""
        if not self.leaders or any(
            n not in self.by_trial or self.by_trial[n].state is State.PENDING for n in self.leaders
        ):
            return ranked
        reruns = {n: check.results for n in self.leaders if (check := self.ended(n))}
        winner = Scores.joined(ranking.by_rerun(evidence, reruns) for evidence in dossier).ranked().recommended
        if winner is None:
            return ranked
        others = ranked.leaders if len(dossier.definition.objectives) > 1 else []
        return replace(ranked, leaders=others if winner in others else [*others, winner], recommended=winner)


def _leaders(scores: Scores, count: int) -> list[int]:
    """The best few or, with several objectives, the compromise and a spread of the Pareto set."""
    if scores.merits.shape[1] == 1:
        return list(scores.ids[np.argsort(-scores.merits[:, 0], kind="stable")[:count]].tolist())
    if (ranked := scores.ranked()).recommended is None:
        return []
    others = np.array([leader for leader in ranked.leaders if leader != ranked.recommended], dtype=np.intp)
    return [ranked.recommended, *objectives.thinned(others, count - 1).tolist()]


def queue_missing(ledger: Ledger, dossier: Dossier) -> list[Trial]:
    checks = Checks.of(ledger, dossier)
    leaders = trials.fetch(ledger, [n for n in checks.leaders if n not in checks.by_trial], "")
    new = [Trial(0, Origin.CHECK, each.parameters, family=each.family, check_of=each.id) for each in leaders]
    if checks.leaders and checks.baseline is None and ledger.definition.spec.checks.HasField("baseline"):
        new.append(Trial(0, Origin.BASELINE, {}))
    return trials.queue(ledger, new, {}) if new else []
