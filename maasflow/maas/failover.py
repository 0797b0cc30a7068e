"""Which of a region's URLs to use, and how long MAAS has been refusing the key."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable

log = logging.getLogger("maasflow.maas")

#: A MAAS that is starting or stopping can refuse a good key. One that does so for this many seconds means it.
REFUSAL_LASTS = 120.0


class Region:
    """What has been learnt about the URLs of one MAAS, for any number of threads."""

    def __init__(self, urls: tuple[str, ...], now: Callable[[], float]) -> None:
        self._urls, self._now = urls, now
        self._lock = threading.Lock()
        self._first = 0
        self._known = set(urls) if len(urls) == 1 else set()
        self._refused_since: float | None = None
        #: The URL that answered last.
        self.working = urls[0]

    def in_turn(self) -> tuple[str, ...]:
        """Every URL, the most promising first."""
        first = self._first
        return self._urls[first:] + self._urls[:first]

    def is_known(self, url: str) -> bool:
        """Whether this URL has been seen to lead to our MAAS. A mistyped one may lead anywhere."""
        return url in self._known

    def answered(self, url: str) -> None:
        """Stay on this URL."""
        with self._lock:
            moved = url != self.working
            self.working, self._first, self._refused_since = url, self._urls.index(url), None
            self._known.add(url)
        if moved:
            log.warning("Using MAAS at %s", url)

    def failed(self, url: str) -> None:
        """Move on from this URL, unless another thread has done so already."""
        with self._lock:
            if self._urls[self._first] == url:
                self._first = (self._first + 1) % len(self._urls)

    def refusal_has_lasted(self, refused: bool) -> bool:
        """Note whether a call failed over the key, and say whether every call has done so for too long."""
        with self._lock:
            if not refused:
                self._refused_since = None
                return False
            if self._refused_since is None:
                self._refused_since = self._now()
            return self._now() - self._refused_since >= REFUSAL_LASTS
