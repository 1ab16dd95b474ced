"""What a campaign has learnt: its best trials, and its model."""

from collections.abc import Iterable
from typing import Any

from leadline import messages, scalars
from leadline.campaign.handle import Handle, Named
from leadline.v1 import coordinator_pb2 as api
from leadline.values import Assessment, Estimate, Findings, Leader, Slices


class Beliefs(Handle):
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
        response = self._assess(family)
        return messages.read_assessments(response, response.family)

    def findings(self, *, family: str = "") -> Findings:
        """What the fit found out, such as the constants of the physics. Each assessment holds the same."""
        return messages.read_findings(self._assess(family).findings)

    def _assess(self, family: str) -> Any:
        request = api.AssessModelRequest(campaign=self.name, family=scalars.text(family, "family"))
        return self._connection.call("AssessModel", request)

    def slices(
        self, through: Named | None = None, *, along: str | Iterable[str] = (), points: int = 0, family: str = ""
    ) -> Slices:
        """The prediction along each parameter, or those named. What `through` leaves out is the best trial's."""
        request = api.GetSlicesRequest(
            campaign=self.name,
            through=messages.write_values(through, self._vocabulary.choices, "through"),
            along=[scalars.text(name, "along") for name in scalars.each(along, "along")],
            points=scalars.whole(points, "points"),
            family=scalars.text(family, "family"),
        )
        return messages.read_slices(self._connection.call("GetSlices", request))

    def predict(self, settings: Iterable[Named], *, family: str = "") -> list[dict[str, Estimate]]:
        """For each setting, an estimate of each result."""
        request = api.PredictRequest(
            campaign=self.name,
            settings=messages.write_settings(settings, self._vocabulary.choices, "settings"),
            family=scalars.text(family, "family"),
        )
        return list(map(messages.read_estimates, self._connection.call("Predict", request).predictions))
