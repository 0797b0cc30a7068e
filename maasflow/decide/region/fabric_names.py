"""Fits a pillar's `fabric-N` names to a region. MAAS gives out such names itself, and refuses to create one."""

from dataclasses import replace

from maasflow.model.region import FabricSpec, RegionSpec, VlanPlace, VlanSpec
from maasflow.model.region_state import Region, ResourceType
from maasflow.model.topology import is_numbered, substitute_name


def with_usable_fabric_names(spec: RegionSpec, region: Region) -> RegionSpec:
    """The spec in which each `fabric-N` that MAAS lacks is dropped if it is empty, and otherwise is `fabric_N`."""
    present = {ref.name for ref in region.every(ResourceType.FABRIC)}
    declared = {fabric.name for fabric in spec.fabrics}
    renamed: dict[str | None, str] = {}
    dropped = set()
    for fabric in spec.fabrics:
        if not is_numbered(fabric.name):
            continue
        substitute = substitute_name(fabric.name)
        while substitute in declared:
            substitute += "_"
        # The substitute comes first: commissioning may since have made an unrelated fabric with this number.
        if substitute in present or not (fabric.name in present or _is_empty(fabric, spec)):
            renamed[fabric.name] = substitute
        elif fabric.name not in present:
            dropped.add(fabric.name)

    def moved(place: VlanPlace) -> VlanPlace:
        return replace(place, fabric=renamed.get(place.fabric, place.fabric))

    return replace(
        spec,
        fabrics=tuple(
            replace(each, name=renamed.get(each.name, each.name)) for each in spec.fabrics if each.name not in dropped
        ),
        vlans=tuple(
            replace(each, place=moved(each.place), relay=each.relay and moved(each.relay))
            for each in spec.vlans
            if each.place.fabric not in dropped
        ),
        subnets={
            key: replace(each, fabric=renamed.get(each.fabric, each.fabric)) for key, each in spec.subnets.items()
        },
    )


def _is_empty(fabric: FabricSpec, spec: RegionSpec) -> bool:
    """True if the pillar asks no more of the fabric than commissioning gives a new one."""
    untagged = VlanPlace(0, fabric.name)
    plain = (VlanSpec(untagged), VlanSpec(untagged, dhcp_on=False))
    return (
        fabric == FabricSpec(fabric.name)
        and all(subnet.fabric != fabric.name for subnet in spec.subnets.values())
        and all(vlan in plain for vlan in spec.vlans if vlan.place.fabric == fabric.name)
        and all(vlan.relay.fabric != fabric.name for vlan in spec.vlans if vlan.relay)
    )
