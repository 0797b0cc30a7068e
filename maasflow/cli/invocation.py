"""One call of the program, with every fault turned into a message and an exit code."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence

import click

from maasflow.cli.group import group
from maasflow.cli.hangups import SIGPIPE
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadPillar, MaasflowError
from maasflow.model.result import Interrupted
from maasflow.model.secret import MASK
from maasflow.report.json_output import failure_document
from maasflow.report.lines import Line, Style
from maasflow.report.text import problem_lines

# The official CLI takes the key as an argument, so people type it here too, and click would repeat it.
_KEY = re.compile(r"\w{8,}:\w{8,}:\w{8,}")


def run(arguments: Sequence[str]) -> int:
    """Carry out a command line, and give its exit code. A command returns its own, or None for 0."""
    # Seen before parsing, since a usage error needs its JSON document too.
    with Terminal(as_json="--json" in arguments) as terminal, terminal.hangups.catching_signals():
        try:
            code = _invoke(arguments, terminal)
        except BrokenPipeError:
            return Interrupted(SIGPIPE).exit_code
        except Interrupted as stop:  # while an error was being shown
            return stop.exit_code
        lost = terminal.hangups.lost
        return Interrupted(lost).exit_code if lost and not code else code


def _invoke(arguments: Sequence[str], terminal: Terminal) -> int:
    try:
        with group.make_context(group.name, list(arguments), obj=terminal) as context:
            return group.invoke(context) or 0
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as fault:
        usage = io.StringIO()
        fault.show(usage)
        terminal.tell(Line(_KEY.sub(MASK, usage.getvalue().rstrip()), wraps=False))
        terminal.document(failure_document(_KEY.sub(MASK, fault.format_message())))
        return fault.exit_code
    except BadPillar as fault:
        terminal.tell(*problem_lines(fault.problems))
        terminal.document(failure_document(str(fault), fault.problems))
        return fault.exit_code
    except MaasflowError as fault:
        terminal.tell(Line(f"Error: {fault}", Style.BAD, wraps=False))
        terminal.document(failure_document(str(fault)))
        return fault.exit_code
    except Interrupted as stop:
        terminal.tell(Line("Interrupted.", Style.WARNING))
        terminal.document(failure_document("interrupted"))
        return stop.exit_code
    except Exception as bug:
        # Only its type: nobody has checked its text for secrets.
        terminal.document(failure_document(f"unexpected {type(bug).__name__}; see standard error"))
        raise
