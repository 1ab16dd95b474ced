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
    lost_stroke: float  # mm of the amplitude that never reach the liquid
    backmixing: float  # axial dispersion beyond the equations', over 2 pi frequency stroke^2

    @property
    def stroke(self) -> float:
        return max(self.amplitude - self.lost_stroke, 0)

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
    variance, lead = tracer.spread(disc, cycle, drive.period, 1 / coil.schmidt, time)
    seconds = time * radius**2 / VISCOSITY
    dispersion = variance / (2 * time) * VISCOSITY + coil.backmixing * 2 * math.pi * coil.frequency * coil.stroke**2
    swirl = math.sqrt((cycle.stream**2).sum() / flow.PHASES)
    results = {
        "tanks": coil.length**2 / (2 * dispersion * seconds),
        "residence_time": seconds,
        "dispersion": dispersion,
        "secondary_velocity": swirl * VISCOSITY / radius,
        "flow_rate": math.pi * radius**2 * coil.length / seconds * 60 / 1000,
        "oscillatory_reynolds": 2 * drive.swing,
    }
    return Solution(results, disc, cycle, lead * radius)


def distribution(mean: float, tanks: float) -> tuple[Array, Array]:
    """Times and their density: the inverse Gaussian, in which drift with dispersion first reaches the outlet."""
    reach = math.acosh(1 + 12 / tanks)  # where the exponent below is -12
    theta = np.exp(np.linspace(-reach, reach, _CURVE_POINTS))
    return mean * theta, np.sqrt(tanks / (2 * np.pi * theta**3)) * np.exp(-tanks * (theta - 1) ** 2 / (2 * theta)) / mean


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
