"""Fabrics, VLANs, subnets, and who serves DHCP."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from maasflow.decide.region.draft import Draft, stated
from maasflow.model.errors import PillarMismatch
from maasflow.model.region import RegionSpec, SubnetSpec, VlanPlace, VlanSpec
from maasflow.model.region_state import Ref, ResourceType, Value, vlan_ref


def plan_fabrics(draft: Draft, spec: RegionSpec) -> None:
    """A new name goes to the fabric that holds one of its subnets: MAAS has discovered that one as `fabric-N`."""
    named = {fabric.name for fabric in spec.fabrics} | {subnet.fabric for subnet in spec.subnets.values()}
    named |= {vlan.relay.fabric for vlan in spec.vlans if vlan.relay}
    for fabric in spec.fabrics:
        ref, wanted = Ref(ResourceType.FABRIC, fabric.name), stated(fabric, "name")
        if not draft.has(ref):
            holders = (_fabric_now(draft, each.cidr) for each in spec.subnets.values() if each.fabric == fabric.name)
            if found := next((name for name in holders if name and name not in named), None):
                shown = draft.values(Ref(ResourceType.FABRIC, found))
                draft.rename(
                    Ref(ResourceType.FABRIC, found), fabric.name, {k: v for k, v in wanted.items() if k not in shown}
                )
        draft.ensure(ref, wanted)
        draft.held[ResourceType.VLAN].setdefault(
            vlan_ref(fabric.name, 0), {"mtu": 1500, "dhcp": False}
        )  # MAAS makes it


def plan_vlans(draft: Draft, spec: RegionSpec) -> None:
    """The VLANs that are declared, then those that only a subnet names."""
    for ref, vlan in _vlans(draft, spec):
        wanted = {"name": vlan.name if vlan.place.vid else None, "description": vlan.description, "mtu": vlan.mtu}
        draft.ensure(ref, {key: value for key, value in wanted.items() if value is not None})
        draft.values(ref).setdefault("dhcp", False)
    for subnet in spec.subnets.values():
        with suppress(PillarMismatch):  # the subnet's own, and told there
            draft.ensure(_vlan_for(draft, subnet), {})


def plan_subnets(draft: Draft, spec: RegionSpec) -> None:
    """Each subnet, on its VLAN."""
    for subnet in spec.subnets.values():
        ref = Ref(ResourceType.SUBNET, subnet.cidr)
        with draft.about(ref):
            draft.ensure(ref, {**stated(subnet, "cidr", "fabric", "vid", "ranges"), "vlan": _vlan_for(draft, subnet)})


def plan_dhcp(draft: Draft, spec: RegionSpec) -> None:
    """DHCP, which MAAS turns on only where a dynamic range exists."""
    for ref, vlan in _vlans(draft, spec):
        with draft.about(ref):
            racks = {"primary_rack": vlan.primary_rack, "secondary_rack": vlan.secondary_rack}
            wanted: dict[str, Value] = {key: _rack(draft, name) for key, name in racks.items() if name}
            if vlan.relay:  # DHCP stays on unless the relay that replaces it exists
                draft.values(_vlan_at(draft, vlan.relay))
            if vlan.dhcp_on is not None:
                wanted["dhcp"] = vlan.dhcp_on
            if vlan.dhcp_on and not vlan.primary_rack and not draft.values(ref).get("primary_rack"):
                if len(draft.held[ResourceType.RACK]) != 1:
                    raise PillarMismatch("DHCP needs a rack controller: name one as primary_rack.")
                wanted["primary_rack"] = next(iter(draft.held[ResourceType.RACK]))
            draft.ensure(ref, wanted)


def plan_relays(draft: Draft, spec: RegionSpec) -> None:
    """Relays, which MAAS takes only once a VLAN's own DHCP is off."""
    for ref, vlan in _vlans(draft, spec):
        with draft.about(ref):
            if vlan.relay:
                server = _vlan_at(draft, vlan.relay)
                draft.values(server)
                if draft.values(ref).get("dhcp"):
                    raise PillarMismatch("It serves DHCP itself. To relay it instead, add dhcp: false.")
                draft.ensure(ref, {"relay": server})


def _vlans(draft: Draft, spec: RegionSpec) -> Iterator[tuple[Ref, VlanSpec]]:
    for vlan in spec.vlans:
        place = vlan.place
        try:
            yield _vlan_at(draft, place), vlan
        except PillarMismatch as why:
            draft.misfit(Ref(ResourceType.VLAN, str(place.vid), _owner(place)), str(why))


def _owner(place: VlanPlace) -> Ref:
    return Ref(ResourceType.FABRIC, place.fabric) if place.fabric else Ref(ResourceType.SUBNET, place.cidr or "")


def _vlan_at(draft: Draft, place: VlanPlace) -> Ref:
    return vlan_ref(_fabric(draft, place.fabric, place.cidr or ""), place.vid)


def _vlan_now(draft: Draft, cidr: str) -> Ref | None:
    vlan = draft.held[ResourceType.SUBNET].get(Ref(ResourceType.SUBNET, cidr), {}).get("vlan")
    return vlan if isinstance(vlan, Ref) else None


def _fabric_now(draft: Draft, cidr: str) -> str | None:
    vlan = _vlan_now(draft, cidr)
    return vlan.parent.name if vlan and vlan.parent else None


def _fabric(draft: Draft, name: str | None, cidr: str) -> str:
    """The fabric that is named, else the subnet's own, else MAAS's default, which is its oldest."""
    if name:
        draft.values(Ref(ResourceType.FABRIC, name))
        return name
    if name := _fabric_now(draft, cidr) or next((ref.name for ref in draft.held[ResourceType.FABRIC]), None):
        return name
    raise PillarMismatch("MAAS has no fabric yet: declare one, and name it as the subnet's fabric.")


def _vlan_for(draft: Draft, subnet: SubnetSpec) -> Ref:
    fabric, now = _fabric(draft, subnet.fabric, subnet.cidr), _vlan_now(draft, subnet.cidr)
    if now and subnet.vid is None and fabric == _fabric_now(draft, subnet.cidr):
        return now
    return vlan_ref(fabric, subnet.vid or 0)


def _rack(draft: Draft, name: str) -> Ref:
    for ref in draft.held[ResourceType.RACK]:
        if name.partition(".")[0].lower() == ref.name.lower() or name == draft.region.items[ref].id:
            return ref
    known = ", ".join(ref.name for ref in draft.held[ResourceType.RACK]) or "none"
    raise PillarMismatch(f"MAAS has no rack controller {name}. It has: {known}.")
