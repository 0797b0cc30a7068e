"""The inputs of one decision."""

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
    """One machine at one moment: its spec, what MAAS said, and what we have done to it."""

    spec: MachineSpec
    observed: Observation
    history: History
    policy: Policy
    now: float

    @property
    def machine(self) -> Machine:
        """The machine's record. Every phase after enrol has one."""
        assert self.observed.machine is not None
        return self.observed.machine

    @property
    def at_goal(self) -> bool:
        """True if the machine has a wanted status, and no recipe is under way."""
        return self.machine.status in self.policy.goal and not self.history.remaining_steps

    @property
    def managed(self) -> bool:
        """True if we move this machine to the goal, and do not only watch it."""
        return self.policy.provisions or bool(self.history.attempts or self.history.saved)

    @property
    def may_recover(self) -> bool:
        """True if recipes are on. They all lead through Ready, so they serve no wait for another status."""
        return self.policy.attempts > 0 and bool(self.policy.goal & {Status.READY, Status.DEPLOYED})

    @property
    def grace_ends(self) -> float:
        """When the current status has lasted long enough to count as stuck."""
        return self.history.timers.since + self.policy.grace

    @property
    def confirmed_loss(self) -> Loss | None:
        """The loss that a person has confirmed for this machine, if any."""
        return self.policy.release.confirmed.get(self.spec.name) if self.policy.release else None

    @property
    def log_since(self) -> int | None:
        """The event back to which the log is needed, beyond the machine's last deployment or release."""
        marks = (self.confirmed_loss.as_of if self.confirmed_loss else None, self.history.erasing_since)
        return min((mark for mark in marks if mark is not None), default=None)

    def recipes_for(self, status: Status) -> list[Recipe]:
        """The recipes that are turned on for this status, and whose `after` has been tried within this budget."""
        recipes = (recipe for recipe in self.spec.recovery.recipes if recipe.enabled and status in recipe.on)
        return [recipe for recipe in recipes if recipe.after is None or recipe.after in self.history.recipes_tried]

    def hangs_at(self, machine: Machine) -> float | None:
        """When a machine that MAAS is working on counts as hung; None if no recipe is for that."""
        if not self.may_recover or len(self.history.recipes_tried) >= self.policy.attempts:
            return None
        limit = min((recipe.stuck_for for recipe in self.recipes_for(machine.status)), default=None)
        return None if limit is None else self.history.timers.since + limit

    def has_failed(self, machine: Machine) -> bool:
        """True if the machine's latest try is over, and went wrong."""
        if machine.status in IN_PROGRESS:
            hangs_at = self.hangs_at(machine)
            return hangs_at is not None and self.now >= hangs_at
        return machine.status in FAILED or (machine.status in MAY_STALL and self.now >= self.grace_ends)
