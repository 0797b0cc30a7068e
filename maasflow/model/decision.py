"""The answers to "what now?" for one machine."""

from dataclasses import dataclass, field

from maasflow.model.actions import Action
from maasflow.model.failure import Cause
from maasflow.model.hooks import Hook
from maasflow.model.observed import Fact
from maasflow.model.recipe import Recipe, Step
from maasflow.model.result import Outcome


@dataclass(frozen=True)
class Act:
    """Send this write."""

    action: Action
    step: Step | None = None  # set when the write is a recipe's
    starts: Recipe | None = None  # set when it spends an attempt
    then: tuple[Action, ...] = ()  # more of the same network and storage, worked out from the same record
    warning: str = field(default="", compare=False)  # shown when the recipe starts
    ending: "Done | None" = None  # the machine's outcome, if this write only tidies up before it


@dataclass(frozen=True)
class Ask:
    """Read one more fact, then decide again."""

    fact: Fact


@dataclass(frozen=True)
class Wait:
    """Do nothing until MAAS reports a change, or until this time."""

    why: str = ""
    until: float | None = None


@dataclass(frozen=True)
class Done:
    """Nothing more can or need be done, unless a person steps in."""

    outcome: Outcome
    reason: str | None = None
    advice: str | None = field(default=None, compare=False)
    cause: Cause | None = field(default=None, compare=False)


@dataclass(frozen=True)
class RunHook:
    """Try this hook once, then decide again."""

    hook: Hook


Decision = Act | Ask | Wait | Done | RunHook

INTERRUPTED = Done(Outcome.INTERRUPTED, "the run was interrupted", "Run the same command to resume.")
