"""Scores on the fields, one fit at a time, and the picture of what each piece of knowledge adds."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from benchmarks.physics import models
from benchmarks.problems.physics import FIELDS

_AXIS = np.linspace(0, 1, 31)
_GRID = np.stack(np.meshgrid(_AXIS, _AXIS, indexing="ij"), axis=-1).reshape(-1, 2)
_BEYOND = _GRID[:, 1] > 0.5
_RESTARTS = 5


class Scores(NamedTuple):
    inside: float
    beyond: float
    residual: float
    width: float
    coverage: float
    seconds: float


def scores(model: str, name: str, count: int, seed: int) -> Scores:
    field, began = FIELDS[name], time.process_time()
    predict = models.MODELS[model](field, *field.measured(seed, count))
    seconds, truth = time.process_time() - began, field.case(seed)(_GRID)
    mean, lower, upper = predict(_GRID)
    u = mean.reshape(len(_AXIS), -1)
    by_x, by_t = np.gradient(u, _AXIS, _AXIS)
    residual = field.residual(u, by_x, by_t, np.gradient(by_x, _AXIS, axis=0), np.gradient(by_t, _AXIS, axis=1))
    errors, covered = mean - truth, (lower <= truth) & (truth <= upper)
    return Scores(
        *map(_rms, (errors[~_BEYOND], errors[_BEYOND], residual[2:-2, 2:-2])),
        *(np.mean(upper - lower), covered.mean(), seconds),
    )


def mistaken(name: str, count: int, seed: int) -> tuple[float, float, bool]:
    """With a wrong equation: the error inside and beyond the data, and whether the fit said so."""
    field = FIELDS[name]
    model = models.leadline([field.wrong], *field.measured(seed, count))
    errors = models.predictor(model)(_GRID)[0] - field.case(seed)(_GRID)
    return _rms(errors[~_BEYOND]), _rms(errors[_BEYOND]), model.findings.physics.equations[0].contradicted


def spread(model: str, name: str, count: int, seed: int) -> list[float]:
    """The standard deviation of the logarithm of a length, over restarts."""
    data = FIELDS[name].measured(seed, count)
    return [np.std([models.restarted(model, FIELDS[name], *data, n) for n in range(_RESTARTS)], axis=0).mean()]


def diffusivity(count: int, seed: int) -> list[float]:
    """Its estimate and interval, over the truth."""
    unknowns = [{"name": "kappa", "min": 0.01, "max": 1}]
    model = models.leadline(["d(u, t) == kappa * d(u, x, x)"], *FIELDS["heat"].measured(seed, count), unknowns=unknowns)
    found = [[each.value, each.lower, each.upper] for each in model.findings.physics.constants] or [[np.inf] * 3]
    return [number / 0.1 for number in found[0]]


def draw(file: Path) -> None:
    heat = FIELDS["heat"]
    points, values = heat.measured(0, 8)
    start = " + ".join(f"{size:.15f} * sin({n} * pi * x)" for n, size in enumerate(heat.coefficients(0), 1))
    added = {
        "Data alone": [],
        "with the equation": [heat.equation],
        "and the boundaries": heat.conditions,
        "and the initial condition": [f"at(u, t == 0) == {start}"],
    }
    figure, known = Figure(figsize=(12, 3.1), layout="constrained"), []
    for axes, (title, more) in zip(figure.subplots(1, len(added), sharey=True), added.items(), strict=True):
        known += more
        _, lower, upper = models.predictor(models.leadline(known, points, values))(_GRID)
        shown = axes.pcolormesh(_AXIS, _AXIS, (upper - lower).reshape(len(_AXIS), -1).T / 2, norm=LogNorm(1e-4, 1))
        axes.plot(*points.T, "o", color="white", markeredgecolor="black")
        axes.set(title=title, xlabel="x")
    figure.axes[0].set_ylabel("t")
    figure.colorbar(shown, ax=figure.axes, label="half-width of the 95% interval")
    figure.savefig(file, dpi=90)


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))
