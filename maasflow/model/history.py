"""What a run has already done to one machine. It holds no secret, so it can be stored."""

from dataclasses import dataclass
from enum import Enum

from maasflow.model.actions import Action, Annotate, Create, Statuses, Step, WriteRecord
from maasflow.model.decision import Done
from maasflow.model.erasure import FinishedErasure
from maasflow.model.failure import Failure
from maasflow.model.hooks import Hook, HookResult
from maasflow.model.result import Span
from maasflow.model.status import Status


class Budget(str, Enum):
    """A timeout and a number of attempts, which one or more phases draw on. A wait has only the first."""

    TO_READY = "ready"
    TO_DEPLOYED = "deployed"


@dataclass(frozen=True)
class Attempt:
    """A recipe that was started, and the budget that it was counted against."""

    recipe: str
    budget: Budget = Budget.TO_READY


@dataclass(frozen=True)
class SavedAttributes:
    """What a machine had before we deleted it, to be restored on the new record."""

    system_id: str = ""
    hostname: str = ""
    zone: str = ""
    pool: str = ""
    domain: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    min_hwe_kernel: str = ""


@dataclass(frozen=True)
class DeployImage:
    """What a failed deployment was installing. MAAS forgets it when the machine is released."""

    distro_series: str | None = None
    hwe_kernel: str | None = None
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class PendingWrite:
    """A write that MAAS has not confirmed. It may have taken effect."""

    write: WriteRecord
    summary: str  # for messages only
    step: Step | None = None  # set when it is a recipe's
    system_id: str | None = None
    status: Status | None = None  # the machine's, when it was sent
    newest_event: int = 0  # the machine's, when it was sent
    error: str | None = None
    tries: int = 1
    transient_errors: int = 0  # the tries that MAAS rejected for a reason that may pass
    answered: bool = False  # MAAS itself rejected the latest try, so we know that it is over
    refused: bool = False  # it will not be sent again
    sent_at: float = 0.0


@dataclass(frozen=True)
class Checkpoint:
    """The History just before a write that changes the status. It is restored if MAAS undoes that write."""

    status: Status
    newest_event: int
    completed: tuple[WriteRecord, ...]
    remaining_steps: tuple[Step, ...]
    released_or_deployed: bool
    installation_id: int = 0


@dataclass(frozen=True)
class Timers:
    """Times on this run's clock."""

    status: Status | None = None
    since: float = 0.0  # when the machine was first seen in that status
    started: float = 0.0  # when its budget's timeout began, plus the time that it spent queued
    retry_at: float = 0.0  # when an unconfirmed write may be sent again
    restart: bool = False  # True after a write: `since` starts again at the next read, even in the same status
    seen_undeployed: bool = False  # this process has seen it in another status than Deployed
    seen_idle: bool = False  # and in another than Deploying
    installation_id: int | None = None  # of the latest deployment that this process saw its own write begin


@dataclass(frozen=True)
class History:
    """One machine's past in this run. `engine/journal/codec.py` lists the fields that are stored."""

    budget: Budget = Budget.TO_READY
    system_id: str | None = None
    hostnames: frozenset[str] = frozenset()  # that this record has had, in lower case
    attempts: tuple[Attempt, ...] = ()
    remaining_steps: tuple[Step, ...] = ()  # of the recipe under way
    next_step_statuses: Statuses = frozenset()  # the statuses in which its next step is due
    completed: tuple[WriteRecord, ...] = ()  # the writes since the latest recipe or release began
    pending: PendingWrite | None = None
    start_error: str | None = None  # why MAAS could not start the latest try
    saved: SavedAttributes | None = None  # set from our delete until the new record has them back
    created: bool = False  # by us, so its record began with the pillar's settings
    deleted: bool = False  # by us, so its present record is a successor
    released_or_deployed: bool = False  # by us, so what was on it before is no longer at stake
    erasing_since: int | None = None  # its newest event when we first asked for its disks to be erased
    image: DeployImage = DeployImage()
    overridden_tests: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
    timeline: tuple[Span, ...] = ()
    checkpoints: tuple[Checkpoint, ...] = ()  # since the latest recipe began
    rewinds: int = 0  # how often MAAS has undone our writes, or an erasure was not shown
    stale_workflow: bool = False  # of a deployment that MAAS has undone
    erased: bool = False  # MAAS has logged the erasure that we asked for
    power_failed: bool = False  # the latest write that MAAS rejected failed at its BMC
    timers: Timers = Timers()  # not stored: a resumed run starts its clocks again
    confirmed_writes: int = 0  # not stored: how many of this process's pending writes took effect
    hooks: tuple[HookResult, ...] = ()  # at most one for each hook
    erasure: FinishedErasure | None = None  # for the report
    ending: Done | None = None  # not stored: the outcome that was settled before our last write

    @property
    def recipes_tried(self) -> tuple[str, ...]:
        """The recipes that were counted against the current budget."""
        return tuple(attempt.recipe for attempt in self.attempts if attempt.budget is self.budget)

    @property
    def touched(self) -> bool:
        """True if we have sent the machine any write, even one that has to be sent again, or begun to drain it."""
        return bool(self.completed or self.attempts or self.pending or self.rewinds or self.hook(Hook.DRAIN))

    @property
    def only_annotated(self) -> bool:
        """True if we have sent no write but annotations, confirmed or not."""
        writes = (*self.completed, *([self.pending.write] if self.pending else []))
        return all(write.is_a(Annotate) for write in writes)

    def hook(self, hook: Hook) -> HookResult | None:
        """That hook's latest try; None if it has not run."""
        return next((result for result in self.hooks if result.hook is hook), None)

    def has_completed(self, *kinds: type[Action]) -> bool:
        """True if a write of one of these actions is among the completed ones."""
        return any(write.is_a(*kinds) for write in self.completed)

    def started_try_from(self, status: Status) -> bool:
        """True if we have started a try that MAAS would leave in this status if it could not switch the machine on."""
        return not self.created_but_not_started and any(write.kind.stalls_in is status for write in self.completed)

    @property
    def created_but_not_started(self) -> bool:
        """True if our create made the record, and MAAS was too busy to start it. The hardware has had no try yet."""
        only_created = self.has_completed(Create) and not any(write.kind.runs_in for write in self.completed)
        return only_created and self.start_error is not None and not self.power_failed

    def times_in(self, status: Status) -> int:
        """How many spans of its timeline have this status."""
        return sum(span.status == status.value for span in self.timeline)
