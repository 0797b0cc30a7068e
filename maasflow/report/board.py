"""Where a run stands, kept up from its events at a constant cost for each."""

from __future__ import annotations

import heapq
from collections import Counter

from maasflow.model.events import Changed, Event, Recovering, Started
from maasflow.model.result import Outcome


def _urgency(change: Changed) -> int:
    if change.outcome is None:
        return 1 if change.troubled else 2 if change.deadline is not None else 3
    if change.outcome is Outcome.REACHED:
        return 4
    return 5 if change.outcome is Outcome.IGNORED else 0


class Board:
    """The latest word on every machine. Its time is the run's own, which may be virtual."""

    def __init__(self, started: Started) -> None:
        self.started = started
        self.now = started.at
        self.machines: dict[str, Changed] = {}
        self.recipes: dict[str, str] = {}  # the latest of each machine
        self.statuses: Counter[str | None] = Counter()
        self.outcomes: Counter[Outcome | None] = Counter()

    def note(self, event: Event) -> None:
        """Take in one event."""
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
        """How many machines are meant to arrive."""
        return len(self.machines.keys() | self.started.machines) - self.outcomes[Outcome.IGNORED]

    @property
    def reached(self) -> int:
        """How many have arrived."""
        return self.outcomes[Outcome.REACHED]

    @property
    def missed(self) -> int:
        """How many have ended without arriving."""
        return len(self.machines) - self.reached - self.outcomes[None] - self.outcomes[Outcome.IGNORED]

    def most_urgent(self, count: int) -> list[Changed]:
        """Those that were given up, then those in trouble, under way, queued and done."""
        return heapq.nsmallest(count, self.machines.values(), key=lambda change: (_urgency(change), change.machine))
