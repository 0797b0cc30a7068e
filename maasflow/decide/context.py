"""Everything that one decision rests on."""

from __future__ import annotations

from dataclasses import dataclass

from maasflow.model.history import History
from maasflow.model.observed import Machine, Observation
from maasflow.model.plan import Loss
from maasflow.model.policy import Policy
from maasflow.model.recipe import Recipe
from maasflow.model.spec import MachineSpec
from maasflow.model.status import FAILED, IN_PROGRESS, MAY_STALL, Status


@dataclass(frozen=True)
class MachineContext:
    """One machine at one moment: as wanted, as seen, and as already treated."""

    spec: MachineSpec
    observed: Observation
    history: History
    policy: Policy
    now: float

    @property
    def driving(self) -> bool:
        """Whether this machine is carried on to the goal, and not merely watched."""
        return self.policy.drives or bool(self.history.attempts or self.history.keepsake)

    @property
    def may_recover(self) -> bool:
        """Whether recipes are on. They all lead through Ready, so they serve no wait for another status."""
        return self.policy.attempts > 0 and bool(self.policy.goal & {Status.READY, Status.DEPLOYED})

    @property
    def grace_ends(self) -> float:
        """When the current status has lasted long enough to count as stuck."""
        return self.history.timers.since + self.policy.grace

    @property
    def shown(self) -> Loss | None:
        """The loss that a person has confirmed for this machine, if any."""
        return self.policy.forfeit.confirmed.get(self.spec.name) if self.policy.forfeit else None

    @property
    def log_reaches(self) -> int | None:
        """The event back to which the log is needed, beyond the machine's last deployment or release."""
        marks = (self.shown.as_of if self.shown else None, self.history.erasing_since)
        return min((mark for mark in marks if mark is not None), default=None)

    def recipes_for(self, status: Status) -> list[Recipe]:
        """The recipes that are turned on for this status, and whose turn has come in this wait."""
        recipes = (recipe for recipe in self.spec.recovery.recipes if recipe.enabled and status in recipe.on)
        return [recipe for recipe in recipes if recipe.after is None or recipe.after in self.history.spent]

    def hangs_at(self, machine: Machine) -> float | None:
        """When a moving machine counts as hung; None if no recipe would answer that."""
        if not self.may_recover or len(self.history.spent) >= self.policy.attempts:
            return None
        patience = min((recipe.stuck_for for recipe in self.recipes_for(machine.status)), default=None)
        return None if patience is None else self.history.timers.since + patience

    def has_failed(self, machine: Machine) -> bool:
        """Whether the machine's latest try is over, and went wrong."""
        if machine.status in IN_PROGRESS:
            hangs_at = self.hangs_at(machine)
            return hangs_at is not None and self.now >= hangs_at
        return machine.status in FAILED or (machine.status in MAY_STALL and self.now >= self.grace_ends)
