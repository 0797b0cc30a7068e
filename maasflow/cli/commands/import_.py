"""`maasflow import`."""

from __future__ import annotations

import click

from maasflow.cli import options
from maasflow.cli.runs import print_pillar
from maasflow.cli.terminal import Terminal
from maasflow.model.text import counted
from maasflow.report.json_output import check_document
from maasflow.report.lines import Line, Style
from maasflow.report.text import problem_lines


def _choices(_context: click.Context, _option: click.Parameter, typed: tuple[str, ...]) -> dict[str, str]:
    choices: dict[str, str] = {}
    for choice in typed:
        key, equals, header = choice.partition("=")
        if not equals or choices.setdefault(key.strip(), header) != header:
            raise click.BadParameter("write KEY=HEADER, once for each key, as in 'mac=NIC2 MAC'.")
    return choices


@click.command("import")
@click.argument("file", type=options.PATH)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="KEY=HEADER",
    callback=_choices,
    help="Fill this key from the column with this header or letter; KEY= leaves it out. Repeatable.",
)
@options.output
def command(terminal: Terminal, /, file: str, columns: dict[str, str]) -> None:
    """Print a pillar for the machines in a CSV file, or in - (standard input). It holds their BMC passwords."""
    from maasflow import api

    imported = api.import_csv(file, columns)
    terminal.tell(
        *(Line(f"{key} is from {column}.") for key, column in imported.columns.items()),
        *(Line(f"Not used: {column}.", Style.WARNING) for column in imported.unused_columns),
        *(Line(f"Passed over line {line}: {why}.", Style.WARNING) for line, why in imported.passed_over.items()),
        *problem_lines(warnings=imported.checked.warnings),
        Line(f"Read {counted(len(imported.checked.fleet.machines), 'machine')}.", Style.GOOD),
    )
    if terminal.as_json:
        notes = {
            "columns": {key: column.header for key, column in imported.columns.items()},
            "unused_columns": [column.header or column.letter for column in imported.unused_columns],
            "passed_over": [{"line": line, "reason": why} for line, why in imported.passed_over.items()],
        }
        terminal.document(check_document(imported.checked) | notes)
        return
    print_pillar(terminal, imported.text)
