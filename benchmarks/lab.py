"""How many experiments it takes to find the best conditions in a measured screen."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness.contenders import LEADLINE, OPTUNA, OPTUNA_EARLY, OPTUNA_NOISELESS, RANDOM
from benchmarks.harness.curves import Curve, Jobs, PeersOnly, Seeds, curves
from benchmarks.harness.problems import Problem, Screen
from benchmarks.harness.report import Report
from benchmarks.harness.scores import Estimate, experiments_to_reach

PLATES, PLATE_SIZE, TOP_SHARE = 10, 5, 0.01
PEERS = (RANDOM, OPTUNA, OPTUNA_EARLY, OPTUNA_NOISELESS)
SCREENS = (
    # Shields et al., Nature 590, 89 (2021): experiment_index.csv of github.com/b-shields/edbo
    Screen(
        "direct_arylation",
        "direct_arylation/data.csv",
        categories=("Base_SMILES", "Ligand_SMILES", "Solvent_SMILES"),
        numbers=("Concentration", "Temp_C"),
        maximize="yield",
    ),
)


def lab(
    data: Annotated[Path, typer.Argument(help="The folder that holds direct_arylation/data.csv.")],
    seeds: Seeds = 50,
    jobs: Jobs = 1,
    peers_only: PeersOnly = False,
) -> None:
    """Experiments to reach the top 1% of a measured screen."""
    for screen in SCREENS:
        if not (data / screen.file).is_file():
            raise typer.BadParameter(f"{data} has no {screen.file}; name the folder with `make bench-lab DATA=FOLDER`")
    problems = [screen.problem(data, plates=PLATES, plate_size=PLATE_SIZE, top_share=TOP_SHARE) for screen in SCREENS]
    theirs = {peer.name: curves(peer, problems, seeds=seeds, jobs=jobs) for peer in PEERS}
    if peers_only:
        return
    ours = curves(LEADLINE, problems, seeds=seeds, jobs=jobs)

    report = Report(
        f"Experiments to reach the top {TOP_SHARE:.0%}, in {PLATES} plates of {PLATE_SIZE}: mean and standard error "
        f"over {seeds} seeds. Whole plates count, repeated settings included, and a run that never gets there counts "
        f"as {(PLATES + 1) * PLATE_SIZE}. Level means within two standard errors of the difference.",
        *("Screen", "Contender", "Got there", "Experiments"),
    )
    for problem in problems:
        peers = {}
        for name, runs in theirs.items():
            got_there, peers[name] = _summarise(problem, runs[problem.name])
            report.row(problem.name, name, got_there, str(peers[name]))
        best = min(peers, key=lambda name: peers[name].mean)
        got_there, experiments = _summarise(problem, ours[problem.name])
        gap = experiments - peers[best]
        report.check(
            *(problem.name, LEADLINE.name, got_there, str(experiments)),
            target=f"≤ {peers[best].mean + 2 * gap.error:.1f}, level with {best}",
            met=gap.mean <= 2 * gap.error,
        )
    report.finish()


def _summarise(problem: Problem, runs: list[Curve]) -> tuple[str, Estimate]:
    assert problem.enough is not None
    budget = problem.campaign["budget"]
    counts = [
        experiments_to_reach(list(map(problem.score, curve)), problem.enough, batch=problem.batch, budget=budget)
        for curve in runs
    ]
    return f"{sum(count <= budget for count in counts)} of {len(counts)}", Estimate.of(counts)
