"""`maasflow check`."""

from __future__ import annotations

from typing import Any

import click

from maasflow.cli import options
from maasflow.cli.runs import read_pillar
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadPillar
from maasflow.report.json_output import check_document
from maasflow.report.text import fleet_listing, problem_lines


@click.command("check")
@click.option("--schema", is_flag=True, help="Print a JSON Schema of the pillar, for editors, and read no file.")
@options.together(options.pillar, options.output)
def command(terminal: Terminal, /, schema: bool, **given: Any) -> int:
    """Validate the pillar, offline, and show every error with its file, line and key."""
    if schema:
        from maasflow.api.pillars import pillar_schema

        terminal.as_json = True
        terminal.document(pillar_schema())
        return 0
    checked = read_pillar(given)
    terminal.tell(*problem_lines(checked.errors, checked.warnings))
    terminal.answer(fleet_listing(checked.fleet) if checked.ok else [], check_document(checked))
    return 0 if checked.ok else BadPillar.exit_code
