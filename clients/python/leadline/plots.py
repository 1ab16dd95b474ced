"""The pictures that the client draws itself, with Matplotlib and without its global state."""

import io
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leadline.values import Picture, Slices, Trial

_COLUMNS = 4


def pareto(objectives: Sequence[str], trials: Sequence[Trial], leaders: Sequence[Trial]) -> Figure:
    """A panel for each pair of objectives."""
    pairs = list(itertools.combinations(objectives, 2))
    figure, panels = _panels(len(pairs), 4.5)
    measured = [trial for trial in trials if not trial.excluded and trial.results.keys() >= set(objectives)]
    for axes, (across, up) in zip(panels, pairs, strict=True):
        for group, colour, label in ((measured, "0.7", "measured"), (leaders, "C0", "Pareto set")):
            x, y = ([trial.results[name] for trial in group] for name in (across, up))
            axes.scatter(x, y, c=colour, label=label)
        for trial in leaders:
            at = (trial.results[across], trial.results[up])
            axes.annotate(str(trial.id), at, xytext=(4, 4), textcoords="offset points", fontsize=8)
        axes.set(xlabel=_literal(across), ylabel=_literal(up))
    panels[0].legend()
    return figure


def slices(sliced: Slices, result: str, declared: Mapping[str, Mapping[str, Any]]) -> Figure:
    """A panel for each parameter: the value without noise, and its 95% interval."""
    figure, panels = _panels(len(sliced.along), 3.2)
    for axes, (name, along) in zip(panels, sliced.along.items(), strict=True):
        estimates = [prediction[result] for prediction in along.predictions]
        middle, lower, upper = ([getattr(e, key) for e in estimates] for key in ("median", "true_lower", "true_upper"))
        places, here = along.values, sliced.through[name]
        if "choices" in declared[name]:
            places, here = list(range(len(places))), places.index(here) if here in places else None
            axes.vlines(places, lower, upper, alpha=0.4, linewidth=4)
            axes.plot(places, middle, "o")
            axes.set_xticks(places, list(map(_literal, along.values)), rotation=30, ha="right")
        else:
            axes.fill_between(places, lower, upper, alpha=0.25)
            axes.plot(places, middle)
            axes.set_xscale("log" if declared[name].get("log") else "linear")
        if barred := [point for *point, allowed in zip(places, middle, along.allowed, strict=True) if not allowed]:
            axes.plot(*zip(*barred, strict=True), "x", color="C3")
        if here is not None:
            axes.axvline(here, color="0.5", linestyle=":")
        unit = declared[name].get("unit")
        axes.set_xlabel(_literal(f"{name} ({unit})" if unit else name))
        if axes is not panels[0]:
            axes.sharey(panels[0])
    figure.supylabel(_literal(result))
    return figure


def render(figure: Figure, format: str, title: str) -> Picture:
    figure.suptitle(_literal(title))
    figure.savefig(file := io.BytesIO(), format=format)
    return Picture(file.getvalue())


def _panels(count: int, inches: float) -> tuple[Figure, list[Axes]]:
    rows, columns = -(-count // _COLUMNS), min(count, _COLUMNS)
    figure = Figure((inches * columns + 0.5, 0.8 * inches * rows + 0.5), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def _literal(text: str) -> str:
    """Matplotlib reads what lies between two dollar signs as mathematics."""
    return text.replace("$", r"\$")
