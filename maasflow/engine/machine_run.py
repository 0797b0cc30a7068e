"""One machine's place in a run."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from maasflow.decide import decide, history
from maasflow.decide.context import MachineContext
from maasflow.decide.safety import named_machine
from maasflow.model.decision import Decision, Done, Wait
from maasflow.model.history import History
from maasflow.model.observed import Machine, Observation
from maasflow.model.policy import Policy
from maasflow.model.result import MachineResult, Outcome
from maasflow.model.spec import MachineSpec

INTERRUPTED = Done(Outcome.INTERRUPTED, "the run was interrupted", "The same command carries on.")


@dataclass(eq=False)
class MachineRun:
    """The loop owns a track, and lends it to one worker for the length of a turn."""

    spec: MachineSpec
    policy: Policy
    history: History
    observed: Observation = field(default_factory=Observation)
    decision: Decision = field(default_factory=Wait)
    spans: int = 0  # the length of its timeline at that decision
    override: Wait | Done | None = None  # set by a turn that could not go on; it stands until the next read
    queued_at: float | None = None  # since when it waits for something other than its own hardware
    read_at: float = 0.0
    failed_reads: int = 0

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
        """How it has ended, if it has."""
        return self.decision.outcome if isinstance(self.decision, Done) else None

    def case(self, now: float) -> MachineContext:
        """All that is known of it."""
        return MachineContext(self.spec, self.observed, self.history, self.policy, now)

    def see(self, observed: Observation, now: float) -> None:
        """Take in what MAAS said."""
        self.observed, self.override = observed, None
        self.history = history.seen(self.history, observed, self.policy, now)

    def forget_facts(self) -> None:
        """Drop the facts that safety rests on: they can change while the record stays the same."""
        self.observed = replace(self.observed, log=None, claim=None, conflict_events=None)

    def decide(self, now: float) -> Decision:
        """What comes next. Time in a queue is first given back, where each machine has a clock of its own."""
        if self.queued_at is not None and self.policy.drives:
            self.history = history.queued(self.history, now - self.queued_at)
        self.queued_at = None
        decision = self.override or decide(self.spec, self.observed, self.history, self.policy, now)
        late = isinstance(decision, Done) and decision.outcome is Outcome.TIMED_OUT
        # Time cannot run out on a machine that has ended, and has not moved since.
        return self.decision if late and self.outcome and self.spans == len(self.history.timeline) else decision

    def result(self, unfinished: Done = INTERRUPTED) -> MachineResult:
        """How it ended; as `unfinished` says, if it had not."""
        end = self.decision if isinstance(self.decision, Done) else unfinished
        own = named_machine(self.spec, self.observed)
        return MachineResult(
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
        )
