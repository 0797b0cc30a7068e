"""`maasflow states-dir`."""

from __future__ import annotations

from pathlib import Path

import click

import maasflow


@click.command("states-dir")
def command() -> None:
    """Print the folder that holds the SLS files, for Salt's file_roots."""
    click.echo(states_folder())


def states_folder() -> Path:
    """Our file root. A wheel carries it inside the package; a checkout has it beside that."""
    package = Path(maasflow.__file__).parent
    return package / "states" if (package / "states").is_dir() else package.parent / "states"
