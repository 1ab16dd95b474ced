"""A CSV of earlier results, a campaign's export or a plain table, as sources to learn from."""

import math
from dataclasses import replace
from itertools import compress
from pathlib import Path

from leadline.scalars import fold
from leadline.sheets import columns, layout
from leadline.v1 import space_pb2
from leadline.v1.campaign_pb2 import SourceTable
from leadline.vocabulary import Vocabulary


def read(path: Path, described: SourceTable, declared: Vocabulary) -> list[SourceTable]:
    """One for each family that it has rows of."""
    heading = layout.heading(layout.FAMILY, declared)
    # An export's actual values are read as their parameters are, whatever the letter case.
    actual = {layout.ACTUAL + name: each for name, each in declared.parameters.items()}
    texts = {layout.ACTUAL + name: choices for name, choices in declared.choices.items()}
    expected = replace(
        declared,
        parameters=declared.parameters | actual,
        choices=declared.choices | texts | {heading: frozenset(declared.families)},
        results=(*(goal.name for goal in described.objectives), *declared.results),
    )
    whole = columns.read_table(path, expected, unread=(layout.LABEL, layout.SD, layout.REASON))
    table = columns.as_run(whole)
    has_families = declared.families or any(column.name == layout.SOURCE for column in whole.columns)
    families = next((list(each.texts) for each in table.columns if has_families and fold(each.name) == heading), [])
    parts = {name: _rows(table, [each == name for each in families]) for name in dict.fromkeys(families)}
    return [
        SourceTable(name=described.name, objectives=described.objectives, family=family, data=data)
        for family, data in (parts or {"": table}).items()
    ]


def _rows(table: space_pb2.Table, kept: list[bool]) -> space_pb2.Table:
    """Without the columns that are empty in them, which belong to other families."""
    part = space_pb2.Table()
    for column in table.columns:
        numbers, texts = list(compress(column.numbers, kept)), list(compress(column.texts, kept))
        if any(texts) or not all(map(math.isnan, numbers)):
            part.columns.add(name=column.name, numbers=numbers, texts=texts)
    return part
