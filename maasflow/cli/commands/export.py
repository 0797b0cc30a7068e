"""`maasflow export`."""

from __future__ import annotations

from typing import Any

import click

from maasflow.cli import options
from maasflow.cli.runs import api_arguments, print_pillar
from maasflow.cli.terminal import Terminal
from maasflow.model.text import counted
from maasflow.report.json_output import FORMAT
from maasflow.report.lines import Line, Style, one_line


@click.command("export")
@click.option("--secrets", is_flag=True, help="Include BMC credentials and the region's secrets, in clear.")
@options.together(options.selection, options.connection, options.output)
def command(terminal: Terminal, /, **given: Any) -> None:
    """Print a pillar for what MAAS holds: machines, their network and storage, and the region. Changes nothing."""
    from maasflow import api

    with api_arguments(terminal, given, has_pillar=False) as arguments:
        del arguments["pillar"]
        exported = api.export(**arguments)
    terminal.tell(
        *(Line(f"Warning: {warning}", Style.WARNING) for warning in exported.warnings),
        *(Line(f"Left out: {one_line(what)}", Style.WARNING) for what in exported.left_out),
        Line(f"Exported {counted(len(exported.machines), 'machine')}.", Style.GOOD),
    )
    if terminal.as_json:
        terminal.document({"format": FORMAT, "ok": True, "pillar": exported.data, "left_out": list(exported.left_out)})
    else:
        print_pillar(terminal, exported.text)
