"""What a run would change, as data."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from maasflow.model.actions import Action
from maasflow.model.region_actions import ResourceChange

#: What a plan can be made to fail on: any change, or a remark of one of these kinds.
FAIL_ON = ("change", "failed", "blocked", "drift")


def parse_fail_on(value: object) -> frozenset[str]:
    """The kinds in a text such as `failed,drift`, or in a list of such texts. Raises ValueError."""
    texts = value if isinstance(value, list | tuple) else [value]
    kinds = [kind for text in texts for kind in re.findall(r"[^,|\s]+", str(text).lower()) or [""]]
    for kind in kinds or [""]:
        if kind not in FAIL_ON:
            raise ValueError(f'"{kind}" is not a kind. Choose from: {", ".join(FAIL_ON)}.')
    return frozenset(kinds)


@dataclass(frozen=True)
class Change:
    """One write."""

    target: str  # a machine's name, or something in the region, such as "subnet 192.0.2.0/24"
    action: str
    destructive: bool
    summary: str
    resource: str = field(default="", compare=False)  # a region target's type, such as "subnet"; empty for a machine

    @classmethod
    def of(cls, target: str, action: Action) -> Change:
        """The action as it is shown."""
        resource = action.ref.type.noun if isinstance(action, ResourceChange) else ""
        return cls(target, action.name, action.destructive, action.summary, resource)


@dataclass(frozen=True)
class Remark:
    """Something that `deploy` would not change, and that its user should know."""

    target: str
    kind: str  # "drift", "blocked", "failed", "skipped", "waiting" or "warning"
    text: str
    command: str = field(default="", compare=False)  # for drift: the one that ends it, such as "sync"; empty if none


@dataclass(frozen=True)
class Plan:
    """What `deploy` would do if nothing more went wrong."""

    changes: tuple[Change, ...] = ()
    remarks: tuple[Remark, ...] = ()
    region_owners: tuple[tuple[str, str], ...] = ()  # as in `Result`, for the remarks
    command: str = field(default="deploy", compare=False)  # the one that would carry it out

    def found(self, kinds: Collection[str]) -> list[str]:
        """Those of the kinds, from `FAIL_ON`, that this plan has."""
        has = {remark.kind for remark in self.remarks} | ({"change"} if self.changes else set())
        return [kind for kind in FAIL_ON if kind in has and kind in kinds]


@dataclass(frozen=True)
class Loss:
    """A machine that `release` or `--reimage` would take out of service."""

    machine: str
    system_id: str  # empty if MAAS has no record of the machine yet
    status: str
    what: str
    as_of: int | None = None  # the id of its newest event. The confirmation covers no use that begins later
    auto_addresses: tuple[str, ...] = ()  # MAAS takes these back, and may give the next deployment others
    max_in_flight: int = 0  # the run's limits, the same in each of its losses; 0 means none
    canary: int = 0
    one_zone: bool = False
    why: str = ""  # what an upgrade finds outdated
