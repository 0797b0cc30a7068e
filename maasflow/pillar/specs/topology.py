"""The region's fabrics, VLANs and subnets, in all their forms, to the frozen specs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from maasflow.model.region import FabricSpec, RangeSpec, RegionSpec, SubnetSpec, VlanPlace, VlanSpec, cidr_in
from maasflow.pillar.sections.region import REGION, RegionSection
from maasflow.pillar.sections.subnets import SubnetSection, VlanSection
from maasflow.pillar.tree import KeyPath

Spec = TypeVar("Spec", FabricSpec, VlanSpec)


class Topology:
    """The network as the pillar describes it. What is incomplete is left out here, and reported by the checks."""

    def __init__(self, region: RegionSection) -> None:
        self._region = region
        names = {key: fabric.name or key for key, fabric in region.fabrics.items()}
        self._fabric_names = names | {name: name for name in names.values()}

    def spec(self) -> RegionSpec:
        """A region with only its fabrics, VLANs and subnets."""
        fabrics = (
            FabricSpec(each.name or key, each.description, each.class_type)
            for key, each in self._region.fabrics.items()
        )
        subnets = {
            key: self._subnet(cidr, subnet)
            for key, subnet in self._region.subnets.items()
            if (cidr := subnet.cidr or cidr_in(key))
        }
        return RegionSpec(
            fabrics=_merged((fabric.name, fabric) for fabric in fabrics),
            vlans=_merged((vlan.place, vlan) for _, vlan in self.vlans()),
            subnets=subnets,
        )

    def vlan_sections(self) -> Iterator[tuple[KeyPath, VlanSection, VlanPlace]]:
        """Each VLAN wherever it is written, with its path and the untagged VLAN of its fabric."""
        for key, subnet in self._region.subnets.items():
            fabric, cidr = self._fabric(subnet.fabric), subnet.cidr or cidr_in(key)
            for name, vlan in subnet.vlans.items() if cidr else ():
                yield (*REGION, "subnets", key, "vlans", name), vlan, VlanPlace(0, fabric, None if fabric else cidr)
        for key, each in self._region.fabrics.items():
            for spelling, vlans in (("vlan", each.vlan), ("vlans", each.vlans)):
                for name, vlan in vlans.items():
                    yield (*REGION, "fabrics", key, spelling, name), vlan, VlanPlace(0, each.name or key)

    def vlans(self) -> Iterator[tuple[KeyPath, VlanSpec]]:
        """Each VLAN that has a number, with its path."""
        for path, vlan, untagged in self.vlan_sections():
            with suppress(ValueError):
                yield path, self._vlan(replace(untagged, vid=vlan.number(str(path[-1]))), vlan)

    def _fabric(self, name: str | None) -> str | None:
        return name and self._fabric_names.get(name, name)

    def _vlan(self, place: VlanPlace, vlan: VlanSection) -> VlanSpec:
        relay = None
        if vlan.relay:
            fabric = self._fabric(vlan.relay.fabric)
            relay = VlanPlace(vlan.relay.vid, fabric) if fabric else replace(place, vid=vlan.relay.vid)
        dhcp = vlan.dhcp_on if vlan.dhcp is None else vlan.dhcp
        return VlanSpec(
            place, vlan.name, vlan.description, vlan.mtu, dhcp, vlan.primary_rack, vlan.secondary_rack, relay
        )

    def _subnet(self, cidr: str, subnet: SubnetSection) -> SubnetSpec:
        ranges = (
            RangeSpec(each.start, each.end, each.type, each.comment)
            for each in subnet.ranges().values()
            if each.start and each.end
        )
        return SubnetSpec(
            cidr=cidr,
            name=subnet.name,
            description=subnet.description,
            fabric=self._fabric(subnet.fabric),
            vid=subnet.vlan,
            gateway_ip=subnet.gateway_ip,
            dns_servers=subnet.dns_servers,
            ranges=tuple(dict.fromkeys(ranges)),
        )


def _merged(specs: Iterable[tuple[object, Spec]]) -> tuple[Spec, ...]:
    """One spec for each identity, in which what is said later wins."""
    merged: dict[object, Spec] = {}
    for identity, spec in specs:
        said = {key: value for key, value in vars(spec).items() if value is not None}
        merged[identity] = replace(merged.get(identity, spec), **said)
    return tuple(merged.values())
