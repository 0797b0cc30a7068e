"""What a run is asked to do, and within which limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from maasflow.model.actions import Action, Deploy, Release
from maasflow.model.history import History, Stretch
from maasflow.model.observed import MaasInfo
from maasflow.model.plan import Loss
from maasflow.model.spec import DEFAULT_DEPLOYED, DEFAULT_READY, Rollout
from maasflow.model.status import Status

_ADMIN = MaasInfo("admin")
_NO_LIMITS = Rollout()


@dataclass(frozen=True)
class ReleaseRequest:
    """Leave to take machines out of use."""

    release: Release
    confirmed: Mapping[str, Loss] = field(default_factory=dict)  # what was shown, by the machine's name


@dataclass(frozen=True)
class Stage:
    """A part of the road: these writes, to machines in these statuses, and no waiting."""

    goal: str  # for people
    writes: tuple[type[Action], ...]
    statuses: frozenset[Status | None]


@dataclass(frozen=True)
class Policy:
    """The settings of one run, after arguments, pillar and defaults have been weighed."""

    goal: frozenset[Status] = frozenset({Status.READY})
    drives: bool = False  # `deploy` moves every machine; `wait` moves only those that it has recovered
    attempts: int = 0
    timeout: float = DEFAULT_READY  # for a wait, and for the way to Ready
    deploy_timeout: float = DEFAULT_DEPLOYED  # from Ready on
    poll: float = 30.0
    grace: float = 60.0
    site: MaasInfo = _ADMIN
    pillar_hostnames: frozenset[str] = frozenset()  # in lower case; selected or not, none of them is up for adoption
    ignored: tuple[str, ...] = ()  # names and globs
    rollout: Rollout = _NO_LIMITS
    forfeit: ReleaseRequest | None = None  # set by `release` and `--reimage`
    errand: Stage | None = None

    @property
    def writes(self) -> bool:
        """Whether the run may send anything but reads."""
        return self.drives or self.attempts > 0 or self.forfeit is not None

    @property
    def erases(self) -> bool:
        """Whether the run was asked to erase disks."""
        return self.forfeit is not None and self.forfeit.release.erase

    @property
    def goal_name(self) -> str:
        """Such as "Ready or Deployed"."""
        if self.errand:
            return self.errand.goal
        return " or ".join(status.value for status in Status if status in self.goal)

    @property
    def deploys(self) -> bool:
        """Whether the run may install an image."""
        wanted = Status.DEPLOYED in self.goal and Status.READY not in self.goal
        return wanted and self.writes and (self.errand is None or Deploy in self.errand.writes)

    def allowance(self, history: History) -> float:
        """The seconds that a machine has for the stretch that it is in."""
        return self.deploy_timeout if history.stretch is Stretch.TO_DEPLOYED else self.timeout

    def deadline(self, history: History) -> float:
        """When that time is up."""
        return history.timers.started + self.allowance(history)
