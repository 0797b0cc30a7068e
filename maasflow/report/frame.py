"""One picture of a run, cut to fit the terminal. Text is only ever appended, never read as markup."""

from __future__ import annotations

import time
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from maasflow.model.events import Changed, Recovering
from maasflow.model.status import FAILED, status_named
from maasflow.model.text import duration
from maasflow.report.board import Board
from maasflow.report.lines import ABSENT, Line, Tone, one_line
from maasflow.report.log import recovery_words, remark, tone_of

_MOST_ROWS = 30
_LONGEST_STATUS = len("Failed commissioning")


@dataclass(frozen=True)
class Screen:
    """The room that there is, and whether it can show more than ASCII."""

    width: int = 80
    height: int = 24
    unicode: bool = True

    def fit(self, text: str, width: int) -> str:
        """The text on one line of exactly this width."""
        text = one_line(text)
        if not self.unicode:
            text = text.encode("ascii", "backslashreplace").decode()
        if cell_len(text) > width > 0:
            return set_cell_size(text, width - 1) + ("…" if self.unicode else "~")
        return set_cell_size(text, max(width, 0))


def recovery_line(event: Recovering, screen: Screen) -> Line:
    """A recovery on a single row, so that a rack of them can be taken in at a glance."""
    text = f"{time.strftime('%H:%M', time.localtime(event.at))} {recovery_words(event)}"
    return Line(screen.fit(text, screen.width).rstrip(), Tone.WARNING)


def frame(board: Board, screen: Screen, title: str = "") -> Text:
    """A progress bar, the counts by status, and as many machines as fit, the most urgent first."""
    lines = [Text(), _progress(board, screen, title), *_counts(board, screen), Text()]
    # The heading, the count of the rest and the cursor take a row each.
    room = max(1, min(_MOST_ROWS, screen.height - len(lines) - 3))
    lines += _machines(board, screen, board.most_urgent(room))
    if len(board.machines) > room:
        lines.append(Text(f"and {len(board.machines) - room} more", "dim"))
    for line in lines:
        line.truncate(screen.width, overflow="crop")
        line.rstrip()
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _progress(board: Board, screen: Screen, title: str) -> Text:
    total = board.total
    before = Text(f"{title} " if title else "", "bold")
    after = Text.assemble((f" {board.reached}/{total} {one_line(board.started.goal)}", "bold"))
    if board.missed:
        after.append(f"  {board.missed} given up", "red")
    after.append(f"  {duration(round(board.now - board.started.at)):>6}", "dim")
    width = max(10, min(screen.width, 100) - before.cell_len - after.cell_len)
    good = width * board.reached // max(total, 1)
    ended = width * (board.reached + board.missed) // max(total, 1)
    # Three shapes, so that the bar can be read without colour.
    done, lost, rest = "━╳─" if screen.unicode else "#x-"  # noqa: RUF001
    bar = Text.assemble((done * good, "green"), (lost * (ended - good), "red"), (rest * (width - ended), "dim"))
    return Text.assemble(before, bar, after)


def _counts(board: Board, screen: Screen) -> list[Text]:
    lines = [Text()]
    for status, count in (+board.statuses).most_common():
        words = screen.fit(f"{count} {status or ABSENT}", screen.width).rstrip()
        if lines[-1].cell_len + cell_len(words) > screen.width:
            lines.append(Text())
        lines[-1].append(f"{words}   ", "red" if status and status_named(status) in FAILED else "")
    return lines


def _machines(board: Board, screen: Screen, changes: list[Changed]) -> list[Text]:
    longest = max((cell_len(change.machine) for change in changes), default=0)
    widths = [max(7, min(longest, screen.width // 3)), _LONGEST_STATUS, 7, 6]
    widths.append(screen.width - sum(widths) - 2 * len(widths))
    rows = [(("Machine", "Status", "Attempt", "Left", "Note"), "bold")]
    rows += [(_cells(board, change), tone_of(change).value) for change in changes]
    return [Text("  ".join(map(screen.fit, cells, widths)), style) for cells, style in rows]


def _cells(board: Board, change: Changed) -> tuple[str, str, str, str, str]:
    if change.outcome:
        left = ""
    elif change.deadline is None:
        left = "queued"
    else:
        left = duration(max(0, round(change.deadline - board.now)))
    attempt = f"{change.attempt}/{board.started.attempts}" if change.attempt else ""
    recipe = board.recipes.get(change.machine, "") if change.troubled else ""
    return change.machine, change.status or ABSENT, attempt, left, remark(change) or recipe
