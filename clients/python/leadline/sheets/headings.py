"""What a column's heading says: a name, perhaps a unit, and whether it only numbers the rows."""

import re
from collections import Counter
from collections.abc import Sequence

from leadline.errors import InvalidArgument, quoted
from leadline.scalars import fold
from leadline.vocabulary import Vocabulary

ID = re.compile(r"(.*[ _])?(id|no\.?|nr\.?|#)|index|row|run|entry|sample|trial|experiment|replicate|unnamed: 0")
_BRACKETS = str.maketrans("\uff08\uff09", "()")  # full-width
_UNIT = re.compile(r"(.{1,200}?)(?: \(([^()]{1,30})\)| ?\[([^][]{1,30})\])")


def split(heading: str) -> tuple[str, str]:
    """The name and the unit of `flow (mL/min)` or `flow [mL/min]`."""
    heading = " ".join(heading.split())
    match = _UNIT.fullmatch(heading.translate(_BRACKETS))
    return (match[1], (match[2] or match[3]).strip()) if match else (heading, "")


def bare(headings: Sequence[str]) -> list[tuple[str, str]]:
    """Each name and unit. Headings that differ only in their units stay whole."""
    parts = [split(heading) for heading in headings]
    uses = Counter(fold(name) for name, _ in parts)
    return [
        (name, unit) if uses[fold(name)] == 1 else (" ".join(heading.split()), "")
        for heading, (name, unit) in zip(headings, parts, strict=True)
    ]


def declared(headings: Sequence[str], vocabulary: Vocabulary, place: str) -> list[str]:
    """Each as the campaign spells it, whatever its letter case or a unit after it. Others stay as they are."""
    spelling, names = {fold(name): name for name in vocabulary.names}, []
    for heading, (name, unit) in zip(headings, bare(headings), strict=True):
        if fold(heading) in spelling or fold(name) not in spelling:
            names.append(heading if heading in vocabulary.names else spelling.get(fold(heading), heading))
            continue
        names.append(name := spelling[fold(name)])
        if fold(unit) != fold(expected := vocabulary.parameters.get(name, {}).get("unit") or unit):
            problem = (
                f"the column {quoted(heading)} is not in {quoted(expected)}, the unit of {quoted(name)}; "
                "convert it, or rename it if the unit is the same"
            )
            raise InvalidArgument(problem, field=place)
    return names
