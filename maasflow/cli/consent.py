"""The question that comes before a machine in use is wiped."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput
from maasflow.model.plan import Loss
from maasflow.report.lines import Line, Style
from maasflow.report.text import loss_listing


def require_names(what: str, given: Mapping[str, Any]) -> None:
    """Refuse to wipe a whole pillar by default."""
    if not given["machines"]:
        raise click.UsageError(f"{what} wipes machines, so name them with --machine.", click.get_current_context())


def asking(terminal: Terminal, yes: bool) -> Callable[[Sequence[Loss]], bool]:
    """The API's `confirm`. It lists the losses even with --yes, so that a log shows them."""

    def confirm(losses: Sequence[Loss]) -> bool:
        terminal.tell(*loss_listing(losses))
        if yes:
            return True
        # With standard error in a file, the answer would be given blind.
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise BadInput("There is no terminal to ask on, so nothing was changed. Add --yes to go ahead.")
        terminal.tell(Line('Type "yes" to go ahead:', Style.WARNING))
        try:
            return sys.stdin.readline().strip().lower() in ("y", "yes")
        except (OSError, UnicodeError):
            return False

    return confirm
