"""Every command, and the one place where an error becomes a line on standard error."""

from collections.abc import Callable
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperGroup

from leadline.cli import (
    archives,
    campaigns,
    drafting,
    events,
    findings,
    fitting,
    offers,
    pictures,
    running,
    serving,
    shapes,
    sila,
    simulators,
    spreadsheets,
    tanks,
    terminal,
    trials,
)
from leadline.cli.session import reads, writes
from leadline.errors import Error


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            terminal.note(f"error: {error}")
            raise typer.Exit(1) from None


def _version(wanted: bool) -> None:
    if wanted:
        terminal.say(f"leadline {version('leadline')}")
        raise typer.Exit


# Plain help: Rich's takes a tenth of a second to load.
app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


@app.callback()
def _leadline(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version and exit.")] = False,
) -> None:
    """Find the best setting of something that is expensive to try.

    Commands work on the folder .leadline, on another with --data FOLDER, or on a server with --server HOST:PORT.
    """


_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": serving.serve,
    "sila": sila.sila,
    "secrets": serving.secrets,
    "run": writes(running.run, simulators=True),
    "init": drafting.init,
    "schema": drafting.schema,
    "create": writes(campaigns.create, simulators=True),
    "update": writes(campaigns.update, simulators=True),
    "list": reads(campaigns.list_all),
    "status": reads(campaigns.status),
    "suggest": writes(trials.suggest),
    "alternatives": writes(offers.alternatives),
    "choose": writes(offers.choose),
    "add": writes(trials.add),
    "report": writes(trials.report),
    "fail": writes(trials.fail),
    "lose": writes(trials.lose),
    "abandon": writes(trials.abandon),
    "repeat": writes(trials.repeat),
    "label": writes(trials.label),
    "correct": writes(trials.correct),
    "exclude": writes(trials.exclude),
    "include": writes(trials.include),
    "trials": reads(findings.trials),
    "show": reads(findings.show),
    "best": reads(findings.best),
    "pareto": reads(findings.pareto),
    "predict": reads(findings.predict),
    "assess": reads(findings.assess),
    "slices": reads(findings.slices),
    "fit": reads(fitting.fit),
    "events": reads(events.events),
    "pause": writes(campaigns.pause),
    "resume": writes(campaigns.resume),
    "delete": writes(campaigns.delete, simulators=True),
    "import": writes(spreadsheets.import_file),
    "export": reads(spreadsheets.export),
    "backup": reads(archives.backup),
    "restore": writes(archives.restore),
    "simulators": reads(simulators.simulators, simulators=True),
    "simulate": reads(simulators.simulate, simulators=True),
    "shapes": reads(shapes.shapes),
    "shape": reads(shapes.shape),
    "picture": reads(pictures.picture),
    "tanks": tanks.tanks,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_command)
