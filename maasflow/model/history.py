"""What a run has already done to one machine. It holds no secret, so it can be stored."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from maasflow.model.failure import Failure
from maasflow.model.recipe import Step
from maasflow.model.result import Span
from maasflow.model.status import Status


class Stretch(str, Enum):
    """The two halves of `deploy`'s road, each with its own clock and budget. A wait stays in the first."""

    TO_READY = "ready"
    TO_DEPLOYED = "deployed"


@dataclass(frozen=True)
class Attempt:
    """A recipe that was started."""

    recipe: str
    stretch: Stretch = Stretch.TO_READY


@dataclass(frozen=True)
class SavedAttributes:
    """What a deleted machine had, to be given back to it."""

    system_id: str = ""
    hostname: str = ""
    zone: str = ""
    pool: str = ""
    domain: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Image:
    """What a failed deployment was installing. MAAS forgets it when the machine is released."""

    distro_series: str | None = None
    hwe_kernel: str | None = None


@dataclass(frozen=True)
class PendingWrite:
    """A write that MAAS has not confirmed. It may have taken effect."""

    action: str
    summary: str
    step: Step | None = None  # set when it is a recipe's
    system_id: str | None = None
    status: Status | None = None  # the machine's, when it was sent
    newest_event: int = 0  # the machine's, when it was sent
    error: str | None = None
    tries: int = 1
    stumbles: int = 0  # the tries that MAAS itself turned down
    answered: bool = False  # MAAS itself turned the latest try down, so we need not wonder whether it ran
    refused: bool = False  # it will not be sent again


@dataclass(frozen=True)
class Timers:
    """Times on this run's clock."""

    status: Status | None = None
    since: float = 0.0  # when the machine was first seen in that status
    started: float = 0.0  # when its stretch began, plus the time that it spent queued
    retry_at: float = 0.0  # when an unconfirmed write may be sent again


@dataclass(frozen=True)
class History:
    """One machine's past in this run."""

    stretch: Stretch = Stretch.TO_READY
    system_id: str | None = None
    hostnames: frozenset[str] = frozenset()  # that this record has had, in lower case
    attempts: tuple[Attempt, ...] = ()
    todo: tuple[Step, ...] = ()  # what is left of the recipe under way
    expected: frozenset[Status | None] = frozenset()  # the statuses in which its next step is due
    done: tuple[str, ...] = ()  # names and summaries of the writes since the latest recipe began
    pending: PendingWrite | None = None
    complaint: str | None = None  # why MAAS could not start the latest try
    keepsake: SavedAttributes | None = None
    created: bool = False  # by us, so its record began with the pillar's settings
    deleted: bool = False  # by us, so its present record is a successor
    cleared: bool = False  # we have released or deployed it, so what was on it before is no longer at stake
    erasing_since: int | None = None  # its newest event when we first asked for its disks to be erased
    image: Image = Image()
    overridden_tests: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
    timeline: tuple[Span, ...] = ()
    timers: Timers = Timers()  # not stored: a run that carries on starts its clocks afresh

    @property
    def spent(self) -> tuple[str, ...]:
        """The recipes started in the current stretch."""
        return tuple(attempt.recipe for attempt in self.attempts if attempt.stretch is self.stretch)

    def times_in(self, status: Status) -> int:
        """How many spans of its timeline have this status."""
        return sum(span.status == status.value for span in self.timeline)

    @property
    def touched(self) -> bool:
        """Whether we have sent the machine any write."""
        return bool(self.done or self.attempts or self.pending)
