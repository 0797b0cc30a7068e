"""`maasflow release`."""

from __future__ import annotations

from typing import Any

import click

from maasflow.cli import options
from maasflow.cli.consent import asking, require_names
from maasflow.cli.runs import follow, uses_pillar
from maasflow.cli.terminal import Terminal


@click.command("release")
@options.together(options.pillar, options.selection, options.erasing, options.yes, options.timeout, options.poll)
@options.together(options.connection, options.journal, options.reports, options.output)
def command(terminal: Terminal, /, yes: bool, **given: Any) -> int:
    """Give the machines named with --machine back to the pool, and wait until they are Ready.

    Their systems are switched off, and the next deployment overwrites them. It lists what will be lost, and asks.
    A machine that is locked or is someone else's gets no write. --machine may name any hostname in MAAS, and then no
    pillar is needed.
    """
    from maasflow import api

    require_names("release", given)
    return follow(terminal, api.release, given | {"confirm": asking(terminal, yes)}, uses_pillar(given))
