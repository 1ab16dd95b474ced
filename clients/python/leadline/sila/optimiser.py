"""The commands of Optimiser.sila.xml, over the Python client. They are named as SiLA names them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import resources
from typing import Any

from sila2.features.authorizationservice import InvalidAccessToken
from sila2.framework import DefinedExecutionError, Feature
from sila2.server import FeatureImplementationBase

from leadline import errors, json_input
from leadline.client import Client
from leadline.v1.campaign_pb2 import CampaignSpec
from leadline.values import Trial

FEATURE = Feature((resources.files("leadline.sila") / "Optimiser.sila.xml").read_text(encoding="utf-8"))


class Optimiser(FeatureImplementationBase):  # type: ignore[misc]
    def __init__(self, server: Any, client_for: Callable[[Any], Client]) -> None:
        """`client_for` takes a command's SiLA metadata."""
        super().__init__(server)
        self._client_for = client_for

    def CreateCampaign(self, spec: str, request_id: str, *, metadata: Any) -> str:
        with self._calling(metadata) as client:
            return client.create(json_input.read(spec, CampaignSpec()), request_id=request_id).name

    def SuggestTrials(self, campaign: str, count: int, request_id: str, *, metadata: Any) -> tuple[list[Any], str]:
        with self._calling(metadata) as client:
            trials = client.campaign(campaign).suggest(count, request_id=request_id)
        return [_structure(trial) for trial in trials], trials.shortfall

    def ReportTrial(self, campaign: str, trial_id: int, results: list[Any], request_id: str, *, metadata: Any) -> Any:
        with self._calling(metadata) as client:
            if len(named := dict(results)) < len(results):
                raise errors.InvalidArgument("has the same name twice; give each result once", field="results")
            return _structure(client.campaign(campaign).report(trial_id, named, request_id=request_id))

    def FailTrial(self, campaign: str, trial_id: int, reason: str, request_id: str, *, metadata: Any) -> Any:
        with self._calling(metadata) as client:
            return _structure(client.campaign(campaign).fail(trial_id, reason, request_id=request_id))

    def LoseTrial(self, campaign: str, trial_id: int, reason: str, request_id: str, *, metadata: Any) -> Any:
        with self._calling(metadata) as client:
            return _structure(client.campaign(campaign).lose(trial_id, reason, request_id=request_id))

    def GetBest(self, campaign: str, *, metadata: Any) -> Any:
        with self._calling(metadata) as client:
            best = client.campaign(campaign).best()
        return [] if best is None else [_structure(best)]

    @contextmanager
    def _calling(self, metadata: Any) -> Iterator[Client]:
        """A fault in Leadline itself stays an undefined execution error."""
        try:
            yield self._client_for(metadata)
        except errors.Error as error:
            if isinstance(error, errors.Unauthenticated) and metadata:
                raise InvalidAccessToken(str(error)) from None
            passing = isinstance(error, errors.Unavailable | errors.DeadlineExceeded | errors.Cancelled)
            defined = FEATURE.defined_execution_errors.get("Unavailable" if passing else type(error).__name__)
            if defined is None:
                raise
            raise DefinedExecutionError(defined, str(error)) from None


def _structure(trial: Trial) -> tuple[Any, ...]:
    numbers = [pair for pair in trial.parameters.items() if not isinstance(pair[1], str)]
    choices = [pair for pair in trial.parameters.items() if isinstance(pair[1], str)]
    return trial.id, trial.state, trial.family, numbers, choices, list(trial.results.items())
