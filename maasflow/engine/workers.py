"""Where turns run: on a few threads or, under a virtual clock, one after the other."""

from __future__ import annotations

import contextlib
import queue
import threading

from maasflow.engine.clock import Clock
from maasflow.engine.pace import Throttle
from maasflow.engine.turn import Turn
from maasflow.maas import Maas


class Workers:
    """Takes turns, and hands them back when they are over."""

    def __init__(self, clock: Clock, maas: Maas) -> None:
        self._clock, self._maas, self._throttle = clock, maas, Throttle()
        # Not a SimpleQueue: up to Python 3.12, its `get` can block for ever when the timeout is next to nothing.
        self._over: queue.Queue[tuple[Turn, BaseException | None]] = queue.Queue()
        self._running = 0

    @property
    def free(self) -> bool:
        """Whether another turn can start now."""
        return self._running < self._throttle.limit

    def start(self, turn: Turn) -> None:
        """Begin a turn."""
        self._running += 1
        if self._clock.real:
            # A daemon, unlike an executor's thread, cannot hold up Ctrl-C with a request that hangs.
            threading.Thread(target=self._take, args=(turn,), name=f"maasflow {turn.track.name}", daemon=True).start()
        else:
            turn()
            self._over.put((turn, None))

    def _take(self, turn: Turn) -> None:
        try:
            turn()
        except BaseException as error:
            self._over.put((turn, error))
        else:
            self._over.put((turn, None))

    def wait(self, seconds: float) -> list[Turn]:
        """The turns that are over, after waiting up to this long for one. Raises what ended one of them."""
        over = []
        if not self._running:
            self._clock.sleep(seconds)
        with contextlib.suppress(queue.Empty):
            over.append(self._over.get(timeout=max(seconds, 0) if self._running else 0))
            while True:
                over.append(self._over.get_nowait())
        self._running -= len(over)
        for turn, error in over:
            if error:
                raise error
            self._throttle.note(turn.began, self._clock.now(), turn.writes, self._maas.transport.pushbacks)
        return [turn for turn, _ in over]
