"""The phases that a machine passes through, one in each file. `state_machine.PHASES` gives their order."""

from collections.abc import Callable
from dataclasses import dataclass

from maasflow.decide.context import MachineContext
from maasflow.model.decision import Decision
from maasflow.model.history import Budget
from maasflow.model.policy import Mode
from maasflow.model.status import Status

#: The commands that may change a machine's status, and those of them that go on from Ready.
MOVING = frozenset(Mode) - {Mode.SYNC}
PAST_READY = MOVING - {Mode.RELEASE}


@dataclass(frozen=True)
class Phase:
    """One part of a command."""

    name: str
    #: What to do next in this phase; None once it is complete, or does not apply to the machine.
    next: Callable[[MachineContext], Decision | None]
    #: The commands that have this phase.
    modes: frozenset[Mode] = MOVING
    #: The timeout and attempts that it draws on; None for those of the phase before.
    budget: Budget | None = None
    #: The statuses that show a machine to be in this phase, and so to draw on its budget.
    statuses: frozenset[Status] = frozenset()
