"""Times the cases, and judges how they grow."""

import compileall
import math
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from benchmarks.harness import ROOT, scratch_folder
from benchmarks.harness.options import Jobs
from benchmarks.harness.report import Report, note
from benchmarks.interfaces.cases import CASES, FLAT, LINEAR, SOLVING, Case
from benchmarks.interfaces.sample import Sample
from benchmarks.interfaces.stage import Stage, Undo
from tests.web.browsing import chromium

_FEWEST_CALLS, _MOST_CALLS, _ENOUGH_SECONDS = 2, 9, 0.3


class Figures(NamedTuple):
    cold: float  # milliseconds
    warm: float
    megabytes: float


_NOISE = Figures(cold=50, warm=5, megabytes=5)  # taken off the larger campaign's figures


def interfaces(
    only: Annotated[str, typer.Option(metavar="REGEX", help="Of the cases' names, such as 'suggest|^page'.")] = "",
    trials: Annotated[int, typer.Option(min=100, max=2_000, help="In the smaller campaign.")] = 200,
    cold: Annotated[bool, typer.Option(help="Cold calls take most of the time.")] = True,
    jobs: Jobs = 2,
) -> None:
    """Every command, RPC, route and page: cold and warm, at 200 and 2,000 trials, with peak memory."""
    cases = [case for case in CASES if re.search(only, case.name, re.IGNORECASE)]
    if not cases:
        raise typer.BadParameter("matches no case", param_hint="--only")
    for source in ("clients/python", "services"):
        compileall.compile_dir(ROOT / source, quiet=1)  # as pip does when it installs
    sized = [case for case in cases if case.growth]
    with ThreadPoolExecutor(jobs) as pool:
        small, large = pool.map(_measure, (cases, sized), (trials, 10 * trials), (cold, cold))
    report = Report(
        f"At {trials:,} / {10 * trials:,} trials. Cold is the first call on a new server or, for a command, on a data "
        f"folder with no server. Warm is the fastest of {_FEWEST_CALLS} to {_MOST_CALLS} calls on a running server, "
        "with each write undone. Memory is the peak of all Leadline's processes in the cold call. Growth is the "
        f"highest of the three ratios, less {_NOISE.cold} ms cold, {_NOISE.warm} ms warm and {_NOISE.megabytes} MB for "
        f"noise. It may be {FLAT} for a call about one trial or one page, {LINEAR} for one that reads every trial or "
        f"fits a model, and {SOLVING} for one that mostly solves the model's matrix, which has 100 times the entries.",
        *("Case", "Cold, ms", "Warm, ms", "Memory, MB", "Growth"),
    )
    for case in cases:
        if case.growth:
            pairs = list(zip(small[case.name], large[case.name], strict=True))
            ratio = growth(small[case.name], large[case.name])
            cells = [" / ".join(map(_written, pair)) for pair in pairs]
            report.check(case.name, *cells, f"{ratio:.1f}", target=f"≤ {case.growth}", met=ratio <= case.growth)
        else:
            report.row(case.name, *map(_written, small[case.name]))
    report.finish()


def growth(small: Figures, large: Figures) -> float:
    figures = zip(small, large, _NOISE, strict=True)
    return max(max(more - noise, less) / less for less, more, noise in figures if not math.isnan(less))


def _written(figure: float) -> str:
    return "-" if math.isnan(figure) else f"{figure:,.{int(figure < 10)}f}"


def _measure(cases: Sequence[Case], size: int, cold: bool) -> dict[str, Figures]:
    figures = {}
    with (
        scratch_folder() as folder,
        chromium() as browser,
        Stage(sample := Sample(Path(folder, "sample"), size), browser, cold=False) as warm,
    ):
        undo = Undo(warm)
        for case in cases:
            first, megabytes = _cold(case, Stage(sample, browser, cold=True)) if cold else (math.nan, math.nan)
            figures[case.name] = Figures(first, _warm(case, warm, undo), megabytes)
            note(f"{case.name} at {size:,}: {', '.join(map(_written, figures[case.name]))}")
    return figures


def _cold(case: Case, stage: Stage) -> tuple[float, float]:
    with stage, case.call(stage) as call, stage.watching_memory() as megabytes:
        milliseconds = _timed(call)
    return milliseconds, max(megabytes)


def _warm(case: Case, stage: Stage, undo: Undo) -> float:
    times: list[float] = []
    enough = time.monotonic() + _ENOUGH_SECONDS
    while len(times) < _FEWEST_CALLS or (len(times) < _MOST_CALLS and time.monotonic() < enough):
        with case.call(stage) as call:
            times.append(_timed(call))
        undo()
    return min(times)


def _timed(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - began)
