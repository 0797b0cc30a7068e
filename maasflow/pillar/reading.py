"""Finds a source's files, and decodes them however they were saved."""

from __future__ import annotations

import codecs
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from maasflow.pillar import limits
from maasflow.pillar.tree import Place, Unreadable

STDIN = "-"
_SUFFIXES = (".sls", ".yml", ".yaml", ".json")
# UTF-32's marks come first: one of them starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_FALSE_BLANK = re.compile("^ *[\xa0\u2000-\u200b\u202f\u3000]+[ \xa0]*[\\w-]+:|^ *[\\w-]+:\xa0", re.M)


@dataclass(frozen=True)
class Text:
    """A file's text. If a template wrote it, `origin` gives the template's line for each of its own."""

    file: str
    content: str = field(repr=False)
    origin: Callable[[int], Place] | None = None

    def place(self, line: int) -> Place:
        """Where the person wrote this line, counted from 1."""
        return self.origin(line) if self.origin else Place(self.file, line)

    def place_at(self, offset: int) -> Place:
        """Where the person wrote this character."""
        return self.place(self.content.count("\n", 0, offset) + 1)


def name_of(path: str | os.PathLike[str]) -> str:
    """What messages call this source."""
    return "<stdin>" if path == STDIN else os.fspath(path)


def files_of(path: str) -> list[str]:
    """The file itself, or a folder's pillar files in the order of their paths."""
    if not path:
        raise Unreadable("The pillar's path is empty: name a file or a folder.", Place())
    if path == STDIN or not os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
        return [path]

    def refuse(fault: OSError) -> None:
        raise _cannot_read(fault.filename, fault)

    found: list[Path] = []
    for folder, folders, names in os.walk(path, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if _is_pillar_file(name)]
    if not found:
        raise Unreadable(f"This folder has no pillar file ({', '.join(_SUFFIXES)}) other than top.sls.", Place(path))
    return [str(file) for file in sorted(found)]


def read(path: str) -> Text:
    """The file's text, with Unix line ends."""
    file = name_of(path)
    try:
        raw = _bytes_of(path)
    except FileNotFoundError:
        message = 'There is no such file or folder. Name your pillar, or write an example with "maasflow init".'
        raise Unreadable(message, Place(file)) from None
    except (OSError, ValueError) as fault:
        raise _cannot_read(file, fault) from None
    if len(raw) > limits.SIZE:
        raise Unreadable(limits.TOO_LARGE, Place(file))
    content = decode(raw, file).replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with `cat` keep their marks, and DOS tools end a file with Ctrl-Z.
    content = content.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")
    text = Text(file, content if content.endswith("\n") else content + "\n")
    if not content.isascii() and (blank := _FALSE_BLANK.search(content)):
        message = "This line has no-break spaces around its key, as text from a web page does: use plain spaces."
        raise Unreadable(message, text.place_at(blank.start()))
    return text


def _is_pillar_file(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not name.startswith(".") and name != "top.sls"


def _cannot_read(file: str, fault: Exception) -> Unreadable:
    return Unreadable(f"This cannot be read: {getattr(fault, 'strerror', None) or fault}.", Place(file))


def _bytes_of(path: str) -> bytes:
    if path != STDIN:
        with Path(path).open("rb") as stream:
            return stream.read(limits.SIZE + 1)
    if sys.stdin is None:
        raise OSError("standard input is closed")
    piped: bytes | str = getattr(sys.stdin, "buffer", sys.stdin).read(limits.SIZE + 1)
    return piped.encode() if isinstance(piped, str) else piped


def decode(raw: bytes, file: str) -> str:
    """The text of UTF-8, UTF-16 or UTF-32 bytes. Raises `Unreadable` for anything else."""
    unmarked = "utf-16-be" if raw[:1] == b"\0" else "utf-16-le" if raw[1:2] == b"\0" else "utf-8"
    encoding = next((name for mark, name in _MARKS if raw.startswith(mark)), unmarked)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as fault:
        place = Place(file, raw.count(b"\n", 0, fault.start) + 1)
        raise Unreadable(f"This is not {encoding.upper()} text: save the file as UTF-8.", place) from None
