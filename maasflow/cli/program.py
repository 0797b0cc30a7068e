"""The `maasflow` program: runs one command, and turns every error into a message and an exit code."""

import io
import os
import re
import signal
import sys
from collections.abc import Sequence

import click

from maasflow import __version__
from maasflow.cli.commands import audit, login, machines, pillar, report, sim, states
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadPillar, MaasflowError, did_you_mean
from maasflow.model.result import Interrupted
from maasflow.model.secret import MASK
from maasflow.report.json_output import failure_document
from maasflow.report.lines import Line, Style
from maasflow.report.text import problem_lines

# The official CLI takes the key as an argument, so people type it here too, and click would repeat it.
_KEY = re.compile(r"\w{8,}:\w{8,}:\w{8,}")


#: In the order in which --help lists them.
_COMMANDS = (
    *(pillar.init, login.login, pillar.import_csv, pillar.export, pillar.check),
    *(machines.plan, machines.deploy, machines.upgrade, machines.sync, machines.wait, states.apply, machines.release),
    *(machines.status, machines.inventory, audit.audit, report.report, states.states_dir, sim.sim),
)


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands and not (ctx.resilient_parsing or cmd_name.startswith("-")):
            raise click.UsageError(f'There is no command "{cmd_name}".{did_you_mean(cmd_name, self.commands)}', ctx)
        return self.commands.get(cmd_name)


@click.group(
    "maasflow",
    cls=_Group,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="To try it with no MAAS: maasflow init && maasflow deploy --simulate",
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def group() -> None:
    """Take bare-metal servers from Salt pillar data to Deployed in MAAS, and repair routine failures on the way."""


def main() -> None:
    """Run the process's command line, and exit."""
    arguments = sys.argv[1:]
    if arguments[:1] in (["--help"], ["-h"], ["--version"]) or os.environ.get("_MAASFLOW_COMPLETE"):
        group.main(arguments, group.name)  # no command runs: click answers, and exits
    code = run(arguments)
    if code > 128:
        # Python would wait for worker threads, which may be in the middle of a slow request.
        os._exit(code)
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit code. A command returns its own, or None for 0."""
    # Seen before parsing, since a usage error needs its JSON document too.
    with Terminal(as_json="--json" in arguments) as terminal, terminal.signals.catching_signals():
        try:
            code = _invoke(arguments, terminal)
        except BrokenPipeError:
            return Interrupted(signal.SIGPIPE).exit_code
        except Interrupted as stop:  # while an error was being shown
            return stop.exit_code
        lost = terminal.signals.lost
        return Interrupted(lost).exit_code if lost and not code else code


def _invoke(arguments: Sequence[str], terminal: Terminal) -> int:
    try:
        with group.make_context(group.name, list(arguments), obj=terminal) as context:
            return group.invoke(context) or 0
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        usage = io.StringIO()
        error.show(usage)
        terminal.tell(Line(_KEY.sub(MASK, usage.getvalue().rstrip()), wraps=False))
        terminal.document(failure_document(_KEY.sub(MASK, error.format_message())))
        return error.exit_code
    except BadPillar as error:
        terminal.tell(*problem_lines(error.problems))
        terminal.document(failure_document(str(error), error.problems))
        return error.exit_code
    except MaasflowError as error:
        terminal.tell(Line(f"Error: {error}", Style.BAD, wraps=False))
        terminal.document(failure_document(str(error)))
        return error.exit_code
    except Interrupted as stop:
        terminal.tell(Line("Interrupted.", Style.WARNING))
        terminal.document(failure_document("interrupted"))
        return stop.exit_code
    except Exception as bug:
        # Only its type: nobody has checked its text for secrets.
        terminal.document(failure_document(f"unexpected {type(bug).__name__}; see standard error"))
        raise
