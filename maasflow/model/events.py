"""What a run tells whoever is watching. `at` is seconds since the epoch, on the run's own clock."""

from collections.abc import Callable
from dataclasses import dataclass

from maasflow.model.result import Outcome


@dataclass(frozen=True)
class Started:
    """The first event of a run."""

    at: float
    goal: str
    machines: tuple[str, ...]
    attempts: int


@dataclass(frozen=True)
class Changed:
    """Where one machine stands now. Sent whenever any of this changes."""

    at: float
    machine: str
    status: str | None  # None while MAAS lacks it
    note: str = ""  # what it waits for beyond the obvious or, with an outcome, the reason
    troubled: bool = False  # it has failed, or is being recovered
    attempt: int = 0  # recoveries counted against the current budget
    deadline: float | None = None  # None while it is queued
    outcome: Outcome | None = None  # a failed or blocked machine can lose its outcome again, if a person repairs it


@dataclass(frozen=True)
class Recovering:
    """A recipe starts."""

    at: float
    machine: str
    recipe: str
    attempt: int
    attempts: int
    found: str  # the status that it answers
    why: str = ""  # what MAAS said


@dataclass(frozen=True)
class Sent:
    """A write was sent; `error` is set unless MAAS confirmed it."""

    at: float
    machine: str
    action: str
    summary: str
    error: str | None = None


@dataclass(frozen=True)
class Notice:
    """News about the whole run: a warning about the input, an outage, the breaker."""

    at: float
    text: str


@dataclass(frozen=True)
class Looked:
    """The run has polled MAAS. This keeps a display's clock going when nothing changes."""

    at: float
    requests: int


Event = Started | Changed | Recovering | Sent | Notice | Looked
Listener = Callable[[Event], None]
