"""From a command's options to a call of the API, and from a run to its summary."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from maasflow.cli.report_files import ReportFiles
from maasflow.cli.terminal import Terminal
from maasflow.model.checked import Checked
from maasflow.model.errors import BadPillar
from maasflow.model.events import Event, Listener, Started
from maasflow.model.result import Interrupted, Outcome, Result, WaitFailed
from maasflow.report.files import KINDS
from maasflow.report.json_output import result_document
from maasflow.report.lines import Line
from maasflow.report.log import RunLog
from maasflow.report.summary import SIMULATION_NOTE, summary
from maasflow.report.text import problem_lines


def read_pillar(options: dict[str, Any], has_pillar: bool = True) -> Checked:
    """Load the pillar that the options name, and take those options out."""
    from maasflow import api

    keywords = {name: options.pop(name) for name in ("minion_id", "grains", "overrides") if name in options}
    return api.check(list(options.pop("pillar", ())) or (None if has_pillar else {}), **keywords)


def uses_pillar(given: Mapping[str, Any]) -> bool:
    """Whether a command that takes any hostname in MAAS has a pillar to read."""
    return bool(given["pillar"]) or not given["machines"] or Path("pillar").exists()


def print_pillar(terminal: Terminal, text: str) -> None:
    """Give a pillar as the command's answer."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Salt reads a pillar as UTF-8, whatever the locale
    terminal.answer([Line(text.removesuffix("\n"), wraps=False)])


@contextmanager
def api_arguments(terminal: Terminal, given: Mapping[str, Any], has_pillar: bool = True) -> Iterator[dict[str, Any]]:
    """The options as the API's keywords, with the pillar loaded and, for --simulate, a simulator to talk to."""
    options = dict(given)
    simulate, scenario = options.pop("simulate"), options.pop("scenario")
    if scenario is not None and not simulate:
        raise click.UsageError("--scenario describes a rehearsal: add --simulate.", click.get_current_context())
    checked = read_pillar(options, has_pillar)
    terminal.tell(*problem_lines(warnings=checked.warnings))
    if not checked.ok:
        raise BadPillar(checked.errors)
    arguments = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in options.items()
        if value not in (None, ())
    }
    arguments["pillar"] = checked
    if not simulate:
        yield arguments
        return

    from maasflow.cli.rehearsal import rehearsal

    if "state_dir" in given:  # the command keeps a journal, but a rehearsal must not
        arguments.pop("state_dir", None)
        arguments["journal"] = False
    with rehearsal(terminal, checked.fleet, scenario, arguments) as rehearsed:
        yield rehearsed


def follow(terminal: Terminal, run: Callable[..., Result], given: Mapping[str, Any], has_pillar: bool = True) -> int:
    """Show a run as it goes, and sum it up and report it however it ends. Gives the exit code."""
    from maasflow.api.pillars import refuse_globs

    files = ReportFiles(terminal, given)
    options = {name: value for name, value in given.items() if name not in KINDS}
    with files.whatever_happens(), api_arguments(terminal, options, has_pillar) as arguments:
        if not has_pillar:
            refuse_globs(given["machines"])
        result, code = _watch(terminal, run, arguments)
        if terminal.rehearsal:
            result = _not_to_be_resumed(result)
        files.save(result)  # first, since the terminal may be gone
    lines = summary(result)
    if terminal.rehearsal:
        lines.append(Line(SIMULATION_NOTE))
    terminal.answer(lines, result_document(result))
    return code


def _not_to_be_resumed(result: Result) -> Result:
    """The result without the advice to carry on, since the simulator is gone with all that was done to it."""
    cut_off = {
        name: replace(machine, advice="A rehearsal keeps nothing: the same command starts afresh.")
        for name, machine in result.machines.items()
        if machine.outcome is Outcome.INTERRUPTED or (result.error and machine.reason == result.error)
    }
    return replace(result, machines={**result.machines, **cut_off})


def _watch(terminal: Terminal, run: Callable[..., Result], arguments: Mapping[str, Any]) -> tuple[Result, int]:
    try:
        with _once_started(terminal) as listener:
            return run(on_event=listener, **arguments), 0
    except WaitFailed as failure:
        return failure.result, failure.exit_code
    except Interrupted as stop:
        if stop.result is None:
            raise
        return stop.result, stop.exit_code


@contextmanager
def _once_started(terminal: Terminal) -> Iterator[Listener]:
    """The terminal's listener. Until the run has started it only logs, so that nothing draws over a question."""
    show: Listener = RunLog(terminal.tell)

    def listen(event: Event) -> None:
        nonlocal show
        if isinstance(event, Started):
            show = view.enter_context(terminal.watching())
        show(event)

    with ExitStack() as view:
        yield listen
