"""A CSV file's text and rows, however it was saved. No cell is trimmed or converted here."""

from __future__ import annotations

import codecs
import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from maasflow.model.text import decode_text
from maasflow.pillar.reading import bytes_of, name_of, why_unreadable, without_marks
from maasflow.pillar.tree import Place, Unreadable

#: Bytes in the file, rows that are not empty, and columns.
SIZE, ROWS, COLUMNS = 20_000_000, 50_000, 1000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx, .ods and .numbers; .xls


@dataclass(frozen=True)
class Row:
    """The cells that start on this line. There are none if their quotes do not pair up."""

    line: int
    cells: tuple[str, ...] = field(repr=False)


def text_of(path: str) -> tuple[str, bool]:
    """The file's text, and whether its encoding had to be taken for Windows-1252."""
    place = Place(name_of(path))
    try:
        raw = bytes_of(path, SIZE)
    except (OSError, ValueError) as fault:
        raise Unreadable(f"{why_unreadable(fault)} Name a CSV file.", place) from None
    if raw.startswith(_WORKBOOKS):
        raise Unreadable('This is a workbook (.xlsx, .xls or .ods): open it, and save as CSV ("CSV UTF-8").', place)
    if len(raw) > SIZE:
        raise Unreadable(f"This is more than {SIZE // 10**6} MB, the limit for a CSV file: split it.", place)
    with suppress(UnicodeDecodeError):
        text, is_cp1252 = _decode(raw)
        if "\0" not in text:
            return without_marks(text), is_cp1252
    raise Unreadable('This is not text in UTF-8, UTF-16 or Windows-1252: save as CSV ("CSV UTF-8").', place)


def _decode(raw: bytes) -> tuple[str, bool]:
    try:
        return decode_text(raw), False
    except UnicodeDecodeError as error:
        if error.encoding != "utf-8" or raw.startswith(codecs.BOM_UTF8):
            raise
        return raw.decode("cp1252"), True  # what Excel's plain "CSV" writes


def rows_of(text: str, delimiter: str, spaced: bool = False) -> Iterator[Row]:
    """The rows that are not empty. If `spaced`, the blanks after a delimiter belong to it."""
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
