"""`maasflow init`."""

from __future__ import annotations

import os
from pathlib import Path

import click

import maasflow
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput
from maasflow.report.lines import Line, Style


@click.command("init")
@click.pass_obj
def command(terminal: Terminal) -> None:
    """Write an example pillar/ and scenario.yaml into the current folder. Overwrites nothing."""
    for name in ("pillar", "scenario.yaml"):
        # A pillar is kept whole: example machines must never be mixed in with real ones.
        if _is_taken(Path(name)):
            terminal.answer([Line(f"Kept {name}: it is already there.", Style.WARNING)])
            continue
        try:
            _copy(_examples() / name, Path(name))
        except OSError as fault:
            raise BadInput(f"Cannot write {name} here: {fault.strerror}. Run this in a folder of your own.") from None
        terminal.answer([Line(f"Wrote {name}")])
    terminal.answer([Line("Next: maasflow deploy --simulate")])


def _examples() -> Path:
    """A wheel carries the examples inside the package; a checkout has them beside it."""
    package = Path(maasflow.__file__).parent
    return package / "example" if (package / "example").is_dir() else package.parent


def _is_taken(path: Path) -> bool:
    is_empty_folder = not path.suffix and path.is_dir() and not any(path.glob("*"))
    return os.path.lexists(path) and not is_empty_folder


def _copy(source: Path, target: Path) -> None:
    # Contents only: an installed package may be read-only, and the copy is there to be edited.
    if source.is_dir():
        target.mkdir(exist_ok=True)
        for child in source.iterdir():
            _copy(child, target / child.name)
    else:
        with target.open("xb") as file:
            file.write(source.read_bytes())
