"""Simulated NICs that fit a machine's `interfaces` and `expect`."""

import itertools
import operator
from typing import Any

from maasflow.cli.simulate.examples import Asked, Attribute, Parts, asked_by, names_like, numbers_like, texts_like
from maasflow.model.matching import Comparison, name_fits, text_fits
from maasflow.model.network import InterfaceType, NicSelector
from maasflow.model.spec import MachineSpec
from maasflow.sim.scenario import Nic

_USUAL = Nic()
_SPEEDS = (10_000, 1000, 25_000, 100_000, 40_000, 2500, 100)


def nics_for(spec: MachineSpec) -> dict[str, dict[str, Any]] | None:
    """The scenario's `nics`, the boot NIC first; None if the simulator's default would do."""
    borrowed = {nic.mac for nic in spec.interfaces if nic.type is not InterfaceType.PHYSICAL}
    own = {*spec.pxe_macs, *(nic.mac for nic in spec.interfaces if nic.type is InterfaceType.PHYSICAL)}
    macs = [mac for mac in spec.macs if mac in own or mac not in borrowed]
    if len(macs) <= len(spec.pxe_macs) and not describes_nics(spec):
        return None
    nics, has_one_too_many = _nics(spec, macs, bond_boot_nic=False)
    if has_one_too_many:
        nics, _ = _nics(spec, macs, bond_boot_nic=True)
    return {
        nic["name"]: {key: nic[key] for key in ("speed", "vendor", "product")}
        | {"mac": mac, "link": "up" if nic["link_up"] else "down"}
        for nic, mac in itertools.zip_longest(nics.examples(), macs)
        if nic
    }


def describes_nics(spec: MachineSpec) -> bool:
    """True if the pillar says more of the NICs than their MACs."""
    return any(nic.match for nic in spec.interfaces) or bool(spec.expect and spec.expect.nics)


def _asked(selector: NicSelector | None) -> Asked:
    return asked_by(**vars(selector or NicSelector()))


def _nics(spec: MachineSpec, macs: list[str], bond_boot_nic: bool) -> tuple[Parts, bool]:
    """The NICs, and True if the boot NIC is one more than `expect` allows."""
    entries = [nic for nic in spec.interfaces if nic.type is InterfaceType.PHYSICAL]
    entries = [nic for nic in entries if not (bond_boot_nic and nic.may_join_bond)]
    expected = [(_asked(each.selector), each.fewest, each.most) for each in (spec.expect.nics if spec.expect else ())]
    selectors = [*(_asked(nic.match) for nic in entries), *(asked for asked, _, _ in expected)]
    nics = Parts(_attributes(spec), selectors, [[{"pxe": index == 0}] for index in range(max(len(macs), 1))])
    free, matched = set(range(len(nics.parts))), []
    for nic in entries:
        if nic.mac in macs or not nic.match or nic.match.pxe:
            index = macs.index(nic.mac) if nic.mac in macs else 0
            nics.parts[index].append(_asked(nic.match))
            free.discard(index)
        else:
            matched.append((_asked(nic.match), 1, 1))
    nics.provide(matched, free, reserved=() if bond_boot_nic else {0})
    for part in nics.parts[1:]:
        part.append({"pxe": False})
    before = len(nics.parts[0])
    nics.provide(expected, range(len(nics.parts)), reserved={0})
    is_spare = len(nics.parts[0]) == before
    return nics, is_spare and any(nics.fits(nics.parts[0], asked) for asked, _, _ in expected)


def _attributes(spec: MachineSpec) -> dict[str, Attribute]:
    # Under names that the pillar does not give, so that each of its renames is simulated.
    given = {nic.name for nic in spec.interfaces}
    names = [name for number in range(128) if (name := f"eth{number}") not in given]
    return {
        "name": Attribute(name_fits, names_like, names, unique=True),
        "vendor": Attribute(text_fits, texts_like, (_USUAL.vendor, "Other Corporation")),
        "product": Attribute(text_fits, texts_like, (_USUAL.product, "Other Adapter")),
        "speed": Attribute(Comparison.fits, numbers_like, _SPEEDS),
        "link_up": Attribute(operator.eq, lambda asked: [asked], (True,)),
        "pxe": Attribute(operator.eq, lambda asked: [asked], (False,)),
    }
