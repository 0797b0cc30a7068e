"""The machines that must be Deployed before the rest start: a number of them, named ones, or one of each role."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from maasflow.model.result import Outcome
from maasflow.model.spec import PER_ROLE, MachineSpec
from maasflow.model.status import Status


@dataclass
class Canaries:
    """How far the canaries have come. A group is the selected machines of one role, or one named canary."""

    count: int
    names: tuple[str, ...]
    #: The machines that this run has taken to Deployed.
    reached: set[str] = field(default_factory=set)
    #: The machines that failed after they had started, or when it was their turn.
    failed: list[str] = field(default_factory=list)
    #: The machines that failed as the canary of their group.
    failed_for_group: list[str] = field(default_factory=list)
    group_of: dict[str, str] = field(default_factory=dict)
    #: For each group that has not passed, the machines that could still be its canary.
    open: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    @property
    def counting(self) -> bool:
        """True until `count` machines have been Deployed."""
        return len(self.reached) < self.count

    @property
    def left(self) -> int:
        """How many of `count` have no outcome yet."""
        return self.count - len(self.reached) - len(self.failed)

    @property
    def first_failure(self) -> str | None:
        """The canary whose failure stops the rollout; None if there is none."""
        return next(iter(self.failed if self.counting else self.failed_for_group if self.open else ()), None)

    def enrol(self, spec: MachineSpec) -> None:
        """Add a selected machine."""
        per_role = self.names == (PER_ROLE,)
        if spec.name in self.names or (per_role and spec.goal is Status.DEPLOYED):
            group = self.group_of[spec.name] = spec.role or "" if per_role else spec.name
            self.open[group].add(spec.name)

    def record(self, name: str, outcome: Outcome) -> None:
        """Note an outcome in its group, after `reached` or `failed`. A machine that needed no work is no canary."""
        group, started = self.group_of.get(name), name in self.reached or name in self.failed
        if group is None or group not in self.open:
            return
        if outcome is not Outcome.REACHED and (started or name in self.names):
            self.failed_for_group.append(name)
            return
        self.open[group].discard(name)
        if started or not self.open[group]:
            del self.open[group]

    def admit(self, name: str, in_flight: Collection[str], followers: Mapping[str, Collection[str]]) -> bool:
        """True if the machine may start, as its group's canary or because no canary is left to wait for."""
        if not self.open:
            return True
        if self.failed_for_group:
            return False
        if (group := self.group_of.get(name)) in self.open:
            return self.open[group or ""].isdisjoint(in_flight)
        # A canary that comes `after` another machine would wait for ever if that one waited for the canary.
        waiting = {follower for each in followers.values() for follower in each}
        return all(members <= waiting for members in self.open.values())
