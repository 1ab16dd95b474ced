"""Answers each run from a table of measurements."""

import csv
from collections.abc import Collection, Mapping

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import space_pb2
from leadline_services import checks, parameters, tables
from leadline_services.parameters import Array
from leadline_services.simulation.executor import Needs, Program
from leadline_services.simulation.simulators.interface import Configured, Simulator
from leadline_services.simulation.simulators.settings import TABLE, Settings, field
from leadline_services.space import Setting, Space


class Replay(Simulator):
    summary = "Looks each setting up in a table of measurements"
    takes_table = True

    def __init__(self) -> None:
        self.defaults = {"results": "", "goal": "maximize", "ignore": ""}

    def configure(self, settings: Settings, table: space_pb2.Table) -> Configured:
        columns, result_names = _split(settings, table)
        inputs = [column for column in columns if column.name not in result_names]
        goal = settings.choice("goal", ("maximize", "minimize"))
        description = space_pb2.SimulatorDescription(
            parameters=map(_parameter, inputs),
            objectives=[space_pb2.Objective(name=result_names[0], goal=goal)],
            results=result_names[1:],
            exact=True,
        )
        space = Space(tuple(parameters.parse(p, f"{TABLE}.{p.name}") for p in description.parameters))
        rows, results = tables.read(space, space_pb2.Table(columns=columns), TABLE)

        def program(setting: Setting, seed: int, outline: Array | None) -> Program:
            matching = (rows == space.rows([setting])).all(axis=1)
            # The answer is known already, so the run only has to print it.
            answer = _answer({name: results[name][matching] for name in result_names})
            return Program(["cat"], answer, Needs(cpu="50m", memory="64Mi"))

        return Configured(description, program)


def _split(settings: Settings, table: space_pb2.Table) -> tuple[list[space_pb2.Column], list[str]]:
    """The columns that count, and the names of the results among them."""
    named = [column for column in table.columns if column.name]  # a data frame saves its row numbers with no name
    if not any(column.numbers or column.texts for column in named):
        raise InvalidArgument("has no rows; give the measurements to replay", field=TABLE)
    ignored = _column_names(settings, "ignore", [column.name for column in named])
    columns = [column for column in named if column.name not in ignored]
    names = [checks.name(column.name, TABLE) for column in columns]
    results = _column_names(settings, "results", names) or names[-1:]
    if len(results) == len(names):
        raise InvalidArgument("needs at least one column for a parameter and one for a result", field=TABLE)
    limits.at_most(len(names) - len(results), limits.PARAMETERS, "parameter columns", TABLE)
    for column in columns:
        if column.name in results and np.isnan(column.numbers).all():
            problem = f"holds no numbers, so it is no result; name the result columns in {field('results')}"
            raise InvalidArgument(problem, field=f"{TABLE}.{column.name}")
    return columns, results


def _column_names(settings: Settings, key: str, known: Collection[str]) -> list[str]:
    """Names separated by commas, quoted as in a CSV file where they hold one."""
    text = settings.text(key)
    cells = (
        [text] if text in known else [c for row in csv.reader(text.splitlines(), skipinitialspace=True) for c in row]
    )
    names = list(dict.fromkeys(cell.strip() for cell in cells if cell.strip()))
    for name in names:
        if name not in known:
            raise InvalidArgument(unknown("column", name, known), field=field(key))
    return names


def _parameter(column: space_pb2.Column) -> space_pb2.Parameter:
    values, choices = np.unique(column.numbers), dict.fromkeys(column.texts)
    if "" in choices or np.isnan(values).any():
        row = list(column.texts).index("") if "" in choices else int(np.isnan(column.numbers).argmax())
        problem = f"is blank in row {row + 1}; fill it in, or list {quoted(column.name)} in {field('ignore')}"
        raise InvalidArgument(problem, field=f"{TABLE}.{column.name}")
    return space_pb2.Parameter(name=column.name, values=values.tolist(), choices=choices)


def _answer(repeats: Mapping[str, Array]) -> dict[str, object]:
    means = {name: float(np.nanmean(values)) for name, values in repeats.items() if not np.isnan(values).all()}
    return {"results": means} if means else {"failed": "the table has no measurement at this setting"}
