"""The one interface that every contender is driven through."""

from collections.abc import Callable
from typing import Any, Protocol

Campaign = dict[str, Any]  # as in a campaign file, without its name
Setting = dict[str, Any]
Results = dict[str, float]


class Optimiser(Protocol):
    """One run of one contender on one campaign."""

    def add(self, settings: list[Setting], results: list[Results]) -> None:
        """Takes results from elsewhere."""

    def ask(self, count: int) -> list[Setting]:
        """Suggests a batch."""

    def tell(self, results: list[Results]) -> None:
        """Takes the results of the last batch, in its order."""


class TimedOptimiser(Optimiser, Protocol):
    seconds: float  # wall time spent in `ask` and `tell` so far, without the harness's own


Start = Callable[[Campaign], TimedOptimiser]
