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
}


@dataclass(frozen=True)
class Recipe:
    """A way to repair one kind of failure. Starting it spends one attempt."""

    name: str
    on: frozenset[Status]
    steps: tuple[Step, ...]
    after: str | None = None  # only once this other recipe has been tried in the same wait
