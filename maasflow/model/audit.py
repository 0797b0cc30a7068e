"""What `audit` found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from maasflow.model.expect import Difference, Expect


@dataclass(frozen=True)
class AuditedMachine:
    """One machine, compared with its group and its `expect`."""

    system_id: str
    status: str
    group: str | None = None  # None if it has not been commissioned
    differences: tuple[Difference, ...] = ()


@dataclass(frozen=True)
class HardwareGroup:
    """Machines that should be alike."""

    machines: tuple[str, ...]
    usual: Mapping[str, str]  # what most of them have, by the `what` of a Difference
    expect: Expect  # the same, as a pillar would ask for it
    undecided: tuple[str, ...] = ()  # where no value is the most common, so that no machine counts as differing


@dataclass(frozen=True)
class Audit:
    """The selected machines by hostname, and their groups by name."""

    machines: Mapping[str, AuditedMachine] = field(default_factory=dict)
    groups: Mapping[str, HardwareGroup] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    roles: Mapping[str, Any] = field(default_factory=dict)  # pillar data: for each group, a role with its `expect`
    text: str = ""  # those roles as a pillar file

    @property
    def odd(self) -> dict[str, AuditedMachine]:
        """The machines that have a difference."""
        return {name: machine for name, machine in self.machines.items() if machine.differences}

    @property
    def ok(self) -> bool:
        """True if no machine has a difference."""
        return not self.odd
