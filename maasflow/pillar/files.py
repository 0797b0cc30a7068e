"""Finds pillar files, includes and imports on disk, and reads them as text."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from maasflow.model.text import decode_text
from maasflow.pillar import limits
from maasflow.pillar.nodes import SourceError, SourceLocation

STDIN = "-"
TOP = "top.sls"
_SUFFIXES = (".sls", ".yml", ".yaml", ".json")
_FALSE_BLANK = re.compile("^ *[\xa0\u2000-\u200b\u202f\u3000]+[ \xa0]*[\\w-]+:|^ *[\\w-]+:\xa0", re.M)


@dataclass(frozen=True)
class SourceText:
    """A file's text. For a template's output, `origin` maps each line to the template's line."""

    file: str
    content: str = field(repr=False)
    origin: Callable[[int], SourceLocation] | None = None

    def place(self, line: int) -> SourceLocation:
        """The source location of this line, counted from 1."""
        return self.origin(line) if self.origin else SourceLocation(self.file, line)

    def place_at(self, offset: int) -> SourceLocation:
        """The source location of the character at this offset."""
        return self.place(self.content.count("\n", 0, offset) + 1)

    @property
    def has_jinja(self) -> bool:
        """Whether rendering could change this text."""
        return any(opening in self.content for opening in ("{{", "{%", "{#"))


def name_of(path: str | os.PathLike[str]) -> str:
    """The name of this source in messages."""
    return "<stdin>" if path == STDIN else os.fspath(path)


def files_of(path: str) -> list[str]:
    """The file itself, or a folder's pillar files in the order of their paths."""
    if not path:
        raise SourceError("The pillar's path is empty: name a file or a folder.", SourceLocation())
    if path == STDIN or not os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
        return [path]

    def refuse(error: OSError) -> None:
        raise SourceError(why_unreadable(error), SourceLocation(error.filename))

    found: list[Path] = []
    for folder, folders, names in os.walk(path, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if _is_pillar_file(name)]
    if not found:
        raise SourceError(
            f"This folder has no pillar file ({', '.join(_SUFFIXES)}) other than top.sls.", SourceLocation(path)
        )
    return [str(file) for file in sorted(found)]


def read(path: str) -> SourceText:
    """The file's text, with Unix line ends."""
    file = name_of(path)
    try:
        raw = bytes_of(path, limits.SIZE)
    except FileNotFoundError:
        message = 'There is no such file or folder. Name your pillar, or write an example with "maasflow init".'
        raise SourceError(message, SourceLocation(file)) from None
    except (OSError, ValueError) as error:
        raise SourceError(why_unreadable(error), SourceLocation(file)) from None
    if len(raw) > limits.SIZE:
        raise SourceError(limits.TOO_LARGE, SourceLocation(file))
    try:
        decoded = decode_text(raw)
    except UnicodeDecodeError as error:
        place = SourceLocation(file, error.object.count(b"\n", 0, error.start) + 1)
        raise SourceError(f"This is not {error.encoding[:6].upper()} text: save the file as UTF-8.", place) from None
    content = strip_boms(decoded.replace("\r\n", "\n").replace("\r", "\n"))
    text = SourceText(file, content if content.endswith("\n") else content + "\n")
    if not content.isascii() and (blank := _FALSE_BLANK.search(content)):
        message = "This line has no-break spaces around its key, as text from a web page does: use plain spaces."
        raise SourceError(message, text.place_at(blank.start()))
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


def strip_boms(content: str) -> str:
    """Remove the byte order marks that `cat` leaves in joined files, and the Ctrl-Z that DOS tools append."""
    return content.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")


def why_unreadable(error: Exception) -> str:
    """The message for an error from the operating system."""
    return f"This cannot be read: {getattr(error, 'strerror', None) or error}."


def _is_pillar_file(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not name.startswith(".") and name != TOP


def is_file(path: Path) -> bool:
    """Like `Path.is_file`, but False instead of an error for a name that is too long or an unreadable folder."""
    return os.path.isfile(path)  # noqa: PTH113


@dataclass(frozen=True)
class Roots:
    """Like Salt's `pillar_roots`: the first folder that has a file wins. Standard input has none."""

    folders: tuple[Path, ...] = ()

    @classmethod
    def around(cls, file: str, given: str) -> Roots:
        """The roots for a file that no top.sls named: its enclosing tree, the given folder, and its own folder."""
        own = Path(file).parent
        above = [own, *Path(os.path.abspath(own)).parents]  # noqa: PTH100 - do not follow symbolic links
        trees = [folder for folder in above if is_file(folder / TOP)][:1]
        shown = [tree if own.is_absolute() else Path(os.path.relpath(tree)) for tree in trees]
        return cls(tuple(dict.fromkeys([*shown, *([] if file == given else [Path(given)]), own])))

    def __str__(self) -> str:
        return " or ".join(map(str, self.folders)) or "a folder, since standard input has none"

    def template(self, name: str) -> str | None:
        """The file for a Jinja import. None if it is missing, or if its name or a link leads outside the roots."""
        for folder in self.folders:
            if is_file(path := folder / name) and path.resolve().is_relative_to(folder.resolve()):
                return os.path.normpath(path)
        return None

    def name_of(self, file: str) -> str:
        """The file's path from its root."""
        names = (Path(os.path.relpath(file, folder)) for folder in self.folders)
        return next((name.as_posix() for name in names if name.parts[:1] != ("..",)), Path(file).name)

    def sls(self, pattern: str) -> list[str]:
        """The files for a name such as `site.racks`, or for a glob of such names."""
        if any(wildcard in pattern for wildcard in "*?["):
            return [file for name in self._names if fnmatchcase(name, pattern) for file in self._named(name)]
        return self._named(pattern)

    def _named(self, name: str) -> list[str]:
        stem = name.replace(".", "/").strip("/")
        paths = (folder / f"{stem}{end}" for end in (".sls", "/init.sls") for folder in self.folders if stem)
        return [str(path) for path in paths if is_file(path)][:1]

    @cached_property
    def _names(self) -> list[str]:
        paths = (
            Path(inner, name).relative_to(folder)
            for folder in self.folders
            for inner, _, names in os.walk(folder)
            for name in names
            if name.endswith(".sls")
        )
        return sorted({sls_name(path.as_posix()) for path in paths if not path.name.startswith(".")})


def sls_name(path: str) -> str:
    """The SLS name, such as `site.racks`, of a path relative to the root."""
    return path.removesuffix(".sls").removesuffix("/init").replace("/", ".")
