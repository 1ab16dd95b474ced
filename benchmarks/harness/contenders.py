"""Who takes part, and with what settings."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from benchmarks.harness.optimiser import Start
from benchmarks.harness.peer import Peer
from benchmarks.harness.served import Leadline


class Contender(Protocol):
    @property
    def name(self) -> str: ...

    def folder(self) -> Path:
        """Where its curves are kept. It changes whenever they would."""

    def open(self) -> AbstractContextManager[Start]:
        """Starts its processes, which then serve one run after another."""


LEADLINE = Leadline()
OPTUNA = Peer("optuna", "optuna", "optuna_study", {"sampler": "GPSampler"})
# Settings that a user of Optuna might change. A target is set against whichever does best.
OPTUNA_EARLY = Peer("optuna-early", "optuna", "optuna_study", {"sampler": "GPSampler", "n_startup_trials": 5})
OPTUNA_NOISELESS = Peer(
    "optuna-noiseless", "optuna", "optuna_study", {"sampler": "GPSampler", "deterministic_objective": True}
)
OPTUNA_CATEGORIES = Peer("optuna-categories", "optuna", "optuna_study", {**OPTUNA_EARLY.options, "ordered": False})
AX = Peer("ax", "ax-platform", "ax_client")
BOTORCH = Peer("botorch", "botorch", "botorch_loop")
BAYBE = Peer("baybe", "baybe", "baybe_campaign")
RANDOM = Peer("random", "numpy", "random_rows")
RANDOM_ON_SQLITE = Peer("optuna-random-sqlite", "optuna", "optuna_study", {"sampler": "RandomSampler", "sqlite": True})
NAMES = [
    each.name
    for each in (LEADLINE, OPTUNA, OPTUNA_EARLY, OPTUNA_NOISELESS, OPTUNA_CATEGORIES, AX, BOTORCH, BAYBE, RANDOM)
]
