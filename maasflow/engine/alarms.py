"""The times at which machines must be looked at although nothing has happened to them."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterator

from maasflow.engine.track import Track


class Alarms:
    """At most one alarm for each machine."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Track]] = []
        self._at: dict[Track, float] = {}
        self._order = itertools.count()

    def set(self, track: Track, at: float | None) -> None:
        """Replace the machine's alarm; None removes it."""
        if at is None:
            self._at.pop(track, None)
        elif self._at.get(track) != at:
            self._at[track] = at
            heapq.heappush(self._heap, (at, next(self._order), track))

    def next(self) -> float:
        """When the next one rings."""
        while self._heap and self._at.get(self._heap[0][2]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    def rung(self, now: float) -> Iterator[Track]:
        """The machines whose time has come, each once."""
        while self.next() <= now:
            track = heapq.heappop(self._heap)[2]
            del self._at[track]
            yield track
