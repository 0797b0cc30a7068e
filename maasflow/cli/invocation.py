"""One call of the program: signals, and every fault turned into a message and an exit code."""

from __future__ import annotations

import io
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from maasflow.cli.group import group
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadPillar, MaasflowError
from maasflow.model.result import Interrupted
from maasflow.report.documents import failure_document
from maasflow.report.lines import Line, Tone
from maasflow.report.listings import problem_lines

_CLOSED_PIPE = 141  # what a shell reports for SIGPIPE
_SECONDS_TO_WIND_UP = 1.0


def run(arguments: Sequence[str]) -> int:
    """Carry out a command line, and give its exit code. A command returns its own, or None for 0."""
    # Seen before parsing, since a usage error needs its JSON document too.
    with Terminal(as_json="--json" in arguments) as terminal, _signals_interrupt():
        try:
            return _invoke(arguments, terminal)
        except BrokenPipeError:
            return _CLOSED_PIPE


def _invoke(arguments: Sequence[str], terminal: Terminal) -> int:
    try:
        with group.make_context(group.name, list(arguments), obj=terminal) as context:
            return group.invoke(context) or 0
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as fault:
        usage = io.StringIO()
        fault.show(usage)
        terminal.tell(Line(usage.getvalue().rstrip(), wraps=False))
        terminal.document(failure_document(fault.format_message()))
        return fault.exit_code
    except BadPillar as fault:
        terminal.tell(*problem_lines(fault.problems))
        terminal.document(failure_document(str(fault), fault.problems))
        return fault.exit_code
    except MaasflowError as fault:
        terminal.tell(Line(f"Error: {fault}", Tone.BAD, wraps=False))
        terminal.document(failure_document(str(fault)))
        return fault.exit_code
    except Interrupted as stop:
        terminal.tell(Line("Interrupted.", Tone.WARNING))
        terminal.document(failure_document("interrupted"))
        return stop.exit_code
    except Exception as bug:
        # Only its type: nobody has checked its text for secrets.
        terminal.document(failure_document(f"unexpected {type(bug).__name__}; see standard error"))
        raise


@contextmanager
def _signals_interrupt() -> Iterator[None]:
    last = float("-inf")

    def interrupt(number: int, _frame: object) -> None:
        nonlocal last
        # `timeout` and `make` pass on a signal that we also get directly. The echo must not cut off the summary.
        if time.monotonic() - last > _SECONDS_TO_WIND_UP:
            last = time.monotonic()
            raise Interrupted(number)

    before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
