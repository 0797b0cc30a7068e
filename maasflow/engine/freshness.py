"""A read grows old: a write goes out only while every fact that allowed it is a few seconds old."""

from maasflow.model.errors import MaasUnavailable

#: How old a fact may be, counted from when it was asked for: a pause can come while the reply is on its way.
MAX_AGE = 5.0
#: A slow MAAS cannot give the facts that quickly, so the limit doubles each time that reading again is too slow.
MAX_AGE_IF_SLOW = 40.0


class Freshness:
    """The age of the facts about one machine that a reconciler holds."""

    def __init__(self, now: float) -> None:
        self._oldest, self._discards = now, 0

    def restart(self, asked_at: float) -> None:
        """No fact in hand was asked for before this time."""
        self._oldest = asked_at

    def is_stale(self, now: float) -> bool:
        """True if the facts are too old to act on."""
        return now - self._oldest > self._limit

    @property
    def _limit(self) -> float:
        return MAX_AGE * 2.0 ** max(self._discards - 1, 0)

    def on_discard(self, restores: bool) -> None:
        """Note that stale facts were dropped. Raises MaasUnavailable if MAAS is too slow to give fresh ones.

        For a write that `restores` a machine which we deleted or marked Broken, the limit just goes on doubling.
        """
        self._discards += 1
        if self._limit > MAX_AGE_IF_SLOW and not restores:
            raise MaasUnavailable(f"reading the machine takes over {MAX_AGE_IF_SLOW:.0f} s, too long to act on safely")

    def on_write(self) -> None:
        """The next write gets the strict limit again."""
        self._discards = 0
