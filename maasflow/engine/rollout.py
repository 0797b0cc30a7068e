"""Rollout control: which machines `deploy` may start, and when."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

from maasflow.decide.safety import bystander
from maasflow.engine.machine_run import MachineRun
from maasflow.model.decision import Done, Wait
from maasflow.model.result import Outcome
from maasflow.model.spec import Rollout
from maasflow.model.status import IN_PROGRESS, Status
from maasflow.model.text import counted

_AGAIN = "Mend what failed, and run again."


class RolloutLimiter:
    """A machine is in flight from its first step to its outcome. One that has started is never stopped."""

    def __init__(self, tracks: Sequence[MachineRun], limits: Rollout, elsewhere: Mapping[str, Outcome]) -> None:
        """`elsewhere` stands in for the outcomes of machines that `after` names, but that the run is not about."""
        self._limits = limits
        self._most_failures = limits.max_failures.of(len(tracks)) if limits.max_failures else len(tracks) + 1
        self._outcomes = dict(elsewhere)
        self._in_flight: set[MachineRun] = set()
        self._moving: set[MachineRun] = set()  # by MAAS, from before the run: they take up room, but have not started
        self._arrived: set[MachineRun] = set()
        self._failed: dict[str, None] = {}
        self._line: dict[MachineRun, None] = {}
        self._followers: dict[str, list[MachineRun]] = defaultdict(list)
        self._woken: list[MachineRun] = []

    def enrol(self, track: MachineRun) -> None:
        """Count a machine that is already under way when the run begins. One that is to be released has not started."""
        machine = track.machine
        moving = machine and machine.status in IN_PROGRESS and not bystander(machine, track.policy.site)
        if track.history.touched:
            self._in_flight.add(track)
        elif machine and moving and not track.policy.forfeit:
            (self._in_flight if machine.status is Status.DEPLOYING else self._moving).add(track)

    def hold(self, track: MachineRun) -> Wait | Done | None:
        """Why this machine may not start now. If there is no reason, it is in flight from here on."""
        if track in self._in_flight:
            return None
        self._moving.discard(track)
        # One that a person has repaired does not queue again: those that fill the room may be waiting for it.
        if not track.history.touched:
            if held := self._stopped() or self._behind(track):
                return held
            if self._room() <= 0:
                self._line[track] = None
                return Wait("queued behind the canaries" if self._canaries_out else "queued")
        self._in_flight.add(track)
        return None

    @property
    def under_way(self) -> int:
        """How many machines are in flight, or were moving when the run began."""
        return len(self._in_flight) + len(self._moving)

    @property
    def has_queue(self) -> bool:
        """Whether some machine waits for another's arrival."""
        return bool(self._line or self._followers)

    def admits(self, track: MachineRun) -> bool:
        """Whether the machine is in flight."""
        return track in self._in_flight

    @property
    def _canaries_out(self) -> bool:
        return len(self._arrived) < self._limits.canary

    def _room(self) -> int:
        room = self._limits.max_in_flight - self.under_way if self._limits.max_in_flight else len(self._line) + 1
        if self._canaries_out:
            return min(room, self._limits.canary - len(self._arrived) - len(self._in_flight) - len(self._failed))
        return room

    def _stopped(self) -> Done | None:
        if len(self._failed) >= self._most_failures:
            reason = f"not started: the limit of {counted(self._most_failures, 'failure')} was reached"
            return Done(Outcome.SKIPPED, reason, _AGAIN)
        if self._canaries_out and self._failed and not self._in_flight:
            return Done(Outcome.SKIPPED, f"not started: the canary {next(iter(self._failed))} did not arrive", _AGAIN)
        return None

    def _behind(self, track: MachineRun) -> Wait | Done | None:
        ahead = [name for name in track.spec.after if self._outcomes.get(name) is not Outcome.REACHED]
        if not ahead:
            return None
        lost = next((name for name in ahead if name in self._outcomes), None)
        self._followers[lost or ahead[-1]].append(track)
        if lost:
            return Done(Outcome.SKIPPED, f"not started: it comes after {lost}, which is not Deployed", _AGAIN)
        return Wait(f"comes after {ahead[-1]}")

    def note(self, track: MachineRun) -> None:
        """Take in a machine's outcome, or that it has none any more."""
        outcome = track.outcome
        if outcome is None:
            self._outcomes.pop(track.name, None)
            return
        if self._outcomes.get(track.name) is not outcome:
            self._outcomes[track.name] = outcome
            self._woken += self._followers.pop(track.name, ())
        started = track in self._in_flight or track.history.touched
        hung = outcome is Outcome.TIMED_OUT and (started or track in self._moving)
        self._in_flight.discard(track)
        self._moving.discard(track)
        if started and outcome is Outcome.REACHED:
            self._arrived.add(track)
        elif track.history.touched or hung:
            self._failed[track.name] = None

    def released(self) -> list[MachineRun]:
        """The waiting machines that may now start, or never will."""
        due = list(self._line if self._stopped() else itertools.islice(self._line, max(self._room(), 0)))
        for track in due:
            del self._line[track]
        woken, self._woken = self._woken, []
        return due + woken
