"""`leadline shapes` and `leadline shape`."""

from typing import Annotated

from typer import Argument, Option

from leadline.cli import terminal, views, words
from leadline.cli.session import Session
from leadline.errors import FailedPrecondition


def shapes(session: Session) -> None:
    """List the shapes that a family may name."""
    with session.scratch_client() as client:
        listed = client.shapes()

    def readable() -> None:
        for each in listed:
            terminal.say(f"{each.name}: {each.summary}")
            terminal.table(None, [(f"  {p['name']}", views.span(p["min"], p["max"])) for p in each.parameters])

    session.answer(listed, readable)


def shape(
    session: Session,
    name: Annotated[str, Argument(metavar="CAMPAIGN|SHAPE", help="A campaign, or a name from `leadline shapes`.")],
    given: Annotated[
        list[str] | None, Argument(metavar="TRIAL|NAME=VALUE...", help="A trial's id, or the shape's parameters.")
    ] = None,
    svg: Annotated[bool, Option("--svg", help="Print SVG instead of rows of x and y.")] = False,
) -> None:
    """Print the outline of a trial, or of a shape."""
    format = "svg" if svg else "coordinates"
    if given and len(given) == 1 and given[0].isdecimal():
        with session.campaign(name) as campaign:
            outline = campaign.outline(int(given[0]), format=format)
    else:
        parameters = {key: words.number_or_text(word) for key, word in words.pairs(given).items()}
        with session.scratch_client() as client:
            outline = client.outline(name, parameters, format=format)
    if outline.invalid:
        raise FailedPrecondition(f"the shape is invalid ({outline.invalid}); choose other parameters")

    def readable() -> None:
        for line in outline.text.splitlines():
            terminal.say(line)

    session.answer(outline, readable)
