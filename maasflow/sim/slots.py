"""A region's request slots. A reply that waits for a BMC keeps one, and a request that finds none free waits."""

import heapq
from collections import deque
from collections.abc import Callable

# A default region has 4 processes of 4 threads.
SLOTS = 16


class Slots:
    """The slots that are held, and the requests that wait for one, oldest first."""

    def __init__(self) -> None:
        self.peak = 0
        self._longest_wait = 0.0
        self._held_until: list[float] = []
        self._waiting: deque[tuple[float, Callable[[], None]]] = deque()

    @property
    def next_free(self) -> float:
        """The moment at which the first of the held slots is given back."""
        return self._held_until[0]

    def hold(self, until: float) -> None:
        """Keep the current request's slot."""
        heapq.heappush(self._held_until, until)
        self.peak = max(self.peak, len(self._held_until))

    def run(self, now: float, handle: Callable[[], None]) -> None:
        """Handle a request now if a slot is free. If none is, `catch_up` will handle it."""
        if len(self._held_until) < SLOTS:
            handle()
        else:
            self._waiting.append((now, handle))

    def catch_up(self, now: float, advance: Callable[[float], None]) -> None:
        """Free the slots that are due, and handle each waiting request at its own time, which `advance` sets."""
        while self._held_until and self.next_free <= now:
            freed = heapq.heappop(self._held_until)
            while self._waiting and len(self._held_until) < SLOTS:
                arrived, handle = self._waiting.popleft()
                self._longest_wait = max(self._longest_wait, freed - arrived)
                advance(freed)
                handle()

    def longest_wait(self, now: float) -> float:
        """The most seconds that a request has waited for a slot, counting those that still wait."""
        return max(self._longest_wait, now - self._waiting[0][0] if self._waiting else 0)
