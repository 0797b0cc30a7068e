"""The commands that write or validate a pillar: init, import, export and check."""

import os
from pathlib import Path
from typing import Any

import click

import maasflow
from maasflow import api
from maasflow.api._pillar import pillar_schema
from maasflow.cli import options
from maasflow.cli.runs import api_arguments, print_pillar, read_pillar
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput, BadPillar
from maasflow.model.text import counted
from maasflow.report.json_output import FORMAT, check_document
from maasflow.report.lines import Line, Style, one_line
from maasflow.report.text import fleet_listing, problem_lines


@click.command("init", short_help="Write an example pillar and scenario to start from.")
@click.pass_obj
def init(terminal: Terminal) -> None:
    """Write an example pillar/ and scenario.yaml into the current folder. Overwrites nothing."""
    for name in ("pillar", "scenario.yaml"):
        # A pillar is kept whole: example machines must never be mixed in with real ones.
        if _is_taken(Path(name)):
            terminal.answer([Line(f"Kept {name}: it is already there.", Style.WARNING)])
            continue
        try:
            _copy(_examples() / name, Path(name))
        except OSError as error:
            raise BadInput(f"Cannot write {name} here: {error.strerror}. Run this in a folder of your own.") from None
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


def _choices(_context: click.Context, _option: click.Parameter, typed: tuple[str, ...]) -> dict[str, str]:
    choices: dict[str, str] = {}
    for choice in typed:
        key, equals, header = choice.partition("=")
        if not equals or choices.setdefault(key.strip(), header) != header:
            raise click.BadParameter("write KEY=HEADER, once for each key, as in 'mac=NIC2 MAC'.")
    return choices


def _is_standard_output(name: str) -> bool:
    try:
        return os.path.samestat(Path(name).stat(), os.fstat(1))
    except (OSError, ValueError):
        return False


@click.command("import", short_help="Print a pillar for the machines in a CSV file.")
@click.argument("file", type=options.PATH)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="KEY=HEADER",
    callback=_choices,
    help="Fill this key from the column with this header or letter; KEY= leaves it out. Repeatable.",
)
@click.option(
    "--secrets-to",
    type=options.PATH,
    metavar="FILE",
    help="Write the passwords to this second pillar file, with mode 0600, and not to standard output.",
)
@options.output
def import_csv(terminal: Terminal, /, file: str, columns: dict[str, str], secrets_to: str | None) -> None:
    """Print a pillar for the machines in a CSV file, or in - (standard input). It holds their BMC passwords."""
    if secrets_to and _is_standard_output(secrets_to):
        raise BadInput(f'--secrets-to "{secrets_to}" is where the pillar itself goes. Name a second file.')
    imported = api.import_csv(file, columns, secrets_to=secrets_to)
    terminal.tell(
        *(Line(f"{key} is from {column}.") for key, column in imported.columns.items()),
        *(Line(f"Not used: {column}.", Style.WARNING) for column in imported.unused_columns),
        *(Line(f"Passed over line {line}: {why}.", Style.WARNING) for line, why in imported.passed_over.items()),
        *problem_lines(warnings=imported.checked.warnings),
        *([Line(f"Wrote the passwords to {secrets_to}.")] if secrets_to else []),
        Line(f"Read {counted(len(imported.checked.fleet.machines), 'machine')}.", Style.GOOD),
    )
    if terminal.as_json:
        notes = {
            "columns": {key: column.header for key, column in imported.columns.items()},
            "unused_columns": [column.header or column.letter for column in imported.unused_columns],
            "passed_over": [{"line": line, "reason": why} for line, why in imported.passed_over.items()],
        }
        terminal.document(check_document(imported.checked) | notes)
        return
    print_pillar(terminal, imported.text)


@click.command("export", short_help="Print a pillar for what a MAAS already holds.")
@options.together(options.of(api.export), options.simulation, options.output)
def export(terminal: Terminal, /, **given: Any) -> None:
    """Print a pillar for what MAAS holds: machines, their network and storage, and the region. Changes nothing."""
    with api_arguments(terminal, given, has_pillar=False) as arguments:
        del arguments["pillar"]
        exported = api.export(**arguments)
    terminal.tell(
        *(Line(f"Warning: {warning}", Style.WARNING) for warning in exported.warnings),
        *(Line(f"Left out: {one_line(what)}", Style.WARNING) for what in exported.left_out),
        Line(f"Exported {counted(len(exported.machines), 'machine')}.", Style.GOOD),
    )
    if terminal.as_json:
        terminal.document({"format": FORMAT, "ok": True, "pillar": exported.data, "left_out": list(exported.left_out)})
    else:
        print_pillar(terminal, exported.text)


@click.command("check", short_help="Validate the pillar, offline.")
@click.option("--schema", is_flag=True, help="Print a JSON Schema of the pillar, for editors, and read no file.")
@click.option("--strict", is_flag=True, help="Warnings are errors.")
@options.together(options.pillar, options.output)
def check(terminal: Terminal, /, schema: bool, **given: Any) -> int:
    """Validate the pillar, offline, and show every error with its file, line and key."""
    if schema:
        terminal.as_json = True
        terminal.document(pillar_schema())
        return 0
    checked = read_pillar(given)
    terminal.tell(*problem_lines(checked.errors, checked.warnings))
    terminal.answer(fleet_listing(checked.fleet) if checked.ok else [], check_document(checked))
    return 0 if checked.ok else BadPillar.exit_code
