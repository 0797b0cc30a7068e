"""When most machines fail at the same stage, the site is the likelier cause: try the drastic recipes on one alone."""

from __future__ import annotations

from dataclasses import dataclass, field

from maasflow.decide.safety import bystander
from maasflow.engine.track import Track
from maasflow.model.decision import Done, Wait
from maasflow.model.recipe import Recipe, Step
from maasflow.model.result import Outcome
from maasflow.model.status import BEFORE_READY, MOVING, Status

FEWEST_FAILURES = 5
_DRASTIC = frozenset({Step.DELETE, Step.FIO})


@dataclass
class _Stage:
    """How the latest finished try of each machine went, at commissioning or at deploying."""

    name: str
    failed: set[Track] = field(default_factory=set)
    passed: set[Track] = field(default_factory=set)
    probe: Track | None = None
    held: dict[Track, None] = field(default_factory=dict)

    @property
    def tripped(self) -> bool:
        many = len(self.failed) >= FEWEST_FAILURES and len(self.failed) > len(self.passed)
        return many and self.probe not in self.passed

    @property
    def state(self) -> tuple[bool, Outcome | None]:
        return self.tripped, self.probe.outcome if self.probe else None


class Breaker:
    """Holds machines back from deleting and from fio while one of them, the probe, finds out whether that helps."""

    def __init__(self) -> None:
        self._commissioning, self._deploying = _Stage("commissioning"), _Stage("deploying")
        self._known: dict[str, tuple[bool, Outcome | None]] = {}
        self.notes: list[str] = []

    def note(self, track: Track, now: float) -> None:
        """Count the machine's latest try, if it is over."""
        machine = track.machine
        if machine is None:
            return
        if machine.status is Status.DEPLOYED:
            self._count(self._deploying, track, passed=True)
        if machine.status not in BEFORE_READY and machine.status not in MOVING - {Status.DEPLOYING}:
            self._count(self._commissioning, track, passed=True)
        if track.case(now).has_failed(machine) and not bystander(machine, track.policy.site):
            self._count(self._stage(machine.status), track, passed=False)

    def _stage(self, status: Status) -> _Stage:
        return self._commissioning if status in BEFORE_READY else self._deploying

    @staticmethod
    def _count(stage: _Stage, track: Track, passed: bool) -> None:
        (stage.failed if passed else stage.passed).discard(track)
        (stage.passed if passed else stage.failed).add(track)

    def hold(self, track: Track, recipe: Recipe) -> Wait | Done | None:
        """Why this machine may not start this recipe now."""
        assert track.machine is not None
        stage = self._stage(track.machine.status)
        if not (track.spec.recovery.breaker and stage.tripped and _DRASTIC.intersection(recipe.steps)):
            return None
        tally = f"{len(stage.failed)} of {len(stage.failed) + len(stage.passed)} machines failed at {stage.name}"
        if stage.probe is None or stage.probe.outcome is Outcome.BLOCKED:
            stage.probe = track
            self.notes.append(f"The breaker tripped: {tally}. {track.name} alone tried {recipe.name}, as a probe.")
        if stage.probe is track:
            return None
        stage.held[track] = None
        if stage.probe.outcome is None:
            return Wait(f"held back by the breaker until the probe, {stage.probe.name}, is through")
        reason = f"held back by the breaker: most machines failed at {stage.name}, and so did the probe, "
        advice = "Suspect the site (mirror, image, DHCP, BMC network), not the boxes. Start with the probe's failure."
        return Done(Outcome.FAILED, reason + stage.probe.name, advice)

    def released(self) -> list[Track]:
        """The held machines whose case has changed since the last call."""
        tracks: list[Track] = []
        for stage in (self._commissioning, self._deploying):
            if self._known.get(stage.name) != stage.state:
                self._known[stage.name] = stage.state
                tracks += stage.held
                stage.held.clear()
        return tracks
