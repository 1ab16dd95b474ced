"""Every command, and the one place where an error becomes a line on standard error."""

from typing import Any

import typer
from typer.core import TyperGroup

from leadline.cli import serving
from leadline.errors import Error


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            typer.echo(f"error: {error}", err=True)
            raise typer.Exit(1) from None


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, rich_markup_mode=None)
app.callback()(lambda: None)
app.command()(serving.serve)
