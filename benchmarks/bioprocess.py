"""How often a closed loop finds the best feed for the Park-Ramirez fermenter."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

from scipy.integrate import solve_ivp

from benchmarks.harness.contenders import LEADLINE, OPTUNA, OPTUNA_EARLY, OPTUNA_NOISELESS
from benchmarks.harness.curves import curves
from benchmarks.harness.optimiser import Results, Setting
from benchmarks.harness.options import Jobs, Run, Seeds
from benchmarks.harness.problems import Curve, Problem, best_so_far
from benchmarks.harness.report import Report
from benchmarks.harness.served import Served

STAGES, BUDGET, HOURS = 5, 60, 15.0
OPTIMUM, TOLERANCE = 31.516, 0.01
PEERS = (OPTUNA, OPTUNA_EARLY, OPTUNA_NOISELESS)
LOOP_SECONDS = 1800  # a loop that takes longer is stuck


def bioprocess(seeds: Seeds = 10, run: Run = None, jobs: Jobs = 1) -> None:
    """Closed loops of 60 runs on five-stage Park-Ramirez."""
    shared = {"objectives": [{"name": "protein", "goal": "maximize"}], "budget": BUDGET}
    feeds = [{"name": f"feed_{stage + 1}", "min": 0.0, "max": 2.0} for stage in range(STAGES)]
    judge = best_so_far(lambda trial: OPTIMUM - trial["protein"])
    problem = Problem("park-ramirez", shared | {"parameters": feeds}, _ferment, judge)
    loop = replace(problem, campaign=shared | {"simulator": {"name": "park-ramirez", "settings": {"stages": STAGES}}})
    theirs, ours = ([each.seeded(seed) for seed in range(seeds)] for each in (problem, loop))
    runs = {peer.name: curves(peer, "bioprocess", theirs, run=run, jobs=jobs) for peer in PEERS}
    runs[LEADLINE.name] = curves(LEADLINE, "bioprocess", ours, run=run, jobs=jobs, play=_watch_closed_loop)

    report = Report(
        f"The most protein in {BUDGET} runs of {STAGES}-stage Park-Ramirez, over {seeds} seeds; the optimum is "
        f"{OPTIMUM}. Leadline runs a closed loop on its own simulator. Peers get the same equations from SciPy, "
        "which every simulated run is checked against.",
        *("Contender", "Worst", "Median", f"Within {TOLERANCE:.0%}"),
    )
    for name, found in runs.items():
        if not (bests := [OPTIMUM - curve[-1] for curve in found if curve]):
            report.row(name, "no runs")
            continue
        near = sum(best >= (1 - TOLERANCE) * OPTIMUM for best in bests)
        cells = (name, f"{min(bests):.3f}", f"{statistics.median(bests):.3f}", f"{near} of {len(bests)}")
        if name == LEADLINE.name:
            report.check(*cells, target="more than half", met=2 * near > len(bests))
        else:
            report.row(*cells)
    report.finish()


def _watch_closed_loop(served: Served, problem: Problem) -> Curve:
    status = served.campaign.wait(LOOP_SECONDS)
    trials = served.campaign.trials(state="completed")
    if len(trials) != BUDGET:
        raise RuntimeError(f"the loop is {status.state} after {len(trials)} completed runs: {status.reason}")
    for trial in trials:
        expected = problem.evaluate(dict(trial.parameters))["protein"]
        if not math.isclose(trial.results["protein"], expected, abs_tol=1e-3):
            raise RuntimeError(f"the simulator gives {trial.results} at {trial.parameters}, but SciPy {expected}")
    return problem.judge([dict(trial.results) for trial in trials])


def _ferment(setting: Setting) -> Results:
    """`setting` holds the feed rates in stage order. It shares no code with the simulator, so that it can check it."""
    state = [0.0, 0.0, 1.0, 5.0, 1.0]
    for feed in setting.values():
        state = solve_ivp(_rates, (0, HOURS / STAGES), state, "LSODA", args=(feed,), rtol=1e-9, atol=1e-11).y[:, -1]
    return {"protein": float(state[0] * state[4])}


def _rates(_: float, state: Sequence[float], feed: float) -> list[float]:
    secreted, total, cells, glucose, volume = state
    growth = 21.87 * glucose / ((glucose + 0.4) * (glucose + 62.5))
    expression = glucose * math.exp(-5 * glucose) / (0.1 + glucose)
    secretion = 4.75 * growth / (0.12 + growth)
    dilution = feed / volume
    return [
        secretion * (total - secreted) - dilution * secreted,
        expression * cells - dilution * total,
        (growth - dilution) * cells,
        -7.3 * growth * cells + dilution * (20 - glucose),
        feed,
    ]
