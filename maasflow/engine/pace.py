"""How hard a run leans on MAAS: how soon it looks again, and how many machines it writes to at once."""

from __future__ import annotations

#: The gap between looks just after a change. It doubles, up to `poll`, while all is quiet.
SHORTEST_GAP = 1.0
#: A list of machines costs MAAS as much as eight records before its first. The more machines are under way, the more
#: changes there are to share that cost, so the shortest gap grows by this much with each.
GAP_A_MACHINE = 0.2

MOST_WORKERS = 8
FEWEST_WORKERS = 2  # so that one request that hangs holds up no other machine
#: A write is slow when it takes this many times as long as the quickest of its kind, and at least a second more.
_SLOW = 4.0


class Looks:
    """When the next look is due."""

    def __init__(self, poll: float, now: float) -> None:
        self._poll, self.gap, self.next = poll, 0.0, now

    def shortest_gap(self, under_way: int) -> float:
        """The gap after a change."""
        return min(max(SHORTEST_GAP, under_way * GAP_A_MACHINE), self._poll)

    def taken(self, now: float) -> None:
        """Back off."""
        self.gap = min(max(self.gap * 2, SHORTEST_GAP), self._poll)
        self.next = now + self.gap

    def hurry(self, now: float, under_way: int) -> None:
        """One change is often followed by another."""
        self.gap = self.shortest_gap(under_way)
        self.next = min(self.next, now + self.gap)


class Throttle:
    """The number of turns that may run at once: halved when MAAS is strained, and raised slowly while it is not."""

    def __init__(self) -> None:
        self._limit = float(MOST_WORKERS)
        self._quickest: dict[str, float] = {}
        self._pushbacks = 0
        self._halved_at = float("-inf")

    @property
    def limit(self) -> int:
        """How many may run now."""
        return int(self._limit)

    def note(self, began: float, now: float, writes: list[tuple[str, float]], pushbacks: int) -> None:
        """Take in a finished turn: how long each write took, and how often MAAS has said 429 or 503 so far."""
        strained, self._pushbacks = pushbacks > self._pushbacks, pushbacks
        for name, seconds in writes:
            quickest = self._quickest[name] = min(seconds, self._quickest.get(name, seconds))
            strained |= seconds > max(quickest * _SLOW, quickest + 1)
        if not strained:
            self._limit = min(self._limit + len(writes) / self._limit, MOST_WORKERS)
        elif began >= self._halved_at:  # turns that were already running tell of the strain that has been answered
            self._limit, self._halved_at = max(self._limit / 2, FEWEST_WORKERS), now
