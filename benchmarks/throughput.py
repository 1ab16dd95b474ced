"""What the API and the store cost when there is no model, and whether that grows with the campaign."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched, islice
from typing import Annotated

import typer

from benchmarks.harness.contenders import LEADLINE, RANDOM_ON_SQLITE, Contender
from benchmarks.harness.curves import timed_steps
from benchmarks.harness.report import Report, note
from benchmarks.problems.bowl import rippled_bowl

TARGET_SPEED = 4  # times Optuna's
TARGET_KEPT = 0.9  # of the early rate at the end; the rest allows for the noise of a timing
WARM_UP_CYCLES = 20
TURN_CYCLES = 50  # contenders take turns, since a shared machine's speed drifts from one minute to the next


def throughput(
    trials: Annotated[int, typer.Option(min=2, help="The size that Leadline's campaign grows to.")] = 10_000,
    window: Annotated[int, typer.Option(min=1, help="Cycles that each rate is measured over.")] = 1_000,
    parameters: Annotated[int, typer.Option(min=1)] = 4,
) -> None:
    """Suggest-and-report cycles a second with `strategy: random`, beside Optuna's RandomSampler on SQLite."""
    if 2 * window > trials:
        raise typer.BadParameter(f"--window must be at most half of --trials, which is {trials // 2}")
    with (
        _turns(RANDOM_ON_SQLITE, parameters, 0, window) as peer,
        _turns(LEADLINE, parameters, 0, window) as new,
        _turns(LEADLINE, parameters, trials - window, window) as grown,
    ):
        rounds = list(zip(peer, new, grown, strict=True))
    theirs, early, late = (window / sum(seconds) for seconds in zip(*rounds, strict=True))

    report = Report(
        f"Suggest-and-report cycles a second from one caller, with {parameters} parameters, random suggestions and "
        "SQLite on the same disk. Leadline goes through the client and gRPC; Optuna runs in the caller's process.",
        *("Contender", "Trials", "Cycles a second", "Ratio"),
    )
    first, last = f"1 to {window:,}", f"{trials - window + 1:,} to {trials:,}"
    report.row(RANDOM_ON_SQLITE.name, first, f"{theirs:.1f}")
    for span, rate in ((first, early), (last, late)):
        cells = (LEADLINE.name, span, f"{rate:.1f}", f"{rate / theirs:.2f}x Optuna's")
        report.check(*cells, target=f"≥ {TARGET_SPEED}x", met=rate >= TARGET_SPEED * theirs)
    cells = (LEADLINE.name, last, f"{late:.1f}", f"{late / early:.2f}x its early rate")
    report.check(*cells, target=f"≥ {TARGET_KEPT}x", met=late >= TARGET_KEPT * early)
    report.finish()


@contextmanager
def _turns(contender: Contender, parameters: int, earlier: int, cycles: int) -> Iterator[Iterator[float]]:
    """The seconds of each turn, run on demand, of a campaign that has had `earlier` cycles in a store of its own."""
    note(f"preparing {contender.name} with {earlier:,} trials")
    problem = rippled_bowl(parameters)
    campaign = problem.campaign | {"seed": 0, "strategy": "random"}
    with contender.open() as start:
        list(timed_steps(start(campaign), problem, WARM_UP_CYCLES))
        steps = timed_steps(start(campaign), problem, earlier + cycles)
        list(islice(steps, earlier))
        yield map(sum, batched(steps, TURN_CYCLES, strict=False))
