"""A simulator's settings, read with errors that name the field as a campaign file has it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import space_pb2
from leadline_services import checks

AUTO = "auto"  # a setting that follows from the others
TABLE = "simulator.table"
_LONGEST_TEXT = limits.PARAMETERS * limits.NAME_LENGTH  # a setting may list the columns of a table


class Range(NamedTuple):
    """Of a number, be it a setting or a parameter."""

    low: float
    default: float
    high: float
    unit: str = ""


def parameters_of(ranges: Mapping[str, Range]) -> list[space_pb2.Parameter]:
    return [
        space_pb2.Parameter(name=name, min=each.low, max=each.high, unit=each.unit) for name, each in ranges.items()
    ]


def defaults_of(ranges: Mapping[str, Range]) -> dict[str, float | str]:
    return {name: each.default for name, each in ranges.items()}


def field(name: str) -> str:
    return f"simulator.settings.{name[: limits.NAME_LENGTH]}"


@dataclass(frozen=True)
class Settings:
    values: Mapping[str, float | str]

    @staticmethod
    def parse(messages: Iterable[space_pb2.Value], defaults: Mapping[str, float | str]) -> Settings:
        given: dict[str, float | str] = {}
        for message in messages:
            name, kind = message.name, message.WhichOneof("kind")
            if name not in defaults:
                raise InvalidArgument(unknown("setting", name, defaults), field=field(name))
            if name in given:
                raise InvalidArgument("is given twice; remove one", field=field(name))
            if kind is None:
                raise InvalidArgument("has no value; give one, or leave the setting out", field=field(name))
            if kind == "text":
                given[name] = checks.text(message.text, field(name), _LONGEST_TEXT)
            else:
                given[name] = checks.number(message.number, field(name))
        return Settings({name: v if isinstance(v, str) else float(v) for name, v in {**defaults, **given}.items()})

    def number(self, name: str, low: float, high: float) -> float:
        value = self.values[name]
        if isinstance(value, str) or not low <= value <= high:
            raise self._refusal(name, f"a number from {low:g} to {high:g}")
        return value

    def whole_number(self, name: str, low: int, high: int) -> int:
        value = self.values[name]
        if isinstance(value, str) or not low <= value <= high or value % 1:
            raise self._refusal(name, f"a whole number from {low:,} to {high:,}")
        return int(value)

    def text(self, name: str) -> str:
        """A number counts as text too: a column may be called 450."""
        value = self.values[name]
        return value if isinstance(value, str) else f"{value:.15g}"

    def choice(self, name: str, choices: Collection[str]) -> str:
        if (value := self.text(name)) not in choices:
            raise InvalidArgument(unknown(name, value, choices), field=field(name))
        return value

    def _refusal(self, name: str, wanted: str) -> InvalidArgument:
        shown = quoted(self.text(name)) if isinstance(self.values[name], str) else self.text(name)
        return InvalidArgument(f"is {shown}; give {wanted}", field=field(name))
