"""A caller's table, and what is known of it, as a FitTableRequest."""

import math
import os
import re
from pathlib import Path
from typing import Any

from leadline import limits, messages, scalars, specs
from leadline.errors import InvalidArgument, quoted
from leadline.sheets import columns, headings, layout
from leadline.v1 import campaign_pb2, space_pb2
from leadline.v1 import coordinator_pb2 as api
from leadline.vocabulary import Vocabulary

_NAME = re.compile(r"`[^`]*`|\w+")


def declaration(spec: object, physics: object, parameters: object, results: object) -> campaign_pb2.CampaignSpec:
    declared, given = campaign_pb2.CampaignSpec(), {"physics": physics}
    declared.CopyFrom(specs.load({} if spec is None else spec))
    if declared.families:
        raise InvalidArgument("each have their own model; declare the parameters of one", field="families")
    if parameters is not None:
        declared.ClearField("parameters")
        if hasattr(parameters, "items"):
            raise scalars.wrong(parameters, "a list of names or of parameters, and ranges as `ranges`", "parameters")
        each_given = scalars.each(parameters, "parameters")
        given["parameters"] = [{"name": each} if isinstance(each, str) else each for each in each_given]
    if results is not None:
        declared.ClearField("objectives")
        declared.ClearField("results")
        given["results"] = scalars.each(results, "results")
    declared.MergeFrom(specs.load(given))
    return declared


def request(
    declared: campaign_pb2.CampaignSpec, data: object, at: Any, ranges: object, decimal: str | None
) -> api.FitTableRequest:
    document = messages.read_document(declared)
    # Of a parameter with only a name, the data say whether it is a number.
    document["parameters"] = [each for each in document.get("parameters", ()) if len(each) > 1]
    vocabulary = Vocabulary.of(document)
    written = api.FitTableRequest(
        data=columns.as_run(_table(data, vocabulary, decimal, "data")),
        physics=declared.physics if declared.HasField("physics") else None,
        parameters=declared.parameters,
        results=vocabulary.results,
    )
    for name, ends in scalars.pairs(ranges, "ranges"):
        field = f"ranges.{name}"
        if len(numbers := [scalars.number(end, field) for end in scalars.each(ends, field)]) != 2:
            raise InvalidArgument("is no range; give a min and a max", field=field)
        written.ranges.add(name=name, min=numbers[0], max=numbers[1])
    if at is not None:
        if not (isinstance(at, str | os.PathLike) or hasattr(at, "items")):
            rows = [dict(scalars.pairs(setting, "at")) for setting in scalars.each(at, "at")]
            at = {name: [row.get(name) for row in rows] for name in {name: None for row in rows for name in row}}
        written.at.CopyFrom(_table(at, vocabulary, decimal, "at"))
    _drop_units(written)
    return written


def _drop_units(written: api.FitTableRequest) -> None:
    """Calls a column `time (min)` just `time`, where that is how the request speaks of it."""
    physics = written.physics
    spoken = {name.strip("`") for equation in physics.equations for name in _NAME.findall(equation)}
    spoken -= {each.name for each in physics.constants} | {each.name for each in physics.unknowns}
    spoken |= {*written.results, *(each.name for each in (*written.parameters, *written.ranges))}
    units: dict[str, str] = {}
    for table in (written.data, written.at):
        titles = [column.name for column in table.columns]
        renamed: dict[str, str] = {}
        for title, (name, unit) in zip(titles, headings.bare(titles), strict=True):
            if unit and name in spoken and title not in spoken:
                if units.setdefault(name, unit) != unit:
                    problem = f"the column {quoted(title)} is not in {quoted(units[name])}, as the data are; convert it"
                    raise InvalidArgument(problem, field="at")
                renamed |= {title: name, layout.SD + title: layout.SD + name}
        for column in table.columns:
            column.name = renamed.get(column.name, column.name)


def _table(source: object, vocabulary: Vocabulary, decimal: str | None, field: str) -> space_pb2.Table:
    if isinstance(source, str | os.PathLike):
        return columns.read_table(Path(source), vocabulary, decimal=decimal)
    table = space_pb2.Table()
    for name, given in scalars.pairs(source, field):
        path = f"{field}.{name}"
        cells = [None if scalars.is_blank(cell) else cell for cell in scalars.each(given, path)]
        limits.at_most(len(cells), limits.TRIALS, "rows", path)
        filled = [cell for cell in cells if cell is not None]
        if name not in vocabulary.choices and 2 * sum(map(scalars.is_number, filled)) >= len(filled):
            numbers = (
                math.nan if cell is None else scalars.number(cell, f"{path}[{at}]") for at, cell in enumerate(cells)
            )
            table.columns.add(name=name, numbers=numbers)
        else:
            choices = vocabulary.choices.get(name, ())
            table.columns.add(
                name=name,
                texts=["" if cell is None else scalars.choice(cell, choices, path) for cell in cells],
            )
    return table
