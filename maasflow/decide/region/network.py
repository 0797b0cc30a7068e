"""Plans fabrics, VLANs, subnets, IP ranges, DHCP and devices."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address, ip_network

from maasflow.decide.region.builder import PlanBuilder, given_values
from maasflow.model.errors import PillarMismatch
from maasflow.model.region import DeviceSpec, RangeSpec, RegionSpec, SubnetSpec, VlanPlace, VlanSpec
from maasflow.model.region_actions import Unlink
from maasflow.model.region_state import Ref, ResourceType, Value, range_ref, text_of, vlan_ref


def plan_fabrics(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Fabrics. If MAAS has discovered one of a new fabric's subnets on `fabric-N`, that fabric is renamed."""
    named = {fabric.name for fabric in spec.fabrics} | {subnet.fabric for subnet in spec.subnets.values()}
    named |= {vlan.relay.fabric for vlan in spec.vlans if vlan.relay}
    for fabric in spec.fabrics:
        ref, wanted = Ref(ResourceType.FABRIC, fabric.name), given_values(fabric, "name")
        if not plan.has(ref):
            holders = (_fabric_now(plan, each.cidr) for each in spec.subnets.values() if each.fabric == fabric.name)
            if found := next((name for name in holders if name and name not in named), None):
                shown = plan.values(Ref(ResourceType.FABRIC, found))
                plan.rename(
                    Ref(ResourceType.FABRIC, found), fabric.name, {k: v for k, v in wanted.items() if k not in shown}
                )
        plan.ensure(ref, wanted)
        # MAAS creates the untagged VLAN with the fabric.
        plan.current[ResourceType.VLAN].setdefault(vlan_ref(fabric.name, 0), {"mtu": 1500, "dhcp": False})


def plan_vlans(plan: PlanBuilder, spec: RegionSpec) -> None:
    """The VLANs that are declared, then those that only a subnet names."""
    for ref, vlan in _vlans(plan, spec):
        wanted = {"name": vlan.name if vlan.place.vid else None, "description": vlan.description, "mtu": vlan.mtu}
        plan.ensure(ref, {key: value for key, value in wanted.items() if value is not None})
        plan.values(ref).setdefault("dhcp", False)
    for subnet in spec.subnets.values():
        with suppress(PillarMismatch):  # plan_subnets reports it
            plan.ensure(_vlan_for(plan, subnet), {})


