"""`leadline init` and `leadline schema`, which need no server."""

import json
import re
import shlex
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from leadline.cli import spreadsheets, terminal, views
from leadline.cli.words import Many
from leadline.errors import InvalidArgument, quoted
lazy from leadline.scalars import fold
lazy from leadline.schema import campaign_file
lazy from leadline.sheets import drafts, headings, reader, writer
lazy from leadline.sheets.drafts import Draft

_SCHEMA_FILE = "campaign.schema.json"
_PLAIN = re.compile(r"(?!(?:true|false|null|yes|no|on|off)$)[a-z][\w-]*(?: [\w-]+)*", re.IGNORECASE | re.ASCII)
_WIDTH = 120


def schema() -> None:
    """Print the JSON Schema of campaign files, for an editor."""
    echo(_schema_text())


def _schema_text() -> str:
    return json.dumps(campaign_file(), indent=2)


def init(
    table: Annotated[Path, Argument(metavar="TABLE", help="Earlier results, as CSV or .xlsx.")],
    file: Annotated[Path | None, Argument(metavar="FILE.yaml", help="The new file. Left out, NAME.yaml.")] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="The campaign's name, or else the file's.")] = None,
    maximize: Annotated[Many, Option(metavar="COLUMN", help="An objective; may be repeated.")] = None,
    minimize: Annotated[Many, Option(metavar="COLUMN", help="An objective; may be repeated.")] = None,
    parameter: Annotated[Many, Option(metavar="COLUMN", help="Only these are parameters; may be repeated.")] = None,
    result: Annotated[Many, Option(metavar="COLUMN", help="Another measurement; may be repeated.")] = None,
    ignore: spreadsheets.Ignore = None,
    sheet: spreadsheets.SheetName = None,
    decimal: spreadsheets.DecimalMark = None,
    replace: spreadsheets.Replace = None,
) -> None:
    """Draft a campaign file from a table of results."""
    named = [*(maximize or ()), *(minimize or ()), *(parameter or ()), *(result or ())]
    for twice in (each for each in named if named.count(each) > 1):
        raise InvalidArgument(f"the column {quoted(twice)} is named twice; give it one role")
    goals = dict.fromkeys(maximize or (), "maximize") | dict.fromkeys(minimize or (), "minimize")
    source = reader.with_sheet(table, sheet)
    draft = drafts.infer(
        source, goals, parameter or (), result or (), ignore or (), decimal, spreadsheets.replacements(replace)
    )
    name = name or (file or reader.locate(table)[0]).stem.strip()
    file = file or Path(re.sub(r"[^\w.-]+", "-", name) + ".yaml")
    if file.suffix.lower() not in (".yaml", ".yml"):
        raise InvalidArgument("is to hold YAML; give a name that ends in .yaml", field=str(file))
    with writer.new_file(file) as output:
        output.write("".join(f"{line}\n" for line in _lines(draft, name, source)).encode())
        if not (beside := file.with_name(_SCHEMA_FILE)).exists():
            with writer.new_file(beside) as copy:
                copy.write(_schema_text().encode())
    for guess in draft.guesses:
        terminal.note(guess)
    if draft.labels:
        terminal.note(f"took for labels, not parameters: {', '.join(map(quoted, draft.labels))}")
    options = [word for column in draft.needless for word in ("--ignore", column)]
    remarks = [column for column in draft.labels if not headings.ID.fullmatch(fold(column))]
    options += [word for column in remarks for word in ("--rename", f"{column}=label:{column}")]
    options += ["--decimal", decimal] if decimal else []
    options += [word for pair in replace or () for word in ("--replace", pair)]
    terminal.say(f"wrote {file}. Check it, and then:")
    for words in (["create", str(file)], ["import", name, str(source), *options], ["suggest", name]):
        terminal.say(f"  leadline {shlex.join(words)}")


def _lines(draft: Draft, name: str, source: Path) -> Iterator[str]:
    def measured(item: object, name: str) -> str:
        unit = draft.units.get(name)
        return f"  - {_flow(item)}" + (f"    # in {terminal.harmless(unit)}" if unit else "")

    yield f"# yaml-language-server: $schema={_SCHEMA_FILE}"
    yield from _comment(f"Drafted from {views.count(draft.rows, 'row')} of {source.name}.")
    yield f"name: {_flow(name)}"
    yield "# These cover just what the table holds. Widen them to all that may be tried; equal bounds fix a parameter."
    yield "parameters:" if draft.parameters else "parameters: []"
    yield from (f"  - {_flow(each)}" for each in draft.parameters)
    if draft.families:
        yield "# Conditional parameters: a family for each set of them that occurs together."
        yield "families:"
    for family, parameters in draft.families.items():
        yield f"  - name: {family}"
        yield "    parameters:" if parameters else "    parameters: []"
        yield from (f"      - {_flow(each)}" for each in parameters)
    for guess in draft.guesses:
        yield from _comment(f"Check: {guess}.")
    yield "objectives:"
    yield from (measured({"name": each, "goal": goal}, each) for each, goal in draft.objectives.items())
    if draft.results:
        yield "results:"
        yield from (measured(each, each) for each in draft.results)
    if draft.labels:
        yield from _comment(f"The other columns are meant as labels: {', '.join(draft.labels)}.")


def _comment(text: str) -> list[str]:
    return textwrap.wrap(terminal.harmless(text), _WIDTH, initial_indent="# ", subsequent_indent="# ")


def _flow(value: object) -> str:
    """On one line, as people write these files. JSON's quoted text is also YAML's."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str):
        return value if _PLAIN.fullmatch(value) else terminal.harmless(json.dumps(value, ensure_ascii=False))
    return json.dumps(value).removesuffix(".0")
