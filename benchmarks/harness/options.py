"""Command-line options that benchmarks share."""

from collections.abc import Collection, Sequence
from typing import Annotated

import typer

from benchmarks.harness.contenders import NAMES


def chosen(names: Sequence[str] | None, known: Collection[str], option: str) -> list[str]:
    """Those named by a repeatable option, or all."""
    for name in names or ():
        if name not in known:
            raise typer.BadParameter(f"there is no {name!r}; choose from {', '.join(known)}", param_hint=option)
    return list(dict.fromkeys(names or known))


Seeds = Annotated[int, typer.Option(min=1, help="Runs of each contender on each problem.")]
Jobs = Annotated[int, typer.Option(min=1, help="Runs at once, each on about one core.")]
Run = Annotated[
    list[str] | None,
    typer.Option(
        help="Start runs of this contender only, or of `none`. The others show their finished runs. Repeatable.",
        callback=lambda names: chosen(names, [*NAMES, "none"], "--run"),
    ),
]
