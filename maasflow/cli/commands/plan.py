"""`maasflow plan`."""

from __future__ import annotations

from typing import Any

import click

from maasflow.cli import options
from maasflow.cli.consent import require_names
from maasflow.cli.runs import api_arguments
from maasflow.cli.terminal import Terminal
from maasflow.report.json_output import plan_document
from maasflow.report.text import plan_listing


@click.command("plan")
@click.option("--exit-code", is_flag=True, help="Exit 1 if there are changes. Drift alone is not a change.")
@options.together(options.pillar, options.selection, options.attempts, options.reimage, options.erasing)
@options.together(options.connection, options.output)
def command(terminal: Terminal, /, exit_code: bool, **given: Any) -> int:
    """Show what deploy would change, with the destructive steps marked. Changes nothing."""
    from maasflow import api

    if given["reimage"]:
        require_names("--reimage", given)
    with api_arguments(terminal, given) as arguments:
        plan = api.plan(**arguments)
    terminal.answer(plan_listing(plan), plan_document(plan))
    return 1 if exit_code and plan.changes else 0
