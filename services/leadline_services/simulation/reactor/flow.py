"""The periodic flow in a loosely coiled tube, by Dean's equations, with y normal to the coil's plane:

    w_t + u.grad(w) = G(t) + lap(w)
    Omega_t + u.grad(Omega) = lap(Omega) - curvature d(w^2)/dy,    u = curl(psi),    Omega = -lap(psi)

The pressure gradient G holds the mean of w. It drops out, as the basis of w has zero mean.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from leadline_services.simulation.reactor.disc import Array, Disc

PHASES = 24  # of a period, at which the flow is kept
_STEP_ERROR = 1e-3  # of a step's second-order estimate, over the peak mean velocity
_MOST_STEPS = 10_000  # between two phases
_SETTLED = 2e-3  # the share of the secondary flow that is still to come
_LONGEST = 0.4  # ten times the slowest viscous decay: a flow that does not repeat by then never will


@dataclass(frozen=True)
class Drive:
    """The mean axial velocity is `mean + swing sin(frequency t)`."""

    mean: float
    swing: float
    frequency: float  # the Womersley number, squared
    curvature: float

    @property
    def period(self) -> float:
        return 2 * math.pi / self.frequency


@dataclass(frozen=True)
class Cycle:
    axial: Array  # [phase, radius, angle]: the velocity less its mean
    stream: Array  # [phase, order, mode]
    mismatch: float  # the change over the last period, as a share of what curvature does to the flow


def periodic_flow(disc: Disc, drive: Drive) -> Cycle:
    equations, state = _Equations(disc, drive), np.zeros((2, disc.size, disc.size))
    times = np.arange(PHASES) * drive.period / PHASES
    settled = _SETTLED * -math.expm1(-equations.decay.min() * drive.period)
    for _ in range(2 + math.ceil(_LONGEST / drive.period)):
        states = []
        for time in times:
            states.append(state)
            state = equations.next_phase(state, time)
        mismatch = float(np.linalg.norm(state - states[0]) / (np.linalg.norm(state) or 1))
        if mismatch <= settled:
            break
    axial = [equations.axial(each, time) - equations.mean(time) for each, time in zip(states, times, strict=True)]
    return Cycle(np.array(axial), np.array(states)[:, 1], mismatch)


class _Equations:
    """The state [2, order, mode] is what curvature adds to a straight tube's flow: to w, and as psi."""

    def __init__(self, disc: Disc, drive: Drive) -> None:
        self._disc, self._drive, self._steps = disc, drive, 1
        self.decay = np.array([disc.axial.decay, disc.stream.decay])
        self._parabola = np.outer(2 * (1 - disc.radii**2), np.ones_like(disc.angles))
        # Womersley's profile is the parabola plus each mode's response to its acceleration.
        lag = -1j * drive.frequency * disc.axial.project(self._parabola) / (disc.axial.decay + 1j * drive.frequency)
        self._in_phase, self._ahead = (drive.swing * disc.axial.values(part) for part in (lag.real, lag.imag))
        self._sine, self._cosine = np.sin(disc.angles), np.cos(disc.angles)
        self._weights = cache(self._step_weights)

    def mean(self, time: float) -> float:
        return self._drive.mean + self._drive.swing * math.sin(self._drive.frequency * time)

    def axial(self, state: Array, time: float) -> Array:
        phase = self._drive.frequency * time
        straight = self.mean(time) * self._parabola + math.sin(phase) * self._in_phase + math.cos(phase) * self._ahead
        return straight + self._disc.axial.values(state[0])

    def _rates(self, state: Array, time: float) -> Array:
        """Of everything but viscosity."""
        disc, w = self._disc, self.axial(state, time)
        (radial, angular), vorticity = disc.stream.curl(state[1]), -disc.stream.laplacian(state[1])
        outward = self._drive.curvature * w * w
        swirl = disc.stream.inflow(
            radial * vorticity + outward * self._sine, angular * vorticity + outward * self._cosine
        )
        return np.array([disc.axial.inflow(radial * w, angular * w), swirl])

    def next_phase(self, state: Array, time: float) -> Array:
        """Takes as many equal steps as the error needs, and starts again with more if they prove too few."""
        while self._steps <= _MOST_STEPS:
            reached, error = self._march(state, time)
            if error <= 1:
                self._steps = math.ceil(self._steps * min(1, max(0.7, 1.2 * error ** (1 / 3))))
                return reached
            self._steps = math.ceil(1.5 * self._steps)
        raise ArithmeticError("the flow needs too short a time step")

    def _march(self, state: Array, time: float) -> tuple[Array, float]:
        """The fourth-order exponential Runge-Kutta method of Cox and Matthews (2002)."""
        step, worst = self._drive.period / (PHASES * self._steps), 0.0
        allowed = _STEP_ERROR * (self._drive.mean + self._drive.swing)
        fade, gain, first, middle, last = self._weights(step)
        for start in time + step * np.arange(self._steps):
            k1 = self._rates(state, start)
            halfway = fade * state + gain * k1
            k2 = self._rates(halfway, start + step / 2)
            k3 = self._rates(fade * state + gain * k2, start + step / 2)
            rough = fade * halfway + gain * (2 * k3 - k1)
            state = fade**2 * state + first * k1 + middle * (k2 + k3) + last * self._rates(rough, start + step)
            error = float(np.linalg.norm(state - rough)) / allowed
            if not error <= 1:
                return state, math.inf
            worst = max(worst, error)
        return state, worst

    def _step_weights(self, step: float) -> list[Array]:
        """Means round a circle in the complex plane, as the formulas cancel near 0 (Kassam and Trefethen, 2005)."""
        z = -step * self.decay[..., None] + np.exp(1j * np.pi * (np.arange(8) + 0.5) / 8)
        whole = np.exp(z)
        weights = (
            (np.exp(z / 2) - 1) / z,
            (whole * (4 - 3 * z + z**2) - 4 - z) / z**3,
            2 * (whole * (z - 2) + 2 + z) / z**3,
            (whole * (4 - z) - 4 - 3 * z - z**2) / z**3,
        )
        return [np.exp(-step * self.decay / 2), *(step * weight.mean(axis=-1).real for weight in weights)]
