"""Whether a server's memory grows with the work that it has done."""

import statistics
from itertools import cycle, islice, pairwise
from typing import Annotated

import psutil
import typer

import leadline
from benchmarks.harness.curves import timed_steps
from benchmarks.harness.report import Report, note
from benchmarks.harness.served import Served, server
from benchmarks.problems.bowl import rippled_bowl

SUGGESTIONS = 50  # in each campaign
SIZES = (4, 8)  # parameters, in turn
TARGET_GROWTH = 0.02  # from the second quarter to the last; the first is for imports and caches


def memory(campaigns: Annotated[int, typer.Option(min=4, help=f"Of {SUGGESTIONS} suggestions each.")] = 40) -> None:
    """Resident memory of a server's processes over 2,000 suggestions."""
    megabytes = []
    with server() as (address, pid), leadline.connect(address) as client:
        parent = psutil.Process(pid)
        for seed, size in enumerate(islice(cycle(SIZES), campaigns)):
            problem = rippled_bowl(size).seeded(seed)
            list(timed_steps(Served(client, problem.campaign), problem, SUGGESTIONS))
            megabytes.append(sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True))) / 1e6)
            note(f"{megabytes[-1]:.1f} MB after {len(megabytes) * SUGGESTIONS:,} suggestions")

    report = Report(
        f"Resident memory of the server and its child processes, read after each campaign of {SUGGESTIONS} "
        "suggestions and averaged over each quarter of the campaigns.",
        *("Suggestions", "MB", "Growth since the second quarter"),
    )
    ends = [campaigns * quarter // 4 for quarter in range(5)]
    means = {end * SUGGESTIONS: statistics.fmean(megabytes[begin:end]) for begin, end in pairwise(ends)}
    *earlier, last = [(f"up to {count:,}", f"{mean:.1f}") for count, mean in means.items()]
    for cells in earlier:
        report.row(*cells)
    _, second, _, fourth = means.values()
    growth = fourth / second - 1
    report.check(*last, f"{growth:+.1%}", target=f"≤ {TARGET_GROWTH:.0%}", met=growth <= TARGET_GROWTH)
    report.finish()
