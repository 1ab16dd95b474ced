"""How long the command line takes to answer."""

import statistics
import subprocess
import time
from typing import Annotated

import typer

import leadline
from benchmarks.harness.report import Report
from benchmarks.harness.served import COMMAND, server
from benchmarks.problems.bowl import rippled_bowl

TARGET_SECONDS = 0.5
TRIALS = 100  # in the campaign whose status is shown


def startup(runs: Annotated[int, typer.Option(min=1, help="Timed runs of each command.")] = 11) -> None:
    """Wall time of `leadline --help` and `leadline status`."""
    report = Report(
        f"Seconds from starting a command to its exit, over {runs} runs after one that is not timed. "
        "The target is for the median.",
        *("Command", "Slowest", "Median"),
    )
    with server() as (address, _), leadline.connect(address) as client:
        problem = rippled_bowl(1)
        campaign = client.create(problem.campaign | {"name": "bowl"})
        settings = [{"x0": index / TRIALS} for index in range(TRIALS)]
        campaign.add_many(leadline.NewTrial(setting, problem.evaluate(setting)) for setting in settings)
        for arguments in (["--help"], ["status", "bowl", "--server", address]):
            _time(arguments)
            seconds = [_time(arguments) for _ in range(runs)]
            median = statistics.median(seconds)
            cells = (" ".join(["leadline", *arguments]), f"{max(seconds):.3f}", f"{median:.3f}")
            report.check(*cells, target=f"< {TARGET_SECONDS}", met=median < TARGET_SECONDS)
    report.finish()


def _time(arguments: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run([COMMAND, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began
