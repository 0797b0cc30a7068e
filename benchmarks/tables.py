"""Figures as reStructuredText tables, which read well in a terminal too."""

from __future__ import annotations

from collections.abc import Sequence


def table(head: Sequence[str], rows: Sequence[Sequence[str | float]]) -> str:
    """A simple table. Numbers are rounded to whole ones."""
    cells = [[cell if isinstance(cell, str) else f"{cell:,.0f}" for cell in row] for row in (head, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rule = ["=" * width for width in widths]
    lines = (rule, cells[0], rule, *cells[1:], rule)
    return "".join(" ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines)


def hours(seconds: float) -> str:
    """Such as 1:05:09."""
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"
