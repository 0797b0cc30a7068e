"""What a run is asked to do, and within which limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from maasflow.model.actions import Action, Deploy, Release, Statuses
from maasflow.model.history import Budget, History
from maasflow.model.hooks import Hooks
from maasflow.model.observed import MaasInfo
from maasflow.model.plan import Loss
from maasflow.model.spec import DEFAULT_DEPLOYED, DEFAULT_READY, MachineSpec, Rollout
from maasflow.model.status import Status

_ADMIN = MaasInfo("admin")
_NO_LIMITS = Rollout()


class Mode(Enum):
    """The kind of command. Each phase names the modes that have it."""

    WAIT = auto()
    DEPLOY = auto()
    RELEASE = auto()
    REIMAGE = auto()
    SYNC = auto()


@dataclass(frozen=True)
class Selection:
    """The machines that a call is about."""

    specs: tuple[MachineSpec, ...] = ()
    ignored: tuple[str, ...] = ()  # machines that would have been selected
    ignore_patterns: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class ReleaseRequest:
    """Permission to release the named machines."""

    action: Release
    confirmed: Mapping[str, Loss] = field(default_factory=dict)  # the losses that the user accepted, by machine
    site_erases: bool = True  # False if the user was not told that MAAS erases every disk on release
    delete: bool = False  # then delete their records


@dataclass(frozen=True)
class Sync:
    """Which settings `sync` sends."""

    credentials: bool = False  # the BMC's login too


@dataclass(frozen=True)
class Upgrade:
    """Which Deployed machines an upgrade reimages: the outdated ones, or `all`."""

    all: bool = False


@dataclass(frozen=True)
class Stage:
    """Limits a run to certain actions and statuses. The run does not wait for the result."""

    goal: str  # for people
    writes: tuple[type[Action], ...]
    statuses: Statuses


@dataclass(frozen=True)
class Policy:
    """The settings of one run. An argument beats the pillar, which beats the default."""

    goal: frozenset[Status] = frozenset({Status.READY})
    mode: Mode = Mode.WAIT
    attempts: int = 0
    timeout: float = DEFAULT_READY  # for a wait, and until Ready
    deploy_timeout: float = DEFAULT_DEPLOYED  # from Ready on
    poll: float = 30.0
    grace: float = 60.0
    maas: MaasInfo = _ADMIN
    pillar_hostnames: frozenset[str] = frozenset()  # in lower case; selected or not, none of them may be adopted
    ignored: tuple[str, ...] = ()  # names and globs
    rollout: Rollout = _NO_LIMITS
    release: ReleaseRequest | None = None  # set in the modes RELEASE and REIMAGE
    stage: Stage | None = None
    until_ready: bool = False  # every phase runs but the deployment
    upgrade: Upgrade | None = None  # set in the mode REIMAGE, to release only the machines that need it
    hooks: Hooks | None = None  # None for a command that takes none
    sync: Sync | None = None  # set in the mode SYNC

    def for_machine(self, spec: MachineSpec) -> "Policy":
        """The policy for one machine. A spare is never deployed, and Ready ends a wait for Deployed."""
        if spec.goal is not Status.READY or Status.DEPLOYED not in self.goal:
            return self
        return replace(self, until_ready=True) if self.provisions else replace(self, goal=self.goal | {Status.READY})

    @property
    def provisions(self) -> bool:
        """True if the run moves every machine towards the goal. A wait moves only those that it has recovered."""
        return self.mode in (Mode.DEPLOY, Mode.REIMAGE)

    @property
    def writes(self) -> bool:
        """True if the run may send anything but reads."""
        return self.mode is not Mode.WAIT or self.attempts > 0

    @property
    def erases(self) -> bool:
        """True if the run was asked to erase disks."""
        return self.release is not None and self.release.action.erase

    @property
    def deletes(self) -> bool:
        """True if the run was asked to delete the records that it releases."""
        return self.release is not None and self.release.delete

    @property
    def goal_name(self) -> str:
        """Such as "Ready or Deployed"."""
        if self.stage:
            return self.stage.goal
        if self.sync:
            return "the pillar's settings"
        if self.deletes:
            return "deletion"
        if self.until_ready:
            return Status.READY.value
        return " or ".join(status.value for status in Status if status in self.goal)

    @property
    def deploys(self) -> bool:
        """True if the run may install an image."""
        wanted = Status.DEPLOYED in self.goal and Status.READY not in self.goal and not self.until_ready
        return wanted and self.writes and (self.stage is None or Deploy in self.stage.writes)

    def phase_timeout(self, history: History) -> float:
        """The seconds in the budget that the machine draws on now."""
        return self.deploy_timeout if history.budget is Budget.TO_DEPLOYED else self.timeout

    def deadline(self, history: History) -> float:
        """When that time is up."""
        return history.timers.started + self.phase_timeout(history)
