"""A reactor in laboratory units, and its residence times. Run as a program, it is the simulator."""

import json
import math
import sys
from dataclasses import dataclass

import numpy as np

from leadline_services.simulation.reactor import flow, tracer
from leadline_services.simulation.reactor.disc import Array, Disc

VISCOSITY = 1.0  # mm^2/s, of water
SIZE = 14  # of the bases
_CURVE_POINTS = 400


@dataclass(frozen=True)
class Coil:
    reynolds: float
    amplitude: float  # mm, centre to peak
    frequency: float  # Hz
    coil_radius: float  # mm
    pitch: float  # mm
    tube_diameter: float  # mm
    length: float  # mm
    schmidt: float
    # What a real rig adds to the equations:
    lost_stroke: float = 0  # mm of the amplitude that never reach the liquid
    eddy_mixing: float = 0  # an added diffusivity, over 2 pi frequency stroke^2
    end_spread: float = 0  # mL: the standard deviation that injection and detection add

    @property
    def stroke(self) -> float:
        return max(self.amplitude - self.lost_stroke, 0)

    @property
    def volume(self) -> float:
        """In mL."""
        return math.pi * self.tube_diameter**2 / 4 * self.length / 1000

    @property
    def drive(self) -> flow.Drive:
        radius = self.tube_diameter / 2
        frequency = 2 * math.pi * self.frequency * radius**2 / VISCOSITY
        curvature = radius * self.coil_radius / (self.coil_radius**2 + (self.pitch / (2 * math.pi)) ** 2)
        return flow.Drive(self.reynolds / 2, frequency * self.stroke / radius, frequency, curvature)


@dataclass(frozen=True)
class Solution:
    results: dict[str, float]
    disc: Disc
    cycle: flow.Cycle
    lead: Array


def solve(coil: Coil, size: int = SIZE) -> Solution:
    disc, drive, radius = Disc(size), coil.drive, coil.tube_diameter / 2
    cycle = flow.periodic_flow(disc, drive)
    time = coil.length / radius / drive.mean
    diffusivity = 1 / coil.schmidt + coil.eddy_mixing * drive.swing**2 / drive.frequency
    variance, lead = tracer.spread(disc, cycle, drive.period, diffusivity, time)
    seconds = time * radius**2 / VISCOSITY
    tube_tanks = (coil.length / radius) ** 2 / variance
    swirl = math.sqrt((cycle.stream**2).sum() / flow.PHASES)
    results = {
        "tanks": 1 / (1 / tube_tanks + (coil.end_spread / coil.volume) ** 2),
        "tube_tanks": tube_tanks,
        "residence_time": seconds,
        "dispersion": variance / (2 * time) * VISCOSITY,
        "secondary_velocity": swirl * VISCOSITY / radius,
        "flow_rate": coil.volume / seconds * 60,
        "oscillatory_reynolds": 2 * drive.swing,
    }
    return Solution(results, disc, cycle, lead * radius)


def distribution(mean: float, tanks: float) -> tuple[Array, Array]:
    """Times and their density: the inverse Gaussian, in which drift with dispersion first reaches the outlet."""
    reach = math.acosh(1 + 12 / tanks)  # where the exponent below is -12
    theta = np.exp(np.linspace(-reach, reach, _CURVE_POINTS))
    density = np.sqrt(tanks / (2 * np.pi * theta**3)) * np.exp(-tanks * (theta - 1) ** 2 / (2 * theta))
    return mean * theta, density / mean


def final_line(coil: Coil) -> dict[str, object]:
    solution, radius = solve(coil), coil.tube_diameter / 2
    disc, radii, angles = solution.disc, np.linspace(0, 1, 25), np.linspace(0, 2 * np.pi, 73)
    time, density = distribution(solution.results["residence_time"], solution.results["tanks"])
    fields = {
        "radius": radii * radius,
        "angle": angles,
        "stream_function": disc.stream.at(solution.cycle.stream.mean(axis=0), radii, angles) * VISCOSITY,
        "lead": disc.tracer.at(solution.lead, radii, angles),
    }
    return {
        "results": solution.results,
        "distribution": {"time": _rounded(time), "density": _rounded(density)},
        "fields": {name: _rounded(values) for name, values in fields.items()},
        "cycle_mismatch": solution.cycle.mismatch,
    }


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.6g}") for value in values.ravel()]


if __name__ == "__main__":
    print(json.dumps(final_line(Coil(**json.load(sys.stdin)))))
