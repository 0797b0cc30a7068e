"""The circuit breaker. When most machines fail in the same phase, only one of them tries to delete or to run fio."""

from dataclasses import dataclass, field

from maasflow.decide.causes import HOOK
from maasflow.decide.context import MachineContext
from maasflow.decide.reasons import cause_of
from maasflow.decide.safety import protected_reason
from maasflow.model.decision import Done, Wait
from maasflow.model.failure import Cause
from maasflow.model.recipe import Recipe
from maasflow.model.result import Outcome
from maasflow.model.status import BEFORE_READY, IN_PROGRESS, Status, status_named

FEWEST_FAILURES = 5
_ADVICE = "Suspect the site (mirror, image, DHCP, BMC network), not the hardware. Start with the probe's failure."


@dataclass
class Tally:
    """How the latest finished try of each machine went."""

    failed: set[str] = field(default_factory=set)
    passed: set[str] = field(default_factory=set)

    def count(self, name: str, passed: bool) -> None:
        """Replace the machine's earlier result."""
        (self.failed if passed else self.passed).discard(name)
        (self.passed if passed else self.failed).add(name)

    @property
    def mostly_failed(self) -> bool:
        """True if enough machines have failed to suspect the site."""
        return len(self.failed) >= FEWEST_FAILURES and len(self.failed) > len(self.passed)


@dataclass
class Group:
    """The machines that failed in one phase for one cause. The probe's result counts only for its own group."""

    probe: str
    held: dict[str, None] = field(default_factory=dict)
    held_under: tuple[bool, Outcome | None] = (True, None)  # whether it was tripped, and the probe's outcome


@dataclass
class PhaseFailures:
    """Commissioning or deploying. Servers that passed long ago must not outvote a new rack, so there are two counts."""

    status: Status
    ever: Tally = field(default_factory=Tally)
    this_run: Tally = field(default_factory=Tally)
    groups: dict[Cause, Group] = field(default_factory=dict)

    @property
    def tripped(self) -> bool:
        """True if most machines have failed, by either count."""
        return self.ever.mostly_failed or self.this_run.mostly_failed

    def count(self, context: MachineContext, passed: bool) -> None:
        """Note a finished try."""
        self.ever.count(context.spec.name, passed)
        if context.history.times_in(self.status):
            self.this_run.count(context.spec.name, passed)

    def __str__(self) -> str:
        tally = self.ever if self.ever.mostly_failed else self.this_run
        total = len(tally.failed) + len(tally.passed)
        return f"{len(tally.failed)} of {total} machines failed at {self.status.value.lower()}"


