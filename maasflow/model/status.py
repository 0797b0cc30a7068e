"""MAAS's machine statuses, and the sets of them that decisions are made on."""

import re
from collections.abc import Iterable
from enum import Enum

from maasflow.model.errors import BadInput, did_you_mean


class Status(Enum):
    """A machine's status. The value is MAAS's `status_name`."""

    NEW = "New"
    COMMISSIONING = "Commissioning"
    FAILED_COMMISSIONING = "Failed commissioning"
    MISSING = "Missing"
    READY = "Ready"
    RESERVED = "Reserved"
    DEPLOYED = "Deployed"
    RETIRED = "Retired"
    BROKEN = "Broken"
    DEPLOYING = "Deploying"
    ALLOCATED = "Allocated"
    FAILED_DEPLOYMENT = "Failed deployment"
    RELEASING = "Releasing"
    FAILED_RELEASING = "Releasing failed"
    DISK_ERASING = "Disk erasing"
    FAILED_DISK_ERASING = "Failed disk erasing"
    RESCUE_MODE = "Rescue mode"
    ENTERING_RESCUE_MODE = "Entering rescue mode"
    FAILED_ENTERING_RESCUE_MODE = "Failed to enter rescue mode"
    EXITING_RESCUE_MODE = "Exiting rescue mode"
    FAILED_EXITING_RESCUE_MODE = "Failed to exit rescue mode"
    TESTING = "Testing"
    FAILED_TESTING = "Failed testing"
    UNKNOWN = "Unknown"  # one that a later MAAS added


#: MAAS takes a machine out of these by itself.
IN_PROGRESS = frozenset(
    {
        Status.COMMISSIONING,
        Status.TESTING,
        Status.DEPLOYING,
        Status.RELEASING,
        Status.DISK_ERASING,
        Status.ENTERING_RESCUE_MODE,
        Status.EXITING_RESCUE_MODE,
        Status.UNKNOWN,
    }
)

#: Ordinary passing states, and also where MAAS puts a machine back when its BMC does not answer. They never time out.
MAY_STALL = frozenset({Status.NEW, Status.ALLOCATED})

FAILED = frozenset(
    {
        Status.FAILED_COMMISSIONING,
        Status.FAILED_TESTING,
        Status.FAILED_DEPLOYMENT,
        Status.FAILED_RELEASING,
        Status.FAILED_DISK_ERASING,
    }
)

RESCUE = frozenset(
    {
        Status.RESCUE_MODE,
        Status.ENTERING_RESCUE_MODE,
        Status.FAILED_ENTERING_RESCUE_MODE,
        Status.EXITING_RESCUE_MODE,
        Status.FAILED_EXITING_RESCUE_MODE,
    }
)

UNCOMMISSIONED = frozenset({Status.NEW, Status.FAILED_COMMISSIONING})
UNDEPLOYED = frozenset({Status.ALLOCATED, Status.FAILED_DEPLOYMENT})
RUNNING = frozenset({Status.COMMISSIONING, Status.TESTING, Status.DEPLOYING})
UNRELEASED = frozenset({Status.RELEASING, Status.FAILED_RELEASING})

#: The statuses that a recipe may be for. Any other is either healthy, or was set by somebody on purpose.
RECOVERABLE = UNCOMMISSIONED | UNDEPLOYED | RUNNING | UNRELEASED | {Status.FAILED_TESTING}

#: The commission phase. A machine in any other status has been Ready.
BEFORE_READY = frozenset(
    {Status.NEW, Status.COMMISSIONING, Status.TESTING, Status.FAILED_COMMISSIONING, Status.FAILED_TESTING}
)


def _spelling(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


_KNOWN = [status for status in Status if status is not Status.UNKNOWN]
_BY_SPELLING = {_spelling(name): status for status in _KNOWN for name in (status.name, status.value)}


def status_named(name: str) -> Status:
    """The status with this name, in any letter case; UNKNOWN if there is none."""
    return _BY_SPELLING.get(_spelling(name), Status.UNKNOWN)


def parse_statuses(text: str | Iterable[str]) -> frozenset[Status]:
    """Read `Ready|Deployed`, or a list of names, as people type them."""
    parts = text if isinstance(text, list | tuple | set | frozenset) else [text]
    names = [name.strip() for part in parts for name in re.split(r"[|,]", str(part)) if name.strip()]
    known = [status.value for status in _KNOWN]
    for name in names or [""]:
        if status_named(name) is Status.UNKNOWN:
            hint = did_you_mean(name, known) or f" The statuses are: {', '.join(known)}."
            raise BadInput(f'"{name}" is not a MAAS status.{hint}')
    return frozenset(map(status_named, names))
