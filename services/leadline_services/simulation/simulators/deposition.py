"""Offers the Fortran solver as a simulator. It reads a namelist and speaks the simulators' protocol itself."""

from collections.abc import Mapping

from leadline.errors import InvalidArgument
from leadline.v1 import space_pb2
from leadline_services import outlines
from leadline_services.parameters import Array
from leadline_services.simulation.executor import Needs, Program
from leadline_services.simulation.simulators.bodies import SHAPES, Shape
from leadline_services.simulation.simulators.interface import Configured, Simulator
from leadline_services.simulation.simulators.settings import (
    AUTO,
    TABLE,
    Range,
    Settings,
    defaults_of,
    field,
    parameters_of,
)
from leadline_services.space import Setting, to_values

RESOLUTIONS: dict[str, dict[str, float]] = {
    "draft": {"mesh%cells": 26, "mesh%stretch": 1.15},
    "standard": {"mesh%cells": 36, "mesh%stretch": 1.08},
    "fine": {"mesh%cells": 48, "mesh%stretch": 1.05},
}

# Settings that pass straight to the namelist, with the defaults and bounds of solver_image/src/settings.f90.
_NUMBERS = {
    "flow%reynolds": Range(0.1, 100, 1e4),
    "particles%schmidt": Range(0.01, 1, 100),
    "particles%damkohler": Range(0, 10, 1e9),
    "particles%loading": Range(0, 0.05, 0.9),
    "particles%erosion": Range(0, 0.006, 1),
    "motion%angle": Range(-360, 0, 360),
    "motion%surge": Range(-10, 0, 10),
    "motion%heave": Range(-10, 0, 10),
    "motion%pitch": Range(-360, 0, 360),
    "motion%frequency": Range(0, 0.2, 10),
    "time%duration": Range(0.01, 100, 1e5),
}
_MOTIONS = {"translation": (1, 0), "rotation": (0, 1), "compound": (1, 1)}  # the stream, and the usual spin
_RESULTS = ("gross_deposition", "erosion", "deposit_area", "drag", "lift", "torque", "wall_shear")
_LEADERS = 3  # trials that are checked at a finer resolution


class Deposition(Simulator):
    summary = "Particles settle on a moving body, and the flow wears them off"
    time_limit = 3600.0
    takes_table = True

    def __init__(self) -> None:
        self.defaults = {
            "shape": "circle",
            "motion": "translation",
            "spin": AUTO,
            **{_setting_name(key): number.default for key, number in _NUMBERS.items()},
            "window": AUTO,
            "resolution": "standard",
        }

    def configure(self, settings: Settings, table: space_pb2.Table) -> Configured:
        shape, numbers = _shape(settings, table), _numbers(settings)
        description = space_pb2.SimulatorDescription(
            parameters=parameters_of(shape.parameters),
            objectives=[space_pb2.Objective(name="deposition_rate", goal="minimize")],
            results=_RESULTS,
            exact=True,
            checks=_checks(settings, table),
            takes_outline=True,
        )

        def program(setting: Setting, seed: int, outline: Array | None) -> Program:
            points = outlines.normalised(shape.outline(**setting) if outline is None else outline)
            return Program(["deposition"], _namelist(numbers, points), Needs(solver=True))

        return Configured(description, program, defaults_of(shape.parameters))


def _checks(settings: Settings, table: space_pb2.Table) -> space_pb2.Checks:
    """At the next finer resolution. The finest has none, so it reruns one leader only, beside the circle."""
    names = list(RESOLUTIONS)
    finer = names[names.index(settings.choice("resolution", RESOLUTIONS)) + 1 :]
    circle = space_pb2.Baseline(name="circle", settings=to_values({"shape": "circle"}))
    return space_pb2.Checks(
        leaders=_LEADERS if finer else 1,
        settings=to_values({"resolution": finer[0] if finer else names[-1]}),
        baseline=None if table.columns else circle,  # the table's outline would take the circle's place
    )


def _setting_name(key: str) -> str:
    return key.partition("%")[2]


def _shape(settings: Settings, table: space_pb2.Table) -> Shape:
    name = settings.choice("shape", SHAPES)
    if not table.columns:
        return SHAPES[name]
    if name != "circle":
        raise InvalidArgument(f"is a second outline beside {field('shape')}; remove one", field=TABLE)
    columns = {column.name.casefold(): column.numbers for column in table.columns}
    if len(table.columns) != 2 or columns.keys() != {"x", "y"}:
        raise InvalidArgument("is no outline; give two columns of numbers, x and y", field=TABLE)
    points = outlines.read(columns["x"], columns["y"], TABLE)
    return Shape(lambda: points, {})


def _numbers(settings: Settings) -> dict[str, float]:
    numbers = {key: settings.number(_setting_name(key), low, high) for key, (low, _, high, _) in _NUMBERS.items()}
    stream, turns = _MOTIONS[settings.choice("motion", _MOTIONS)]
    spin = turns if settings.values["spin"] == AUTO else settings.number("spin", -10, 10)
    if spin and not turns:
        raise InvalidArgument("needs a body that turns; set motion to rotation or compound", field=field("spin"))
    duration = numbers["time%duration"]
    window = duration / 5 if settings.values["window"] == AUTO else settings.number("window", duration / 1e5, duration)
    mesh = RESOLUTIONS[settings.choice("resolution", RESOLUTIONS)]
    return numbers | mesh | {"flow%stream": stream, "motion%spin": spin, "time%window": window}


def _namelist(numbers: Mapping[str, float], points: Array) -> str:
    """Only numbers go in: a caller's text could name a file for the solver to read or write."""
    lines = [f"{key} = {float(number)!r}" for key, number in numbers.items()]
    return "\n".join(["&case", *lines, "outline%points =", *(f"{x!r} {y!r}" for x, y in points.tolist()), "/\n"])
