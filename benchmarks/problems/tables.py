"""Measured tables, replayed in plates. docs/benchmarks.md gives their sources."""

import csv
import hashlib
import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks.harness.optimiser import Campaign, Setting
from benchmarks.harness.problems import Problem, best_so_far
from benchmarks.harness.scores import top_count

PLATES, PLATE_SIZE, TOP_SHARE = 10, 5, 0.01

Row = dict[str, str]


@dataclass(frozen=True)
class Table:
    """The columns of a CSV that matter."""

    name: str
    file: str  # within the data folder
    target: str
    numbers: Sequence[str] = ()
    categories: Sequence[str] = ()
    goal: str = "maximize"
    seeds: int = 20
    header: Sequence[str] | None = None  # for a file without one
    task: str | None = None  # a column that splits the table into separate screens, which seeds take in turn
    descriptors: Mapping[str, str] = field(default_factory=dict)  # for a category, a file with a row for each choice

    def read(self, data: Path, seed: int) -> Screen:
        rows = _rows(data / self.file, self.header)
        if self.task:
            tasks = sorted({row[self.task] for row in rows})
            rows = [row for row in rows if row[self.task] == tasks[seed % len(tasks)]]
        repeats = defaultdict(list)
        for row in rows:
            levels = (*(row[name] for name in self.categories), *(float(row[name]) for name in self.numbers))
            repeats[levels].append(float(row[self.target]))
        parameters: list[dict[str, Any]] = []
        for name, column in zip((*self.categories, *self.numbers), zip(*repeats, strict=True), strict=True):
            kind = "choices" if name in self.categories else "values"
            parameters.append({"name": name, kind: sorted(set(column))})
            if name in self.descriptors:
                parameters[-1]["descriptors"] = _descriptors(data / self.descriptors[name], parameters[-1]["choices"])
        measured = {levels: statistics.fmean(values) for levels, values in repeats.items()}
        return Screen(self, parameters, measured, seed)


@dataclass(frozen=True)
class Screen:
    """A table as read, with repeated settings averaged."""

    table: Table
    parameters: list[dict[str, Any]]
    measured: dict[tuple[Any, ...], float]  # by the parameters' values
    seed: int

    def settings(self) -> list[Setting]:
        return [dict(zip((each["name"] for each in self.parameters), row, strict=True)) for row in self.measured]

    def problem(self) -> Problem:
        """Its curve is the number of rows that beat the best so far, so no measurement is stored with it."""
        target, sign = self.table.target, 1 if self.table.goal == "maximize" else -1
        return Problem(
            self.table.name,
            self._campaign(),
            lambda setting: {target: self.measured[tuple(setting[each["name"]] for each in self.parameters)]},
            best_so_far(lambda trial: sum(sign * other > sign * trial[target] for other in self.measured.values())),
            batch=PLATE_SIZE,
            enough=top_count(len(self.measured), TOP_SHARE) - 1,
            source=hashlib.sha256(repr(list(self.measured.values())).encode()).hexdigest(),
        ).seeded(self.seed)

    def _campaign(self) -> Campaign:
        shared = {"objectives": [{"name": self.table.target, "goal": self.table.goal}], "budget": PLATES * PLATE_SIZE}
        if math.prod(len(each.get("choices") or each["values"]) for each in self.parameters) == len(self.measured):
            return shared | {"parameters": self.parameters}
        ranges = [
            {"name": each["name"], "min": min(each["values"]), "max": max(each["values"])} if "values" in each else each
            for each in self.parameters
        ]
        return shared | {"parameters": ranges, "candidates": self.settings()}


def _rows(file: Path, header: Sequence[str] | None = None) -> list[Row]:
    return list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines(), header))


def _descriptors(file: Path, choices: Sequence[str]) -> list[dict[str, Any]]:
    """Every numeric column that varies. Of several summaries over conformers, only the Boltzmann average."""
    by_choice = {next(row[name] for name in row if name.endswith("_SMILES")): row for row in _rows(file)}
    descriptors = []
    for name in by_choice[choices[0]]:
        try:
            values = [float(by_choice[choice][name]) for choice in choices]
        except ValueError:
            continue
        other_summary = name.endswith(("_MING", "_MAXG", "_MEAN", "_STDEV"))
        if not other_summary and all(map(math.isfinite, values)) and len(set(values)) > 1:
            descriptors.append({"name": name, "values": values})
    return descriptors


ARYLATION = Table(
    *("direct_arylation", "direct_arylation/data.csv", "yield"),
    numbers=("Concentration", "Temp_C"),
    categories=("Base_SMILES", "Ligand_SMILES", "Solvent_SMILES"),
    seeds=50,
)
DESCRIBED = replace(
    ARYLATION,
    name="direct_arylation_descriptors",
    descriptors={
        "Base_SMILES": "direct_arylation/base_dft.csv",
        "Ligand_SMILES": "direct_arylation/ligand-boltzmann_dft.csv",
        "Solvent_SMILES": "direct_arylation/solvent_dft.csv",
    },
)
_BLEND = ("polymer", "P3HT", "PCBM", "oIDTBR")
_TABLES = (
    ARYLATION,
    DESCRIBED,
    Table(
        *("buchwald_hartwig", "buchwald_hartwig/data.csv", "yield"),
        categories=("Additive_SMILES", "Base_SMILES", "Ligand_SMILES"),
        task="Aryl_halide_SMILES",
        seeds=15,
    ),
    Table("coil_cfd", "coil_cfd_hitl/data.csv", "Equivalent Tanks-in-Series", ("a", "f", "re", "pitch", "coil_rad")),
    Table("coil_lab", "coil_lab/data.csv", "Navg", ("Dt (mm)", "Rc (mm)", "P (mm)", "Ren", "f (Hz)", "xo (mm)")),
    Table("crossed_barrel", "crossed_barrel/data.csv", "toughness", ("n", "theta", "r", "t")),
    *(
        Table(
            f"opv_{name}",
            f"opv_photodegradation/{name}.csv",
            "degradation",
            _BLEND,
            goal="minimize",
            header=(*_BLEND, "degradation"),
        )
        for name in ("pce10", "wf3")
    ),
    Table(
        *("p3ht", "p3ht/data.csv", "Conductivity (measured) (S/cm)"),
        numbers=[f"{name} content (%)" for name in ("P3HT", "D1", "D2", "D6", "D8")],
    ),
)
TABLES = {table.name: table for table in _TABLES}
