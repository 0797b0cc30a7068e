"""A machine's hardware in a form that is equal for like machines: no names, serials or small differences in size."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from maasflow.decide.hardware.words import medium, nic_words, shown, tally
from maasflow.decide.network.select_nics import physical_nics
from maasflow.model.disks import in_units
from maasflow.model.expect import Expect, Parts, Version
from maasflow.model.matching import Comparison
from maasflow.model.network import NicSelector
from maasflow.model.observed import Machine
from maasflow.model.storage import DiskSelector

#: Sizes this close count as one. It is tighter than `expect`, so that one module of 64 that is missing still shows.
_SAME_SIZE = 0.01


class Profile(NamedTuple):
    """Each field is named as the `what` of a Difference. None means that MAAS does not know."""

    product: str | None
    cpus: int | None
    memory: int | None
    firmware: str | None
    disks: tuple[tuple[int, str | None], ...]  # size, and ssd or rotary
    nics: tuple[tuple[int | None, bool | None, int | None], ...]  # speed, whether the link is up, and its speed

    def distance(self, other: "Profile") -> set[str]:
        """The fields in which the two differ, but for the firmware, which does not make another kind of server."""
        return {what for what, one, two in zip(self._fields, self, other, strict=True) if one != two} - {"firmware"}


def profiles_of(machines: Sequence[Machine]) -> dict[str, Profile]:
    """Each machine's profile, by hostname."""
    memory = _usual_sizes(machine.hardware.memory for machine in machines if machine.hardware.memory)
    sizes = _usual_sizes(disk.size for machine in machines for disk in machine.storage.disks)
    profiles = {}
    for machine in machines:
        found = machine.hardware
        disks = ((sizes[disk.size], medium(disk)) for disk in machine.storage.disks)
        nics = ((nic.speed, nic.link_up, nic.link_speed) for nic in physical_nics(machine))
        profiles[machine.hostname] = Profile(
            found.product, found.cpus, memory.get(found.memory or 0), found.firmware, _sorted(disks), _sorted(nics)
        )
    return profiles


def _sorted(parts: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(sorted(parts, key=lambda part: (-(part[0] or 0), str(part))))


def _usual_sizes(sizes: Iterable[int]) -> dict[int, int]:
    """For each size, the most common one that is close to it."""
    usual: dict[int, int] = {}
    chosen: list[int] = []
    for size, _ in Counter(sizes).most_common():
        usual[size] = next((each for each in chosen if abs(size - each) <= each * _SAME_SIZE), size)
        chosen += [size] if usual[size] == size else []
    return usual


def described(what: str, value: Any) -> str:
    """A field of a profile for display."""
    if what == "disks":
        return tally(f"{in_units(size)} {kind or ''}".strip() for size, kind in value) or "none"
    if what == "nics":
        return tally(nic_words(*nic) for nic in value) or "none"
    return shown(what, value)


def expect_of(usual: Mapping[str, Any]) -> Expect:
    """The `expect` that these fields of a profile meet. It asks for nothing unknown, and for no link to be down."""
    cpus, memory, firmware = (usual.get(what) for what in ("cpus", "memory", "firmware"))
    disks = Counter(DiskSelector(size=size, tags=(kind,) if kind else ()) for size, kind in usual.get("disks", ()))
    nics = Counter(
        NicSelector(speed=Comparison(speed) if speed else None, link_up=link_up or None)
        for speed, link_up, _ in usual.get("nics", ())
    )
    return Expect(
        usual.get("product"),
        Comparison(cpus) if cpus else None,
        Comparison(memory) if memory else None,
        Version(firmware) if firmware else None,
        tuple(Parts(selector, Comparison(count)) for selector, count in disks.items()),
        tuple(Parts(selector, Comparison(count)) for selector, count in nics.items()),
    )
