"""The commands for SLS files: apply and states-dir."""

from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import click

import maasflow
from maasflow.api._options import ConnectionOptions, EventOptions, JournalOptions
from maasflow.cli import options
from maasflow.cli.runs import api_arguments
from maasflow.cli.terminal import Terminal
from maasflow.model.events import Listener
from maasflow.report.lines import Line, stamped
from maasflow.report.states import state_lines, states_document
from maasflow.report.summary import SIMULATION_NOTE
from maasflow.report.text import problem_lines
from maasflow.sls import Context
from maasflow.sls.apply import load, run


@click.command("apply", short_help="Run SLS files without Salt. Their states can erase disks.")
@click.argument("states", metavar="STATE...", nargs=-1, required=True)
@click.option(
    "--states",
    "roots",
    multiple=True,
    type=options.PATH,
    metavar="DIR",
    help="A file root, searched before ours. Repeatable.",
)
@click.option("--test", is_flag=True, help="Say what would be done, and send no write.")
@options.together(options.pillar, options.of(ConnectionOptions), options.of(JournalOptions))
@options.together(options.of(EventOptions), options.simulation, options.output)
def apply(terminal: Terminal, /, states: tuple[str, ...], roots: tuple[str, ...], test: bool, **given: Any) -> int:
    """Run SLS files, such as maas.machines.wait_for_ready, without Salt.

    Their states can erase disks. Every file is rendered and checked first: with a state type, a function or a
    keyword that only Salt has, nothing runs. Commas between names work.
    """
    with api_arguments(terminal, given) as connection:
        pillar = connection.pop("pillar")
        program = load(states, [*map(Path, roots), states_folder()], pillar, test)
        terminal.tell(*problem_lines(warnings=program.warnings))
        applied = run(program, Context(pillar, connection, test), partial(_watch, terminal), terminal.simulated)
    lines = state_lines(applied)
    if terminal.simulated:
        lines.append(Line(SIMULATION_NOTE))
    terminal.answer(lines, states_document(applied))
    return applied.exit_code


def _watch(terminal: Terminal, title: str) -> AbstractContextManager[Listener]:
    terminal.tell(stamped(terminal.now(), f"Running {title}"))
    return terminal.listening()


@click.command("states-dir", short_help="Print the folder of SLS files, for Salt's file_roots.")
def states_dir() -> None:
    """Print the folder that holds the SLS files, for Salt's file_roots."""
    click.echo(states_folder())


def states_folder() -> Path:
    """Our file root. A wheel carries it inside the package; a checkout has it beside that."""
    package = Path(maasflow.__file__).parent
    return package / "states" if (package / "states").is_dir() else package.parent / "states"