@dataclass
class BreakerState:
    """The fleet's failures, by machine name."""

    commissioning: PhaseFailures = field(default_factory=lambda: PhaseFailures(Status.COMMISSIONING))
    deploying: PhaseFailures = field(default_factory=lambda: PhaseFailures(Status.DEPLOYING))
    outcomes: dict[str, Outcome | None] = field(default_factory=dict)
    #: The machines that ended for a reason of their own: they were blocked, or somebody deleted them.
    inconclusive: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)  # one for each probe that was chosen

    @property
    def tripped_in_this_run(self) -> bool:
        """True if most of the tries that this run has seen in a phase have failed."""
        return self.commissioning.this_run.mostly_failed or self.deploying.this_run.mostly_failed

    def phase(self, status: Status) -> PhaseFailures:
        """The counts that a failure in this status belongs to."""
        return self.commissioning if status in BEFORE_READY else self.deploying

    def enrol(self, context: MachineContext) -> None:
        """Take over from an unfinished run the machine's last failure, and whether it was a probe."""
        history = context.history
        if history.failures and history.failures[-1].cause == HOOK:
            return
        if not history.failures:
            # A reimage that found it failed has released it, and so its status no longer shows that.
            if history.touched and history.timeline and history.timeline[0].status == Status.FAILED_DEPLOYMENT.value:
                self.deploying.ever.count(context.spec.name, passed=False)
            return
        failure = history.failures[-1]
        phase = self.phase(status_named(failure.status))
        phase.count(context, passed=False)
        drastic = {recipe.name for recipe in context.spec.recovery.recipes if recipe.drastic}
        answered = {each.attempt for each in history.failures if self.phase(status_named(each.status)) is phase}
        if any(number in answered and attempt.recipe in drastic for number, attempt in enumerate(history.attempts)):
            phase.groups.setdefault(failure.cause, Group(context.spec.name))

    def count(self, context: MachineContext) -> None:
        """Note the machine's latest try, if it is over."""
        machine = context.observed.machine
        if machine is None:
            return
        if machine.status is Status.DEPLOYED:
            self.deploying.count(context, passed=True)
        if machine.status not in BEFORE_READY and machine.status not in IN_PROGRESS - {Status.DEPLOYING}:
            self.commissioning.count(context, passed=True)
        if context.has_failed(machine) and not protected_reason(machine, context.policy.maas):
            self.phase(machine.status).count(context, passed=False)

    def record(self, context: MachineContext, outcome: Outcome | None) -> None:
        """Note a machine's outcome, or that it has none any more."""
        name = context.spec.name
        self.outcomes[name] = outcome
        deleted = outcome is not None and context.observed.machine is None and context.history.system_id is not None
        (self.inconclusive.add if deleted or outcome is Outcome.BLOCKED else self.inconclusive.discard)(name)

    def request_recipe(self, context: MachineContext, recipe: Recipe) -> Wait | Done | None:
        """None if the machine may start the recipe, perhaps as the probe. Otherwise hold it, and return why."""
        if not applies(self, context, recipe):
            return None
        name, phase, cause = context.spec.name, self.phase(context.machine.status), cause_of(context)
        group = phase.groups.get(cause)
        if group is None or group.probe in self.inconclusive:
            group = phase.groups[cause] = Group(name, group.held if group else {})
            self.notes.append(f"The breaker tripped: {phase}. {name} tried {recipe.name} first ({cause.key}).")
        if held := hold(self, context):
            group.held[name] = None
        return held

    def take_due(self) -> list[str]:
        """Remove and return the held machines whose group has changed since the last call."""
        due: list[str] = []
        for phase in (self.commissioning, self.deploying):
            for group in phase.groups.values():
                before, group.held_under = group.held_under, (holds(self, phase, group), self.outcomes.get(group.probe))
                if before != group.held_under:
                    due += group.held
                    group.held.clear()
        return due


def holds(state: BreakerState, phase: PhaseFailures, group: Group | None) -> bool:
    """True if the breaker has tripped, and the group's probe has not succeeded."""
    succeeded = group and (group.probe in phase.ever.passed or state.outcomes.get(group.probe) is Outcome.REACHED)
    return phase.tripped and not succeeded


def applies(state: BreakerState, context: MachineContext, recipe: Recipe) -> bool:
    """True if only a probe may start this recipe for a failure like this machine's."""
    phase = state.phase(context.machine.status)
    if not (context.spec.recovery.breaker and recipe.drastic and phase.tripped):
        return False
    return holds(state, phase, phase.groups.get(cause_of(context)))


def hold(state: BreakerState, context: MachineContext) -> Wait | Done | None:
    """What a machine gets when the breaker applies to it; None if it is a probe."""
    phase, cause = state.phase(context.machine.status), cause_of(context)
    # Also the probe of another cause: two that swap causes would wait for each other.
    if any(group.probe == context.spec.name for group in phase.groups.values()):
        return None
    probe = phase.groups[cause].probe
    if state.outcomes.get(probe) is None:
        return Wait(f"held back by the breaker until the probe, {probe}, is through")
    reason = f"held back by the breaker: most machines failed at {phase.status.value.lower()}, and so did the probe, "
    return Done(Outcome.FAILED, reason + probe, _ADVICE, cause)


def stops_release(state: BreakerState, context: MachineContext) -> Done | None:
    """Once the breaker has tripped, a reimage takes down no further server."""
    tripped = [phase for phase in (state.commissioning, state.deploying) if phase.tripped]
    if not (tripped and context.spec.recovery.breaker):
        return None
    return Done(Outcome.SKIPPED, f"not released: the breaker has tripped, since {tripped[0]}", _ADVICE)


def allowed_recipes(state: BreakerState, context: MachineContext) -> list[str]:
    """All recipes if this machine's failure is counted and the breaker has not tripped; otherwise none."""
    machine = context.observed.machine
    if machine is None:
        return []
    phase = state.phase(machine.status)
    allowed = context.spec.name in phase.ever.failed and not phase.tripped
    return [recipe.name for recipe in context.spec.recovery.recipes] if allowed else []
