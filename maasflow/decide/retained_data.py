"""Whether a machine may still hold the data of an earlier deployment. If in doubt, it counts as holding data.

MAAS keeps every event, but some sites delete old ones. Only the record and the log are used, which a run reads anyway.
"""

from collections.abc import Sequence

from maasflow.decide.context import MachineContext
from maasflow.model.decision import Done
from maasflow.model.observed import EventType, MaasEvent, Machine
from maasflow.model.result import Outcome
from maasflow.model.status import RESCUE, Status


def holds_data(machine: Machine, log: Sequence[MaasEvent]) -> Done | None:
    """Block a server that was deployed and not released since, or whose pruned events leave a sign of that."""
    why = _evidence(machine, log)
    if why is None:
        return None
    advice = "If the data can go: maasflow deploy --reimage --machine NAME."
    return Done(Outcome.BLOCKED, f"{machine.status_name}, but {why}: it may hold data", advice)


def pruned_warning(context: MachineContext) -> str | None:
    """What to say before the first write to a machine whose events cannot show that it is empty."""
    machine, log = context.observed.machine, context.observed.log
    if machine is None or log is None or context.history.touched or context.confirmed_loss:
        return None
    if any(entry.kind is EventType.RELEASE_ASKED for entry in log) or not _is_pruned(machine, log):
        return None
    return "its oldest events are gone and no release is left, but nothing points to data on it, so it counts as empty"


def _evidence(machine: Machine, log: Sequence[MaasEvent]) -> str | None:
    unreleased = "it was Deployed and has not been released since"
    left_deployed = False  # the event of its deployment may have been pruned
    for entry in log:
        if entry.kind is EventType.RELEASE_ASKED:
            return None
        if entry.kind is EventType.DEPLOYED or entry.after is Status.DEPLOYED:
            return unreleased
        left_deployed |= entry.before is Status.DEPLOYED
    if left_deployed:
        return unreleased
    sign = _sign_of_deployment(machine, log) if _is_pruned(machine, log) else None
    return sign and f"its oldest events are gone, no release is left, and {sign}"


def _changes(log: Sequence[MaasEvent]) -> list[MaasEvent]:
    """The changes of status, oldest first."""
    return [entry for entry in reversed(log) if entry.kind is EventType.STATUS_CHANGED]


def _is_pruned(machine: Machine, log: Sequence[MaasEvent]) -> bool:
    """True unless the log goes back to New, where a record begins, or where its enlistment ends."""
    if changes := _changes(log):
        return Status.NEW not in (changes[0].before, changes[0].after)
    return machine.status not in (Status.NEW, Status.COMMISSIONING)


def _sign_of_deployment(machine: Machine, log: Sequence[MaasEvent]) -> str | None:
    changes = _changes(log)
    for first in changes[:1]:
        # `mark_broken` leads from Deployed through Releasing, and clears the installation result but not the disks.
        if first.before is Status.BROKEN or (first.before, first.after) == (Status.RELEASING, Status.BROKEN):
            return "the rest begin in Broken"
        if first.before in RESCUE:
            return "the rest begin in rescue mode"
    # A deployment that never succeeded has an installation result too.
    statuses = {machine.status, *(change.before for change in changes)}
    if machine.installation_id and statuses.isdisjoint({Status.DEPLOYING, Status.FAILED_DEPLOYMENT}):
        return "MAAS has a current installation result for it"
    return None
