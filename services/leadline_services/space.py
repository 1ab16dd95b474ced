"""The settings that may be tried, in their three forms.

- A *setting* is what users see: a dict from each parameter's name to a number or a choice.
- *Rows* are settings as an array [n, d] in the user's units, with a choice standing as its index.
- *Points* are rows with each number mapped to [0, 1], through its logarithm where asked. A choice stays its index.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import space_pb2
from leadline_services import checks, parameters
from leadline_services.parameters import Array, Categorical, Discrete, Parameter

Setting = dict[str, float | str]
Mask = NDArray[np.bool_]

# Two continuous values that agree to this share of their range are the same experiment.
_RESOLUTION = 1e-6


@dataclass(frozen=True)
class Space:
    parameters: tuple[Parameter, ...]
    shared: tuple[int, ...] = ()  # the columns that have one value in each batch

    @staticmethod
    def parse(messages: Sequence[space_pb2.Parameter], field: str = "parameters") -> Space:
        if not messages:
            raise InvalidArgument("is empty; give at least one parameter", field=field)
        limits.at_most(len(messages), limits.PARAMETERS, "parameters", field)
        parsed = tuple(parameters.parse(message, f"{field}[{at}]") for at, message in enumerate(messages))
        checks.distinct((parameter.name, f"{field}[{at}].name") for at, parameter in enumerate(parsed))
        return Space(parsed, tuple(at for at, message in enumerate(messages) if message.shared))

    def __len__(self) -> int:
        return len(self.parameters)

    @cached_property
    def by_name(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.parameters}

    @cached_property
    def size(self) -> float:
        """How many settings there are; infinite with a continuous parameter."""
        return math.prod(float(parameter.size) for parameter in self.parameters)

    @cached_property
    def categorical(self) -> Mask:
        return np.array([isinstance(parameter, Categorical) for parameter in self.parameters])

    @cached_property
    def discrete(self) -> dict[int, Discrete]:
        """The parameters that have levels, categories among them, by column."""
        return {at: parameter for at, parameter in enumerate(self.parameters) if isinstance(parameter, Discrete)}

    @cached_property
    def continuous(self) -> Mask:
        return np.array([at not in self.discrete for at in range(len(self))])

    @cached_property
    def choice_codes(self) -> dict[str, int]:
        """A number for each choice. One that two parameters offer has one number, so expressions can compare them."""
        choices = (choice for p in self.parameters if isinstance(p, Categorical) for choice in p.choices)
        return {choice: code for code, choice in enumerate(dict.fromkeys(choices))}

    # Settings

    def read(self, values: Iterable[space_pb2.Value], field: str) -> Setting:
        """Checks that every parameter has one value of the right kind. A number may lie out of bounds."""
        given = self.read_some(values, field)
        for name in self.by_name:
            if name not in given:
                raise InvalidArgument(f"{quoted(name)} is missing; give every parameter a value", field=field)
        return {name: given[name] for name in self.by_name}

    def read_some(self, values: Iterable[space_pb2.Value], field: str) -> Setting:
        given: Setting = {}
        for value in values:
            if value.name not in self.by_name:
                raise InvalidArgument(unknown("parameter", value.name, self.by_name), field=field)
            if value.name in given:
                raise InvalidArgument(f"{quoted(value.name)} is given twice; remove one", field=field)
            given[value.name] = _read_value(self.by_name[value.name], value, f"{field}.{value.name}")
        return given

    def require_inside(self, setting: Setting, field: str) -> None:
        for name, value in setting.items():
            parameter = self.by_name[name]
            if not parameter.allows(parameter.cell(value)):
                raise InvalidArgument(f"is {value!r}; give {parameter.describe()}", field=f"{field}.{name}")

    def rows(self, settings: Sequence[Mapping[str, float | str]]) -> Array:
        rows = np.empty((len(settings), len(self)))
        for at, parameter in enumerate(self.parameters):
            cells = [setting[parameter.name] for setting in settings]
            rows[:, at] = [parameter.indices[str(c)] for c in cells] if isinstance(parameter, Categorical) else cells
        return rows

    def settings(self, rows: Array) -> list[Setting]:
        return [
            {
                parameter.name: parameter.choices[int(cell)] if isinstance(parameter, Categorical) else cell
                for parameter, cell in zip(self.parameters, row, strict=True)
            }
            for row in rows.tolist()
        ]

    def variables(self, rows: Array) -> dict[str, Array]:
        """The columns as expressions see them: numbers, and the codes of choices."""
        variables = dict(zip(self.by_name, rows.T, strict=True))
        for name, codes in self._codes_by_index.items():
            variables[name] = codes[variables[name].astype(int)]
        return variables

    @cached_property
    def _codes_by_index(self) -> dict[str, Array]:
        categories = (parameter for parameter in self.parameters if isinstance(parameter, Categorical))
        return {p.name: np.array([self.choice_codes[choice] for choice in p.choices], dtype=float) for p in categories}

    # Rows and points

    @cached_property
    def _log(self) -> Mask:
        return np.array([parameter.log for parameter in self.parameters])

    @cached_property
    def bounds(self) -> Array:
        """The lowest and the highest row."""
        return np.array([(parameter.low, parameter.high) for parameter in self.parameters], dtype=float).T

    @cached_property
    def _origin_and_width(self) -> tuple[Array, Array]:
        low, high = self._logged(self.bounds)
        return low, np.where(self.categorical | (low == high), 1.0, high - low)

    @property
    def widths(self) -> Array:
        """Of the ranges, on each parameter's own scale."""
        return self._origin_and_width[1]

    def _logged(self, rows: Array) -> Array:
        return np.log(rows, out=rows.copy(), where=self._log)

    def to_points(self, rows: Array) -> Array:
        origin, width = self._origin_and_width
        return (self._logged(rows) - origin) / width

    def from_points(self, points: Array) -> Array:
        """Undoes `to_points`, with no regard for bounds or levels."""
        origin, width = self._origin_and_width
        rows = origin + points * width
        return np.exp(rows, out=rows, where=self._log)

    def stretch(self, rows: Array) -> Array:
        """The derivative of each cell of a row by that of its point."""
        return np.where(self._log, rows, 1.0) * self.widths

    def to_rows(self, points: Array) -> Array:
        """The allowed rows nearest to some points."""
        rows, (low, high) = self.from_points(points), self.bounds
        # The ends are set outright: round-off must neither pass a bound nor stop just short of it.
        rows = np.where(points <= 0, low, np.where((points >= 1) & ~self.categorical, high, rows.clip(low, high)))
        for at, parameter in self.discrete.items():
            rows[:, at] = parameter.nearest(rows[:, at])
        return rows

    def quantiles(self, shares: Array) -> Array:
        """Rows from shares [n, d] in [0, 1), such that uniform shares give each level an equal chance."""
        rows = self.to_rows(shares)
        for at, parameter in self.discrete.items():
            if not parameter.log:
                rows[:, at] = parameter.level(np.minimum(np.floor(shares[:, at] * parameter.size), parameter.size - 1))
        return rows

    def grid(self) -> Array:
        """Every row of a finite space. Look at `size` first."""
        indices = np.unravel_index(np.arange(int(self.size)), [int(p.size) for p in self.parameters if p.size > 1] or 1)
        columns = iter(indices)
        zeros = np.zeros(int(self.size))
        return np.column_stack(
            [p.level(next(columns) + zeros if p.size > 1 else zeros) for p in self.discrete.values()]
        )

    def contains(self, rows: Array) -> Mask:
        low, high = self.bounds
        inside = np.asarray(((low <= rows) & (rows <= high)).all(axis=1))
        for at, parameter in self.discrete.items():
            inside &= parameter.nearest(rows[:, at]) == rows[:, at]
        return inside

    def keys(self, rows: Array) -> list[bytes]:
        """Equal for rows that are the same experiment."""
        coarse = np.where(self.continuous, np.rint(self.to_points(rows) / _RESOLUTION), rows) + 0.0
        return [row.tobytes() for row in coarse]


def _read_value(parameter: Parameter, value: space_pb2.Value, field: str) -> float | str:
    kind = value.WhichOneof("kind")
    if isinstance(parameter, Categorical):
        if kind != "text":
            raise InvalidArgument("needs one of its choices, as text", field=field)
        if value.text not in parameter.indices:
            raise InvalidArgument(unknown("choice", value.text, parameter.choices), field=field)
        return value.text
    if kind != "number":
        raise InvalidArgument(f"is {quoted(value.text)}; give {parameter.describe()}", field=field)
    if parameter.log and value.number <= 0:
        raise InvalidArgument(f"is {value.number:g}, on a logarithmic scale; give a number above 0", field=field)
    return parameter.tidy(checks.number(value.number, field))


def to_values(setting: Mapping[str, float | str]) -> list[space_pb2.Value]:
    return [
        space_pb2.Value(name=name, text=value) if isinstance(value, str) else space_pb2.Value(name=name, number=value)
        for name, value in setting.items()
    ]
