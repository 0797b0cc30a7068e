"""`maasflow report`."""

from typing import Any

import click

from maasflow import api
from maasflow.api._options import JournalOptions
from maasflow.cli import options
from maasflow.cli.runs import ReportFiles
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput
from maasflow.report.files import KINDS
from maasflow.report.history import history_document, history_listing
from maasflow.report.json_output import result_document
from maasflow.report.lines import Line, local_time
from maasflow.report.summary import summary


@click.command("report", short_help="Show the latest run again, or which machines keep failing.")
@click.option("--history", is_flag=True, help="Show which machines were in trouble, over all the runs on record.")
@click.option(
    "--url", multiple=True, metavar="URL", help="Whose journal to read. Default: $MAAS_API_URL, else the newest"
)
@options.together(options.of(JournalOptions), options.reports, options.output)
def report(terminal: Terminal, /, history: bool, url: tuple[str, ...], state_dir: str | None, **given: Any) -> int:
    """Show the latest run again, from the journal. MAAS is not asked.

    Exits 0 if every machine of that run reached the goal, else 1.
    """
    if history:
        if any(given[kind] is not None for kind in KINDS):
            raise BadInput("--junit and --html describe one run: leave out --history, or use --json with it.")
        runs = api.history(state_dir=state_dir, url=list(url) or None)
        terminal.answer(history_listing(runs), history_document(runs))
        return 0

    files = ReportFiles(terminal, given)
    result = api.report(state_dir=state_dir, url=list(url) or None)
    saved = files.save(result)
    heading = Line(f"The run that started on {local_time(result.started)}:")
    terminal.answer([heading, *summary(result)], result_document(result))
    if not saved:
        return BadInput.exit_code
    return 0 if result.ok else 1
