"""One machine's state during a run."""

import logging
from dataclasses import dataclass, field, replace

from maasflow.decide import availability, decide, history, hooks, recipes, upgrade
from maasflow.decide.context import MachineContext
from maasflow.decide.reasons import timed_out
from maasflow.decide.safety import named_machine
from maasflow.decide.state_machine import MAX_LATE_TRIES
from maasflow.decide.unconfirmed import running_until
from maasflow.model.actions import BMC_TIMEOUT
from maasflow.model.decision import Ask, Decision, Done, RunHook, Wait
from maasflow.model.errors import ApiError
from maasflow.model.history import History
from maasflow.model.observed import Machine, Observation
from maasflow.model.policy import Policy
from maasflow.model.result import MachineResult, Outcome
from maasflow.model.spec import MachineSpec

log = logging.getLogger(__name__)


@dataclass(eq=False)
class MachineRun:
    """It belongs to the loop, except while one worker reconciles it."""

    spec: MachineSpec
    policy: Policy
    history: History
    observed: Observation = field(default_factory=Observation)
    decision: Decision = field(default_factory=Wait)
    spans: int = 0  # the length of its timeline at that decision
    override: Wait | Done | None = None  # set after an error; it replaces any decision until the next read
    queued_at: float | None = None  # since when it waits for something other than its own hardware
    read_at: float = 0.0  # when its record was asked for
    suspended: float | None = None  # the clock's total, when that was last taken off its timeout
    failed_reads: int = 0  # since its latest write
    read_error: str = ""  # the latest of those

    def __post_init__(self) -> None:
        self.policy = self.policy.for_machine(self.spec)

    @property
    def name(self) -> str:
        """Its key in the pillar."""
        return self.spec.name

    @property
    def machine(self) -> Machine | None:
        """Its record, as last read."""
        return self.observed.machine

    @property
    def outcome(self) -> Outcome | None:
        """None until it has ended."""
        return self.decision.outcome if isinstance(self.decision, Done) else None

    @property
    def bmc_has_failed(self) -> bool:
        """True if MAAS could not reach its BMC when it last tried."""
        machine = self.machine
        return (
            self.history.power_failed
            or bool(self.history.start_error)
            or bool(machine and machine.power_state == "error")
        )

    @property
    def is_behind(self) -> bool:
        """True if it has failed in this run, and so has the longest way still to go."""
        return bool(self.history.attempts or (self.machine and self.context(self.read_at).has_failed(self.machine)))

    def may_hold_slot(self, now: float) -> bool:
        """True if MAAS may still be waiting for the BMC, in a write whose reply was lost."""
        pending, features = self.history.pending, self.policy.maas.features
        if not pending or pending.answered or not pending.write.kind.waits_for_bmc(features):
            return False
        unread = self.read_at <= pending.sent_at or self.override is not None
        return running_until(self.history, self.machine, features, now) is not None or (
            unread and now < pending.sent_at + BMC_TIMEOUT
        )

    def context(self, now: float) -> MachineContext:
        """The inputs of a decision at this time."""
        return MachineContext(self.spec, self.observed, self.history, self.policy, now)

    def see(self, observed: Observation, now: float) -> None:
        """Record what MAAS said."""
        self.observed, self.override = observed, None
        self.history = history.on_observed(self.history, observed, self.policy, now)
        self.history = recipes.without_withdrawn_steps(self.history, self.spec)

    def forget_facts(self) -> None:
        """Drop the facts that safety rests on: they can change while the record stays the same."""
        power = None if self.policy.sync else self.observed.power
        self.observed = replace(self.observed, log=None, claim=None, conflict_events=None, matches=None, power=power)

    def skip_suspend(self, total: float) -> None:
        """Time in which this host was suspended does not count against the machine's timeout."""
        if self.suspended is not None and total > self.suspended and self.queued_at is None:
            self.history = history.on_dequeued(self.history, total - self.suspended)
        self.suspended = total

    def fail(self, error: Exception) -> None:
        """End this machine alone, for a read that MAAS refused or for a fault of our own."""
        if isinstance(error, ApiError):
            self.override = Done(Outcome.FAILED, f"Could not read the machine from MAAS: {error}")
        else:
            log.debug("%s: unexpected error", self.name, exc_info=error)
            reason = f"a fault in maasflow ({type(error).__name__})"
            self.override = Done(Outcome.FAILED, reason, "Run again with -v, and report what it shows.")

    def decide(self, now: float) -> Decision:
        """What comes next. Where each machine has a timeout of its own, time in a queue does not count."""
        if self.queued_at is not None and self.policy.provisions:
            self.history = history.on_dequeued(self.history, now - self.queued_at)
        self.queued_at = None
        try:
            decision = self.override or decide(self.spec, self.observed, self.history, self.policy, now)
        except Exception as error:
            self.fail(error)
            return self.decide(now)
        if (
            isinstance(decision, Ask)
            and self.failed_reads >= MAX_LATE_TRIES
            and now >= self.policy.deadline(self.history)
        ):
            decision = timed_out(self.context(now))
        late = isinstance(decision, Done) and decision.outcome is Outcome.TIMED_OUT
        # Time cannot run out on a machine that has ended, and has not moved since.
        if late and self.outcome and self.spans == len(self.history.timeline):
            return self.decision
        if late and self.read_at < self.policy.deadline(self.history):
            return Wait("", now)  # for one more read: it may have finished while we were paused
        if late and self.failed_reads and isinstance(decision, Done):
            return replace(decision, reason=f"{decision.reason}; the last read failed: {self.read_error}")
        return decision

    @property
    def note(self) -> str:
        """What it waits for beyond the obvious or, with an outcome, the reason."""
        decision = self.decision
        if isinstance(decision, RunHook):
            return f"running its {decision.hook} hook"
        return decision.why if isinstance(decision, Wait) else (isinstance(decision, Done) and decision.reason) or ""

    def result_so_far(self) -> MachineResult:
        """How it ended; as running or queued, if it has not."""
        held = isinstance(self.decision, Wait) and self.queued_at is not None and not self.history.touched
        return self.result(Done(Outcome.QUEUED if held else Outcome.RUNNING, self.note or None))

    def result(self, unfinished: Done) -> MachineResult:
        """How it ended; as `unfinished` says, if it had not."""
        end = self.decision if isinstance(self.decision, Done) else unfinished
        own = named_machine(self.spec, self.observed)
        context, reached = self.context(self.read_at), end.outcome is Outcome.REACHED
        result = MachineResult(
            end.outcome,
            own.status_name if own else None,
            own.system_id if own else None,
            [attempt.recipe for attempt in self.history.attempts],
            end.reason,
            end.advice,
            list(self.history.overridden_tests),
            end.cause,
            self.history.failures,
            self.history.timeline,
            hooks=self.history.hooks,
            overridden_earlier=own.overridden_parts if own and not self.history.overridden_tests else (),
            erasure=self.history.erasure,
            upgrade=upgrade.work_done(context) if reached and self.policy.upgrade else None,
            left_drained=hooks.is_restore_due(self.history) if reached else availability.is_drained(context),
        )
        if own is None:
            return result
        return replace(
            result,
            fqdn=own.fqdn or None,
            ip_addresses=own.ip_addresses,
            zone=own.zone or None,
            pool=own.pool or None,
            tags=own.tags,
            distro_series=own.distro_series or None,
        )
