"""Draws the end of a run from its final line: a reactor's, or the flow, the particles and the deposit on a body."""

import io
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

from leadline import limits
from leadline.errors import FailedPrecondition, InvalidArgument, unknown
from leadline_services.parameters import Array
from leadline_services.simulation.reactor import picture as reactor
from leadline_services.simulation.transcript import FINAL_LINE_BYTES

_FORMATS = ("png", "svg")
_BODY, _DEPOSIT, _INK, _EROSION = "#343a46", "#f0a020", "#222831", "#2f7fb8"
_RATES = {
    "gross_deposition": ("deposited", _DEPOSIT),
    "erosion": ("eroded", _EROSION),
    "deposition_rate": ("net", _INK),
}
_DRAWING = threading.Lock()  # Matplotlib is not thread-safe


@dataclass(frozen=True)
class _Scene:
    x: Array
    y: Array
    vorticity: Array  # [y, x]
    concentration: Array
    body: Array  # [2, n]
    outline: Array  # of the body with its deposit
    time: Array
    rates: Array  # [_RATES, time]
    rate: float
    area: float


def render(paint: Callable[[Figure], None], size: tuple[float, float], format: str, title: str) -> bytes:
    if format not in _FORMATS:
        raise InvalidArgument(unknown("format", format, _FORMATS), field="format")
    file = io.BytesIO()
    with _DRAWING, matplotlib.rc_context({"font.size": 10, "text.parse_math": False, "svg.hashsalt": "leadline"}):
        figure = Figure(figsize=size, layout=ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.09))
        paint(figure)
        figure.suptitle("".join(filter(str.isprintable, title)), color=_INK, fontweight="bold", wrap=True)
        figure.savefig(file, format=format, dpi=130, metadata={"Date": None})
    return file.getvalue()


def draw(details: str, format: str, title: str) -> bytes:
    limits.at_most(len(details), 2 * FINAL_LINE_BYTES, "characters", "details")  # a client may have spelt it anew

    def paint(figure: Figure) -> None:
        scene = _read(details)
        if isinstance(scene, reactor.Scene):
            scene.paint(figure)
        else:
            _paint(figure, scene)

    return render(paint, (11, 6.8), format, title)


def _paint(figure: Figure, scene: _Scene) -> None:
    flow, deposit = figure.subfigures(1, 2, width_ratios=(3, 2), squeeze=False)[0]
    above, below = flow.subplots(2)
    swirl = float(np.quantile(np.abs(scene.vorticity), 0.97)) or 1.0  # the wall's own is far above the wake's
    _field(above, scene, scene.vorticity, "Vorticity, in U/D", "RdBu_r", (-swirl, swirl))
    leanest = min(float(np.quantile(scene.concentration, 0.03)), 0.9)
    _field(below, scene, scene.concentration, "Particle concentration, over the stream's", "YlGnBu_r", (leanest, 1))
    above, below = deposit.subplots(2)
    _close_up(above, scene)
    _history(below, scene)


def _read(details: str) -> _Scene | reactor.Scene:
    try:
        line = json.loads(details)
        if "distribution" in line:
            series = (_numbers([line[group][name]])[0] for group, name in reactor.SERIES)
            return reactor.Scene(float(line["results"]["tanks"]), *series)
        fields, history, results = line["fields"], line["history"], line["results"]
        x, y, time = (_numbers([values])[0] for values in (fields["x"], fields["y"], history["time"]))
        vorticity, concentration = _numbers([fields["vorticity"], fields["concentration"]]).reshape(2, len(y), len(x))
        body, outline = (_numbers([line[name]["x"], line[name]["y"]]) for name in ("body", "outline"))
        rates = _numbers([history[name] for name in _RATES]).reshape(len(_RATES), len(time))
        rate, area = _numbers([[results["deposition_rate"], results["deposit_area"]]])[0]
    except KeyError, TypeError, ValueError, OverflowError, RecursionError:
        problem = "hold no fields to draw; give those of a run that `deposition` or `coiled-reactor` has completed"
        raise FailedPrecondition(problem, field="details") from None
    return _Scene(x, y, vorticity, concentration, body, outline, time, rates, rate, area)


def _numbers(rows: list[object]) -> Array:
    numbers = np.array(rows, dtype=float)
    if numbers.ndim != 2 or not numbers.size or not (np.abs(numbers) <= limits.MAGNITUDE).all():
        raise ValueError("not lists of finite numbers")
    return numbers


def _field(axes: Axes, scene: _Scene, values: Array, title: str, colours: str, span: tuple[float, float]) -> None:
    box = scene.x[0], scene.x[-1], scene.y[0], scene.y[-1]
    image = axes.imshow(
        values, colours, vmin=span[0], vmax=span[1], extent=box, origin="lower", interpolation="bicubic"
    )
    bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.015, 0, 0.022, 1)), ticks=MaxNLocator(5))
    bar.ax.set_frame_on(False)
    _solid(axes, scene, title)
    axes.set(xlim=box[:2], ylim=box[2:])
    left, bottom = box[0] + 0.25, box[2] + 0.25
    axes.plot([left, left + 1], [bottom, bottom], color=_INK, linewidth=2, solid_capstyle="butt")
    axes.text(left + 0.5, bottom + 0.07, "1 D", color=_INK, ha="center", va="bottom")


def _solid(axes: Axes, scene: _Scene, title: str) -> None:
    axes.fill(*scene.outline, color=_DEPOSIT, linewidth=0, label="deposit")
    axes.fill(*scene.body, color=_BODY, linewidth=0, label="body")
    axes.set_title(title, loc="left", color=_INK)
    axes.set(xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_color("#c8ccd2")


def _close_up(axes: Axes, scene: _Scene) -> None:
    _solid(axes, scene, f"Deposit after {scene.time[0] + scene.time[-1]:.4g} s: {round(scene.area, 6) + 0:.3g} D²")
    axes.set_adjustable("datalim")
    axes.set_frame_on(False)
    axes.legend(loc="lower right", frameon=False, handlelength=1, borderaxespad=0)


def _history(axes: Axes, scene: _Scene) -> None:
    for rate, (label, colour) in zip(scene.rates, _RATES.values(), strict=True):
        axes.plot(scene.time, rate, color=colour, label=label, linewidth=1.4)
    # The first moments, before a boundary layer has formed, would dwarf the rest.
    settled = scene.rates[:, len(scene.time) // 30 :]
    axes.set_ylim(min(0, 1.1 * settled.min()), 1.3 * max(settled.max(), 0) or 1)
    axes.margins(x=0)
    axes.set_title(f"Deposition rate: {scene.rate:.4g} in the window", loc="left", color=_INK)
    axes.set_xlabel("time, s")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper right", frameon=False, ncols=3, handlelength=1, columnspacing=1)
