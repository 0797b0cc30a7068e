"""A run's events on Salt's event bus, as `maasflow/machine/NAME/status`, `/recovery` and `/outcome`."""

from __future__ import annotations

import contextvars
import logging
import queue
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from maasflow.model.events import Changed, Event, Recovering
from maasflow.sls.returns import plain

_log = logging.getLogger("maasflow.salt")

#: Seconds that the end of a run waits for a bus that takes nothing.
_FLUSH_TIMEOUT = 5.0


def has_bus(opts: Mapping[str, Any]) -> bool:
    """True if an event can be delivered. With no master that is only a running minion, which has a socket."""
    local = opts.get("local") or opts.get("file_client") == "local" or opts.get("master_type") == "disable"
    if not local or opts.get("use_master_when_local"):
        return True
    return bool(opts.get("sock_dir")) and any(Path(opts["sock_dir"]).glob("minion_event_*_pull.ipc"))


class EventSender:
    """A listener that sends from a thread of its own, so that a master that is away holds up no recovery."""

    def __init__(self, send: Callable[[str, dict[str, Any]], Any], timeout: float = _FLUSH_TIMEOUT) -> None:
        self._send, self._timeout = send, timeout
        self._last: dict[str, Changed] = {}
        self._waiting: queue.SimpleQueue[tuple[str, dict[str, Any]] | None] = queue.SimpleQueue()
        self._delivered = 0
        self._abandoned = False
        # Salt's functions find their configuration in context variables, which a new thread lacks.
        self._thread = threading.Thread(target=contextvars.copy_context().run, args=(self._deliver,), daemon=True)
        self._thread.start()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Recovering):
            budget = {"attempt": event.attempt, "attempts": event.attempts}
            self._post(event, "recovery", recipe=event.recipe, status=event.found, reason=event.why or None, **budget)
        elif isinstance(event, Changed):
            last, self._last[event.machine] = self._last.get(event.machine), event
            if last is None or last.status != event.status:
                self._post(event, "status", status=event.status, previous=last.status if last else None)
            if event.outcome and (last is None or last.outcome is not event.outcome):
                self._post(event, "outcome", outcome=event.outcome, status=event.status, reason=event.note or None)

    def close(self) -> None:
        """Wait for what is still to be sent, for as long as the bus takes any of it."""
        self._waiting.put(None)
        before = None
        while self._thread.is_alive() and before != self._delivered:
            before = self._delivered
            self._thread.join(self._timeout)
        if self._thread.is_alive():
            self._abandoned = True
            _log.warning("Salt's event bus does not answer, so some of this run's events were not sent.")

    def _post(self, event: Changed | Recovering, kind: str, **data: Any) -> None:
        tag = f"maasflow/machine/{event.machine}/{kind}"
        self._waiting.put((tag, plain({"machine": event.machine, "at": event.at, **data})))

    def _deliver(self) -> None:
        while (message := self._waiting.get()) and not self._abandoned:
            try:
                self._delivered += bool(self._send(*message))
            except Exception as error:  # each of Salt's transports has its own
                _log.info("The event %s was not sent: %s", message[0], error)
