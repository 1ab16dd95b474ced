"""One campaign on a server. Each method builds a request, sends it and reads the answer."""

import math
import os
import time
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from leadline import messages, scalars
from leadline.connection import Connection
from leadline.errors import DeadlineExceeded, Error, InvalidArgument
from leadline.v1 import campaign_pb2, space_pb2
from leadline.v1 import coordinator_pb2 as api
from leadline.values import (
    Assessment,
    Estimate,
    Event,
    ImportSummary,
    Leader,
    NewTrial,
    Offer,
    Outline,
    Report,
    Slices,
    Status,
    Suggestions,
    Trial,
    TrialRecord,
)
from leadline.vocabulary import Vocabulary

Named = Mapping[str, Any]  # parameters, results or labels, by name

_WAIT_POLL_SECONDS = 0.1


class Campaign:
    """Made by `Client.create` or `Client.campaign`.

    Every write takes `request_id`. Sending the same write with the same id again has no second effect.
    """

    def __init__(self, connection: Connection, campaign: campaign_pb2.Campaign) -> None:
        self._connection = connection
        self.name = campaign.spec.name
        self._take(campaign)

    def _take(self, campaign: campaign_pb2.Campaign) -> None:
        self.uid, self.revision = campaign.uid, campaign.revision
        self.spec = messages.read_document(campaign.spec)
        self._vocabulary = Vocabulary.of(self.spec)

    def __repr__(self) -> str:
        return f"Campaign({self.name!r})"

    # The campaign

    def status(self) -> Status:
        """Also brings `spec` and `revision` up to date, if someone else has changed the campaign."""
        campaign = self._connection.call("GetCampaign", api.GetCampaignRequest(campaign=self.name)).campaign
        if (campaign.uid, campaign.revision) != (self.uid, self.revision):
            self._take(campaign)
        return messages.read_status(campaign)

    def update(
        self,
        spec: str | os.PathLike[str] | Named | campaign_pb2.CampaignSpec | None = None,
        *,
        revision: int = 0,
        request_id: str | None = None,
        **changes: Any,
    ) -> list[str]:
        """Changes the campaign, keeps its trials, and says what changed.

        Give a whole file or dict, or only the keys to replace: `update(budget=80)`. None clears a key, and
        `time_limit` is the simulator's. With a `revision`, it is refused if the campaign has moved on from that.
        """
        from leadline import specs

        if (spec is None) == (not changes):
            raise InvalidArgument("give either a whole campaign, or the keys to change, as in budget=80")
        message, mask = specs.changes(changes, self.spec) if changes else (specs.load(spec), ["*"])
        request = api.UpdateCampaignRequest(
            campaign=self.name, spec=message, update_mask=mask, revision=scalars.whole(revision, "revision")
        )
        response = self._connection.write("UpdateCampaign", request, request_id)
        self._take(response.campaign)
        return list(response.changes)

    def pause(self, reason: str = "", *, request_id: str | None = None) -> Status:
        """Stops new suggestions and simulations. Results are still taken."""
        request = api.PauseCampaignRequest(campaign=self.name, reason=scalars.text(reason, "reason"))
        return messages.read_status(self._connection.write("PauseCampaign", request, request_id).campaign)

    def resume(self, *, request_id: str | None = None) -> Status:
        request = api.ResumeCampaignRequest(campaign=self.name)
        return messages.read_status(self._connection.write("ResumeCampaign", request, request_id).campaign)

    def wait(self, timeout: float | None = None) -> Status:
        """Waits until a closed loop has finished or paused; the status says which."""
        give_up = time.monotonic() + (math.inf if timeout is None else timeout)
        while (status := self.status()).state == "active":
            if time.monotonic() >= give_up:
                raise DeadlineExceeded(f"the campaign is still active after {timeout:g} s; wait again")
            time.sleep(_WAIT_POLL_SECONDS)
        return status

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
        choices = self._vocabulary.choices
        return [messages.write_new_trial(trial, choices, f"{field}[{at}]") for at, trial in enumerate(trials)]

    # A person's choice

    def alternatives(self, count: int | None = None, *, request_id: str | None = None) -> Offer:
        """A new offer, in place of any open one. Without a `count` it has the campaign's number of options, or 4."""
        request = api.OfferAlternativesRequest(campaign=self.name)
        if count is not None:
            request.count = scalars.whole(count, "count")
            if not request.count:  # on the wire, 0 means the default
                raise InvalidArgument("is 0; ask for 1 or more", field="count")
        return messages.read_offer(self._connection.write("OfferAlternatives", request, request_id).offer)

    def offer(self, offer_id: int) -> Offer:
        request = api.GetOfferRequest(campaign=self.name, offer_id=scalars.whole(offer_id, "offer_id"))
        return messages.read_offer(self._connection.call("GetOffer", request).offer)

    def offers(self, *, open_only: bool = False) -> list[Offer]:
        """In order of id. At most one is open."""
        request = api.ListOffersRequest(campaign=self.name, open_only=scalars.boolean(open_only, "open_only"))
        pages = self._connection.pages("ListOffers", request)
        return [messages.read_offer(offer) for page in pages for offer in page.offers]

    def choose(
        self,
        offer_id: int,
        index: int | None = None,
        *,
        parameters: Named | None = None,
        family: str = "",
        chooser: str = "",
        reason: str = "",
        labels: Named | None = None,
        request_id: str | None = None,
    ) -> Trial:
        """Makes a pending trial of the option at `index`, or of `parameters` of your own. An offer is chosen once."""
        request = api.ChooseAlternativeRequest(
            campaign=self.name,
            offer_id=scalars.whole(offer_id, "offer_id"),
            index=None if index is None else scalars.whole(index, "index"),
            parameters=messages.write_values(parameters, self._vocabulary.choices, "parameters"),
            family=scalars.text(family, "family"),
            chooser=scalars.text(chooser, "chooser"),
            reason=scalars.text(reason, "reason"),
            labels=messages.write_labels(labels),
        )
        return messages.read_trial(self._connection.write("ChooseAlternative", request, request_id).trial)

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
        choices = self._vocabulary.choices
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

    # Reading

    def trial(self, trial_id: int) -> Trial:
        return self.record(trial_id).trial

    def record(self, trial_id: int) -> TrialRecord:
        """A trial with its history and its simulation's log."""
        request = api.GetTrialRequest(campaign=self.name, trial_id=scalars.whole(trial_id, "trial_id"))
        return messages.read_record(self._connection.call("GetTrial", request))

    def details(self, trial_id: int) -> dict[str, Any]:
        """The final line of a trial's simulation, if that holds more than results: histories, outlines, fields."""
        request = api.GetTrialRequest(
            campaign=self.name, trial_id=scalars.whole(trial_id, "trial_id"), with_details=True
        )
        return messages.read_details(self._connection.call("GetTrial", request).details)

    def picture(self, trial_id: int, *, format: str = "png", title: str = "") -> bytes:
        """The flow and the deposit at the end of a trial's simulation, as "png" or "svg"."""
        return self._draw(api.DrawPictureRequest(trial_id=scalars.whole(trial_id, "trial_id")), format, title)

    def convergence(self, *, format: str = "png", title: str = "") -> bytes:
        """A picture of the first objective against the trial, with each family's best so far."""
        return self._draw(api.DrawPictureRequest(convergence=True), format, title)

    def _draw(self, request: api.DrawPictureRequest, format: str, title: str) -> bytes:
        request.campaign = self.name
        request.format, request.title = scalars.text(format, "format"), scalars.text(title, "title")
        return bytes(self._connection.call("DrawPicture", request).picture)

    def outline(self, trial_id: int, *, format: str = "") -> Outline:
        """The shape of a trial; with `format`, also as the text of an "svg" or of "coordinates"."""
        request = api.GetOutlineRequest(
            campaign=self.name, trial_id=scalars.whole(trial_id, "trial_id"), export=scalars.text(format, "format")
        )
        return messages.read_outline(self._connection.call("GetOutline", request))

    def trials(self, state: str | None = None, labels: Named | None = None) -> list[Trial]:
        """The trials in order of id: all, or those in a state and with all the given labels."""
        request = api.ListTrialsRequest(
            campaign=self.name, state=messages.write_state(state), labels=messages.write_labels(labels)
        )
        pages = self._connection.pages("ListTrials", request)
        return [messages.read_trial(trial) for page in pages for trial in page.trials]

    def best(self, *, measured_only: bool = False) -> Leader | None:
        """The trial to trust, or None while no completed one lies in the space and keeps the constraints.

        Noisy results are judged by the model, unless `measured_only`. With several objectives it is the compromise:
        the member of `pareto()` that is nearest to the ideal, with each objective scaled to its range there.
        """
        response = self._best(measured_only)
        return messages.read_leaders(response)[int(response.recommended)] if response.leaders else None

    def pareto(self, *, measured_only: bool = False) -> list[Leader]:
        """The trials that no other beats on every objective, best first by the first."""
        return messages.read_leaders(self._best(measured_only))

    def _best(self, measured_only: bool) -> Any:
        request = api.GetBestRequest(campaign=self.name, measured_only=scalars.boolean(measured_only, "measured_only"))
        return self._connection.call("GetBest", request)

    def assess(self, *, family: str = "") -> dict[str, Assessment]:
        """For each result: how well the model (of the best family) predicts it, and which parameters matter."""
        request = api.AssessModelRequest(campaign=self.name, family=scalars.text(family, "family"))
        response = self._connection.call("AssessModel", request)
        return {each.name: messages.read_assessment(each, response.family) for each in response.assessments}

    def slices(
        self, through: Named | None = None, *, along: str | Iterable[str] = (), points: int = 0, family: str = ""
    ) -> Slices:
        """The prediction along each parameter, or those named. What `through` leaves out is the best trial's."""
        request = api.GetSlicesRequest(
            campaign=self.name,
            through=messages.write_values(through, self._vocabulary.choices, "through"),
            parameters=[scalars.text(name, "along") for name in ([along] if isinstance(along, str) else along)],
            points=scalars.whole(points, "points"),
            family=scalars.text(family, "family"),
        )
        return messages.read_slices(self._connection.call("GetSlices", request))

    def predict(self, settings: Iterable[Named], *, family: str = "") -> list[dict[str, Estimate]]:
        """For each setting, an estimate of each result."""
        if hasattr(settings, "items"):
            raise scalars.wrong(settings, "a list of settings", "settings")
        request = api.PredictRequest(campaign=self.name, family=scalars.text(family, "family"))
        for at, setting in enumerate(settings):
            parameters = messages.write_values(setting, self._vocabulary.choices, f"settings[{at}].parameters")
            request.settings.append(space_pb2.Setting(parameters=parameters))
        return list(map(messages.read_estimates, self._connection.call("Predict", request).predictions))

    def events(self, after: int = 0) -> list[Event]:
        """The events so far whose sequence is above `after`."""
        request = api.ListEventsRequest(campaign=self.name, after=scalars.whole(after, "after", 64))
        pages = self._connection.pages("ListEvents", request)
        return [messages.read_event(event) for page in pages for event in page.events]

    def watch(self, after: int = 0) -> Generator[Event, None, None]:
        """The same events, then each new one as it happens, without end. None is missed or repeated after a break."""
        request = api.WatchEventsRequest(campaign=self.name, after=scalars.whole(after, "after", 64))
        with closing(self._connection.watch(request)) as events:
            yield from map(messages.read_event, events)

    # Spreadsheets

    def write_plate(self, path: str | os.PathLike[str], trials: Iterable[Trial]) -> None:
        """Writes trials to a new CSV, for a person to fill in and hand back through `import_csv`."""
        from leadline.sheets import layout, writer

        with writer.new_file(Path(path)) as file:
            writer.write(file, layout.plate(self._vocabulary, list(trials)))

    def export_csv(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> list[Trial]:
        """Writes every trial to a CSV that `import_csv` reads into any campaign with the same names."""
        from leadline.sheets import layout, writer

        with writer.new_file(Path(path), overwrite=overwrite) as file:
            trials = self.trials()
            self.status()  # an update may have declared more results
            writer.write(file, layout.export(self._vocabulary, trials, self.uid))
        return trials

    def import_csv(
        self,
        path: str | os.PathLike[str],
        *,
        ignore: Collection[str] = (),
        rename: Mapping[str, str] | None = None,
        decimal: str | None = None,
        correct: bool = False,
        again: bool = False,
        request_id: str | None = None,
    ) -> ImportSummary:
        """Stores a filled-in plate, an export or a table of results: all of it, or none.

        `ignore` and `rename` deal with columns that the campaign does not know. `decimal` is "." or ",". `correct`
        lets rows replace stored values. `again` adds rows without a trial id even if the same ones are stored.
        """
        from leadline.sheets import entries, plan

        self.status()  # an update may have declared more results or choices
        read = entries.read(Path(path), self._vocabulary, ignore, rename or {}, decimal)
        planned = plan.Plan(read, self._vocabulary, self.uid, self.trials(), self.events, correct=correct, again=again)
        stored = []
        if planned.reports or planned.additions:
            with planned.naming_lines():
                stored = self.report_many(planned.reports, planned.additions, request_id=request_id or planned.id)
        return planned.summary(stored)


def _ids(given: int | Iterable[int]) -> list[int]:
    ids = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [scalars.whole(trial_id, "trial_ids") for trial_id in ids]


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
