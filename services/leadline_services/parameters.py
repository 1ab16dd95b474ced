"""The kinds of parameter: which values each allows, and how those map to the unit interval."""

import math
from ctypes import c_float
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leadline import limits
from leadline.errors import InvalidArgument, quoted
from leadline.v1 import space_pb2
from leadline_services import checks

Array = NDArray[np.float64]

# A number this close to a level, as a share of the gap between levels, is that level with round-off.
_ROUND_OFF = 1e-9
_EXACT_DECIMALS = 22  # the largest power of ten that a double holds exactly


@dataclass(frozen=True)
class Continuous:
    """Any number from `low` to `high`."""

    name: str
    low: float
    high: float
    log: bool

    @property
    def size(self) -> float:
        """How many values are allowed."""
        return math.inf

    def nearest(self, numbers: Array) -> Array:
        """The nearest allowed values."""
        return np.clip(numbers, self.low, self.high)

    def tidy(self, number: float) -> float:
        """The allowed value that `number` is but for round-off, or else `number` itself."""
        if self.low <= number <= self.high:
            return number
        end = self.low if number < self.low else self.high
        return _snapped(number, end, self.high - self.low)

    def cell(self, value: float | str) -> float:
        """A setting's value as it stands in an array."""
        return float(value)

    def allows(self, number: float) -> bool:
        return self.low <= number <= self.high

    def covers(self, other: Continuous) -> bool:
        """Whether this allows every value that `other` does."""
        return self.allows(other.low) and self.allows(other.high)

    def describe(self) -> str:
        return f"a number from {self.low:g} to {self.high:g}"


@dataclass(frozen=True)
class Discrete(Continuous):
    """Some numbers from `low` to `high`, counted from 0 in rising order."""

    def level(self, indices: Array) -> Array:
        raise NotImplementedError

    def index(self, numbers: Array) -> Array:
        """The index of the nearest level."""
        raise NotImplementedError

    def nearest(self, numbers: Array) -> Array:
        return self.level(self.index(numbers))

    def tidy(self, number: float) -> float:
        return _snapped(number, float(self.nearest(np.array(number))), (self.high - self.low) / self.size)

    def allows(self, number: float) -> bool:
        return float(self.nearest(np.array(number))) == number

    def covers(self, other: Continuous) -> bool:
        if not isinstance(other, Discrete) or other.size > self.size:
            return False
        levels = other.level(np.arange(min(other.size, limits.LEVELS), dtype=float))
        return bool((self.nearest(levels) == levels).all()) and other.high <= self.high


@dataclass(frozen=True)
class Stepped(Discrete):
    step: float

    @cached_property
    def size(self) -> float:
        # In decimals, as typed: in doubles, 130.00005 - 130 falls short of five steps of 0.00001.
        low, high, step = (Decimal(repr(number)) for number in (self.low, self.high, self.step))
        return math.floor(float((high - low) / step) + _ROUND_OFF) + 1

    @cached_property
    def _decimals(self) -> int:
        return max(0, *(-int(Decimal(repr(number)).as_tuple().exponent) for number in (self.low, self.step)))

    def level(self, indices: Array) -> Array:
        levels = self.low + indices * self.step
        if self._decimals <= _EXACT_DECIMALS:
            levels = np.round(levels, self._decimals)  # 0.3, not 0.30000000000000004
        return np.clip(levels, self.low, self.high) + 0.0

    def index(self, numbers: Array) -> Array:
        return np.clip(np.rint((numbers - self.low) / self.step), 0, self.size - 1)

    def describe(self) -> str:
        return f"{super().describe()} in steps of {self.step:g}"


@dataclass(frozen=True)
class Listed(Discrete):
    values: tuple[float, ...]

    @property
    def size(self) -> float:
        return len(self.values)

    @cached_property
    def _levels(self) -> Array:
        return np.array(self.values)

    def level(self, indices: Array) -> Array:
        return np.asarray(self._levels[indices.astype(int)])

    def index(self, numbers: Array) -> Array:
        return np.asarray(np.searchsorted((self._levels[1:] + self._levels[:-1]) / 2, numbers), dtype=float)

    def describe(self) -> str:
        return "one of " + ", ".join(f"{value:g}" for value in self.values[:20]) + (", ..." * (self.size > 20))


@dataclass(frozen=True)
class Categorical(Stepped):
    """One of some names. In an array it stands as the index of its choice. Those past `high` are retired."""

    choices: tuple[str, ...]
    descriptors: bytes = b""  # doubles [descriptors, choices]; as bytes, they can be compared and hashed

    @property
    def offered(self) -> tuple[str, ...]:
        return self.choices[: int(self.size)]

    @cached_property
    def indices(self) -> dict[str, int]:
        return {choice: index for index, choice in enumerate(self.choices)}

    def cell(self, value: float | str) -> float:
        return self.indices[str(value)]

    def covers(self, other: Continuous) -> bool:
        return isinstance(other, Categorical) and set(other.offered) <= set(self.offered)

    def describe(self) -> str:
        return "one of " + ", ".join(quoted(choice) for choice in self.offered[:8]) + (", ..." * (self.size > 8))


