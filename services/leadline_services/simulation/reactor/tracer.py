"""How a thin slug of tracer spreads along the tube, by the moment equations of Aris (1956).

With `lead` the mean distance by which the tracer at a point of the cross-section is ahead of the whole slug:

    lead_t + u.grad(lead) = D lap(lead) + (w - mean(w)),    variance_t = 2 D + 2 mean((w - mean(w)) lead)

These are linear, so one period is one matrix, and thousands of periods are a power of it.
"""

import numpy as np
from scipy.linalg import expm

from leadline_services.simulation.reactor.disc import Array, Disc
from leadline_services.simulation.reactor.flow import Cycle


def spread(disc: Disc, cycle: Cycle, period: float, diffusivity: float, time: float) -> tuple[float, Array]:
    """The slug's variance along the tube, and the coefficients of its lead, at `time` after its release."""
    scale = float(np.abs(cycle.axial).max())  # keeps the matrices' norms, and so the cost of expm, low
    size = disc.tracer.decay.size
    period_map = np.eye(size + 2)  # acts on the lead, then the variance, then a constant 1
    for axial, stream in zip(cycle.axial, cycle.stream, strict=True):
        shear, rates = disc.tracer.project(axial).ravel() / scale, np.zeros_like(period_map)
        rates[:size, :size] = disc.tracer.advection(*disc.stream.curl(stream))
        rates[:size, :size] -= np.diag(diffusivity * disc.tracer.decay.ravel())
        rates[:size, -1], rates[size, :size] = shear, 2 * shear
        period_map = expm(rates * period / len(cycle.axial)) @ period_map
    periods, share = divmod(time / period, 1)
    before = np.linalg.matrix_power(period_map, int(periods))[:, -1]
    state = before + share * (period_map @ before - before)
    return scale**2 * float(state[size]) + 2 * diffusivity * time, scale * state[:size].reshape(disc.size, -1)
