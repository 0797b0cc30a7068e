"""`maasflow report`."""

from typing import Any

import click

from maasflow import api
from maasflow.api._journal import choose_run
from maasflow.api._options import JournalOptions
from maasflow.cli import options
from maasflow.cli.follow import follow_run
from maasflow.cli.runs import ReportFiles
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput
from maasflow.model.text import counted
from maasflow.report.files import KINDS
from maasflow.report.history import history_document, history_listing, run_listing
from maasflow.report.json_output import result_document, runs_document
from maasflow.report.lines import Line, local_time, one_line
from maasflow.report.summary import summary


@click.command("report", short_help="Show a run again, follow one, or see which machines keep failing.")
@click.option("--list", "listing", is_flag=True, help="List the runs on record, with their numbers.")
@click.option("--run", metavar="N", help="Show the run with this number.")
@click.option("--follow", is_flag=True, help="Show the progress of a run that is under way, until it ends.")
@click.option("--history", is_flag=True, help="Show which machines were in trouble, over all the runs on record.")
@click.option(
    "--url", multiple=True, metavar="URL", help="Whose journal to read. Default: $MAAS_API_URL, else the newest"
)
@options.together(options.of(JournalOptions), options.reports, options.output)
def report(terminal: Terminal, /, listing: bool, history: bool, follow: bool, **given: Any) -> int:
    """Show the latest run again, from the journal. MAAS is not asked. A wait that only watched is passed over.

    Exits 0 if every machine of that run reached the goal, else 1.
    """
    state_dir, url = given["state_dir"], list(given["url"]) or None
    if listing or history:
        if (listing and history) or follow or any(given[name] is not None for name in ("run", *KINDS)):
            flag = "--list" if listing else "--history"
            raise BadInput(f"{flag} is about all runs: it goes only with --json, --url and --state-dir.")
        kept = api.list_runs(state_dir=state_dir, url=url)
        if listing:
            terminal.answer(run_listing(kept), runs_document(kept))
        else:
            results = [run.result for run in kept]
            terminal.answer(history_listing(results), history_document(results))
        return 0

    files = ReportFiles(terminal, given)
    chosen = choose_run(state_dir, url, given["run"], prefer_under_way=follow)
    result, name = chosen.read(), one_line(f"Run {chosen.entry.number} ({chosen.entry.command})")
    if follow and result.under_way:
        terminal.tell(Line(f"{name} is under way. Ctrl-C ends only this view of it."))
        result = follow_run(terminal, result, chosen.read)
    saved = files.save(result)
    lines = [Line(f"{name}, started on {local_time(result.started)}:"), *summary(result)]
    terminal.answer(lines, result_document(result))
    if chosen.passed_over:
        terminal.tell(Line(f"Not shown: {counted(chosen.passed_over, 'later run')} that only watched. See --list."))
    if not saved:
        return BadInput.exit_code
    return 0 if result.ok else 1
