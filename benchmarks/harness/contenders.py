"""Who takes part, and with what settings."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from benchmarks.harness.optimiser import Start
from benchmarks.harness.peer import Peer
from benchmarks.harness.served import EvenSplit, Leadline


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
TPE = Peer("optuna-tpe", "optuna", "optuna_families", {"sampler": "TPESampler", "multivariate": True, "group": True})
# Its GP models only the parameters that every trial has, so it is given them all.
OPTUNA_FLAT = Peer("optuna-flat", "optuna", "optuna_families", {"sampler": "GPSampler", "flat": True})
EVEN_SPLIT = EvenSplit()
AX = Peer("ax", "ax-platform", "ax_client")
BOTORCH = Peer("botorch", "botorch", "botorch_loop")
BAYBE = Peer("baybe", "baybe", "baybe_campaign")
RANDOM = Peer("random", "numpy", "random_rows")
RANDOM_ON_SQLITE = Peer("optuna-random-sqlite", "optuna", "optuna_study", {"sampler": "RandomSampler", "sqlite": True})
_OPTUNAS = (OPTUNA, OPTUNA_EARLY, OPTUNA_NOISELESS, OPTUNA_CATEGORIES, OPTUNA_FLAT, TPE)
NAMES = [each.name for each in (LEADLINE, EVEN_SPLIT, *_OPTUNAS, AX, BOTORCH, BAYBE, RANDOM)]
