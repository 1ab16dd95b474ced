"""One run or measurement each. They take plain values, by which their figures are kept."""

import math
import time
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

import leadline
from benchmarks.harness.curves import drive, step
from benchmarks.harness.optimiser import Start
from benchmarks.harness.problems import Curve, Problem
from benchmarks.harness.scores import top_count
from benchmarks.harness.served import Served, server
from benchmarks.problems.hidden import Family
from benchmarks.problems.tables import TABLES, Screen
from benchmarks.transfer import baselines
from benchmarks.transfer.direct import Direct, meta_train, space_of

BUDGET, WARM_BUDGET = 60, 30  # without transfer, and with it
AMOUNTS = {"much": (30, 100), "little": (5, 20)}  # tasks, and points in each
HALIDES, TOP_SHARE = 15, 0.05
_MULTI_TASK = 5, 60  # the most that BoTorch's model is given, whose cost grows with the cube


@lru_cache(1)
def _trained(method: str, family: Family, amount: str) -> Start:
    sources, campaign = family.sources(*AMOUNTS[amount]), family.problem(0, 1).campaign
    match method:
        case "leadline":
            return partial(Direct, prior=meta_train(campaign, sources))
        case "sequential":
            return partial(Direct, prior=baselines.sequential(campaign, sources, family.dimension))
        case "ablr":
            return baselines.ablr(sources)
        case "vae":
            return baselines.vae(sources, family.dimension)
    some = [(x[: _MULTI_TASK[1]], y[: _MULTI_TASK[1]]) for x, y in sources[: _MULTI_TASK[0]]]
    return partial(baselines.MultiTask, sources=some, refit=10, patience=3)


def warm(method: str, family: Family, amount: str, seed: int) -> Curve:
    problem = family.problem(seed, WARM_BUDGET)
    return drive(_trained(method, family, amount)(problem.campaign), problem)


def cold(method: str, family: Family, seed: int) -> Curve:
    problem = family.problem(seed, BUDGET)
    start = Direct if method == "default" else partial(baselines.rembo, dimension=family.dimension)
    return drive(start(problem.campaign), problem)


def misled(kind: str, family: Family, seed: int) -> Curve:
    """A target that is the reverse of its sources, or that hides other directions."""
    problem = family.problem(seed, BUDGET)
    start = _trained("leadline", family if kind == "flipped" else replace(family, seed=family.seed + 1), "much")
    problem = _flipped(problem) if kind == "flipped" else problem
    return drive(start(problem.campaign), problem)


def _flipped(problem: Problem) -> Problem:
    """The same search with the result negated, so that the sources rank it backwards."""
    ((name, goal),) = (each.values() for each in problem.campaign["objectives"])
    return replace(
        problem,
        campaign=problem.campaign
        | {"objectives": [{"name": name, "goal": "minimize" if "max" in goal else "maximize"}]},
        evaluate=lambda setting: {name: -problem.evaluate(setting)[name]},
        judge=lambda trials: problem.judge([trial | {name: -trial[name]} for trial in trials]),
    )


def dimension(family: Family) -> list[int]:
    (report,) = meta_train(family.problem(0, 1).campaign, family.sources(*AMOUNTS["much"])).reports
    return [len(report.directions)]


@lru_cache(1)
def _screens(data: Path) -> list[Screen]:
    return [TABLES["buchwald_hartwig"].read(data, halide) for halide in range(HALIDES)]


@lru_cache(1)
def _other_halides(data: Path, halide: int) -> Start:
    screens = _screens(data)
    campaign = screens[halide].problem().campaign
    others = [each for each in screens if each is not screens[halide]]
    sources = [(space_of(campaign).rows(each.settings()), np.array(list(each.measured.values()))) for each in others]
    return partial(Direct, prior=meta_train(campaign, sources))


def experiments(data: Path, kind: str, halide: int, seed: int) -> list[int]:
    """One at a time, to the top 5%. For `unrelated` sources, the target's choices change places."""
    screen = _screens(data)[halide]
    if kind == "unrelated":
        random = np.random.default_rng([halide, seed])
        swaps = [
            dict(zip(each["choices"], random.permutation(each["choices"]).tolist(), strict=True))
            for each in screen.parameters
        ]
        screen = replace(
            screen, measured={tuple(map(dict.get, swaps, row, strict=True)): y for row, y in screen.measured.items()}
        )
    problem = replace(screen.problem(), batch=1, enough=top_count(len(screen.measured), TOP_SHARE) - 1).seeded(seed)
    problem = _flipped(problem) if kind == "flipped" else problem
    return [len(drive((Direct if kind == "cold" else _other_halides(data, halide))(problem.campaign), problem))]


def seconds() -> dict[str, float]:
    """Leadline's suggestions go through the client, gRPC and the store. The peer gets all 3,000 rows here."""
    family, found = Family("rosenbrock", 50), {}
    problem, noise = family.problem(0, WARM_BUDGET), np.random.default_rng(0)
    meta_train(problem.campaign, family.sources(2, 100))  # loads the libraries
    for points in (100, 1_000):
        began = time.perf_counter()
        meta_train(problem.campaign, family.sources(30, points))
        found[f"training {points}"] = time.perf_counter() - began
    sources, names = family.sources(30, 100), [each["name"] for each in problem.campaign["parameters"]]
    with server() as (address, _), leadline.connect(address) as client:
        earlier = [Served(client, problem.campaign | {"budget": None}) for _ in sources]
        for source, (x, y) in zip(earlier, sources, strict=True):
            source.add(
                [dict(zip(names, row, strict=True)) for row in x.tolist()], [{"y": value} for value in y.tolist()]
            )
        served = Served(client, problem.campaign | {"transfer_from": [each.campaign.name for each in earlier]})
        step(served, problem, 1, noise)
        served.seconds = 0
        for _ in range(WARM_BUDGET - 1):
            step(served, problem, 1, noise)
    peer = baselines.MultiTask(problem.campaign, sources, refit=math.inf, patience=10)
    for _ in range(3):  # the centre, a step with a fit that is cut short, and one without
        peer.seconds = 0
        step(peer, problem, 1, noise)
    return found | {"leadline": served.seconds / (WARM_BUDGET - 1), "multi-task": peer.seconds}
