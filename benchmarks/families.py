"""How many evaluations Leadline needs when each trial belongs to one of several families."""

import statistics
from dataclasses import replace

from benchmarks.harness.contenders import AX, EVEN_SPLIT, LEADLINE, OPTUNA_FLAT, TPE
from benchmarks.harness.curves import curves, timed_steps
from benchmarks.harness.options import Jobs, Run, Seeds
from benchmarks.harness.problems import Curve
from benchmarks.harness.report import Report
from benchmarks.harness.scores import final_regret, share_of_budget
from benchmarks.problems.families import suite

PEERS = (TPE, OPTUNA_FLAT, AX, EVEN_SPLIT)
TARGET_SHARE, TARGET_SECONDS = 0.5, 1.0
TIMED_TRIALS, TIMED_BATCH, TIMED_ROUNDS = 200, 4, 5


def families(seeds: Seeds = 20, run: Run = None, jobs: Jobs = 1) -> None:
    """Regret on problems with families of unequal size and quality."""
    report = Report(
        "Regret is the geometric mean of final regret. Share is the median share of the budget that Leadline needs to "
        "reach that contender's final regret, paired by seed. The target is set against the best peer on each problem.",
        *("Problem", "Contender", "Runs", "Regret", "Share"),
    )
    problems = suite(range(seeds))
    found: dict[str, dict[str, list[Curve | None]]] = {problem.name: {} for problem in problems}
    for each in (*PEERS, LEADLINE):
        for problem, curve in zip(problems, curves(each, "families", problems, run=run, jobs=jobs), strict=True):
            found[problem.name].setdefault(each.name, []).append(curve)
    shares = [share for name, runs in found.items() for share in _compare(report, name, runs)]
    if shares:
        _check_share(report, ("all", "the best on each", str(len(shares)), ""), shares)
    if not run or LEADLINE.name in run:
        seconds = _time()
        cells = (f"batch of {TIMED_BATCH} after {TIMED_TRIALS}", LEADLINE.name, "", "", f"{seconds:.2f} s")
        report.check(*cells, target=f"< {TARGET_SECONDS:g} s", met=seconds < TARGET_SECONDS)
    report.finish()


def _compare(report: Report, problem: str, runs: dict[str, list[Curve | None]]) -> list[float]:
    """Leadline's shares against the best peer."""
    regrets = {
        name: statistics.geometric_mean(map(final_regret, filter(None, its))) for name, its in runs.items() if any(its)
    }
    best, against_best = min(regrets.keys() - {LEADLINE.name}, key=regrets.__getitem__, default=""), []
    for name, regret in regrets.items():
        cells = (problem, name, str(sum(map(bool, runs[name]))), f"{regret:.3g}")
        shares = [share_of_budget(*pair) for pair in zip(runs[LEADLINE.name], runs[name], strict=True) if all(pair)]
        if name == LEADLINE.name or not shares:
            report.row(*cells)
        elif name == best:
            _check_share(report, cells, against_best := shares)
        else:
            report.row(*cells, f"{statistics.median(shares):.2f}")
    return against_best


def _check_share(report: Report, cells: tuple[str, ...], shares: list[float]) -> None:
    share = statistics.median(shares)
    report.check(*cells, f"{share:.2f}", target=f"≤ {TARGET_SHARE}", met=share <= TARGET_SHARE)


def _time() -> float:
    """The slowest of a few rounds, on families of 33, 7 and 8 parameters."""
    problem = replace(next(each for each in suite([0]) if each.name == "like-shapes"), batch=TIMED_BATCH)
    rounds = TIMED_TRIALS // TIMED_BATCH + TIMED_ROUNDS
    with LEADLINE.open() as start:
        served = start(problem.campaign | {"budget": rounds * TIMED_BATCH})
        return max(list(timed_steps(served, problem, rounds))[-TIMED_ROUNDS:])
