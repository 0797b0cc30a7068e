"""How a run ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from maasflow.model.erasure import FinishedErasure
from maasflow.model.errors import MaasflowError
from maasflow.model.failure import Cause, Failure
from maasflow.model.hooks import HookResult
from maasflow.model.plan import Change
from maasflow.model.text import counted


class Outcome(str, Enum):
    """How one machine's run ended."""

    REACHED = "reached"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    BLOCKED = "blocked"  # a safety promise forbids going on
    SKIPPED = "skipped"  # rollout control never started it
    INTERRUPTED = "interrupted"
    IGNORED = "ignored"
    RUNNING = "running"  # this and the next only in the report of a run that is under way
    QUEUED = "queued"

    def __str__(self) -> str:
        return self.value


class Upgraded(str, Enum):
    """What an upgrade had to do for a machine that reached its goal."""

    INSTALLED = "installed"
    HOOKS_ONLY = "hooks_only"  # an earlier run had left them
    CURRENT = "current"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Span:
    """A part of a machine's timeline. It lasts until the next one begins, or the run ends."""

    start: float  # seconds since the epoch
    status: str | None
    recipe: str | None = None  # set when a recipe started at this moment


@dataclass(frozen=True)
class MachineResult:
    """One machine at the end of a run."""

    outcome: Outcome
    status: str | None = None  # MAAS's status name; None for a machine that it lacks
    system_id: str | None = None
    recoveries: list[str] = field(default_factory=list)
    reason: str | None = None  # why it did not reach the goal, with what MAAS said
    advice: str | None = None  # what to try
    overridden_tests: list[str] = field(default_factory=list)
    cause: Cause | None = None  # of the failure that stopped it
    failures: tuple[Failure, ...] = ()  # the repaired ones too
    timeline: tuple[Span, ...] = ()  # after a crash, it reaches back into the run before
    overridden_earlier: tuple[str, ...] = ()  # the kinds of test, such as "memory", overridden before this run
    hooks: tuple[HookResult, ...] = ()
    fqdn: str | None = None  # this and the next five are as MAAS last showed them
    ip_addresses: tuple[str, ...] = ()
    zone: str | None = None
    pool: str | None = None
    tags: tuple[str, ...] = ()
    distro_series: str | None = None
    erasure: FinishedErasure | None = None
    upgrade: Upgraded | None = None  # None unless an upgrade took it to its goal
    left_drained: bool = False  # it still awaits the restore hook that undoes its drain

    @property
    def ok(self) -> bool:
        """True if nothing more was asked of this machine."""
        return self.outcome in (Outcome.REACHED, Outcome.IGNORED)

    @property
    def under_way(self) -> bool:
        """True if its run is still going, and it has no outcome yet."""
        return self.outcome in (Outcome.RUNNING, Outcome.QUEUED)


@dataclass(frozen=True)
class Result:
    """A whole run."""

    goal: str = ""  # such as "Ready or Deployed"
    machines: Mapping[str, MachineResult] = field(default_factory=dict)
    seconds: float = 0.0
    requests: int = 0
    error: str | None = None  # what ended the run early, if anything did
    notes: tuple[str, ...] = ()  # what concerns the whole run, such as a tripped breaker
    started: float = 0.0  # seconds since the epoch
    region: tuple[Change, ...] = ()  # what was changed in the region
    region_errors: tuple[tuple[str, str], ...] = ()  # what could not be, and why
    region_owners: tuple[tuple[str, str], ...] = ()  # (target, owner) of nested errors, such as a VLAN and its fabric
    under_way: bool = False  # the run is still going, as `error` then says

    @property
    def ok(self) -> bool:
        """True if the region is as the pillar says, and every selected machine reached the goal."""
        return self.error is None and not self.region_errors and all(machine.ok for machine in self.machines.values())


@dataclass(frozen=True)
class KeptRun:
    """A run in the journal."""

    number: int  # from 1, in one MAAS's journal. It stays when older runs are dropped
    command: str
    result: Result
    only_watched: bool = False  # a wait that changed nothing, which `report` passes over


class WaitFailed(MaasflowError):
    """Some machine did not reach the goal. `result` says why, for each."""

    def __init__(self, result: Result) -> None:
        self.result = result
        missed = {name: machine for name, machine in result.machines.items() if not machine.ok}
        lines = [f"{counted(len(missed), 'machine')} did not reach {result.goal}"] if missed else []
        lines += [f"{target}: {why}" for target, why in result.region_errors]
        lines += [result.error] if result.error else []
        lines += [f"{name}: {machine.outcome}: {machine.reason}" for name, machine in missed.items()]
        super().__init__("\n".join(lines))


class MaasLost(WaitFailed):
    """MAAS could be used at first, but not at the end."""

    exit_code = 3


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or a signal ended the run. `result` says how far each machine had come."""

    def __init__(self, signal: int = 2, result: Result | None = None) -> None:
        super().__init__()
        self.signal = signal
        self.result = result

    @property
    def exit_code(self) -> int:
        """What a shell reports for this signal."""
        return 128 + self.signal
