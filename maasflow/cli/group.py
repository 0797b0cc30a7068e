"""Finds the commands. Each is `command` in the module of its name under `commands/`, loaded when it is called."""

from __future__ import annotations

import importlib
import keyword

import click

from maasflow import __version__
from maasflow.cli.overview import ABOUT, COMMANDS, EPILOG


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            module = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name.replace("-", "_")
            command: click.Command = importlib.import_module(f"maasflow.cli.commands.{module}").command
            return command
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None

        from maasflow.model.errors import did_you_mean

        raise click.UsageError(f'There is no command "{cmd_name}".{did_you_mean(cmd_name, COMMANDS)}', ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    "maasflow", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]}, help=ABOUT, epilog=EPILOG
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def group() -> None:
    """The program's own options, before a command's name."""
