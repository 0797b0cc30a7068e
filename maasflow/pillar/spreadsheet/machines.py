"""Builds machines from rows and checks them like any pillar. Each problem gets its line and column."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from maasflow.model.checked import Checked
from maasflow.model.errors import BadPillar, Problem
from maasflow.pillar.files import name_of
from maasflow.pillar.loader import load
from maasflow.pillar.nodes import SourceError
from maasflow.pillar.spreadsheet import cells
from maasflow.pillar.spreadsheet.columns import (
    ADDRESS,
    HOSTNAME,
    MAC,
    PASSWORD,
    POWER_TYPE,
    USER,
    Column,
    choices_of,
    folded,
)
from maasflow.pillar.spreadsheet.csv_reader import Row, Sheet, assign, sheet_of, text_of
from maasflow.pillar.yaml_writer import pillar_text

_POWER = (POWER_TYPE, ADDRESS, USER, PASSWORD)
_TOTAL = re.compile(r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|count)(?:[\s:(].*)?", re.I | re.S)
_QUOTING = 'Put a cell that holds the delimiter or a quote between quotes, and double each quote in it: "a,""b".'
_GUESSED = "This is not UTF-8, so it was read as Windows-1252. Check accented letters, above all in passwords."


@dataclass(frozen=True)
class Imported:
    """A pillar made from a spreadsheet. `text` holds the passwords; nothing else does."""

    text: str = field(repr=False)
    checked: Checked
    #: The column that filled each key.
    columns: Mapping[str, Column]
    unused_columns: tuple[Column, ...]
    #: Why each row that is not a machine was passed over, by its line.
    passed_over: Mapping[int, str]


def import_csv(path: str, chosen: Mapping[str, str]) -> Imported:
    """The pillar for this file, or BadPillar with every error."""
    choices = choices_of(chosen)
    try:
        text, guessed = text_of(path)
        sheet = sheet_of(text, name_of(path), choices)
    except SourceError as fault:
        raise BadPillar([Problem(str(fault), *fault.place)]) from None
    importer = _Importer(sheet, assign(sheet, choices))
    if guessed:
        importer.warnings.append(Problem(_GUESSED, sheet.file))
    return importer.imported()


class _Importer:
    def __init__(self, sheet: Sheet, columns: Mapping[str, Column]) -> None:
        self._sheet, self._columns = sheet, columns
        self._machines: dict[str, dict[str, Any]] = {}
        self._lines: dict[str, int] = {}
        self._first_uses: dict[tuple[str, str], int] = {}
        self._passed_over: dict[int, str] = {}
        self._errors: list[Problem] = []
        self.warnings: list[Problem] = []
        widths = Counter(len(row.cells) for row in sheet.below)
        self._width = max(len(sheet.header.cells), min(widths, key=lambda width: (-widths[width], width), default=0))

    def imported(self) -> Imported:
        sheet = self._sheet
        for row in sheet.above:
            self._passed_over[row.line] = "above the header"
            if any(":" in cell and cells.is_mac(cell) for cell in row.cells):
                self._error(row.line, None, f"This machine is above the header, on line {sheet.header.line}: move it.")
        for row in sheet.below:
            self._read(row)
        if not self._machines and not self._errors:
            self._error(sheet.header.line, None, "There is no machine under this header.")
        data = {"maas": {"region": {"machines": self._machines}}}
        checked = load([data])
        if errors := [*self._errors, *map(self._located, checked.errors)]:
            raise BadPillar(sorted(errors, key=lambda error: error.line or 0))
        warnings = (*self.warnings, *map(self._located, checked.warnings))
        unused = tuple(
            column
            for column in sheet.columns()
            if column not in self._columns.values()
            and (column.header or any(_cell(row, column) for row in sheet.below))
        )
        checked = Checked(checked.fleet, warnings=warnings)
        return Imported(pillar_text(data), checked, self._columns, unused, self._passed_over)

    def _read(self, row: Row) -> None:
        if not row.cells:
            self._error(row.line, None, f"A quote in this row is not closed where its cell ends. {_QUOTING}")
        elif reason := self._no_machine(row):
            self._passed_over[row.line] = reason
        elif len(row.cells) > self._width or any(map(str.strip, row.cells[len(self._sheet.header.cells) :])):
            self._error(
                row.line, None, f"This row has more cells than the header, so they may have shifted. {_QUOTING}"
            )
        elif len(row.cells) < self._width and cells.tidy(_cell(row, self._columns.get(ADDRESS))).isalpha():
            # Otherwise the user name would be taken for the BMC's hostname, and the password for the user name.
            self._error(row.line, ADDRESS, "This is no address, and the row is short: add the cell that it lacks.")
        else:
            self._add(row)

    def _no_machine(self, row: Row) -> str | None:
        name, mac, address = (cells.tidy(_cell(row, self._columns.get(key))) for key in (HOSTNAME, MAC, ADDRESS))
        filled = [text for text in map(cells.tidy, row.cells) if text]
        header = self._sheet.header
        if all(folded(_cell(row, column)) == folded(_cell(header, column)) for column in self._columns.values()):
            return "the header again"
        if not (name or mac or address):
            return "no hostname, MAC or BMC address"
        if filled[0] in (name, mac) and filled[0].startswith("#") and not cells.FORMULA_ERROR.fullmatch(filled[0]):
            return "a comment"
        if _TOTAL.fullmatch(filled[0]) and not any(map(cells.is_mac, filled)) and len(mac) < 8:
            return "a total"
        # A whole row in one cell has the wrong delimiter, and is no remark.
        remark = (
            len(filled) == 1
            and not cells.is_hostname(filled[0])
            and not re.search(r"(?:\w\w[:-]){5}|\w{4}\.\w{4}\.|\d\w{11}", filled[0])
        )
        return "a remark" if remark else None

    def _add(self, row: Row) -> None:
        values: dict[str, Any] = {}
        errors = len(self._errors)
        for key, column in self._columns.items():
            try:
                if value := cells.value_of(key, _cell(row, column)):
                    values[key] = value
                    self._check_value(row.line, key, value)
                elif key in (HOSTNAME, MAC):
                    self._error(row.line, key, "This is empty: fill it in, or delete the row.")
            except ValueError as fault:
                self._error(row.line, key, str(fault))
        if len(self._errors) > errors:
            return
        name = values.pop(HOSTNAME)
        power = {key: values.pop(key) for key in _POWER if key in values}
        if ADDRESS in power or POWER_TYPE in power:
            values["power_parameters"] = {POWER_TYPE: "ipmi"} | power
            if PASSWORD in self._columns and ADDRESS in power and PASSWORD not in power:
                self._warn(row.line, PASSWORD, "This is empty, so the BMC gets no password.")
        elif power or ADDRESS in self._columns:
            message = f"{name} has no BMC address, so it gets no power settings."
            self._warn(row.line, ADDRESS, f"{message} Fill it in, or name its column with --column {ADDRESS}=HEADER.")
        self._machines[name], self._lines[name] = values, row.line

    def _check_value(self, line: int, key: str, value: cells.Value) -> None:
        for text in [value] if isinstance(value, str) else value:
            if key in (HOSTNAME, MAC) and (first := self._first_uses.setdefault((key, text.lower()), line)) != line:
                self._error(line, key, f"Line {first} has the same. Each machine needs its own.")
            if cells.ROUNDED.fullmatch(text) or cells.FORMULA_ERROR.fullmatch(text):
                self._warn(line, key, "This is kept as it is, but a spreadsheet seems to have changed it: check it.")
            if key == PASSWORD and (text != text.strip() or not text.isprintable()):
                self._warn(line, key, "This password has a space at one end, or an invisible character. It is kept.")

    def _located(self, problem: Problem) -> Problem:
        """Relocate a pillar problem to the cell that caused it."""
        name, *path = (problem.key or "").split(":")[3:] or [""]
        key = next((step for step in reversed(path) if step in self._columns), None if path else HOSTNAME)
        return self._problem(self._lines.get(name), key, problem.message)

    def _problem(self, line: int | None, key: str | None, message: str) -> Problem:
        return Problem(
            message, self._sheet.file, line, str(self._columns[key]) if key and key in self._columns else None
        )

    def _error(self, line: int, key: str | None, message: str) -> None:
        self._errors.append(self._problem(line, key, message))

    def _warn(self, line: int, key: str, message: str) -> None:
        self.warnings.append(self._problem(line, key, message))


def _cell(row: Row, column: Column | None) -> str:
    return row.cells[column.index] if column and column.index < len(row.cells) else ""
