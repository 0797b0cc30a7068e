"""Reads a CSV file: its encoding, delimiter, header and rows, and the column for each key. Cells stay as they are."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from maasflow.model.errors import BadPillar, Problem
from maasflow.model.text import decode_text
from maasflow.pillar.files import bytes_of, name_of, strip_boms, why_unreadable
from maasflow.pillar.nodes import SourceError, SourceLocation
from maasflow.pillar.spreadsheet.columns import BMC, HOSTNAME, KEYS, MAC, Column, folded, meaning

#: Bytes in the file, rows that are not empty, and columns.
SIZE, ROWS, COLUMNS = 20_000_000, 50_000, 1000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx, .ods and .numbers; .xls
_SEARCHED_ROWS = 50
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*(?=[\r\n])', re.I)
_NO_HEADER = (
    f"There is no header in the first {_SEARCHED_ROWS} rows. Add a row such as Hostname,MAC,BMC IP (with commas, "
    "semicolons or tabs), or name yours with --column hostname=HEADER --column mac=HEADER."
)


@dataclass(frozen=True)
class Row:
    """The cells that start on this line. There are none if their quotes do not pair up."""

    line: int
    cells: tuple[str, ...] = field(repr=False)


def text_of(path: str) -> tuple[str, bool]:
    """The file's text, and True if it was not Unicode and was decoded as Windows-1252."""
    place = SourceLocation(name_of(path))
    try:
        raw = bytes_of(path, SIZE)
    except (OSError, ValueError) as fault:
        raise SourceError(f"{why_unreadable(fault)} Name a CSV file.", place) from None
    if raw.startswith(_WORKBOOKS):
        raise SourceError('This is a workbook (.xlsx, .xls or .ods): open it, and save as CSV ("CSV UTF-8").', place)
    if len(raw) > SIZE:
        raise SourceError(f"This is more than {SIZE // 10**6} MB, the limit for a CSV file: split it.", place)
    with suppress(UnicodeDecodeError):
        text, is_cp1252 = _decode(raw)
        if "\0" not in text:
            return strip_boms(text), is_cp1252
    raise SourceError('This is not text in UTF-8, UTF-16 or Windows-1252: save as CSV ("CSV UTF-8").', place)


def _decode(raw: bytes) -> tuple[str, bool]:
    try:
        return decode_text(raw), False
    except UnicodeDecodeError as error:
        if error.encoding != "utf-8" or raw.startswith(codecs.BOM_UTF8):
            raise
        return raw.decode("cp1252"), True  # what Excel's plain "CSV" writes


def rows_of(text: str, delimiter: str, spaced: bool = False) -> Iterator[Row]:
    """Yield the rows that are not empty. With `spaced`, spaces after a delimiter are skipped."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            yield Row(line, ())
        else:
            if any(map(str.strip, cells)):
                yield Row(line, tuple(cells))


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
            # CSV does not record where a merged heading ends. So a heading can rule out a MAC, but not identify an IP.
            key = (meaning(header) or ("",))[0]
            grouped = group and (key == MAC or (heading and not key))
            columns.append(Column(index, f"{group} {header}" if grouped else header.strip()))
        return columns


def sheet_of(text: str, file: str, choices: Mapping[str, str]) -> Sheet:
    """Find the header: the first row, and the delimiter, that name the most keys."""
    delimiters = ",;\t"
    if stated := _SEP_LINE.match(text):
        delimiters, text = stated[1], text[stated.end() :]
    if not text.strip():
        raise SourceError("This file is empty.", SourceLocation(file))
    chosen = {folded(header): key for key, header in choices.items() if folded(header)}
    tied = [(row, each) for each in delimiters for row in islice(rows_of(text, each), _SEARCHED_ROWS)]
    scores = [_score(row, chosen) for row, _ in tied]
    if not any(scores):
        raise SourceError(_NO_HEADER, SourceLocation(file, 1))
    header, delimiter = tied[scores.index(max(scores))]
    spaced = all(cell.startswith(" ") for cell in header.cells[1:] if cell)
    rows = list(islice(rows_of(text, delimiter, spaced), ROWS + _SEARCHED_ROWS + 1))
    above, below = [row for row in rows if row.line < header.line], [row for row in rows if row.line > header.line]
    if len(below) > ROWS or len(header.cells) > COLUMNS:
        message = f"This has more than {ROWS:,} rows or {COLUMNS:,} columns, the limit: split it."
        raise SourceError(message, SourceLocation(file))
    return Sheet(file, above, next((row for row in rows if row.line == header.line), header), below)


def assign(sheet: Sheet, choices: Mapping[str, str]) -> dict[str, Column]:
    """The column for each key: the user's choice, or else the best-ranked header. A tie is an error."""
    columns = sheet.columns()
    found = {key: _named(header, columns) for key, header in choices.items() if header}
    taken = {column for named in found.values() for column in named}
    meanings = [(column, meant) for column in columns if column not in taken and (meant := meaning(column.header))]
    for key in set(KEYS) - set(choices):
        ranks = {column: rank for column, (meant, rank) in meanings if meant == key}
        if ranks or key in (HOSTNAME, MAC):
            found[key] = [column for column, rank in ranks.items() if rank == min(ranks.values())]
    faults = [_column_error(key, found[key], choices, columns) for key in KEYS if key in found and len(found[key]) != 1]
    if found.get(HOSTNAME) is None:
        faults.append("A machine needs a hostname: --column hostname= cannot be empty.")
    if faults:
        raise BadPillar(Problem(error, sheet.file, sheet.header.line) for error in faults)
    return {key: found[key][0] for key in KEYS if key in found}


def _score(row: Row, chosen: Mapping[str, str]) -> int:
    cells = row.cells[:COLUMNS]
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


def _column_error(key: str, tied: Sequence[Column], choices: Mapping[str, str], columns: Sequence[Column]) -> str:
    if tied:
        names = " and ".join(map(str, tied))
        return f"{key} could come from {names}. Choose one by its header or its letter: --column {key}={tied[0].letter}"
    there = ", ".join(str(column) for column in columns if column.header)
    what = f'is called "{choices[key]}"' if key in choices else f"is known to hold {key}"
    return f"No column {what}. Name one with --column {key}=HEADER. There are: {there}."
