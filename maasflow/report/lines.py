"""Styled lines of terminal output. Control characters in their text are escaped."""

import textwrap
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TypeVar

from maasflow.model.hooks import HookResult
from maasflow.model.result import Outcome
from maasflow.model.text import printable

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

#: Shown as the status of a machine that MAAS does not have.
ABSENT = "Not in MAAS"


class Style(Enum):
    """The style of a line. The value is its colour."""

    PLAIN = ""
    GOOD = "green"
    WARNING = "yellow"
    BAD = "red"


@dataclass(frozen=True)
class Line:
    """A paragraph of output."""

    text: str = ""
    style: Style = Style.PLAIN
    indent: int = 0
    wraps: bool = True  # false for a table's row, and for text that has a layout of its own

    def rows(self, width: int | None = None) -> list[str]:
        """The text as printable rows, wrapped between words if a width is given."""
        margin = " " * self.indent
        rows = [margin + row for row in printable(self.text).split("\n")]
        if width is None or not self.wraps:
            return rows
        wrapper = textwrap.TextWrapper(width, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False)
        return [part for row in rows for part in wrapper.wrap(row) or [""]]


def one_line(text: str) -> str:
    """Untrusted text on a single line, so that it cannot forge another line of output."""
    return " ".join(printable(text).split())


def local_time(at: float) -> str:
    """`2026-03-01 02:30:00`."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def stamped(at: float, text: str, style: Style = Style.PLAIN) -> Line:
    """A line of the log, with the local time in front."""
    return Line(f"{local_time(at)} {one_line(text)}", style, wraps=False)


def outcome_words(outcome: Outcome) -> str:
    """`timed out` for `timed_out`."""
    return outcome.value.replace("_", " ")


def hook_words(result: HookResult) -> str:
    """How a hook's latest try ended: `failed (exit code 1), 3 tries`."""
    how = "has not ended" if result.passed is None else "passed" if result.passed else f"failed ({result.error})"
    return f"{how}, {result.tries} tries" if result.tries > 1 else how


def grouped(pairs: Iterable[tuple[Item, Key]]) -> dict[Key, list[Item]]:
    """The items under each key, in their order, so that like machines are shown once."""
    groups: dict[Key, list[Item]] = defaultdict(list)
    for item, key in pairs:
        groups[key].append(item)
    return groups


def table(rows: Sequence[tuple[Sequence[str], Style]]) -> list[Line]:
    """Rows of cells, each column as wide as its widest cell."""
    cleaned = [[one_line(cell) or "-" for cell in cells] for cells, _ in rows]
    widths = [max(map(len, column)) for column in zip(*cleaned, strict=True)]
    return [
        Line("  ".join(map(str.ljust, cells, widths)).rstrip(), style, wraps=False)
        for cells, (_, style) in zip(cleaned, rows, strict=True)
    ]
