"""Draws a reactor's residence times, and the cross-section that explains them."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from leadline_services.parameters import Array

# Where the final line has each member of a Scene.
SERIES = (
    *(("distribution", name) for name in ("time", "density")),
    *(("fields", name) for name in ("radius", "angle", "stream_function", "lead")),
)
_CURVE = "#2f7fb8"


@dataclass(frozen=True)
class Scene:
    tanks: float
    time: Array
    density: Array
    radius: Array
    angle: Array
    stream_function: Array  # [radius, angle], flattened
    lead: Array

    def __post_init__(self) -> None:
        grid = len(self.radius), len(self.angle)
        fields_fit = min(grid) > 1 and len(self.stream_function) == len(self.lead) == grid[0] * grid[1]
        if not fields_fit or len(self.time) != len(self.density):
            raise ValueError("the lengths disagree")

    def paint(self, figure: Figure) -> None:
        axes = figure.subplot_mosaic([["curve", "swirl"], ["curve", "lead"]], width_ratios=(3, 2))
        curve = axes["curve"]
        curve.plot(self.time, self.density, color=_CURVE)
        curve.fill_between(self.time, self.density, color=_CURVE, alpha=0.15)
        curve.set_title(f"Residence time distribution: {self.tanks:.3g} tanks in series", loc="left")
        curve.set(xlabel="time, s", ylabel="share of the tracer, per s", xlim=(0, None), ylim=(0, None))
        curve.spines[["top", "right"]].set_visible(False)
        x, y = np.outer(self.radius, np.cos(self.angle)), np.outer(self.radius, np.sin(self.angle))
        for name, values, title in (
            ("swirl", self.stream_function, "Mean secondary stream function, mm²/s"),
            ("lead", self.lead, "The tracer's lead over its mean, mm"),
        ):
            limit = float(np.abs(values).max()) or 1.0
            levels = np.linspace(-limit, limit, 22)
            filled = axes[name].contourf(x, y, values.reshape(x.shape), levels, cmap="RdBu_r")
            figure.colorbar(filled, ticks=[-limit, 0, limit], format="%.3g")
            axes[name].plot(x[-1], y[-1], color="black", linewidth=1, clip_on=False)
            axes[name].set(title=title, aspect="equal", xlabel="mm, away from the coil's axis", yticks=[])
            axes[name].set_frame_on(False)
