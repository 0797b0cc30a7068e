"""When the status that MAAS shows is not to be trusted: a write is still running, or MAAS has undone one."""

from collections.abc import Sequence

from maasflow.model.actions import BMC_TIMEOUT
from maasflow.model.history import Checkpoint, History, PendingWrite
from maasflow.model.observed import EventType, Features, MaasEvent, Machine, Observation
from maasflow.model.status import Status

#: How often a machine's writes are sent again because MAAS has undone them.
MAX_REWINDS = 3


def running_until(history: History, machine: Machine | None, features: Features, now: float) -> float | None:
    """If MAAS may still be working on a write whose reply we lost, the time by which that must be over.

    Until then the status is provisional: if the BMC does not answer, MAAS forces the old one back.
    """
    pending = history.pending
    if not (pending and machine) or pending.answered or not pending.write.kind.waits_for_bmc(features):
        return None
    provisional = machine.status in pending.write.kind.provisional_in and machine.status is not pending.status
    if machine.status is Status.BROKEN and machine.power_state == "off":
        provisional = False  # the power-off that it waited for is over
    until = pending.sent_at + BMC_TIMEOUT
    return until if provisional and now < until else None


def was_reverted(pending: PendingWrite, observed: Observation) -> bool:
    """True if events show that an unanswered write moved the machine, which is now back where it was."""
    moves = pending.write.kind.provisional_in
    return not pending.answered and any(e.id > pending.newest_event and e.after in moves for e in observed.log or ())


def undone_to(history: History, observed: Observation) -> Checkpoint | None:
    """The point before the writes that MAAS has undone by itself, if it has.

    MAAS asks the BMC 20 s after a machine comes to rest, and may then save the record as it was before asking, with no
    event. So the machine is back in a status that we wrote to, while its newest event names another.
    """
    machine, change = observed.machine, newest_change(observed.log or ())
    if machine is None or change is None or change.after is machine.status or history.rewinds >= MAX_REWINDS:
        return None
    earlier = (point for point in reversed(history.checkpoints) if point.status is machine.status)
    point = next(earlier, None)
    if point is None or change.id <= point.newest_event:
        return None
    if history.erased and not point.released_or_deployed:
        return None  # an erasure outlasts that moment, so the events are only newer than the record
    if (change.after, machine.status) == (Status.DEPLOYING, Status.FAILED_DEPLOYMENT):
        # A real failure's event can be late, and 3.6 may log none. Only an old record has the old installation results.
        return point if point.installation_id and point.installation_id == machine.installation_id else None
    return point


def newest_change(log: Sequence[MaasEvent]) -> MaasEvent | None:
    """The latest event that is a change of status."""
    return next((entry for entry in log if entry.kind is EventType.STATUS_CHANGED), None)


def without_undone(log: Sequence[MaasEvent], machine: Machine) -> Sequence[MaasEvent]:
    """The log up to the event that gave the machine its present status."""
    return next((log[place:] for place, entry in enumerate(log) if entry.after is machine.status), log)
