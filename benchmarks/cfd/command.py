"""The benchmark's command."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cfd import speed
from benchmarks.cfd.cases import Case, cases, observed_order
from benchmarks.cfd.invariances import invariances
from benchmarks.cfd.solver import Solver, built
from benchmarks.harness.options import chosen
from benchmarks.harness.report import Report, note


def cfd(
    part: Annotated[
        list[str] | None, typer.Option(help="Run this part only; a wrong name lists them. Repeatable.")
    ] = None,
    openfoam_case: Annotated[Path | None, typer.Option(help="The tuned 2D-2 case, with its `run` script.")] = None,
    openfoam: Annotated[Path | None, typer.Option(help="A conda environment with openfoam=2412.")] = None,
) -> None:
    """The solver's accuracy, invariances and speed. Finished runs are kept until its source changes."""
    validation = cases()
    parts = chosen(part, [*validation, "invariances", "openfoam", "cost", "ranking"], "--part")
    if "openfoam" in parts and not (openfoam and openfoam_case and (openfoam_case / "run").exists()):
        raise typer.BadParameter("the part `openfoam` needs --openfoam and an --openfoam-case that has a `run` script")
    program = built()
    solver = Solver(program, finished=program.parent)
    report = Report(
        "Validation values are on the finest of three meshes, whose cells per unit length follow the name. "
        "The order is that of the differences between them, and is left out where these change sign.",
        *("Case", "Quantity", "Value", "Reference", "Error", "Order"),
    )
    for name in parts:
        note(name)
        if name in validation:
            for case in validation[name]:
                _validate(report, solver, case)
        elif name == "invariances":
            _invariances(report, solver)
        elif name == "openfoam":
            speed.against_openfoam(report, solver, openfoam_case, openfoam)
        elif name == "cost":
            speed.costs(report, solver)
        else:
            speed.ranking(report, solver)
    report.finish()


def _validate(report: Report, solver: Solver, case: Case) -> None:
    measured = [case.measure(solver, cells) for cells in case.meshes]
    for name, (reference, tolerance) in case.references.items():
        values = [each[name] for each in measured]
        error, order = values[-1] / reference - 1, observed_order(case.meshes, values)
        cells = (f"{values[-1]:.5g}", f"{reference:.5g}", f"{error:+.2%}", "" if order is None else f"{order:.1f}")
        label = f"{case.name} ({case.meshes[-1]})"
        report.check(label, name, *cells, target=f"{tolerance:.0%}", met=abs(error) <= tolerance)


def _invariances(report: Report, solver: Solver) -> None:
    for resolution in ("draft", "standard"):
        for name, error, tolerance in invariances(solver, speed.mesh_of(resolution)):
            cells = (name, resolution, "", "", f"{100 * error:.2g}%", "")
            if tolerance is None:
                report.row(*cells)
            else:
                report.check(*cells, target=f"{tolerance:.1%}", met=error <= tolerance)
