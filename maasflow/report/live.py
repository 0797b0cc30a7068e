"""The live view: a frame that is redrawn in place, with recoveries and warnings scrolling above it."""

from __future__ import annotations

import heapq
import threading
import time
from collections import Counter
from dataclasses import dataclass
from math import inf

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.live import Live
from rich.text import Text

from maasflow.model.events import Changed, Event, Notice, Recovering, Sent, Started
from maasflow.model.result import Outcome
from maasflow.model.status import FAILED, status_named
from maasflow.model.text import duration
from maasflow.report.lines import ABSENT, Line, Style, one_line
from maasflow.report.log import line_for, recovery_words, remark, style_of


def _urgency(change: Changed) -> int:
    if change.outcome is None:
        return 1 if change.troubled else 2 if change.deadline is not None else 3
    if change.outcome is Outcome.REACHED:
        return 4
    return 5 if change.outcome is Outcome.IGNORED else 0


class RunProgress:
    """The latest state of every machine, updated from events. `now` is the run's clock, which may be virtual."""

    def __init__(self, started: Started) -> None:
        self.started = started
        self.now = started.at
        self.machines: dict[str, Changed] = {}
        self.recipes: dict[str, str] = {}  # the latest of each machine
        self.statuses: Counter[str | None] = Counter()
        self.outcomes: Counter[Outcome | None] = Counter()

    def note(self, event: Event) -> None:
        """Apply one event."""
        self.now = max(self.now, event.at)
        if isinstance(event, Recovering):
            self.recipes[event.machine] = event.recipe
        elif isinstance(event, Changed):
            if before := self.machines.get(event.machine):
                self._count(before, -1)
            self.machines[event.machine] = event
            self._count(event, +1)

    def _count(self, change: Changed, step: int) -> None:
        self.outcomes[change.outcome] += step
        if change.outcome is not Outcome.IGNORED:
            self.statuses[change.status] += step

    @property
    def total(self) -> int:
        """The number of machines that should reach the goal."""
        return len(self.machines.keys() | self.started.machines) - self.outcomes[Outcome.IGNORED]

    @property
    def reached(self) -> int:
        """The number of machines that have reached the goal."""
        return self.outcomes[Outcome.REACHED]

    @property
    def missed(self) -> int:
        """The number of machines that have ended without reaching the goal."""
        return len(self.machines) - self.reached - self.outcomes[None] - self.outcomes[Outcome.IGNORED]

    def most_urgent(self, count: int) -> list[Changed]:
        """The first machines in this order: stopped, recovering, in progress, queued, done."""
        return heapq.nsmallest(count, self.machines.values(), key=lambda change: (_urgency(change), change.machine))


_MAX_ROWS = 30
_LONGEST_STATUS = len("Failed commissioning")


@dataclass(frozen=True)
class Screen:
    """The terminal's size, and whether it can show more than ASCII."""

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
    """A recovery, truncated to a single row."""
    text = f"{time.strftime('%H:%M', time.localtime(event.at))} {recovery_words(event)}"
    return Line(screen.fit(text, screen.width).rstrip(), Style.WARNING)


def frame(progress: RunProgress, screen: Screen, title: str = "") -> Text:
    """A progress bar, the counts by status, and as many machines as fit, the most urgent first."""
    lines = [Text(), _progress_bar(progress, screen, title), *_counts(progress, screen), Text()]
    # The heading, the count of the rest and the cursor take a row each.
    room = max(1, min(_MAX_ROWS, screen.height - len(lines) - 3))
    lines += _machines(progress, screen, progress.most_urgent(room))
    if len(progress.machines) > room:
        lines.append(Text(f"and {len(progress.machines) - room} more", "dim"))
    for line in lines:
        line.truncate(screen.width, overflow="crop")
        line.rstrip()
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _progress_bar(progress: RunProgress, screen: Screen, title: str) -> Text:
    total = progress.total
    before = Text(f"{title} " if title else "", "bold")
    after = Text.assemble((f" {progress.reached}/{total} {one_line(progress.started.goal)}", "bold"))
    if progress.missed:
        after.append(f"  {progress.missed} stopped", "red")
    after.append(f"  {duration(round(progress.now - progress.started.at)):>6}", "dim")
    width = max(10, min(screen.width, 100) - before.cell_len - after.cell_len)
    good = width * progress.reached // max(total, 1)
    ended = width * (progress.reached + progress.missed) // max(total, 1)
    # Three shapes, so that the bar can be read without colour.
    done, lost, rest = "━╳─" if screen.unicode else "#x-"  # noqa: RUF001
    bar = Text.assemble((done * good, "green"), (lost * (ended - good), "red"), (rest * (width - ended), "dim"))
    return Text.assemble(before, bar, after)


