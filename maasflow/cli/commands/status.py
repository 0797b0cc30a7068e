"""`maasflow status`."""

from __future__ import annotations

from typing import Any

import click

from maasflow.cli import options
from maasflow.cli.runs import api_arguments
from maasflow.cli.terminal import Terminal
from maasflow.report.json_output import status_document
from maasflow.report.text import status_listing


@click.command("status")
@options.together(options.pillar, options.selection, options.connection, options.output)
def command(terminal: Terminal, /, **given: Any) -> None:
    """Show what MAAS says of each machine in the pillar. Changes nothing."""
    from maasflow import api

    with api_arguments(terminal, given) as arguments:
        machines = api.status(**arguments)
    terminal.answer(status_listing(machines), status_document(machines))