Parameter = Continuous


def _snapped(number: float, allowed: float, gap: float) -> float:
    """Instruments and data frames often hold single precision, in which 0.3 is 0.30000001192092896."""
    is_round_off = abs(number - allowed) <= _ROUND_OFF * min(gap, abs(allowed) or math.inf)
    return allowed if is_round_off or number == c_float(allowed).value else number


def parse(message: space_pb2.Parameter, field: str) -> Parameter:
    name = checks.name(message.name, f"{field}.name")
    checks.text(message.unit, f"{field}.unit", limits.NAME_LENGTH)
    if message.HasField("stages"):
        raise InvalidArgument("is for a campaign's spec; give each stage as a parameter", field=f"{field}.stages")
    ranged = any(message.HasField(key) for key in ("min", "max", "step"))
    if ranged + bool(message.values) + bool(message.choices) != 1:
        raise InvalidArgument(f"give {quoted(name)} exactly one of: min and max, values, choices", field=field)
    if message.choices:
        return _categorical(message, field)
    if message.descriptors or message.retired:
        key = "descriptors" if message.descriptors else "retired"
        raise InvalidArgument(f"is for choices, and {quoted(name)} has none; remove it", field=f"{field}.{key}")
    parameter = _ranged(message, field) if ranged else _listed(message, field)
    if message.log and parameter.low <= 0:
        problem = f"{quoted(name)} reaches {parameter.low:g}, which has no logarithm; keep it above 0 or remove log"
        raise InvalidArgument(problem, field=f"{field}.log")
    return parameter


def _ranged(message: space_pb2.Parameter, field: str) -> Parameter:
    name = message.name
    for key in ("min", "max"):
        if not message.HasField(key):
            raise InvalidArgument(f"is missing; give {quoted(name)} both min and max", field=f"{field}.{key}")
    low, high = checks.number(message.min, f"{field}.min"), checks.number(message.max, f"{field}.max")
    if low > high:
        raise InvalidArgument(f"{quoted(name)} has min {low:g} above max {high:g}; swap them", field=f"{field}.min")
    if low == high:
        return Listed(name, low, high, message.log, (low,))
    if not message.HasField("step"):
        return Continuous(name, low, high, message.log)
    step = checks.number(message.step, f"{field}.step")
    smallest = max(abs(low), abs(high)) / limits.STEPS
    stepped = Stepped(name, low, high, message.log, step)
    if step <= 0 or step < smallest or stepped.size < 2:
        problem = f"is {step:g}; give {quoted(name)} a step from {smallest:g} to {high - low:g}, or none"
        raise InvalidArgument(problem, field=f"{field}.step")
    return stepped


def _listed(message: space_pb2.Parameter, field: str) -> Listed:
    limits.at_most(len(message.values), limits.LEVELS, "values", f"{field}.values")
    values = [checks.number(value, f"{field}.values[{at}]") for at, value in enumerate(message.values)]
    checks.distinct((repr(value), f"{field}.values[{at}]") for at, value in enumerate(values))
    return Listed(message.name, min(values), max(values), message.log, tuple(sorted(values)))


def _categorical(message: space_pb2.Parameter, field: str) -> Categorical:
    limits.at_most(len(message.choices) + len(message.retired), limits.LEVELS, "choices", f"{field}.choices")
    if message.log:
        raise InvalidArgument("choices have no scale; remove log, or list numbers as values", field=f"{field}.log")
    seen: set[str] = set()
    for key, listed in (("choices", message.choices), ("retired", message.retired)):
        for at, choice in enumerate(listed):
            # Letter case tells choices apart: Co is cobalt and CO is carbon monoxide.
            if checks.name(choice, f"{field}.{key}[{at}]", limits.TEXT_LENGTH) in seen:
                raise InvalidArgument(f"{quoted(choice)} is listed twice; remove one", field=f"{field}.{key}[{at}]")
            seen.add(choice)
    choices, descriptors = (*message.choices, *message.retired), _descriptors(message, len(seen), field)
    return Categorical(message.name, 0, len(message.choices) - 1, False, 1, choices, descriptors)


def _descriptors(message: space_pb2.Parameter, choices: int, field: str) -> bytes:
    limits.at_most(len(message.descriptors), limits.DESCRIPTORS, "descriptors", f"{field}.descriptors")
    for at, descriptor in enumerate(message.descriptors):
        checks.name(descriptor.name, f"{field}.descriptors[{at}].name")
        if len(descriptor.values) != choices:
            problem = f"has {len(descriptor.values)} numbers; give one for each of the {choices} choices"
            raise InvalidArgument(problem, field=f"{field}.descriptors[{at}].values")
    numbers = np.array([descriptor.values for descriptor in message.descriptors], dtype=float)
    checks.number(float(np.fmax.reduce(np.abs(numbers), axis=None, initial=0)), f"{field}.descriptors")
    return numbers.tobytes()
