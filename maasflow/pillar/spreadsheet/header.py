"""Finds the delimiter and the header row, and settles which column fills which key."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from maasflow.model.errors import BadPillar, Problem
from maasflow.pillar.spreadsheet import grid
from maasflow.pillar.spreadsheet.columns import BMC, HOSTNAME, KEYS, MAC, Column, folded, meaning
from maasflow.pillar.spreadsheet.grid import Row, rows_of
from maasflow.pillar.tree import Place, Unreadable

_SEARCHED_ROWS = 50
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*(?=[\r\n])', re.I)
_NO_HEADER = (
    f"There is no header in the first {_SEARCHED_ROWS} rows. Add a row such as Hostname,MAC,BMC IP (with commas, "
    "semicolons or tabs), or name yours with --column hostname=HEADER --column mac=HEADER."
)


@dataclass(frozen=True)
class Sheet:
    """A table: its header, and the rows above and below it."""

    file: str
    above: Sequence[Row]
    header: Row
    below: Sequence[Row]

    def columns(self) -> list[Column]:
        """Each column. Under a heading such as "BMC" in the row above, its header starts with that."""
        headings = self.above[-1].cells if self.above and self.above[-1].line == self.header.line - 1 else ()
        columns, group = [], ""
        for index, header in enumerate(self.header.cells):
            heading = "".join(headings[index : index + 1]).strip()
            if heading:
                group = heading if re.fullmatch(BMC, folded(heading)) else ""
            # CSV does not say where a merged heading ends: that is enough to doubt a MAC, but not to trust an IP.
            key = (meaning(header) or ("",))[0]
            grouped = group and (key == MAC or (heading and not key))
            columns.append(Column(index, f"{group} {header}" if grouped else header.strip()))
        return columns


def sheet_of(text: str, file: str, choices: Mapping[str, str]) -> Sheet:
    """The table under the first row that names the most keys, with the delimiter that makes it so."""
    delimiters = ",;\t"
    if stated := _SEP_LINE.match(text):
        delimiters, text = stated[1], text[stated.end() :]
    if not text.strip():
        raise Unreadable("This file is empty.", Place(file))
    chosen = {folded(header): key for key, header in choices.items() if folded(header)}
    candidates = [(row, each) for each in delimiters for row in islice(rows_of(text, each), _SEARCHED_ROWS)]
    scores = [_score(row, chosen) for row, _ in candidates]
    if not any(scores):
        raise Unreadable(_NO_HEADER, Place(file, 1))
    header, delimiter = candidates[scores.index(max(scores))]
    spaced = all(cell.startswith(" ") for cell in header.cells[1:] if cell)
    rows = list(islice(rows_of(text, delimiter, spaced), grid.ROWS + _SEARCHED_ROWS + 1))
    above, below = [row for row in rows if row.line < header.line], [row for row in rows if row.line > header.line]
    if len(below) > grid.ROWS or len(header.cells) > grid.COLUMNS:
        message = f"This has more than {grid.ROWS:,} rows or {grid.COLUMNS:,} columns, the limit: split it."
        raise Unreadable(message, Place(file))
    return Sheet(file, above, next((row for row in rows if row.line == header.line), header), below)


def assign(sheet: Sheet, choices: Mapping[str, str]) -> dict[str, Column]:
    """The column for each key: the chosen one, else the one with the surest header. A tie is an error."""
    columns = sheet.columns()
    found = {key: _named(header, columns) for key, header in choices.items() if header}
    taken = {column for named in found.values() for column in named}
    meanings = [(column, meant) for column in columns if column not in taken and (meant := meaning(column.header))]
    for key in set(KEYS) - set(choices):
        ranks = {column: rank for column, (meant, rank) in meanings if meant == key}
        if ranks or key in (HOSTNAME, MAC):
            found[key] = [column for column, rank in ranks.items() if rank == min(ranks.values())]
    faults = [_fault(key, found[key], choices, columns) for key in KEYS if key in found and len(found[key]) != 1]
    if found.get(HOSTNAME) is None:
        faults.append("A machine needs a hostname: --column hostname= cannot be empty.")
    if faults:
        raise BadPillar(Problem(fault, sheet.file, sheet.header.line) for fault in faults)
    return {key: found[key][0] for key in KEYS if key in found}


def _score(row: Row, chosen: Mapping[str, str]) -> int:
    cells = row.cells[: grid.COLUMNS]
    keys = {chosen.get(folded(cell)) or (meaning(cell) or ("",))[0] for cell in cells} - {""}
    if len(keys) < 2 or not keys & {HOSTNAME, MAC}:
        return 0
    # Headings over the header ("Server", "BMC", "OS") name keys too, but no MAC.
    return len(keys) + (len(KEYS) if MAC in keys else 0)


def _named(header: str, columns: Sequence[Column]) -> list[Column]:
    return (
        [column for column in columns if column.header == header]
        or [column for column in columns if folded(column.header) == folded(header) != ""]
        or [column for column in columns if column.letter == header]
    )


def _fault(key: str, rivals: Sequence[Column], choices: Mapping[str, str], columns: Sequence[Column]) -> str:
    if rivals:
        names = " and ".join(map(str, rivals))
        return (
            f"{key} could come from {names}. Choose one by its header or its letter: --column {key}={rivals[0].letter}"
        )
    there = ", ".join(str(column) for column in columns if column.header)
    what = f'is called "{choices[key]}"' if key in choices else f"is known to hold {key}"
    return f"No column {what}. Name one with --column {key}=HEADER. There are: {there}."
