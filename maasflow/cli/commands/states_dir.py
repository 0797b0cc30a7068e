"""`maasflow states-dir`."""

from __future__ import annotations

from pathlib import Path

import click

import maasflow


@click.command("states-dir")
def command() -> None:
    """Print the folder that holds the SLS files, for Salt's file_roots."""
    # A wheel carries them inside the package; a checkout has them beside it.
    package = Path(maasflow.__file__).parent
    click.echo(package / "states" if (package / "states").is_dir() else package.parent / "states")
