"""Retries and exponential backoff."""

import itertools
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=Exception)


def backoff(attempt: int, first: float, longest: float) -> float:
    """Seconds to wait after this many failures: `first`, doubled for each further one, and at most `longest`."""
    return min(longest, first * 2.0 ** min(attempt - 1, 16))


def retry(
    call: Callable[[], T],
    errors: type[E] | tuple[type[E], ...],
    pause: Callable[[E, int], float | None],
    sleep: Callable[[float], object],
) -> T:
    """Repeat `call` while it raises one of `errors`.

    `pause` gets the error and the number of failures so far. It returns the seconds to sleep, or None to raise it.
    """
    failures = itertools.count(1)
    while True:
        try:
            return call()
        except errors as error:
            seconds = pause(error, next(failures))
            if seconds is None:
                raise
        sleep(seconds)
