"""`maasflow deploy`."""

from __future__ import annotations

from typing import Any

import click

from maasflow.cli import options
from maasflow.cli.consent import asking, require_names
from maasflow.cli.runs import follow
from maasflow.cli.terminal import Terminal


@click.command("deploy")
@options.together(options.pillar, options.selection, options.patience, options.rollout)
@options.together(options.reimage, options.erasing, options.yes)
@options.together(options.connection, options.journal, options.reports, options.output)
def command(terminal: Terminal, /, yes: bool, **given: Any) -> int:
    """Take the pillar's machines to Deployed: create, commission, deploy.

    Deploying erases a machine's disks. A machine that is already Deployed, is locked or is someone else's gets no
    write, so it is safe to run this again. Only --reimage takes down a Deployed machine of ours, after listing what
    will be lost and asking. Options override the pillar.
    """
    from maasflow import api

    if given["reimage"]:
        require_names("--reimage", given)
        given["confirm"] = asking(terminal, yes)
    return follow(terminal, api.deploy, given)
