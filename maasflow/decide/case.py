"""Everything that one decision rests on."""

from __future__ import annotations

from dataclasses import dataclass

from maasflow.model.history import History
from maasflow.model.observed import Machine, Observation
from maasflow.model.policy import Policy
from maasflow.model.spec import MachineSpec
from maasflow.model.status import FAILED, LINGERING, Status


@dataclass(frozen=True)
class Case:
    """One machine at one moment: as wanted, as seen, and as already treated."""

    spec: MachineSpec
    observed: Observation
    history: History
    policy: Policy
    now: float

    @property
    def driving(self) -> bool:
        """Whether this machine is carried on to the goal, and not merely watched."""
        return self.policy.drives or bool(self.history.attempts)

    @property
    def may_recover(self) -> bool:
        """Whether recipes are on. They all lead through Ready, so they serve no wait for another status."""
        return self.policy.attempts > 0 and bool(self.policy.goal & {Status.READY, Status.DEPLOYED})

    @property
    def grace_ends(self) -> float:
        """When the current status has lasted long enough to count as stuck."""
        return self.history.timers.since + self.policy.grace

    def has_failed(self, machine: Machine) -> bool:
        """Whether the machine's latest try is over, and went wrong."""
        return machine.status in FAILED or (machine.status in LINGERING and self.now >= self.grace_ends)