def _counts(progress: RunProgress, screen: Screen) -> list[Text]:
    lines = [Text()]
    for status, count in (+progress.statuses).most_common():
        words = screen.fit(f"{count} {status or ABSENT}", screen.width).rstrip()
        if lines[-1].cell_len + cell_len(words) > screen.width:
            lines.append(Text())
        lines[-1].append(f"{words}   ", "red" if status and status_named(status) in FAILED else "")
    return lines


def _machines(progress: RunProgress, screen: Screen, changes: list[Changed]) -> list[Text]:
    longest = max((cell_len(change.machine) for change in changes), default=0)
    widths = [max(7, min(longest, screen.width // 3)), _LONGEST_STATUS, 7, 6]
    widths.append(screen.width - sum(widths) - 2 * len(widths))
    rows = [(("Machine", "Status", "Attempt", "Left", "Note"), "bold")]
    rows += [(_cells(progress, change), style_of(change).value) for change in changes]
    return [Text("  ".join(map(screen.fit, cells, widths)), style) for cells, style in rows]


def _cells(progress: RunProgress, change: Changed) -> tuple[str, str, str, str, str]:
    if change.outcome or change.deadline == inf:
        left = ""
    elif change.deadline is None:
        left = "queued"
    else:
        left = duration(max(0, round(change.deadline - progress.now)))
    attempt = f"{change.attempt}/{progress.started.attempts}" if change.attempt else ""
    recipe = progress.recipes.get(change.machine, "") if change.troubled else ""
    return change.machine, change.status or ABSENT, attempt, left, remark(change) or recipe


_SECONDS_BETWEEN_FRAMES = 0.2


class LiveView:
    """A listener for terminals. It draws on a thread of its own, so that a slow terminal never holds up the run."""

    def __init__(self, console: Console, title: str = "") -> None:
        self._console = console
        self._title = title
        self._live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._progress: RunProgress | None = None
        self._pending: list[Line] = []
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._draw_until_stopped, name="live view", daemon=True)

    def __enter__(self) -> LiveView:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def __call__(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, Started):
                self._progress = RunProgress(event)
            elif self._progress:
                self._progress.note(event)
        is_warning = isinstance(event, Notice) or (isinstance(event, Sent) and event.error)
        if isinstance(event, Recovering):
            self.say(recovery_line(event, self._screen()))
        elif is_warning and (line := line_for(event)):
            self.say(line)

    def say(self, line: Line) -> None:
        """Print a line above the frame."""
        with self._lock:
            self._pending.append(line)

    def _draw_until_stopped(self) -> None:
        # Signals reach only the main thread, so nothing can come between hiding the cursor and showing it again.
        with self._live:
            while not self._stop.wait(_SECONDS_BETWEEN_FRAMES):
                self._draw()
            self._draw()

    def _screen(self) -> Screen:
        return Screen(*self._console.size, unicode=not self._console.options.ascii_only)

    def _draw(self) -> None:
        with self._lock:
            lines, self._pending = self._pending, []
            picture = frame(self._progress, self._screen(), self._title) if self._progress else Text()
        if lines:
            rows = (Text(row, line.style.value) for line in lines for row in line.rows())
            self._console.print(Text("\n").join(rows), soft_wrap=True)
        self._live.update(picture, refresh=True)
