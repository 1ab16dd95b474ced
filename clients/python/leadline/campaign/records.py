"""Reading what is stored: trials, their pictures, and events."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

from leadline import messages, scalars
from leadline.campaign.handle import Handle, Named
from leadline.v1 import coordinator_pb2 as api
from leadline.values import Event, Outline, Picture, Trial, TrialList, TrialRecord


class Records(Handle):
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

    def picture(self, trial_id: int, *, format: str = "png", title: str = "") -> Picture:
        """The flow and the deposit at the end of a trial's simulation, as "png" or "svg"."""
        return self._draw(api.DrawPictureRequest(trial_id=scalars.whole(trial_id, "trial_id")), format, title)

    def plot_convergence(self, *, format: str = "png", title: str = "") -> Picture:
        """A picture of the first objective against the trial, with each family's best so far."""
        return self._draw(api.DrawPictureRequest(convergence=True), format, title)

    def _draw(self, request: api.DrawPictureRequest, format: str, title: str) -> Picture:
        request.campaign = self.name
        request.format, request.title = scalars.text(format, "format"), scalars.text(title, "title")
        return Picture(self._connection.call("DrawPicture", request).picture)

    def outline(self, trial_id: int, *, format: str = "") -> Outline:
        """The shape of a trial; with `format`, also as the text of an "svg" or of "coordinates"."""
        request = api.GetOutlineRequest(
            campaign=self.name, trial_id=scalars.whole(trial_id, "trial_id"), format=scalars.text(format, "format")
        )
        return messages.read_outline(self._connection.call("GetOutline", request))

    def trials(self, state: str | None = None, labels: Named | None = None) -> TrialList:
        """The trials in order of id: all, or those in a state and with all the given labels. None means without it."""
        request = api.ListTrialsRequest(
            campaign=self.name, state=messages.write_state(state), labels=messages.write_labels(labels)
        )
        pages = self._connection.pages("ListTrials", request)
        return TrialList(messages.read_trial(trial) for page in pages for trial in page.trials)

    def events(self, after: int = 0) -> list[Event]:
        """The events so far whose sequence is above `after`."""
        request = api.ListEventsRequest(campaign=self.name, after=scalars.whole(after, "after", 64))
        pages = self._connection.pages("ListEvents", request)
        return [messages.read_event(event) for page in pages for event in page.events]

    def watch(self, after: int = 0) -> Generator[Event]:
        """The same events, then each new one as it happens, without end. None is missed or repeated after a break."""
        request = api.WatchEventsRequest(campaign=self.name, after=scalars.whole(after, "after", 64))
        with closing(self._connection.watch(request)) as events:
            yield from map(messages.read_event, events)
