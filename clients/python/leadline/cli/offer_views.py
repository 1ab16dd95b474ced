"""An offer as a person reads it: a column for each option, beside the best so far."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leadline.cli import terminal
from leadline.values import Estimate, Offer
from leadline.vocabulary import Vocabulary

_BARS = "▁▂▃▄▅▆▇█"
_BAR_WIDTH = 12  # characters for a whole profile, unless it has more stages

Row = list[str | None]


def offer(shown: Offer, spec: Mapping[str, Any], *, aside: bool = False) -> None:
    """`aside` puts it on standard error."""
    say, options, best = terminal.note if aside else terminal.say, shown.options, shown.best
    family, vocabulary = options[0].family, Vocabulary.of(spec)
    say(f"offer {shown.id}" + f", in the family {family}" * bool(family))
    rows: list[Row] = [["utility", *(f"{option.utility:.0%}" for option in options), None]]
    for name in options[0].prediction:
        estimates = [option.prediction[name] for option in options]
        measured = _short(best.results[name]) if best and name in best.results else None
        rows.append([name, *(_short(each.median) for each in estimates), measured])
        rows.append(["  true (95%)", *map(_interval, estimates), None])
    settings = [*(option.parameters for option in options), best.parameters if best else {}]
    rows += _parameters(vocabulary.parameters_of(family), settings)
    if best:
        rows.append(["differs most in", *(next(iter(option.differences), None) for option in options), None])
    header = ["option", *map(str, range(len(options))), f"best (trial {best.id})" if best else ""]
    terminal.table(header, rows, aside=aside)
    if shown.stale:
        say(f"stale: {shown.stale_reason}")
    if shown.expire_time:
        say(f"without a choice, the optimum is taken at {shown.expire_time}")


def _parameters(declared: Mapping[str, Mapping[str, Any]], settings: Sequence[Mapping[str, Any]]) -> Iterator[Row]:
    groups: dict[tuple[str, bool], list[str]] = {}
    for name, each in declared.items():
        groups.setdefault((each.get("profile", name), "profile" in each), []).append(name)
    for (title, is_profile), names in groups.items():
        unit = declared[names[0]].get("unit")
        heading = f"{title} ({unit})" if unit else title
        if is_profile:
            names.sort(key=lambda name: int(name.rpartition("_")[2]))
            ends = [end for name in names for end in declared[name].get("values") or _ends(declared[name])]
            yield [heading, *(_bars([each[name] for name in names if name in each], ends) for each in settings)]
        for name in names:
            label = f"  stage {name.rpartition('_')[2]}" if is_profile else heading
            yield [label, *(_short(each[name]) if name in each else None for each in settings)]


def _ends(parameter: Mapping[str, Any]) -> tuple[float, float]:
    return parameter["min"], parameter["max"]


def _bars(values: Sequence[float], ends: Sequence[float]) -> str:
    low, width = min(ends), (max(ends) - min(ends)) or 1
    levels = [round(min(max((value - low) / width, 0), 1) * (len(_BARS) - 1)) for value in values]
    return "".join(_BARS[level] * max(_BAR_WIDTH // len(values), 1) for level in levels)


def _interval(estimate: Estimate) -> str:
    return f"{_short(estimate.true_lower)} to {_short(estimate.true_upper)}"


def _short(value: float | str) -> str:
    return value if isinstance(value, str) else terminal.spell(float(f"{value:.4g}"))