def plan_subnets(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Each subnet, on its VLAN."""
    for subnet in spec.subnets.values():
        ref = Ref(ResourceType.SUBNET, subnet.cidr)
        with plan.errors_for(ref):
            plan.ensure(
                ref, {**given_values(subnet, "cidr", "fabric", "vid", "ranges"), "vlan": _vlan_for(plan, subnet)}
            )


def plan_dhcp(plan: PlanBuilder, spec: RegionSpec) -> None:
    """DHCP, which MAAS turns on only where a dynamic range exists."""
    for ref, vlan in _vlans(plan, spec):
        with plan.errors_for(ref):
            racks = {"primary_rack": vlan.primary_rack, "secondary_rack": vlan.secondary_rack}
            wanted: dict[str, Value] = {key: _rack(plan, name) for key, name in racks.items() if name}
            if vlan.relay:  # DHCP stays on unless the relay that replaces it exists
                plan.values(_vlan_at(plan, vlan.relay))
            if vlan.dhcp_on is not None:
                wanted["dhcp"] = vlan.dhcp_on
            if vlan.dhcp_on and not vlan.primary_rack and not plan.values(ref).get("primary_rack"):
                if len(plan.current[ResourceType.RACK]) != 1:
                    raise PillarMismatch("DHCP needs a rack controller: name one as primary_rack.")
                wanted["primary_rack"] = next(iter(plan.current[ResourceType.RACK]))
            plan.ensure(ref, wanted)


def plan_relays(plan: PlanBuilder, spec: RegionSpec) -> None:
    """DHCP relays, which MAAS accepts only once the VLAN's own DHCP is off."""
    for ref, vlan in _vlans(plan, spec):
        with plan.errors_for(ref):
            if vlan.relay:
                server = _vlan_at(plan, vlan.relay)
                plan.values(server)
                if plan.values(ref).get("dhcp"):
                    raise PillarMismatch("It serves DHCP itself. To relay it instead, add dhcp: false.")
                plan.ensure(ref, {"relay": server})


def _vlans(plan: PlanBuilder, spec: RegionSpec) -> Iterator[tuple[Ref, VlanSpec]]:
    for vlan in spec.vlans:
        place = vlan.place
        try:
            yield _vlan_at(plan, place), vlan
        except PillarMismatch as why:
            plan.error(Ref(ResourceType.VLAN, str(place.vid), _owner(place)), str(why))


def _owner(place: VlanPlace) -> Ref:
    return Ref(ResourceType.FABRIC, place.fabric) if place.fabric else Ref(ResourceType.SUBNET, place.cidr or "")


def _vlan_at(plan: PlanBuilder, place: VlanPlace) -> Ref:
    return vlan_ref(_fabric(plan, place.fabric, place.cidr or ""), place.vid)


def _vlan_now(plan: PlanBuilder, cidr: str) -> Ref | None:
    vlan = plan.current[ResourceType.SUBNET].get(Ref(ResourceType.SUBNET, cidr), {}).get("vlan")
    return vlan if isinstance(vlan, Ref) else None


def _fabric_now(plan: PlanBuilder, cidr: str) -> str | None:
    vlan = _vlan_now(plan, cidr)
    return vlan.parent.name if vlan and vlan.parent else None


def _fabric(plan: PlanBuilder, name: str | None, cidr: str) -> str:
    """The fabric that is named, else the subnet's own, else MAAS's default, which is its oldest."""
    if name:
        plan.values(Ref(ResourceType.FABRIC, name))
        return name
    if name := _fabric_now(plan, cidr) or next((ref.name for ref in plan.current[ResourceType.FABRIC]), None):
        return name
    raise PillarMismatch("MAAS has no fabric yet: declare one, and name it as the subnet's fabric.")


def _vlan_for(plan: PlanBuilder, subnet: SubnetSpec) -> Ref:
    fabric, now = _fabric(plan, subnet.fabric, subnet.cidr), _vlan_now(plan, subnet.cidr)
    if now and subnet.vid is None and fabric == _fabric_now(plan, subnet.cidr):
        return now
    return vlan_ref(fabric, subnet.vid or 0)


def _rack(plan: PlanBuilder, name: str) -> Ref:
    for ref in plan.current[ResourceType.RACK]:
        if name.partition(".")[0].lower() == ref.name.lower() or name == plan.region.items[ref].id:
            return ref
    known = ", ".join(ref.name for ref in plan.current[ResourceType.RACK]) or "none"
    raise PillarMismatch(f"MAAS has no rack controller {name}. It has: {known}.")


def plan_ranges(plan: PlanBuilder, spec: RegionSpec) -> None:
    """IP ranges, in an order in which no two ever overlap.

    Ranges have no names, so an existing one that overlaps the pillar's is taken to be the same range, and resized.
    """
    for subnet in spec.subnets.values():
        if plan.has(Ref(ResourceType.SUBNET, subnet.cidr)):  # otherwise plan_subnets has reported an error
            ranges = _beyond_built_in_range(plan, subnet)
            _plan_subnet_ranges(plan, {range_ref(subnet.cidr, each.start, each.end): each for each in ranges})


def _beyond_built_in_range(plan: PlanBuilder, subnet: SubnetSpec) -> Iterator[RangeSpec]:
    """The subnet's ranges without ::1 to ::ffff:ffff of an IPv6 /64, which MAAS reserves itself and never lists."""
    network = ip_network(subnet.cidr)
    first_free = network[2**32 if (network.version, network.prefixlen) == (6, 64) else 0]
    for each in subnet.ranges:
        ref = range_ref(subnet.cidr, each.start, each.end)
        if plan.has(ref) or _ip_number(each.start) >= int(first_free):
            yield each
        elif each.type == "dynamic":
            plan.error(ref, f"MAAS reserves the start of every IPv6 /64. Start this range at {first_free} or later.")
        elif _ip_number(each.end) >= int(first_free):
            yield replace(each, start=str(first_free))


def _plan_subnet_ranges(plan: PlanBuilder, wanted: dict[Ref, RangeSpec]) -> None:
    waiting = dict(wanted)
    while ref := next((ref for ref, each in waiting.items() if _try_range(plan, ref, each, wanted)), None):
        del waiting[ref]
    for ref, each in waiting.items():
        others = (f"the {plan.values(other)['type']} range {other.name}" for other in _overlapping(plan, ref, each))
        plan.error(ref, f"It overlaps {' and '.join(others)} in MAAS. Change or remove that first.")


def _try_range(plan: PlanBuilder, ref: Ref, spec: RangeSpec, wanted: dict[Ref, RangeSpec]) -> bool:
    """Plan one range. False if another range is still in its way."""
    others = [] if plan.has(ref) else _overlapping(plan, ref, spec)
    if not others:
        plan.ensure(ref, given_values(spec))
        return True
    old = others[0]
    if len(others) > 1 or old in wanted or plan.values(old)["type"] != spec.type:
        return False
    plan.ensure(old, given_values(spec))
    plan.current[ResourceType.RANGE][ref] = plan.current[ResourceType.RANGE].pop(old)
    return True


def _overlapping(plan: PlanBuilder, ref: Ref, spec: RangeSpec) -> list[Ref]:
    return [
        other
        for other, values in plan.current[ResourceType.RANGE].items()
        if other.parent == ref.parent
        and _ip_number(text_of(values["start"])) <= _ip_number(spec.end)
        and _ip_number(spec.start) <= _ip_number(text_of(values["end"]))
    ]


def _ip_number(ip: str) -> int:
    return int(ip_address(ip))


def plan_devices(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Devices, each with the address of its first MAC. No device is ever deleted."""
    owners = {ref.name: ref.parent for ref in plan.current[ResourceType.INTERFACE]}
    for device in spec.devices:
        ref = Ref(ResourceType.DEVICE, device.hostname)
        with plan.errors_for(ref):
            for mac in device.macs:
                if owners.get(mac, ref) != ref:
                    raise PillarMismatch(f"{mac} belongs to {owners[mac]} in MAAS.")
                if mac not in owners and plan.has(ref):
                    macs = ", ".join(each.name for each in plan.children(ResourceType.INTERFACE, ref))
                    raise PillarMismatch(f"In MAAS it has {macs}, not {mac}. If it was replaced, delete it there.")
            subnet = _device_subnet(plan, device) if device.mode == "static" else None
            wanted = given_values(device, "hostname", "macs", "mode", "ip", "subnet", "gateway")
            plan.ensure(ref, wanted, {"macs": device.macs})
            _plan_address(plan, device, Ref(ResourceType.INTERFACE, device.macs[0], ref), subnet)


def _device_subnet(plan: PlanBuilder, device: DeviceSpec) -> Ref:
    if device.subnet:
        return plan.subnet(device.subnet)
    around = [
        ref for ref in plan.current[ResourceType.SUBNET] if device.ip and ip_address(device.ip) in ip_network(ref.name)
    ]
    if not around:
        raise PillarMismatch(
            "Its static address is in no subnet that MAAS or the pillar has. Declare the subnet, and name it."
        )
    return max(around, key=lambda ref: ip_network(ref.name).prefixlen)


def _plan_address(plan: PlanBuilder, device: DeviceSpec, interface: Ref, subnet: Ref | None) -> None:
    current = plan.children(ResourceType.ADDRESS, interface)
    addresses = ", ".join(ref.name for ref in current)
    if subnet is None:  # MAAS's API links a device only statically: any other mode is the lack of a link
        if device.mode and current:
            raise PillarMismatch(
                f"In MAAS it has the static address {addresses}. Remove that there, or say mode: static."
            )
        return
    if any(device.ip == ref.name if device.ip else plan.values(ref)["subnet"] == subnet for ref in current):
        return
    if len(current) > 1:
        raise PillarMismatch(
            f"In MAAS it has {addresses}, and the pillar does not say which to replace. Remove one there."
        )
    plan.changes.extend(map(Unlink, current))
    vlan = plan.values(subnet).get("vlan")
    if plan.current[ResourceType.INTERFACE].get(interface, {}).get("vlan"):  # MAAS links only to a subnet on its VLAN
        plan.ensure(interface, {"vlan": vlan})
    wanted: dict[str, Value] = {"subnet": subnet, "ip": device.ip}
    if device.gateway and plan.values(subnet).get("gateway_ip"):  # MAAS takes a boolean, and uses the subnet's
        wanted["default_gateway"] = True
    plan.ensure(Ref(ResourceType.ADDRESS, device.ip or "", interface), wanted)
