"""A busy server: how long reports take while models are fitted, its memory, and a very wide closed loop."""

import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from unittest import mock

import numpy as np
import psutil
import typer

import leadline
from benchmarks.harness import scratch_folder
from benchmarks.harness.report import Report, note
from benchmarks.harness.served import server

TARGET_SECONDS = 0.05  # for a report, at the 99th percentile
TARGET_GROWTH = 0.02  # from the second quarter to the last; the first is for imports and caches
TARGET_BUSY = 0.95  # of the wide loop's slots; one is empty from a run's end until its successor is chosen
PARAMETERS = [{"name": f"x{index}", "min": 0, "max": 1} for index in range(4)]
OBJECTIVES = [{"name": "y", "goal": "minimize"}]
FIRST_RESULTS = 20  # so that every suggestion needs a model
LONGEST_FILL_SECONDS = 900
# Each run leaves its process id in a folder, so that runs are counted without asking the server.
SLEEPER = 'read -r _; touch "$0/$$"; sleep "$1"; rm "$0/$$"; echo "{\\"results\\": {\\"y\\": $(($$ % 97))}}"'


def load(
    minutes: Annotated[float, typer.Option(min=0.01, help="Of suggestions and reports.")] = 10,
    campaigns: Annotated[int, typer.Option(min=1)] = 200,
    clients: Annotated[int, typer.Option(min=1)] = 64,
    runs: Annotated[int, typer.Option(min=1, max=1000, help="That the closed loop keeps in flight.")] = 1_000,
    sleep: Annotated[int, typer.Option(min=1, help="Seconds that a run takes.")] = 180,
) -> None:
    """Reports and memory with 200 live campaigns and 64 clients; then one closed loop with 1,000 runs in flight."""
    seconds, waits, megabytes = _traffic(minutes, campaigns, clients)
    filled, counts = _wide_loop(runs, sleep)
    report = Report(
        f"{clients} clients, each with its own connection, suggest and report without a pause on {campaigns} campaigns "
        f"of the default strategy for {minutes:g} minutes. Memory is that of the server and its children. "
        f"Then one closed loop on the default strategy has {runs:,} slots for a simulator that sleeps {sleep} s.",
        *("Measure", "Value"),
    )
    median, worst = np.percentile(seconds, [50, 99])
    report.row("Reports", f"{len(seconds):,}")
    report.row("Suggestion with its wait, median", f"{np.median(waits):.2f} s")
    report.row("Report, median", f"{1000 * median:.1f} ms")
    target = f"< {1000 * TARGET_SECONDS:g} ms"
    report.check("Report, 99th percentile", f"{1000 * worst:.1f} ms", target=target, met=worst < TARGET_SECONDS)
    _, second, _, last = (quarter.mean() for quarter in np.array_split(megabytes, 4))
    growth = last / second - 1
    cells = ("Memory, second quarter to last", f"{second:.0f} to {last:.0f} MB, {growth:+.1%}")
    report.check(*cells, target=f"≤ {TARGET_GROWTH:.0%}", met=growth <= TARGET_GROWTH)
    report.check("Most runs in flight", f"{max(counts):,}", target=f"{runs:,}", met=max(counts) == runs)
    report.row("Time to fill the slots", f"{filled:.0f} s")
    mean, least = float(np.mean(counts)), TARGET_BUSY * runs
    cells = (f"Runs in flight over the next {2 * sleep} s: mean, and fewest", f"{mean:,.0f}; {min(counts):,}")
    report.check(*cells, target=f"mean ≥ {least:,.0f}", met=mean >= least)
    report.finish()


def _measure(setting: dict[str, float]) -> dict[str, float]:
    return {"y": sum((value - 0.3) ** 2 for value in setting.values())}


def _traffic(minutes: float, campaigns: int, clients: int) -> tuple[list[float], list[float], list[float]]:
    """The seconds of each report and of each suggestion, and megabytes at even times."""
    names, draw = [f"load-{index}" for index in range(campaigns)], random.Random(0)
    seconds, waits, megabytes = [], [], []

    def work(index: int) -> None:
        with leadline.connect(address) as client:
            own = [client.campaign(name) for name in names[index % campaigns :: clients]]
            while time.monotonic() < end:
                own.append(campaign := own.pop(0))
                began = time.perf_counter()
                (trial,) = campaign.suggest()
                suggested = time.perf_counter()
                campaign.report(trial.id, _measure(trial.parameters))
                seconds.append(time.perf_counter() - suggested)
                waits.append(suggested - began)

    with server() as (address, pid), leadline.connect(address) as client, ThreadPoolExecutor(clients) as pool:
        note(f"creating {campaigns} campaigns")
        for seed, name in enumerate(names):
            campaign = client.create({"name": name, "seed": seed, "parameters": PARAMETERS, "objectives": OBJECTIVES})
            settings = [{each["name"]: draw.random() for each in PARAMETERS} for _ in range(FIRST_RESULTS)]
            campaign.add_many(leadline.NewTrial(setting, _measure(setting)) for setting in settings)
        campaign.suggest()  # loads the maths
        note(f"{clients} clients for {minutes:g} minutes")
        processes = [parent := psutil.Process(pid), *parent.children()]
        end = time.monotonic() + 60 * minutes
        working = [pool.submit(work, index) for index in range(clients)]
        for _ in range(40):
            time.sleep(60 * minutes / 40)
            megabytes.append(sum(each.memory_info().rss for each in processes) / 1e6)
        for each in working:
            each.result()
    return seconds, waits, megabytes


def _wide_loop(runs: int, sleep: int) -> tuple[float, list[int]]:
    """The seconds until every slot is full, and from then the runs in flight, while each slot is filled twice more."""
    with scratch_folder() as folder:
        marks, config = Path(folder, "running").absolute(), Path(folder, "server.yaml").absolute()
        marks.mkdir()
        command = ["sh", "-c", SLEEPER, str(marks), str(sleep)]
        sleeper = {"command": command, "parameters": PARAMETERS, "objectives": OBJECTIVES}
        config.write_text(json.dumps({"simulators": {"sleeper": sleeper}}))

        def in_flight() -> int:
            time.sleep(0.5)
            return len(os.listdir(marks))  # noqa: PTH208

        with (
            mock.patch.dict(os.environ, LEADLINE_CONFIG=str(config)),
            server() as (address, _),
            leadline.connect(address) as client,
        ):
            note(f"filling {runs:,} slots")
            began = time.monotonic()
            loop = client.create(
                {"name": "wide", "simulator": {"name": "sleeper"}, "parallel": runs, "budget": 10 * runs}
            )
            try:
                while (count := in_flight()) < runs and time.monotonic() < began + LONGEST_FILL_SECONDS:
                    if (status := loop.status()).state != "active":
                        raise RuntimeError(f"the loop is {status.state}: {status.reason}")
                filled, counts = time.monotonic(), [count]
                note(f"{count:,} in flight after {filled - began:.0f} s")
                while time.monotonic() < filled + 2 * sleep:
                    counts.append(in_flight())
            finally:
                with suppress(leadline.Error):
                    client.delete("wide")  # which ends its runs
    return filled - began, counts
