"""`maasflow wait`."""

from __future__ import annotations

from typing import Any

import click

from maasflow.cli import options
from maasflow.cli.runs import follow, uses_pillar
from maasflow.cli.terminal import Terminal
from maasflow.model.status import Status


def _statuses(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    # With underscores, which the shell needs no quotes for.
    names = (status.value.replace(" ", "_") for status in Status if status is not Status.UNKNOWN)
    return [name for name in names if name.casefold().startswith(typed.casefold())]


@click.command("wait")
@click.option(
    "--status",
    "req_status",
    default="Ready",
    metavar="STATUS",
    shell_complete=_statuses,
    help="The goal, or several: 'Ready|Deployed'. Default: Ready",
)
@options.together(options.pillar, options.selection, options.patience)
@options.together(options.connection, options.journal, options.reports, options.output)
def command(terminal: Terminal, /, **given: Any) -> int:
    """Wait until machines reach a status, and recover those that fail.

    With no attempts it only watches. A recovery can delete a machine's record and erase its disks. --machine may name
    any hostname in MAAS, and then no pillar is needed. Options override the pillar.
    """
    from maasflow import api

    return follow(terminal, api.wait_for_machine_status, given, uses_pillar(given))
