"""Canaries that are chosen by name or by role. Each group must have one machine Deployed before the rest start."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from maasflow.model.result import Outcome
from maasflow.model.spec import PER_ROLE, MachineSpec
from maasflow.model.status import Status


@dataclass
class CanaryGroups:
    """The selected machines of each role; or each named canary alone."""

    names: tuple[str, ...]
    group_of: dict[str, str] = field(default_factory=dict)
    #: For each group that has not passed, the machines that could still be its canary.
    open: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def enrol(self, spec: MachineSpec) -> None:
        """Add a selected machine."""
        per_role = self.names == (PER_ROLE,)
        if spec.name in self.names or (per_role and spec.goal is Status.DEPLOYED):
            group = self.group_of[spec.name] = spec.role or "" if per_role else spec.name
            self.open[group].add(spec.name)

    def record(self, name: str, outcome: Outcome, started: bool) -> bool:
        """Note an outcome. True if it is a canary that has failed. One that needed no work leaves it to the next."""
        group = self.group_of.get(name)
        if group is None or group not in self.open:
            return False
        if outcome is not Outcome.REACHED and (started or name in self.names):
            return True
        self.open[group].discard(name)
        if started or not self.open[group]:
            del self.open[group]
        return False

    def admits(self, name: str, in_flight: Collection[str], followers: Mapping[str, Collection[str]]) -> bool:
        """True if the machine may start, as its group's canary or because no canary is left to wait for."""
        if (group := self.group_of.get(name)) in self.open:
            return self.open[group or ""].isdisjoint(in_flight)
        # A canary that comes `after` another machine would wait for ever if that one waited for the canary.
        waiting = {follower for each in followers.values() for follower in each}
        return all(members <= waiting for members in self.open.values())
