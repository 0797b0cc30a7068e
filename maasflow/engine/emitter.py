"""Tells a run's listener what happens: one event at a time, and each change once."""

from __future__ import annotations

import logging
import threading
from dataclasses import replace

from maasflow.engine.clock import Clock
from maasflow.engine.machine_run import MachineRun
from maasflow.model.decision import Done, Wait
from maasflow.model.events import Changed, Event, Listener, Notice

log = logging.getLogger(__name__)


class EventEmitter:
    """The one way from the loop and its workers to the listener."""

    def __init__(self, clock: Clock, listener: Listener | None) -> None:
        self._clock, self._listener = clock, listener
        self._lock = threading.RLock()
        self._shown: dict[MachineRun, tuple[Changed, bool]] = {}

    def tell(self, event: Event) -> None:
        """Pass an event on. A listener that fails must not stop a recipe halfway."""
        with self._lock:
            try:
                if self._listener:
                    self._listener(event)
            except Exception:
                log.exception("the listener failed on %s", type(event).__name__)

    def notice(self, text: str) -> None:
        """Pass on news about the whole run."""
        self.tell(Notice(self._clock.now(), text))

    def show(self, track: MachineRun) -> None:
        """Say where a machine stands, if that is news."""
        now, machine, decision = self._clock.now(), track.machine, track.decision
        note = decision.why if isinstance(decision, Wait) else decision.reason if isinstance(decision, Done) else ""
        troubled = bool(track.history.spent) or bool(machine and track.case(now).has_failed(machine))
        standing = Changed(
            0.0,
            track.name,
            machine.status_name if machine else None,
            note or "",
            troubled,
            len(track.history.spent),
            outcome=track.outcome,
        )
        queued = track.queued_at is not None and track.policy.drives
        if self._shown.get(track) != (standing, queued):
            self._shown[track] = standing, queued
            self.tell(replace(standing, at=now, deadline=None if queued else track.policy.deadline(track.history)))

    def close(self) -> None:
        """Say no more: a worker may outlive an interrupted run by one request."""
        self._listener = None
