"""Trials, campaigns and events as people read them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from leadline.cli import terminal
from leadline.cli.terminal import Cell
from leadline.values import TRIAL_STATES, Event, Status, Trial
from leadline.vocabulary import Vocabulary


def pairs(named: Mapping[str, Cell]) -> str:
    return " ".join(f"{name}={terminal.spell(value)}" for name, value in named.items())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def trials(shown: Sequence[Trial], spec: Mapping[str, Any]) -> None:
    """A row for each trial, without the columns that are empty."""
    if not shown:
        terminal.say("no trials")
        return
    vocabulary = Vocabulary.of(spec)
    columns: list[tuple[str, Sequence[Cell]]] = [
        ("trial", [trial.id for trial in shown]),
        ("state", [trial.state for trial in shown]),
        *(
            (f"{name} ({each['unit']})" if "unit" in each else name, [trial.parameters.get(name) for trial in shown])
            for name, each in vocabulary.parameters.items()
        ),
        *((name, [trial.results.get(name) for trial in shown]) for name in vocabulary.results),
        ("labels", [pairs(trial.labels) or None for trial in shown]),
        ("reason", [trial.reason or None for trial in shown]),
    ]
    filled = [(name, cells) for name, cells in columns if any(cell is not None for cell in cells)]
    terminal.table([name for name, _ in filled], zip(*(cells for _, cells in filled), strict=True))


def recipe(trial: Trial, spec: Mapping[str, Any]) -> None:
    """One trial down the page: its results, its setting, then its labels."""
    declared = Vocabulary.of(spec).parameters
    rows: list[tuple[str, Cell, str]] = [
        *((name, value, "") for name, value in trial.results.items()),
        *([("", "", "")] if trial.results else []),
        *((name, value, declared[name].get("unit", "")) for name, value in trial.parameters.items()),
        *((f"label {name}", value, "") for name, value in trial.labels.items()),
    ]
    terminal.table(None, [(f"  {name}", f"{terminal.spell(value)} {unit}") for name, value, unit in rows])


def best(trial: Trial | None, spec: Mapping[str, Any]) -> None:
    if trial is None:
        terminal.say("no best trial yet: none in the space has a result for the objective")
    else:
        terminal.say(f"best: trial {trial.id}")
        recipe(trial, spec)


def headline(status: Status) -> str:
    return f"{status.name} is {status.state}" + (f": {status.reason}" if status.reason else "")


def status(shown: Status) -> None:
    terminal.say(headline(shown))
    spec = shown.spec
    rows = [
        ("goal", ", ".join(f"{each['goal']} {each['name']}" for each in spec["objectives"])),
        ("parameters", ", ".join(each["name"] for each in spec["parameters"])),
        ("simulator", spec.get("simulator", {}).get("name", "")),
        ("trials", ", ".join(f"{getattr(shown, state):,} {state}" for state in TRIAL_STATES)),
        ("budget", _budget(shown)),
    ]
    terminal.table(None, [(f"  {name}", text) for name, text in rows if text])


def campaigns(shown: Sequence[Status]) -> None:
    if not shown:
        terminal.say("no campaigns")
        return
    rows = [(each.name, each.state, *(getattr(each, state) for state in TRIAL_STATES), _budget(each)) for each in shown]
    terminal.table(["campaign", "state", *TRIAL_STATES, "budget"], rows)


def _budget(shown: Status) -> str:
    return "" if shown.budget is None else f"{shown.spent:,} of {shown.budget:,} spent"


def happening(event: Event) -> str:
    subject = "campaign" if event.trial_id is None else f"trial {event.trial_id}"
    return "  ".join(filter(None, (f"{subject} {event.kind}", pairs(event.results), event.reason)))


def event(shown: Event) -> None:
    terminal.say(f"{shown.sequence:>5}  {shown.time}  {happening(shown)}")


def log(text: str, show: Callable[[str], None]) -> None:
    if text.strip():
        show("log:")
        for line in text.expandtabs().splitlines():
            show(f"  {line}")
