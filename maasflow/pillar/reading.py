"""Finds a source's files, and decodes them however they were saved."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from maasflow.model.text import decode_text
from maasflow.pillar import limits
from maasflow.pillar.tree import Place, Unreadable

STDIN = "-"
_SUFFIXES = (".sls", ".yml", ".yaml", ".json")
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

    @property
    def has_jinja(self) -> bool:
        """Whether rendering could change this text."""
        return any(opening in self.content for opening in ("{{", "{%", "{#"))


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
        raise Unreadable(why_unreadable(fault), Place(fault.filename))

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
        raw = bytes_of(path, limits.SIZE)
    except FileNotFoundError:
        message = 'There is no such file or folder. Name your pillar, or write an example with "maasflow init".'
        raise Unreadable(message, Place(file)) from None
    except (OSError, ValueError) as fault:
        raise Unreadable(why_unreadable(fault), Place(file)) from None
    if len(raw) > limits.SIZE:
        raise Unreadable(limits.TOO_LARGE, Place(file))
    content = without_marks(_decode(raw, file).replace("\r\n", "\n").replace("\r", "\n"))
    text = Text(file, content if content.endswith("\n") else content + "\n")
    if not content.isascii() and (blank := _FALSE_BLANK.search(content)):
        message = "This line has no-break spaces around its key, as text from a web page does: use plain spaces."
        raise Unreadable(message, text.place_at(blank.start()))
    return text


def bytes_of(path: str, limit: int) -> bytes:
    """The bytes of a file or of standard input, up to one past the limit. Raises OSError or ValueError."""
    if path != STDIN:
        with Path(path).open("rb") as stream:
            return stream.read(limit + 1)
    if sys.stdin is None:
        raise OSError("standard input is closed")
    piped: bytes | str = getattr(sys.stdin, "buffer", sys.stdin).read(limit + 1)
    return piped.encode() if isinstance(piped, str) else piped


def without_marks(content: str) -> str:
    """Files joined with `cat` keep their byte order marks, and DOS tools end a file with Ctrl-Z."""
    return content.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")


def why_unreadable(fault: Exception) -> str:
    """Words for what the system raised."""
    return f"This cannot be read: {getattr(fault, 'strerror', None) or fault}."


def _is_pillar_file(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not name.startswith(".") and name != "top.sls"


def _decode(raw: bytes, file: str) -> str:
    try:
        return decode_text(raw)
    except UnicodeDecodeError as fault:
        place = Place(file, fault.object.count(b"\n", 0, fault.start) + 1)
        raise Unreadable(f"This is not {fault.encoding[:6].upper()} text: save the file as UTF-8.", place) from None
