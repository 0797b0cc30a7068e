"""When most machines fail at the same stage, the site is the likelier cause: try the drastic recipes on one alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from maasflow.decide.reasons import cause_of
from maasflow.decide.safety import bystander
from maasflow.engine.machine_run import MachineRun
from maasflow.model.decision import Done, Wait
from maasflow.model.failure import Cause
from maasflow.model.recipe import Recipe, Step
from maasflow.model.result import Outcome
from maasflow.model.status import BEFORE_READY, IN_PROGRESS, Status, status_named

FEWEST_FAILURES = 5
_DRASTIC = frozenset({Step.DELETE, Step.FIO})


@dataclass
class _Group:
    """The machines that failed at one stage for one cause. A probe speaks only for its own group."""

    probe: MachineRun
    held: dict[MachineRun, None] = field(default_factory=dict)
    known: tuple[bool, Outcome | None] = (True, None)  # how things stood when they were held


@dataclass
class _Tally:
    """How the latest finished try of each machine went."""

    failed: set[MachineRun] = field(default_factory=set)
    passed: set[MachineRun] = field(default_factory=set)

    def count(self, track: MachineRun, passed: bool) -> None:
        (self.failed if passed else self.passed).discard(track)
        (self.passed if passed else self.failed).add(track)

    @property
    def is_bad(self) -> bool:
        return len(self.failed) >= FEWEST_FAILURES and len(self.failed) > len(self.passed)


@dataclass
class _Stage:
    """Commissioning or deploying. Servers that passed long ago must not outvote a new rack, so there are two counts."""

    status: Status
    ever: _Tally = field(default_factory=_Tally)
    now: _Tally = field(default_factory=_Tally)  # the tries of this run
    groups: dict[Cause, _Group] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.status.value.lower()

    def count(self, track: MachineRun, passed: bool) -> None:
        self.ever.count(track, passed)
        if track.history.times_in(self.status):
            self.now.count(track, passed)

    def holds(self, group: _Group | None) -> bool:
        through = group and (group.probe in self.ever.passed or group.probe.outcome is Outcome.REACHED)
        return (self.ever.is_bad or self.now.is_bad) and not through

    def __str__(self) -> str:
        tally = self.ever if self.ever.is_bad else self.now
        return f"{len(tally.failed)} of {len(tally.failed) + len(tally.passed)} machines failed at {self.name}"


class Breaker:
    """Holds machines back from deleting and from fio while one of them, the probe, finds out whether that helps."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._commissioning, self._deploying = _Stage(Status.COMMISSIONING), _Stage(Status.DEPLOYING)
        self._say = say
        self.notes: list[str] = []

    def enrol(self, track: MachineRun) -> None:
        """Take up what an unfinished run knew: the machine's last failure, and whether it was being tried first."""
        history = track.history
        if not history.failures:
            return
        failure = history.failures[-1]
        stage = self._stage(status_named(failure.status))
        stage.count(track, passed=False)
        drastic = {each.name for each in track.spec.recovery.recipes if _DRASTIC.intersection(each.steps)}
        answered = {each.attempt for each in history.failures if self._stage(status_named(each.status)) is stage}
        if any(number in answered and attempt.recipe in drastic for number, attempt in enumerate(history.attempts)):
            stage.groups.setdefault(failure.cause, _Group(track))

    def note(self, track: MachineRun, now: float) -> None:
        """Count the machine's latest try, if it is over."""
        machine = track.machine
        if machine is None:
            return
        if machine.status is Status.DEPLOYED:
            self._deploying.count(track, passed=True)
        if machine.status not in BEFORE_READY and machine.status not in IN_PROGRESS - {Status.DEPLOYING}:
            self._commissioning.count(track, passed=True)
        if track.case(now).has_failed(machine) and not bystander(machine, track.policy.site):
            self._stage(machine.status).count(track, passed=False)

    def _stage(self, status: Status) -> _Stage:
        return self._commissioning if status in BEFORE_READY else self._deploying

    def leave(self, track: MachineRun) -> list[str]:
        """The recipes that this machine may start without asking: all, once its failure has been counted in peace."""
        machine = track.machine
        counted = machine is not None and track in (stage := self._stage(machine.status)).ever.failed
        return [recipe.name for recipe in track.spec.recovery.recipes] if counted and not stage.holds(None) else []

    def hold(self, track: MachineRun, recipe: Recipe, now: float) -> Wait | Done | None:
        """Why this machine may not start this recipe now."""
        assert track.machine is not None
        stage, cause = self._stage(track.machine.status), cause_of(track.case(now))
        group = stage.groups.get(cause)
        if not (track.spec.recovery.breaker and stage.holds(group) and _DRASTIC.intersection(recipe.steps)):
            return None
        if group is None or _proves_nothing(group.probe):
            group = stage.groups[cause] = _Group(track, group.held if group else {})
            self.notes.append(f"The breaker tripped: {stage}. {track.name} tried {recipe.name} first ({cause.key}).")
            self._say(self.notes[-1])
        # Also the probe of another cause: two that swap causes would wait for each other.
        if any(each.probe is track for each in stage.groups.values()):
            return None
        group.held[track] = None
        if group.probe.outcome is None:
            return Wait(f"held back by the breaker until the probe, {group.probe.name}, is through")
        reason = f"held back by the breaker: most machines failed at {stage.name}, and so did the probe, "
        advice = "Suspect the site (mirror, image, DHCP, BMC network), not the boxes. Start with the probe's failure."
        return Done(Outcome.FAILED, reason + group.probe.name, advice, cause)

    def released(self) -> list[MachineRun]:
        """The held machines whose case has changed since the last call."""
        tracks: list[MachineRun] = []
        for stage in (self._commissioning, self._deploying):
            for group in stage.groups.values():
                known, group.known = group.known, (stage.holds(group), group.probe.outcome)
                if known != group.known:
                    tracks += group.held
                    group.held.clear()
        return tracks


def _proves_nothing(probe: MachineRun) -> bool:
    """Whether it ended for a reason of its own: a promise stopped it, or somebody else deleted it."""
    deleted = probe.outcome is not None and probe.machine is None and probe.history.system_id is not None
    return deleted or probe.outcome is Outcome.BLOCKED
