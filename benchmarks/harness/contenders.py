"""Who takes part, and with what settings."""

from contextlib import AbstractContextManager
from typing import Protocol

from benchmarks.harness.optimiser import Start
from benchmarks.harness.peer import Peer
from benchmarks.harness.served import Leadline


class Contender(Protocol):
    @property
    def name(self) -> str: ...

    def version(self) -> str:
        """Changes whenever its curves would."""

    def open(self) -> AbstractContextManager[Start]:
        """Starts its processes, which then serve one run after another."""


LEADLINE = Leadline()
OPTUNA = Peer("optuna", "optuna", "optuna_study", {"sampler": "GPSampler"})
# Settings that a user of Optuna might change. A target is set against whichever does best.
OPTUNA_EARLY = Peer("optuna-early", "optuna", "optuna_study", {"sampler": "GPSampler", "n_startup_trials": 5})
OPTUNA_NOISELESS = Peer(
    "optuna-noiseless", "optuna", "optuna_study", {"sampler": "GPSampler", "deterministic_objective": True}
)
RANDOM = Peer("random", "optuna", "optuna_study", {"sampler": "RandomSampler"})
RANDOM_ON_SQLITE = Peer("optuna-random-sqlite", "optuna", "optuna_study", {"sampler": "RandomSampler", "sqlite": True})
