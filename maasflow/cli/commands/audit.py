"""The command that compares hardware: audit."""

from pathlib import Path
from typing import Any

import click

from maasflow import api
from maasflow.cli import options
from maasflow.cli.runs import api_arguments, error_text, print_pillar, requested_reports
from maasflow.cli.terminal import Terminal
from maasflow.model.audit import Audit
from maasflow.model.errors import BadInput
from maasflow.report.audit import audit_document, audit_listing, audit_page
from maasflow.report.files import write_report
from maasflow.report.lines import Line, Style


@click.command("audit", short_help="Name the machines whose hardware is unlike their group's, or not as expected.")
@click.option("--print-expect", is_flag=True, help="Print a pillar with the expect that most of each group meet.")
@click.option("--html", type=options.PATH, metavar="FILE", help="Write one page with the groups and the differences.")
@options.together(options.pillar, options.of(api.audit), options.simulation, options.output)
def audit(terminal: Terminal, /, print_expect: bool, **given: Any) -> int:
    """Group like machines in MAAS, and name each one that differs from its group or its expect. Changes nothing.

    It needs no pillar, and exits 1 if a machine differs. With --print-expect it exits 0.
    """
    page = requested_reports(given).get("html")
    del given["html"]
    try:
        with api_arguments(terminal, given, has_pillar=Path("pillar").exists()) as arguments:
            found = api.audit(**arguments)
    except BaseException as error:
        if page:  # an earlier audit's page must not stay
            write_report(page, audit_page(Audit(), terminal.simulated, error_text(error)))
        raise
    if page and (unwritten := write_report(page, audit_page(found, terminal.simulated))):
        raise BadInput(unwritten)
    terminal.tell(*(Line(f"Warning: {warning}", Style.WARNING) for warning in found.warnings))
    if not print_expect:
        terminal.answer(audit_listing(found), audit_document(found))
        return 0 if found.ok else 1
    terminal.tell(*audit_listing(found))
    print_pillar(terminal, found.text)
    terminal.document(audit_document(found))
    return 0
