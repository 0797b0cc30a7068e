"""From a command's options to a call of the API, and from a run to its summary."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from maasflow.cli.terminal import Terminal
from maasflow.model.checked import Checked
from maasflow.model.errors import BadPillar
from maasflow.model.result import Interrupted, Result, WaitFailed
from maasflow.model.spec import Fleet
from maasflow.report.documents import result_document
from maasflow.report.lines import Line
from maasflow.report.listings import problem_lines
from maasflow.report.summary import summary


def read_pillar(options: dict[str, Any]) -> Checked:
    """Load the pillar that the options name, and take those options out."""
    from maasflow import api

    return api.check(list(options.pop("pillar")) or None)


@contextmanager
def api_arguments(terminal: Terminal, given: Mapping[str, Any], has_pillar: bool = True) -> Iterator[dict[str, Any]]:
    """The options as the API's keywords, with the pillar loaded and, for --simulate, a simulator to talk to."""
    options = dict(given)
    simulate, scenario = options.pop("simulate"), options.pop("scenario")
    if scenario is not None and not simulate:
        raise click.UsageError("--scenario describes a rehearsal: add --simulate.", click.get_current_context())
    checked = read_pillar(options) if has_pillar else Checked(Fleet())
    terminal.tell(*problem_lines(warnings=checked.warnings))
    if not checked.ok:
        raise BadPillar(checked.errors)
    arguments = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in options.items()
        if value not in (None, ())
    }
    arguments["pillar"] = checked if has_pillar else {}
    if not simulate:
        yield arguments
        return

    from maasflow.cli.rehearsal import rehearsal

    if "state_dir" in given:  # the command keeps a journal, but a rehearsal must not
        arguments.pop("state_dir", None)
        arguments["journal"] = False
    with rehearsal(terminal, checked.fleet, scenario, arguments) as rehearsed:
        yield rehearsed


def follow(terminal: Terminal, run: Callable[..., Result], arguments: Mapping[str, Any]) -> int:
    """Show a run as it goes and sum it up, however it ends. Gives the exit code."""
    code = 0
    try:
        with terminal.watching() as listener:
            result = run(on_event=listener, **arguments)
    except WaitFailed as failure:
        result, code = failure.result, failure.exit_code
    except Interrupted as stop:
        if stop.result is None:
            raise
        result, code = stop.result, stop.exit_code
    lines = summary(result)
    if terminal.rehearsal:
        lines.append(Line("This was a rehearsal against the simulator. No real machine was touched."))
    terminal.answer(lines, result_document(result))
    return code
