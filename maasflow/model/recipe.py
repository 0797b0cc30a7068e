"""Recipes as data: the statuses that one is for, and its steps."""

from dataclasses import dataclass

from maasflow.model.actions import Step as Step
from maasflow.model.status import RUNNING, UNCOMMISSIONED, UNDEPLOYED, UNRELEASED, Status

#: The processor time that one search for a recipe's `message` may take. No other machine is decided meanwhile.
MESSAGE_SECONDS = 0.25


@dataclass(frozen=True)
class Recipe:
    """A way to repair one kind of failure. Starting it spends one attempt."""

    name: str
    on: frozenset[Status]
    steps: tuple[Step, ...]
    after: str | None = None  # only once this other recipe has been tried in the same wait
    message: str | None = None  # only if this regular expression is found, in any case, in what MAAS said or logged
    stuck_for: float = 2700.0  # how long a status that MAAS leaves by itself must last to be answered
    enabled: bool = True

    @property
    def drastic(self) -> bool:
        """True if the breaker holds it back."""
        return any(step.action.drastic for step in self.steps)


MARKS = (Step.MARK_BROKEN, Step.MARK_FIXED)

#: The first that answers the status, and whose every step is safe, is taken.
BUILT_IN = (
    Recipe("recreate", UNCOMMISSIONED, (Step.DELETE, Step.CREATE)),
    Recipe("recommission", UNCOMMISSIONED, (Step.COMMISSION,)),
    Recipe("override-testing", frozenset({Status.FAILED_TESTING}), (Step.OVERRIDE_TESTING,)),
    Recipe("redeploy-after-fio", UNDEPLOYED, (*MARKS, Step.FIO), after="redeploy"),
    Recipe("redeploy", UNDEPLOYED, MARKS),
    Recipe("finish-release", UNRELEASED, MARKS, stuck_for=600.0, enabled=False),
    Recipe("abort-hung", RUNNING, (Step.ABORT,), enabled=False),
)
