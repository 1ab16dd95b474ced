"""Making trials, and saying how they ended."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from leadline import messages, scalars
from leadline.campaign.handle import Handle, Named
from leadline.errors import Error
from leadline.v1 import coordinator_pb2 as api
from leadline.values import NewTrial, Report, Suggestions, Trial


class Trials(Handle):
    # New trials

    def suggest(
        self,
        count: int = 1,
        *,
        fixed: Named | None = None,
        family: str = "",
        labels: Named | None = None,
        request_id: str | None = None,
    ) -> Suggestions:
        """New pending trials: fewer than `count` only when the space or the budget has no more.

        `fixed` gives values that all of them must have, such as today's humidity, and `family` the one to suggest from.
        """
        if (count := scalars.whole(count, "count")) == 0:  # on the wire, 0 means 1
            return Suggestions()
        request = api.SuggestTrialsRequest(campaign=self.name, count=count, labels=messages.write_labels(labels))
        if family:
            request.family = scalars.text(family, "family")
        if fixed is not None:
            request.fixed.extend(messages.write_values(fixed, self._vocabulary.choices, "fixed"))
        response = self._connection.write("SuggestTrials", request, request_id)
        return Suggestions(map(messages.read_trial, response.trials), response.shortfall)

    def add(
        self,
        parameters: Named,
        results: Named | None = None,
        *,
        family: str = "",
        sds: Named | None = None,
        actual: Named | None = None,
        state: str | None = None,
        reason: str = "",
        labels: Named | None = None,
        request_id: str | None = None,
    ) -> Trial:
        """Adds a result from elsewhere or, with no results, a trial to run. The parameters may tell its `family`."""
        trial = NewTrial(
            parameters, _given(results), state, reason, _given(labels), _given(sds), _given(actual), family=family
        )
        with _only("trials"):
            return self.add_many([trial], request_id=request_id)[0]

    def add_many(self, trials: Iterable[NewTrial], *, request_id: str | None = None) -> list[Trial]:
        """Adds all the trials, or none."""
        request = api.AddTrialsRequest(campaign=self.name, trials=self._new_trials(trials, "trials"))
        return list(map(messages.read_trial, self._connection.write("AddTrials", request, request_id).trials))

    def repeat(self, trial_id: int, *, labels: Named | None = None, request_id: str | None = None) -> Trial:
        """A new pending trial with the setting of an earlier one."""
        request = api.RepeatTrialRequest(
            campaign=self.name, trial_id=scalars.whole(trial_id, "trial_id"), labels=messages.write_labels(labels)
        )
        return messages.read_trial(self._connection.write("RepeatTrial", request, request_id).trial)

    def _new_trials(self, trials: Iterable[NewTrial], field: str) -> list[api.NewTrial]:
        choices, trials = self._vocabulary.choices, scalars.each(trials, field)
        return [messages.write_new_trial(trial, choices, f"{field}[{at}]") for at, trial in enumerate(trials)]

    # How trials end

    def report(
        self,
        trial_id: int,
        results: Named,
        *,
        sds: Named | None = None,
        actual: Named | None = None,
        labels: Named | None = None,
        request_id: str | None = None,
    ) -> Trial:
        """Stores results. One that is None or left out is not measured, and may be reported later.

        `sds` are the results' standard deviations, where known. `actual` is what was really run, where it differs.
        """
        report = Report(trial_id, results, labels=_given(labels), sds=_given(sds), actual=_given(actual))
        return self._report(report, request_id)

    def fail(
        self, trial_id: int, reason: str = "", *, actual: Named | None = None, request_id: str | None = None
    ) -> Trial:
        """Says that the design itself does not work."""
        return self._report(Report(trial_id, state="failed", reason=reason, actual=_given(actual)), request_id)

    def lose(self, trial_id: int, reason: str = "", *, request_id: str | None = None) -> Trial:
        """Says that the trial gave no result, through no fault of the design."""
        return self._report(Report(trial_id, state="lost", reason=reason), request_id)

    def abandon(self, trial_id: int, reason: str = "", *, request_id: str | None = None) -> Trial:
        """Drops a trial that will not be run."""
        return self._report(Report(trial_id, state="abandoned", reason=reason), request_id)

    def correct(
        self,
        trial_id: int,
        results: Named | None = None,
        *,
        sds: Named | None = None,
        actual: Named | None = None,
        state: str = "completed",
        reason: str = "",
        request_id: str | None = None,
    ) -> Trial:
        """Replaces stored values or the state; a result of None is removed. The history keeps the old values."""
        report = Report(
            trial_id, _given(results), state, reason, correction=True, sds=_given(sds), actual=_given(actual)
        )
        return self._report(report, request_id)

    def report_many(
        self, reports: Iterable[Report], additions: Iterable[NewTrial] = (), *, request_id: str | None = None
    ) -> list[Trial]:
        """Stores a whole plate, or none of it. Returns the reported trials, then the additions."""
        choices, reports = self._vocabulary.choices, scalars.each(reports, "reports")
        request = api.ReportTrialsRequest(
            campaign=self.name,
            reports=[messages.write_report(report, choices, f"reports[{at}]") for at, report in enumerate(reports)],
            additions=self._new_trials(additions, "additions"),
        )
        return list(map(messages.read_trial, self._connection.write("ReportTrials", request, request_id).trials))

    def _report(self, report: Report, request_id: str | None) -> Trial:
        with _only("reports"):
            return self.report_many([report], request_id=request_id)[0]

    def label(self, trial_ids: int | Iterable[int], labels: Named, *, request_id: str | None = None) -> list[Trial]:
        """Sets labels on one trial or several. None or "" removes a label."""
        request = api.LabelTrialsRequest(
            campaign=self.name, trial_ids=_ids(trial_ids), labels=messages.write_labels(labels)
        )
        return list(map(messages.read_trial, self._connection.write("LabelTrials", request, request_id).trials))

    def exclude(
        self, trial_ids: int | Iterable[int], reason: str = "", *, request_id: str | None = None
    ) -> list[Trial]:
        """Sets one trial or several aside: they are kept, but teach nothing and are never the best."""
        return self._exclude(trial_ids, reason, request_id, include=False)

    def include(
        self, trial_ids: int | Iterable[int], reason: str = "", *, request_id: str | None = None
    ) -> list[Trial]:
        """Undoes `exclude`."""
        return self._exclude(trial_ids, reason, request_id, include=True)

    def _exclude(
        self, trial_ids: int | Iterable[int], reason: str, request_id: str | None, *, include: bool
    ) -> list[Trial]:
        request = api.ExcludeTrialsRequest(
            campaign=self.name, trial_ids=_ids(trial_ids), reason=scalars.text(reason, "reason"), include=include
        )
        return list(map(messages.read_trial, self._connection.write("ExcludeTrials", request, request_id).trials))


def _ids(given: int | Iterable[int]) -> list[int]:
    return [scalars.whole(trial_id, "trial_ids") for trial_id in scalars.each(given, "trial_ids")]


def _given(named: Named | None) -> Named:
    return {} if named is None else named


@contextmanager
def _only(field: str) -> Iterator[None]:
    """Names the field at fault as the caller wrote it, who gave one trial and no list."""
    try:
        yield
    except Error as error:
        error.field = error.field.removeprefix(f"{field}[0]").removeprefix(".")
        raise
