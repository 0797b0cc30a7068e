"""The list of commands. Each is `command` in the module of its name under `commands/`, loaded when it is called."""

from __future__ import annotations

import importlib
import keyword

import click

from maasflow import __version__

COMMANDS = {
    "init": "Write an example pillar and scenario to start from.",
    "login": "Trade a user name and password for an API key, and store it.",
    "import": "Print a pillar for the machines in a CSV file.",
    "export": "Print a pillar for what a MAAS already holds.",
    "check": "Validate the pillar, offline.",
    "plan": "Show what deploy would change.",
    "deploy": "Take the pillar's machines to Deployed. Erases their disks.",
    "wait": "Wait until machines reach a status, and recover failures.",
    "apply": "Run SLS files without Salt. Their states can erase disks.",
    "release": "Give named machines back to the pool. What they hold is lost.",
    "status": "Show what MAAS says of each machine in the pillar.",
    "report": "Show the latest run again, or which machines keep failing.",
    "states-dir": "Print the folder of SLS files, for Salt's file_roots.",
    "sim": "Serve a simulated MAAS.",
}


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
    "maasflow",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="To try it with no MAAS: maasflow init && maasflow deploy --simulate",
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def group() -> None:
    """Take bare-metal servers from Salt pillar data to Deployed in MAAS, and repair routine failures on the way."""
