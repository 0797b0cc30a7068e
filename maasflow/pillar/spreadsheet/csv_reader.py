"""Reads a CSV file: its encoding, delimiter, header and rows. Cells stay as they are."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from maasflow.model.text import decode_text
from maasflow.pillar.files import bytes_of, name_of, strip_boms, why_unreadable
from maasflow.pillar.nodes import SourceError, SourceLocation
from maasflow.pillar.spreadsheet.cells import is_ip, is_mac
from maasflow.pillar.spreadsheet.columns import (
    BMC,
    HOSTNAME,
    KEYS,
    LINK_KEYS,
    MAC,
    SERIAL,
    Column,
    folded,
    meaning,
    names_a_nics_mac,
)

#: Bytes in the file, rows that are not empty, and columns.
SIZE, ROWS, COLUMNS = 20_000_000, 50_000, 1000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx, .ods and .numbers; .xls
_SEARCHED_ROWS = 50
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*(?=[\r\n])', re.I)
_LETTER = re.compile("[A-Z]{1,2}")
_NO_HEADER = (
    f"There is no header with known names in the first {_SEARCHED_ROWS} rows. Add a row such as Hostname,MAC,BMC IP "
    "(with commas, semicolons or tabs), or name the columns by header or by letter: --column hostname=A --column mac=B."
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
            grouped = group and (key == MAC or names_a_nics_mac(header) or (heading and key in ("", *LINK_KEYS)))
            columns.append(Column(index, f"{group} {header}" if grouped else header.strip(), bool(group)))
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
    header, delimiter = tied[scores.index(max(scores))] if any(scores) else _headerless(tied, file, choices)
    first = next(row for row, each in tied if each == delimiter and row.line >= header.line + (not any(scores)))
    spaced = all(cell.startswith(" ") for cell in first.cells[1:] if cell)
    rows = list(islice(rows_of(text, delimiter, spaced), ROWS + _SEARCHED_ROWS + 1))
    above, below = [row for row in rows if row.line < header.line], [row for row in rows if row.line > header.line]
    if len(below) > ROWS or len(header.cells) > COLUMNS:
        message = f"This has more than {ROWS:,} rows or {COLUMNS:,} columns, the limit: split it."
        raise SourceError(message, SourceLocation(file))
    if not any(scores):
        return Sheet(file, [row for row in rows if row.line <= header.line], header, below)
    return Sheet(file, above, next((row for row in rows if row.line == header.line), header), below)


def _headerless(tied: Sequence[tuple[Row, str]], file: str, choices: Mapping[str, str]) -> tuple[Row, str]:
    """An empty header for the first row that holds a machine, and its delimiter, if columns are chosen by letter."""
    machines = [(row, each) for row, each in tied if len(row.cells) > 1 and _holds_an_address(row)]
    if not machines:
        raise SourceError(_NO_HEADER, SourceLocation(file, 1))
    first, delimiter = min(machines, key=lambda pair: (pair[0].line, -len(pair[0].cells)))
    if any(_LETTER.fullmatch(header) for header in choices.values()):
        return Row(first.line - 1, ("",) * len(first.cells)), delimiter
    # No cell is quoted: without a header, any of them may be a password.
    kinds = ("a MAC" if is_mac(cell) else "an IP address" if is_ip(cell) else "text" for cell in first.cells[:26])
    listed = ", ".join(f"{Column(index, '').letter} ({kind})" for index, kind in enumerate(kinds))
    raise SourceError(f"{_NO_HEADER} On line {first.line} there are: {listed}.", SourceLocation(file, 1))


def _holds_an_address(row: Row) -> bool:
    return any(is_mac(cell) or is_ip(cell) for cell in row.cells[:COLUMNS])


def _score(row: Row, chosen: Mapping[str, str]) -> int:
    cells = row.cells[:COLUMNS]
    keys = {chosen.get(folded(cell)) or (meaning(cell) or ("",))[0] for cell in cells} - {""}
    if len(keys) < 2 or not keys & {HOSTNAME, MAC, SERIAL} or _holds_an_address(row):
        return 0
    # Headings over the header ("Server", "BMC", "OS") name keys too, but no MAC or serial.
    return len(keys) + len(KEYS) * len(keys & {MAC, SERIAL})


def cell_of(row: Row, column: Column | None) -> str:
    """The row's cell in this column; empty if there is none."""
    return row.cells[column.index] if column and column.index < len(row.cells) else ""
