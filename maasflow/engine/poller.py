"""Learn what has changed in MAAS, at as little cost to it as possible.

A look follows the site's events, which is nearly free, and reads only the machines that have come to rest. Events
can be late or lost, and a deletion leaves none, so now and then a sweep asks about our own machines directly.
"""

from __future__ import annotations

import logging
import math
from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from dataclasses import replace

from maasflow.engine.clock import Clock
from maasflow.engine.locate import locate
from maasflow.engine.machine_run import MachineRun
from maasflow.maas import Maas
from maasflow.model.errors import ApiError, MaasUnavailable, RequestRejected, TransientError
from maasflow.model.observed import EventType, MaasEvent, Observation
from maasflow.model.result import Outcome
from maasflow.model.status import IN_PROGRESS, Status

log = logging.getLogger(__name__)

POLLS_PER_SWEEP = 10
#: An event's id is taken before its transaction commits, so each look goes back over this many seconds.
OVERLAP = 30.0
#: A sweep asks about these in one request: from one to the next there is nothing to decide.
_WORKING = frozenset({Status.COMMISSIONING, Status.TESTING, Status.DEPLOYING})


class EventStream:
    """MAAS's events, each once."""

    def __init__(self, maas: Maas, clock: Clock) -> None:
        self._maas, self._clock = maas, clock
        self._cursors: deque[tuple[float, int]] = deque()
        self._seen: set[int] = set()
        self.works = True

    def start(self) -> None:
        """Skip what has happened so far. Call it before the first read of the machines, so that nothing is missed."""
        try:
            self._cursors = deque([(self._clock.now(), self._maas.newest_event())])
        except (RequestRejected, TransientError) as error:
            self._do_without(error)

    def news(self) -> list[MaasEvent]:
        """The events that have appeared since the last call, oldest first."""
        if not self._cursors:
            return []
        now = self._clock.now()
        while len(self._cursors) > 1 and self._cursors[1][0] <= now - OVERLAP:
            self._cursors.popleft()
        try:
            entries = self._maas.events_after(self._cursors[0][1])
        except ApiError as error:
            # The first time, all of MAAS is probably away. After that it may be the events alone.
            if isinstance(error, MaasUnavailable) and self.works:
                self.works = False
                raise
            self._do_without(error)
            return []
        self.works = True
        fresh = [entry for entry in entries if entry.id not in self._seen]
        self._seen = {entry.id for entry in entries}
        if fresh:
            self._cursors.append((now, max(self._cursors[-1][1], *self._seen)))
        return fresh

    def _do_without(self, error: ApiError) -> None:
        if self.works:
            log.warning("MAAS's events cannot be read (%s), so each look asks about the machines", error)
        self.works = False


