"""Recipes as data: the statuses that one answers, and its steps."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from maasflow.model.status import Status


class Step(str, Enum):
    """One write of a recipe. After its last step the machine is carried on to the goal."""

    DELETE = "delete"
    CREATE = "create"
    COMMISSION = "commission"
    FIO = "fio"
    OVERRIDE_TESTING = "override-testing"
    MARK_BROKEN = "mark-broken"
    MARK_FIXED = "mark-fixed"
    RELEASE = "release"
    ABORT = "abort"


#: Where each step leaves a machine, once it has stopped moving, if all goes well. None: MAAS no longer has it.
LEAVES: dict[Step, frozenset[Status | None]] = {
    Step.DELETE: frozenset({None}),
    Step.CREATE: frozenset({Status.READY}),
    Step.COMMISSION: frozenset({Status.READY}),
    Step.FIO: frozenset({Status.READY}),
    Step.OVERRIDE_TESTING: frozenset({Status.READY}),
    Step.MARK_BROKEN: frozenset({Status.BROKEN}),
    Step.MARK_FIXED: frozenset({Status.READY}),
    Step.RELEASE: frozenset({Status.READY}),
    Step.ABORT: frozenset({Status.NEW, Status.READY, Status.ALLOCATED}),
}

_UNCOMMISSIONED = frozenset({Status.NEW, Status.FAILED_COMMISSIONING})
_UNDEPLOYED = frozenset({Status.ALLOCATED, Status.FAILED_DEPLOYMENT})
_RUNNING = frozenset({Status.COMMISSIONING, Status.TESTING, Status.DEPLOYING})
_UNRELEASED = frozenset({Status.RELEASING, Status.FAILED_RELEASING})

#: The statuses that a recipe may answer. Any other is either well, or somebody's deliberate doing.
RECOVERABLE = _UNCOMMISSIONED | _UNDEPLOYED | _RUNNING | _UNRELEASED | {Status.FAILED_TESTING}

#: The statuses in which MAAS accepts each step.
ACCEPTED_IN: dict[Step, frozenset[Status | None]] = {
    Step.DELETE: RECOVERABLE | {Status.READY, Status.BROKEN},
    Step.CREATE: frozenset({None}),
    Step.COMMISSION: _UNCOMMISSIONED | {Status.READY, Status.BROKEN},
    Step.FIO: _UNCOMMISSIONED | {Status.READY, Status.BROKEN},
    Step.OVERRIDE_TESTING: frozenset({Status.FAILED_TESTING}),
    Step.MARK_BROKEN: RECOVERABLE - {Status.NEW},
    Step.MARK_FIXED: frozenset({Status.BROKEN}),
    Step.RELEASE: _UNDEPLOYED | {Status.DEPLOYING, Status.FAILED_RELEASING},  # in Releasing it does nothing
    Step.ABORT: _RUNNING,
}


@dataclass(frozen=True)
class Recipe:
    """A way to repair one kind of failure. Starting it spends one attempt."""

    name: str
    on: frozenset[Status]
    steps: tuple[Step, ...]
    after: str | None = None  # only once this other recipe has been tried in the same wait
    message: str | None = None  # only if this regular expression is found, in any case, in what MAAS said or logged
    stuck_for: float = 2700.0  # how long a status that MAAS leaves by itself must last to be answered
    enabled: bool = True


_MARKS = (Step.MARK_BROKEN, Step.MARK_FIXED)

#: The first that answers the status, and whose every step is safe, is taken.
BUILT_IN = (
    Recipe("recreate", _UNCOMMISSIONED, (Step.DELETE, Step.CREATE)),
    Recipe("recommission", _UNCOMMISSIONED, (Step.COMMISSION,)),
    Recipe("override-testing", frozenset({Status.FAILED_TESTING}), (Step.OVERRIDE_TESTING,)),
    Recipe("redeploy-after-fio", _UNDEPLOYED, (*_MARKS, Step.FIO), after="redeploy"),
    Recipe("redeploy", _UNDEPLOYED, _MARKS),
    Recipe("finish-release", _UNRELEASED, _MARKS, stuck_for=600.0, enabled=False),
    Recipe("abort-hung", _RUNNING, (Step.ABORT,), enabled=False),
)
