"""When most machines fail at the same stage, the site is the likelier cause: try the drastic recipes on one alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from maasflow.decide.reasons import cause_of
from maasflow.decide.safety import bystander
from maasflow.engine.track import Track
from maasflow.model.decision import Done, Wait
from maasflow.model.failure import Cause
from maasflow.model.recipe import Recipe, Step
from maasflow.model.result import Outcome
from maasflow.model.status import BEFORE_READY, MOVING, Status

FEWEST_FAILURES = 5
_DRASTIC = frozenset({Step.DELETE, Step.FIO})


@dataclass
class _Group:
    """The machines that failed at one stage for one cause. A probe speaks only for its own group."""

    probe: Track
    held: dict[Track, None] = field(default_factory=dict)
    known: tuple[bool, Outcome | None] = (True, None)  # how things stood when they were held


@dataclass
class _Stage:
    """How the latest finished try of each machine went, at commissioning or at deploying."""

    name: str
    failed: set[Track] = field(default_factory=set)
    passed: set[Track] = field(default_factory=set)
    groups: dict[Cause, _Group] = field(default_factory=dict)

    def count(self, track: Track, passed: bool) -> None:
        (self.failed if passed else self.passed).discard(track)
        (self.passed if passed else self.failed).add(track)

    def holds(self, group: _Group | None) -> bool:
        many = len(self.failed) >= FEWEST_FAILURES and len(self.failed) > len(self.passed)
        return many and not (group and group.probe in self.passed)


class Breaker:
    """Holds machines back from deleting and from fio while one of them, the probe, finds out whether that helps."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._commissioning, self._deploying = _Stage("commissioning"), _Stage("deploying")
        self._say = say
        self.notes: list[str] = []

    def note(self, track: Track, now: float) -> None:
        """Count the machine's latest try, if it is over."""
        machine = track.machine
        if machine is None:
            return
        if machine.status is Status.DEPLOYED:
            self._deploying.count(track, passed=True)
        if machine.status not in BEFORE_READY and machine.status not in MOVING - {Status.DEPLOYING}:
            self._commissioning.count(track, passed=True)
        if track.case(now).has_failed(machine) and not bystander(machine, track.policy.site):
            self._stage(machine.status).count(track, passed=False)

    def _stage(self, status: Status) -> _Stage:
        return self._commissioning if status in BEFORE_READY else self._deploying

    def leave(self, track: Track) -> list[str]:
        """The recipes that this machine may start without asking: all, once its failure has been counted in peace."""
        machine = track.machine
        counted = machine is not None and track in (stage := self._stage(machine.status)).failed
        return [recipe.name for recipe in track.spec.recovery.recipes] if counted and not stage.holds(None) else []

    def hold(self, track: Track, recipe: Recipe, now: float) -> Wait | Done | None:
        """Why this machine may not start this recipe now."""
        assert track.machine is not None
        stage, cause = self._stage(track.machine.status), cause_of(track.case(now))
        group = stage.groups.get(cause)
        if not (track.spec.recovery.breaker and stage.holds(group) and _DRASTIC.intersection(recipe.steps)):
            return None
        if group is None or group.probe.outcome is Outcome.BLOCKED:
            group = stage.groups[cause] = _Group(track, group.held if group else {})
            tally = f"{len(stage.failed)} of {len(stage.failed) + len(stage.passed)} machines failed at {stage.name}"
            self.notes.append(f"The breaker tripped: {tally}. {track.name} tried {recipe.name} first ({cause.key}).")
            self._say(self.notes[-1])
        if group.probe is track:
            return None
        group.held[track] = None
        if group.probe.outcome is None:
            return Wait(f"held back by the breaker until the probe, {group.probe.name}, is through")
        reason = f"held back by the breaker: most machines failed at {stage.name}, and so did the probe, "
        advice = "Suspect the site (mirror, image, DHCP, BMC network), not the boxes. Start with the probe's failure."
        return Done(Outcome.FAILED, reason + group.probe.name, advice, cause)

    def released(self) -> list[Track]:
        """The held machines whose case has changed since the last call."""
        tracks: list[Track] = []
        for stage in (self._commissioning, self._deploying):
            for group in stage.groups.values():
                known, group.known = group.known, (stage.holds(group), group.probe.outcome)
                if known != group.known:
                    tracks += group.held
                    group.held.clear()
        return tracks
