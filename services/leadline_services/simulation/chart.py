"""Draws what a model predicts, and how a search converged."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from leadline import limits
from leadline.errors import InvalidArgument
from leadline.v1.simulation_pb2 import Chart, Curve
from leadline.v1.space_pb2 import Parameter
from leadline_services import tables
from leadline_services.parameters import Array
from leadline_services.simulation.picture import render
from leadline_services.space import Space

_MOST_RESULTS = 12
_CURVES_ABREAST = 3


def predictions(chart: Chart, format: str, title: str) -> bytes:
    """Curves with bands along one parameter, or maps of mean and uncertainty over two."""
    limits.at_most(len(chart.axes), 2, "axes", "chart.axes")
    limits.at_most(len(chart.predictions), limits.PREDICTIONS, "predictions", "chart.predictions")
    rows, measured = tables.read(Space.parse(chart.axes, "chart.axes"), chart.measured, "chart.measured")
    ticks = [np.array(axis.values or range(len(axis.choices))) for axis in chart.axes]
    shape, listed = tuple(map(len, ticks)), {tuple(e.name for e in each.estimates) for each in chart.predictions}
    if len(listed) != 1 or len(chart.predictions) != math.prod(shape) or not set() < set(*listed) <= measured.keys():
        raise InvalidArgument("needs the same results at each point of the grid, and a column for each", field="chart")
    names = listed.pop()[:_MOST_RESULTS]
    numbers = [[(e.mean, e.true_lower, e.true_upper) for e in each.estimates] for each in chart.predictions]
    if not (np.abs(numbers) <= limits.MAGNITUDE).all():
        raise InvalidArgument("needs finite estimates", field="chart.predictions")
    beliefs = np.transpose(numbers, (1, 2, 0)).reshape(-1, 3, *shape)  # [result, mean and bounds, *grid]
    is_map = len(shape) == 2
    across = 2 if is_map else min(len(names), _CURVES_ABREAST)
    down = len(names) if is_map else math.ceil(len(names) / across)

    def paint(figure: Figure) -> None:
        for at, (name, (mean, lower, upper)) in enumerate(zip(names, beliefs, strict=False)):
            known = np.isfinite(measured[name])
            if is_map:
                left, right = (figure.add_subplot(down, across, 2 * at + side) for side in (1, 2))
                _map(left, ticks, mean, rows[known], "viridis")
                _label(left, chart.axes, f"{name}: mean")
                _map(right, ticks, upper - lower, rows[known], "Blues", vmin=0)
                _label(right, chart.axes, f"{name}: width of the 95% interval")
            else:
                axes, style = figure.add_subplot(down, across, at + 1), "s" if chart.axes[0].choices else "-"
                if chart.axes[0].choices:
                    axes.vlines(ticks[0], lower, upper, alpha=0.25, linewidth=12, label="95% interval")
                else:
                    axes.fill_between(ticks[0], lower, upper, alpha=0.25, linewidth=0, label="95% interval")
                axes.plot(ticks[0], mean, style, label="mean")
                axes.scatter(rows[known, 0], measured[name][known], s=14, color="black", zorder=3, label="measured")
                _label(axes, chart.axes, name if known.any() else f"{name} (not measured)")
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)

    return render(paint, (max(7, 11 if is_map else 4 * across), 3.6 * down + 0.6), format, title)


def convergence(curves: Sequence[Curve], quantity: str, format: str, title: str) -> bytes:
    limits.at_most(len(curves), limits.FAMILIES, "curves", "curves")
    limits.at_most(sum(len(curve.trials) for curve in curves), limits.TRIALS, "trials", "curves")
    for at, curve in enumerate(curves):
        finite = (np.abs([*curve.values, *curve.best]) <= limits.MAGNITUDE).all()
        if not (finite and len(curve.trials) == len(curve.values) == len(curve.best)):
            raise InvalidArgument("needs a finite value and best for each trial", field=f"curves[{at}]")
    last = max(max(curve.trials, default=0) for curve in curves)

    def paint(figure: Figure) -> None:
        axes, lines = figure.subplots(), []
        for curve in curves:
            held = ([*curve.trials, last], [*curve.best, curve.best[-1]]) if curve.trials else ([], [])
            lines += axes.step(*held, where="post", linewidth=2)
            axes.scatter(list(curve.trials), list(curve.values), s=14, color=lines[-1].get_color(), alpha=0.45)
        axes.set(xlabel="trial", ylabel=quantity)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        if any(curve.name for curve in curves):
            names = [f"{curve.name} ({len(curve.trials)})" for curve in curves]
            figure.legend(lines, names, loc="outside right center", title="family (results)", frameon=False)

    return render(paint, (8, 4.2), format, title)


def _map(axes: Axes, ticks: Sequence[Array], values: Array, points: Array, colours: str, **scale: Any) -> None:
    mesh = axes.pcolormesh(*ticks, values.T, cmap=colours, shading="nearest", rasterized=True, **scale)
    axes.figure.colorbar(mesh, ax=axes)
    axes.scatter(points[:, 0], points[:, 1], s=16, color="white", edgecolors="black", linewidths=0.7, label="measured")


def _label(axes: Axes, parameters: Sequence[Parameter], title: str) -> None:
    axes.set_title(title, loc="left")
    for letter, axis, parameter in zip("xy", (axes.xaxis, axes.yaxis), parameters, strict=False):
        axis.set_label_text(f"{parameter.name} ({parameter.unit})" if parameter.unit else parameter.name)
        if parameter.log:
            axes.set(**{f"{letter}scale": "log"})
            axis.set_major_formatter("{x:g}")  # the usual labels are formulas, which `render` turns off
            axis.set_minor_formatter("")
        if parameter.choices:
            axis.set_ticks(range(len(parameter.choices)), list(parameter.choices))
