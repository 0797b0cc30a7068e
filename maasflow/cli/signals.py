"""What ends a command from outside: a signal, a closed pipe, or a terminal that is gone."""

import errno
import os
import select
import signal
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from maasflow.model.result import Interrupted

_SECONDS_TO_FINISH = 1.0


class Signals:
    """Turns each of them into one `Interrupted`, and then lets the command write its summary and reports."""

    def __init__(self) -> None:
        #: The signal that stands for the first stream that was lost.
        self.lost: int | None = None
        self._stopped_at: float | None = None
        self._signal: int | None = None
        self._nohup = False

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Have SIGINT, SIGTERM and SIGHUP interrupt the block. An ignored SIGHUP, as under nohup, stays ignored."""
        self._nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        numbers = [signal.SIGINT, signal.SIGTERM, *([] if self._nohup else [signal.SIGHUP])]
        before = {number: signal.signal(number, lambda number, _: self._stop(number)) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _stop(self, number: int) -> None:
        # `timeout`, `make` and shells pass on a signal that we also get directly. The echo must not cut off the
        # summary and the reports: only a later signal may do that.
        now = time.monotonic()
        if self._stopped_at is None or (
            number not in (signal.SIGHUP, signal.SIGPIPE) and now - self._stopped_at > _SECONDS_TO_FINISH
        ):
            self._stopped_at, self._signal = now, number
            raise Interrupted(number)

    def lose(self, stream: TextIO, error: int | None) -> None:
        """Redirect a stream that failed with this errno to /dev/null."""
        with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())
        if error != errno.EIO:
            self.lost = self.lost or signal.SIGPIPE
        elif not self._nohup:
            self.lost = self.lost or signal.SIGHUP

    def stop_if_lost(self, *streams: TextIO) -> None:
        """Raise `Interrupted` if nobody is at the other end of a stream, even of one that is not being written to.

        A signal that has come is raised again: Python drops an exception that lands in a finalizer or a callback.
        """
        if self._signal:
            raise Interrupted(self._signal)
        for stream in streams:
            if error := _hung_up(stream):
                self.lose(stream, error)
        if self.lost:
            self._stop(self.lost)


def _hung_up(stream: TextIO) -> int | None:
    """The errno that a write would get, if the other end is gone."""
    try:
        watcher = select.poll()
        watcher.register(stream, 0)
        if not any(events & (select.POLLERR | select.POLLHUP) for _, events in watcher.poll(0)):
            return None
        return errno.EIO if stat.S_ISCHR(os.fstat(stream.fileno()).st_mode) else errno.EPIPE
    except (OSError, TypeError, ValueError):  # no file behind the stream
        return None