class Poller:
    """Keeps the tracks' observations up to date."""

    def __init__(self, maas: Maas, clock: Clock, tracks: Collection[MachineRun], poll: float) -> None:
        self._maas, self._clock, self._tracks = maas, clock, tracks
        self._feed = EventStream(maas, clock)
        self._sweep_gap = POLLS_PER_SWEEP * poll
        self._next_sweep = clock.now() + self._sweep_gap
        self._by_id: dict[str, MachineRun] = {}
        self._hints: dict[str, Status | None] = {}  # the latest status that events give, by system id
        self._heard_at: dict[MachineRun, float] = {}
        self._patience: dict[MachineRun, float] = {}
        self._stale: dict[MachineRun, None] = {}
        self._arrivals: dict[MachineRun, float] = {}  # at the goal, by an event's word, and since when

    def start(self) -> None:
        """Find every machine."""
        self._feed.start()
        self._relocate(list(self._tracks))

    def follow(self, track: MachineRun) -> None:
        """Note a track's system id, which a turn may have changed."""
        if track.machine:
            self._by_id[track.machine.system_id] = track

    def doubt(self, track: MachineRun) -> None:
        """Have the next `refresh` read this machine."""
        self._stale[track] = None

    @property
    def arrivals(self) -> int:
        """How many machines have reached the goal by an event's word, and have not been read yet."""
        return len(self._arrivals)

    @property
    def first_arrival(self) -> float:
        """When the first of those did."""
        return next(iter(self._arrivals.values()), math.inf)

    def doubt_arrivals(self) -> None:
        """Have the next `refresh` read them."""
        self._stale.update(dict.fromkeys(self._arrivals))
        self._arrivals.clear()

    def look(self, busy: Collection[MachineRun]) -> list[MachineRun]:
        """Take in the news. Gives the tracks that moved on, and leaves those that need a read to `refresh`."""
        now = self._clock.now()
        for entry in self._feed.news():
            if entry.kind in (EventType.STATUS_CHANGED, EventType.MARKED_BROKEN):
                self._hints[entry.system_id] = entry.after
            if track := self._by_id.get(entry.system_id):
                self._heard_at[track] = now
        moved = self._apply_hints(busy, now)
        if now >= self._next_sweep or not self._feed.works:
            moved += self._sweep([t for t in self._tracks if t not in busy and t.outcome is not Outcome.REACHED], now)
        return moved

    def _apply_hints(self, busy: Collection[MachineRun], now: float) -> list[MachineRun]:
        hints, self._hints, moved = self._hints, {}, []
        creating = any(track.history.system_id is None or track.history.todo for track in busy)
        for system_id, status in hints.items():
            track = self._by_id.get(system_id)
            if track in busy or (track is None and creating):
                self._hints[system_id] = status  # its turn may yet give it this id, or an older status
            elif track is None or track.outcome is Outcome.REACHED or not track.machine:
                continue
            elif track.machine.system_id != system_id:
                del self._by_id[system_id]
            elif status in track.policy.goal and track.machine.status in IN_PROGRESS and _is_last_stop(track):
                self._arrivals.setdefault(track, now)
            elif status is None or status is Status.UNKNOWN or not {status, track.machine.status} <= IN_PROGRESS:
                self.doubt(track)
            elif status is not track.machine.status:
                # From one moving status to the next there is nothing to decide, so the event's word will do.
                machine = replace(track.machine, status=status, status_name=status.value)
                track.see(Observation(machine, track.observed.conflicts), now)
                moved.append(track)
        return moved

    def _sweep(self, tracks: list[MachineRun], now: float) -> list[MachineRun]:
        """Catch what events did not tell: a changed status by a filter, a deletion by the machine's silence."""
        by_status: dict[frozenset[Status], dict[str, MachineRun]] = defaultdict(dict)
        for track in tracks:
            patience = self._patience.get(track, self._sweep_gap)
            if track.machine is None:
                if track.queued_at is None and now >= self._next_sweep:
                    self.doubt(track)
            elif track.machine.status is Status.UNKNOWN:
                self.doubt(track)
            elif now - max(track.read_at, self._heard_at.get(track, 0)) >= patience:
                self._patience[track] = patience * 2
                self.doubt(track)
            elif track not in self._stale and track not in self._arrivals:
                alike = _WORKING if track.machine.status in _WORKING else frozenset({track.machine.status})
                by_status[alike][track.machine.system_id] = track
        found = [
            (group[machine.system_id], machine)
            for statuses, group in by_status.items()
            for machine in self._maas.find(ids=list(group), not_status=statuses)
        ]
        for track, machine in found:
            self._see(track, Observation(machine, track.observed.conflicts))
        if now >= self._next_sweep:
            self._next_sweep = now + self._sweep_gap
        return [track for track, _ in found]

    def refresh(self, busy: Collection[MachineRun]) -> list[MachineRun]:
        """Read the machines that are in doubt, in as few requests as will do."""
        if any(track not in busy for track in self._stale):
            self.doubt_arrivals()  # a request goes out anyway
        due = [track for track in self._stale if track not in busy]
        known = {t.machine.system_id: t for t in due if t.machine and not t.observed.conflicts}
        if len(known) == 1:
            records = [record for record in [self._maas.read(next(iter(known)))] if record]
        else:
            records = self._maas.find(ids=list(known))
        read = {known[record.system_id]: record for record in records}
        self._relocate([track for track in due if track not in read])
        for track, record in read.items():
            self._see(track, Observation(record))
        for track in due:
            del self._stale[track]
        return due

    def _relocate(self, tracks: Iterable[MachineRun]) -> None:
        by_name = {track.name: track for track in tracks}
        for name, observed in locate(self._maas, [track.spec for track in by_name.values()]).items():
            self._see(by_name[name], observed)

    def _see(self, track: MachineRun, observed: Observation) -> None:
        now = self._clock.now()
        self._arrivals.pop(track, None)
        if observed.machine != track.machine:
            self._patience.pop(track, None)
        elif observed.conflicts == track.observed.conflicts and isinstance(track.outcome, Outcome):
            observed = replace(observed, evidence=track.observed.evidence)
        track.see(observed, now)
        track.read_at = now
        self.follow(track)


def _is_last_stop(track: MachineRun) -> bool:
    """Whether reaching the goal leaves nothing to do for this machine."""
    return not (track.history.todo or track.history.keepsake or track.policy.forfeit)
