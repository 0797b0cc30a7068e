"""How a machine's hardware differs from the pillar's `expect` and `serial`. All of it is in the machine's record."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from maasflow.decide.assign import assign
from maasflow.decide.hardware.versions import version_fits
from maasflow.decide.hardware.words import UNKNOWN, disk_words, having, nic_words, shown, tally
from maasflow.decide.network.select_nics import physical_nics
from maasflow.model.disks import describe_selector, disk_fits
from maasflow.model.expect import Difference, Expect, Parts, Selector, in_memory_units
from maasflow.model.hardware import Hardware, is_placeholder
from maasflow.model.interfaces import Interface, nic_fits
from maasflow.model.matching import SIZE_TOLERANCE, text_fits
from maasflow.model.network import NicSelector
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec
from maasflow.model.text import counted

Part = TypeVar("Part")


def differences(spec: MachineSpec, machine: Machine) -> list[Difference]:
    """Every difference. A value that MAAS does not know is one."""
    found = list(_serial(spec.serial, machine.hardware.serial))
    if expect := spec.expect:
        nics = sorted(physical_nics(machine), key=lambda nic: nic.name)
        found += _system(expect, machine.hardware)
        found += _parts("disk", expect.disks, machine.storage.disks, disk_fits, describe_selector, disk_words)
        found += _parts("NIC", expect.nics, nics, _nic_fits, str, _named_nic)
    return found


def reports_shortage(spec: MachineSpec, machine: Machine, selector: object) -> bool:
    """True if `differences` already names the kind of NIC or disk that this `match` finds too few of."""
    expect = spec.expect or Expect()
    disks = tuple(group for group in expect.disks if _narrows(group.selector, selector))
    nics = tuple(group for group in expect.nics if _narrows(group.selector, selector))
    return bool(differences(replace(spec, serial=None, expect=Expect(disks=disks, nics=nics)), machine))


def _narrows(narrow: Selector, wide: object) -> bool:
    """True if `narrow` asks for all that `wide` does."""
    if type(wide) is not type(narrow):
        return False
    unset = vars(type(narrow)())
    asked = {key: value for key, value in vars(wide).items() if key != "key"}  # that is only the entry's label
    return all(value in (unset[key], getattr(narrow, key)) for key, value in asked.items())


def _difference(what: str, has: str, expected: str) -> Difference:
    return Difference(what, has, expected, f"has {having(what, has)}, expected {expected}")


def _serial(wanted: str | None, found: str | None) -> Iterator[Difference]:
    if wanted is None:
        return
    if found and is_placeholder(found):
        yield Difference("serial", found, wanted, f'has only the placeholder "{found}" as serial, expected {wanted}')
    elif (found or "").casefold() != wanted.casefold():
        yield _difference("serial", found or UNKNOWN, wanted)


def _system(expect: Expect, found: Hardware) -> Iterator[Difference]:
    if expect.product and not text_fits(expect.product, found.product):
        yield _difference("product", shown("product", found.product), expect.product)
    if expect.cpus and not expect.cpus.fits(found.cpus):
        yield _difference("cpus", shown("cpus", found.cpus), expect.cpus.describe())
    if expect.memory and not expect.memory.fits(found.memory, SIZE_TOLERANCE):
        yield _difference("memory", shown("memory", found.memory), expect.memory.describe(in_memory_units))
    if expect.firmware and not version_fits(expect.firmware, found.firmware):
        yield _difference("firmware", shown("firmware", found.firmware), str(expect.firmware))


def _nic_fits(selector: NicSelector, nic: Interface) -> bool:
    """A NIC that we have renamed also fits under the name that commissioning gave it."""
    return any(nic_fits(selector, replace(nic, name=name)) for name in (nic.name, nic.first_name) if name)


def _named_nic(nic: Interface) -> str:
    return f"{nic.name} {nic_words(nic.speed, nic.link_up, nic.link_speed)}"


def _parts(
    noun: str,
    groups: Sequence[Parts[Selector]],
    parts: Sequence[Part],
    fits: Callable[[Selector, Part], bool],
    describe: Callable[[Selector], str],
    words: Callable[[Part], str],
) -> Iterator[Difference]:
    """Each part counts for one group. One that fits none is ignored, and one that fits only full groups is too many."""
    fitting = [[index for index, part in enumerate(parts) if fits(group.selector, part)] for group in groups]
    group_of = assign(fitting, [group.fewest for group in groups], [group.most for group in groups])
    spare = set(range(len(parts))) - group_of.keys()
    for number, (group, candidates) in enumerate(zip(groups, fitting, strict=True)):
        # A count of 0 forbids a kind of part, whichever other group would take it.
        own = [index for index in candidates if group_of.get(index) == number or index in spare or not group.most]
        spare -= set(own)
        if group.fewest <= len(own) <= group.most:
            continue
        kind = f" with {asked}" if (asked := describe(group.selector)) else ""
        has, count = counted(len(own), noun) + kind, group.count.describe()
        text = f"has {has}, expected {count}"
        if len(own) < group.fewest and (others := [words(part) for at, part in enumerate(parts) if at not in own]):
            text += f" (it {'also ' if own else ''}has {tally(others)})"
        yield Difference(f"{noun.lower()}s", has, count + kind, text)
