"""Whether MAAS can erase a machine's disks as it was asked to, and whether it has."""

from collections.abc import Iterator
from enum import Enum, auto

from maasflow.model.actions import Release
from maasflow.model.decision import Done
from maasflow.model.erasure import ErasedDisk, FinishedErasure
from maasflow.model.history import History
from maasflow.model.observed import EventType, MaasInfo, Observation
from maasflow.model.policy import Policy, ReleaseRequest
from maasflow.model.result import Outcome
from maasflow.model.status import Status


class Erasure(Enum):
    """What MAAS's events say since we asked for an erasure."""

    FINISHED = auto()
    FAILED = auto()
    DEPLOYED_SINCE = auto()
    NOT_SHOWN = auto()


def latest(history: History, observed: Observation) -> Erasure:
    """The newest of these in the machine's events."""
    return next(_events(history, observed), Erasure.NOT_SHOWN)


def has_finished(history: History, observed: Observation) -> bool:
    """True if MAAS has logged a finished erasure since we asked for one, whatever came after it."""
    return Erasure.FINISHED in _events(history, observed)


def finished(observed: Observation, policy: Policy) -> FinishedErasure:
    """What MAAS shows of the latest erasure, which must have finished."""
    machine, event = observed.machine, next(entry for entry in observed.log or () if entry.kind is EventType.ERASED)
    assert machine is not None
    disks = (
        ErasedDisk(each.name, each.serial or None, each.model or None, each.size) for each in machine.storage.disks
    )
    return FinishedErasure(_kind(policy), machine.system_id, event.id, event.created, tuple(disks))


def _kind(policy: Policy) -> str:
    asked = policy.release.action if policy.release else Release()
    if not asked.erase or (policy.maas.features.erases_by_script and policy.maas.erases_on_release is not False):
        return "site"
    if asked.quick_erase:
        return "secure-or-quick" if asked.secure_erase else "quick"
    return "secure" if asked.secure_erase else "full"


def _events(history: History, observed: Observation) -> Iterator[Erasure]:
    for entry in observed.log or ():
        if history.erasing_since is None or entry.id <= history.erasing_since:
            return
        if entry.kind is EventType.ERASED:
            yield Erasure.FINISHED
        elif entry.after is Status.FAILED_DISK_ERASING:
            yield Erasure.FAILED
        elif entry.after is Status.DEPLOYING or entry.kind is EventType.DEPLOYED:
            yield Erasure.DEPLOYED_SINCE


def refusal(request: ReleaseRequest, maas: MaasInfo) -> Done | None:
    """Block a release to which the site's setting would add an erasure, or whose erasure it would make a quick one."""
    release = request.action
    if maas.erases_on_release and not (release.erase or request.site_erases):
        reason = "not released: enable_disk_erasing_on_release was turned on in MAAS after the losses were confirmed"
        return Done(Outcome.BLOCKED, reason, "Turn it off, or run again to confirm the erasure.")
    if not release.erase or release.quick_erase or not maas.features.erases_by_script:
        return None
    if maas.erases_on_release is False:
        return None
    setting = "is on" if maas.erases_on_release else "could not be read"
    reason = (
        f"not released: MAAS's enable_disk_erasing_on_release {setting}. With it, this MAAS ignores the kind of "
        "erasure that is asked for, and a disk without secure erase loses only 2 MiB at each end"
    )
    return Done(Outcome.BLOCKED, reason, "Turn that setting off for this release, or accept that with --quick-erase.")
