"""`leadline import` and `leadline export`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from leadline import scalars
from leadline.cli import terminal, views, words
from leadline.cli.session import Session
from leadline.cli.words import CampaignName
from leadline.errors import InvalidArgument, quoted
from leadline.values import ImportSummary
from leadline.vocabulary import Vocabulary
lazy from leadline.sheets import layout, writer
lazy from leadline.sheets.entries import Notice

Ignore = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave out a column; may be repeated.")]
Rename = Annotated[
    list[str] | None, Option(metavar="COLUMN=NAME", help="Read a column as NAME or label:NAME; may be repeated.")
]
Replace = Annotated[
    list[str] | None,
    Option(metavar="TEXT=NUMBER", help="What a text among numbers means: n.d.=0, or n.d.= if not measured."),
]
Plate = Annotated[Path | None, Option(metavar="FILE", help="Also write them to a new .csv or .xlsx file, to fill in.")]
SheetName = Annotated[str | None, Option(metavar="NAME", help="The sheet, if a workbook has several.")]
DecimalMark = Annotated[str | None, Option(metavar="MARK", help="The file's decimal mark: . or ,")]


def replacements(given: Replace) -> dict[str, float | None]:
    """Split at the last =, since a text such as <=5 may have one too."""
    meant: dict[str, float | None] = {}
    for word in given or ():
        text, _, number = word.rpartition("=")
        if not text:
            raise InvalidArgument(f"{quoted(word)} is not TEXT=NUMBER; write it as in n.d.=0", field="--replace")
        meant[text] = scalars.number(words.number_or_text(number), f"--replace {text}") if number else None
    return meant


def import_file(
    session: Session,
    name: CampaignName,
    file: Annotated[Path, Argument(metavar="FILE", help="A filled-in plate, an export, or a table of results.")],
    ignore: Ignore = None,
    rename: Rename = None,
    decimal: DecimalMark = None,
    sheet: SheetName = None,
    replace: Replace = None,
    correct: Annotated[bool, Option("--correct", help="Let rows with a trial id replace stored values.")] = False,
    again: Annotated[bool, Option("--again", help="Add rows even if the same ones are stored.")] = False,
) -> None:
    """Store the trials in a CSV or .xlsx table: all of them, or none."""
    noticing = warnings.catch_warnings(record=True, action="always", category=Notice)
    with terminal.working("Importing"), session.campaign(name) as campaign, noticing as notices:
        summary = campaign.import_csv(
            file,
            ignore=ignore or (),
            rename=words.pairs(rename),
            decimal=decimal,
            sheet=sheet,
            replace=replacements(replace),
            correct=correct,
            again=again,
            request_id=session.request_id,
        )
    for notice in notices:
        if notice.category is Notice:
            terminal.note(str(notice.message))
    session.answer(summary, lambda: terminal.say(_describe(summary)))


def _describe(summary: ImportSummary) -> str:
    parts = [f"{views.count(len(summary.reported), 'trial')} reported", f"{len(summary.added):,} added"]
    if blank := sum(trial.state == "pending" for trial in summary.added):
        parts[-1] += f" ({blank:,} with no result, as pending)"
    if summary.known:
        parts.append(f"{summary.known:,} stored already")
    if summary.unfilled:
        parts.append(f"{summary.unfilled:,} still pending")
    return ", ".join(parts)


def export(
    session: Session,
    name: CampaignName,
    file: Annotated[Path | None, Argument(metavar="FILE", help="Left out, CSV on standard output.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write every trial to a .csv or .xlsx file."""
    with terminal.working("Exporting"), session.campaign(name) as campaign:
        trials = campaign.export_csv(file, overwrite=overwrite) if file else campaign.trials()

    def readable() -> None:
        if file:
            terminal.say(f"wrote {views.count(len(trials), 'trial')} to {file}")
            return
        rows = layout.export(Vocabulary.of(campaign.spec), trials, campaign.uid)
        if (stdout := typer.get_binary_stream("stdout")).isatty():
            for line in writer.render(rows).split("\r\n")[:-1]:
                terminal.say(line)
        else:
            writer.write(stdout, rows)

    session.answer(trials, readable)
