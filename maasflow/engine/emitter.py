"""Sends a run's events to its listener, one at a time."""

import logging
import threading
from dataclasses import replace

from maasflow.engine.clock import Clock
from maasflow.engine.machine_run import MachineRun
from maasflow.model.events import Changed, Event, Listener, Notice

log = logging.getLogger(__name__)


class EventEmitter:
    """The only way to the listener, from any thread."""

    def __init__(self, clock: Clock, listener: Listener | None) -> None:
        self._clock, self._listener = clock, listener
        self._lock = threading.RLock()
        self._shown: dict[MachineRun, tuple[Changed, bool]] = {}

    def emit(self, event: Event) -> None:
        """Pass an event on. A listener that fails must not stop a recipe, or the region's changes, halfway."""
        with self._lock:
            try:
                if self._listener:
                    self._listener(event)
            except Exception:
                log.exception("the listener failed on %s", type(event).__name__)

    def notice(self, text: str) -> None:
        """Emit a message about the whole run."""
        self.emit(Notice(self._clock.now(), text))

    def show(self, run: MachineRun) -> None:
        """Emit the machine's state, if it has changed."""
        now, machine = self._clock.now(), run.machine
        attempt = len(run.history.recipes_tried)
        troubled = bool(attempt) or bool(machine and run.context(now).has_failed(machine))
        status = machine.status_name if machine else None
        state = Changed(0.0, run.name, status, run.note, troubled, attempt, outcome=run.outcome)
        queued = run.queued_at is not None and run.policy.provisions
        if self._shown.get(run) != (state, queued):
            self._shown[run] = state, queued
            self.emit(replace(state, at=now, deadline=None if queued else run.policy.deadline(run.history)))

    def close(self) -> None:
        """Emit nothing more: a worker may outlive an interrupted run by one request."""
        self._listener = None
