"""Learns what has changed in MAAS, at as little cost to it as possible.

A poll follows the site's events, which is nearly free, and reads only the machines that have come to rest. Events
can be late or lost, and a deletion leaves none, so now and then a resync asks about our own machines directly.
"""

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
from maasflow.model.hooks import Hook
from maasflow.model.observed import EventType, MaasEvent, Observation
from maasflow.model.policy import Policy
from maasflow.model.result import Outcome
from maasflow.model.status import IN_PROGRESS, Status

log = logging.getLogger(__name__)

POLLS_PER_RESYNC = 10
#: An event's id is taken before its transaction commits, so each poll goes back over this many seconds.
OVERLAP = 30.0
#: A resync asks about these in one request: from one to the next there is nothing to decide.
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

    def new_events(self) -> list[MaasEvent]:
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
            log.warning("MAAS's events cannot be read (%s), so each poll asks about the machines", error)
        self.works = False


class Poller:
    """Keeps the machines' observations up to date."""

    def __init__(self, maas: Maas, clock: Clock, runs: Collection[MachineRun], policy: Policy) -> None:
        self._maas, self._clock, self._runs = maas, clock, runs
        self._events = EventStream(maas, clock)
        self._resync_gap = POLLS_PER_RESYNC * policy.poll
        self._policy = policy
        self._next_failure_check = clock.now() if policy.maas.features.fails_deployments_silently else math.inf
        self._next_resync = clock.now() + self._resync_gap
        self._asked_at = clock.now()  # when the poll or refresh under way began
        self._by_id: dict[str, MachineRun] = {}
        self._hints: dict[str, Status | None] = {}  # the latest status that events give, by system id
        self._heard_at: dict[MachineRun, float] = {}
        self._silence_limit: dict[MachineRun, float] = {}
        self._stale: dict[MachineRun, None] = {}
        self._reached: dict[MachineRun, float] = {}  # at the goal, according to an event, and since when
        self._moved_after_goal: dict[str, MachineRun] = {}  # by system id

    def start(self) -> None:
        """Find every machine."""
        self._asked_at = self._clock.now()
        self._events.start()
        self._relocate(list(self._runs))

    def follow(self, run: MachineRun) -> None:
        """Note a machine's system id, which a worker may have changed."""
        if run.machine:
            self._by_id[run.machine.system_id] = run

    def mark_stale(self, run: MachineRun) -> None:
        """Have the next `refresh` read this machine."""
        self._stale[run] = None

    @property
    def reached(self) -> int:
        """How many machines have reached the goal according to an event, and have not been read yet."""
        return len(self._reached)

    @property
    def first_reached(self) -> float:
        """When the first of those did."""
        return next(iter(self._reached.values()), math.inf)

    def mark_reached_stale(self) -> None:
        """Have the next `refresh` read them."""
        self._stale.update(dict.fromkeys(self._reached))
        self._reached.clear()

    def poll(self, busy: Collection[MachineRun]) -> list[MachineRun]:
        """Read the new events. Returns the machines that moved on, and leaves those that need a read to `refresh`."""
        now = self._asked_at = self._clock.now()
        for entry in self._events.new_events():
            if entry.kind in (EventType.STATUS_CHANGED, EventType.MARKED_BROKEN):
                self._hints[entry.system_id] = entry.after
            if run := self._by_id.get(entry.system_id):
                self._heard_at[run] = now
        moved = self._apply_hints(busy, now)
        if now >= self._next_resync or not self._events.works:
            moved += self._resync([t for t in self._runs if t not in busy and t.outcome is not Outcome.REACHED], now)
        elif now >= self._next_failure_check:
            moved += self._find_silent_failures(busy, now)
        return moved

    def recheck_finished(self) -> dict[str, bool]:
        """By name, whether each machine that has had a change of status since it reached its goal is Deployed."""
        moved = self._moved_after_goal
        statuses = {machine.system_id: machine.status for machine in self._maas.find(ids=list(moved))}
        self._moved_after_goal = {}
        return {run.name: statuses.get(system_id) is Status.DEPLOYED for system_id, run in moved.items()}

    def _find_silent_failures(self, busy: Collection[MachineRun], now: float) -> list[MachineRun]:
        """Where a deployment can fail with no event, ask once in each `poll`. The reply is empty unless one has."""
        unread = (run for run in self._runs if run not in busy and run not in self._stale and run not in self._reached)
        deploying = {
            run.machine.system_id: run for run in unread if run.machine and run.machine.status is Status.DEPLOYING
        }
        found = self._maas.find(ids=list(deploying), not_status=[Status.DEPLOYING, Status.DEPLOYED])
        for machine in found:
            self._see(
                deploying[machine.system_id], Observation(machine, deploying[machine.system_id].observed.conflicts)
            )
        self._next_failure_check = now + self._policy.poll * 0.99  # so that rounding skips no poll
        return [deploying[machine.system_id] for machine in found]

    def _apply_hints(self, busy: Collection[MachineRun], now: float) -> list[MachineRun]:
        hints, self._hints, moved = self._hints, {}, []
        creating = any(run.history.system_id is None or run.history.remaining_steps for run in busy)
        for system_id, status in hints.items():
            run = self._by_id.get(system_id)
            if run in busy or (run is None and creating):
                self._hints[system_id] = status  # its worker may yet give it this id, or an older status
            elif run is None or not run.machine:
                continue
            elif run.machine.system_id != system_id:
                del self._by_id[system_id]
            elif run.outcome is Outcome.REACHED:
                self._moved_after_goal[system_id] = run
            elif status in run.policy.goal and run.machine.status in IN_PROGRESS and _ends_at_goal(run):
                self._reached.setdefault(run, now)
            elif status is None or status is Status.UNKNOWN or not {status, run.machine.status} <= IN_PROGRESS:
                self.mark_stale(run)
            elif status is not run.machine.status:
                # From one moving status to the next there is nothing to decide, so the event is enough.
                machine = replace(run.machine, status=status, status_name=status.value)
                run.see(Observation(machine, run.observed.conflicts), now)
                moved.append(run)
        return moved

    def _resync(self, runs: list[MachineRun], now: float) -> list[MachineRun]:
        """Catch what events did not tell: a changed status by a filter, a deletion by the machine's silence."""
        by_status: dict[frozenset[Status], dict[str, MachineRun]] = defaultdict(dict)
        for run in runs:
            # A try that we started is often silent for one gap, while the installer or a test runs.
            limit = self._silence_limit.get(run, self._resync_gap * (2 if run.history.touched else 1))
            if run.machine is None:
                if run.queued_at is None and now >= self._next_resync:
                    self.mark_stale(run)
            elif run.machine.status is Status.UNKNOWN:
                self.mark_stale(run)
            elif now - max(run.read_at, self._heard_at.get(run, 0)) >= limit:
                self._silence_limit[run] = limit * 2
                self.mark_stale(run)
            elif run not in self._stale and run not in self._reached:
                alike = _WORKING if run.machine.status in _WORKING else frozenset({run.machine.status})
                by_status[alike][run.machine.system_id] = run
        found = [
            (group[machine.system_id], machine)
            for statuses, group in by_status.items()
            for machine in self._maas.find(ids=list(group), not_status=statuses)
        ]
        for run, machine in found:
            self._see(run, Observation(machine, run.observed.conflicts))
        if now >= self._next_resync:
            self._next_resync = now + self._resync_gap
        return [run for run, _ in found]

    def refresh(self, busy: Collection[MachineRun]) -> list[MachineRun]:
        """Read the machines that are stale, in as few requests as will do."""
        self._asked_at = self._clock.now()
        if any(run not in busy for run in self._stale):
            self.mark_reached_stale()  # a request goes out anyway
        due = [run for run in self._stale if run not in busy]
        known = {t.machine.system_id: t for t in due if t.machine and not t.observed.conflicts}
        if len(known) == 1:
            records = [record for record in [self._maas.read(next(iter(known)))] if record]
        else:
            records = self._maas.find(ids=list(known))
        read = {known[record.system_id]: record for record in records}
        self._relocate([run for run in due if run not in read])
        for run, record in read.items():
            self._see(run, Observation(record))
        for run in due:
            del self._stale[run]
        return due

    def _relocate(self, runs: Iterable[MachineRun]) -> None:
        by_name = {run.name: run for run in runs}
        for name, observed in locate(self._maas, [run.spec for run in by_name.values()]).items():
            self._see(by_name[name], observed)

    def _see(self, run: MachineRun, observed: Observation) -> None:
        now = self._clock.now()
        self._reached.pop(run, None)
        if observed.machine != run.machine:
            self._silence_limit.pop(run, None)
        elif observed.conflicts == run.observed.conflicts and isinstance(run.outcome, Outcome):
            observed = replace(observed, details=run.observed.details)
        run.see(observed, now)
        run.read_at = self._asked_at
        self.follow(run)


def _ends_at_goal(run: MachineRun) -> bool:
    """True if reaching the goal leaves nothing to do for this machine."""
    verifies = run.policy.hooks is not None and Hook.VERIFY in run.policy.hooks.commands
    return not (run.history.remaining_steps or run.history.saved or run.policy.release or verifies)
