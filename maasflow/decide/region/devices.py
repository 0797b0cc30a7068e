"""Devices and their addresses. No device is deleted, and MAAS lists no machine among them."""

from __future__ import annotations

from ipaddress import ip_address, ip_network

from maasflow.decide.region.draft import Draft, stated
from maasflow.model.errors import PillarMismatch
from maasflow.model.region import DeviceSpec, RegionSpec
from maasflow.model.region_actions import Unlink
from maasflow.model.region_state import Ref, ResourceType, Value


def plan_devices(draft: Draft, spec: RegionSpec) -> None:
    """Each device, and the address of its first MAC."""
    owners = {ref.name: ref.parent for ref in draft.held[ResourceType.INTERFACE]}
    for device in spec.devices:
        ref = Ref(ResourceType.DEVICE, device.hostname)
        with draft.about(ref):
            for mac in device.macs:
                if owners.get(mac, ref) != ref:
                    raise PillarMismatch(f"{mac} belongs to {owners[mac]} in MAAS.")
                if mac not in owners and draft.has(ref):
                    macs = ", ".join(each.name for each in draft.children(ResourceType.INTERFACE, ref))
                    raise PillarMismatch(f"In MAAS it has {macs}, not {mac}. If it was replaced, delete it there.")
            subnet = _subnet(draft, device) if device.mode == "static" else None
            wanted = stated(device, "hostname", "macs", "mode", "ip", "subnet", "gateway")
            draft.ensure(ref, wanted, {"macs": device.macs})
            _plan_address(draft, device, Ref(ResourceType.INTERFACE, device.macs[0], ref), subnet)


def _subnet(draft: Draft, device: DeviceSpec) -> Ref:
    if device.subnet:
        return draft.subnet(device.subnet)
    around = [
        ref for ref in draft.held[ResourceType.SUBNET] if device.ip and ip_address(device.ip) in ip_network(ref.name)
    ]
    if not around:
        raise PillarMismatch(
            "Its static address is in no subnet that MAAS or the pillar has. Declare the subnet, and name it."
        )
    return max(around, key=lambda ref: ip_network(ref.name).prefixlen)


def _plan_address(draft: Draft, device: DeviceSpec, interface: Ref, subnet: Ref | None) -> None:
    held = draft.children(ResourceType.ADDRESS, interface)
    addresses = ", ".join(ref.name for ref in held)
    if subnet is None:  # MAAS's API links a device only statically: any other mode is the lack of a link
        if device.mode and held:
            raise PillarMismatch(
                f"In MAAS it has the static address {addresses}. Remove that there, or say mode: static."
            )
        return
    if any(device.ip == ref.name if device.ip else draft.values(ref)["subnet"] == subnet for ref in held):
        return
    if len(held) > 1:
        raise PillarMismatch(
            f"In MAAS it has {addresses}, and the pillar does not say which to replace. Remove one there."
        )
    draft.changes.extend(map(Unlink, held))
    vlan = draft.values(subnet).get("vlan")
    if draft.held[ResourceType.INTERFACE].get(interface, {}).get("vlan"):  # MAAS links only to a subnet on its VLAN
        draft.ensure(interface, {"vlan": vlan})
    wanted: dict[str, Value] = {"subnet": subnet, "ip": device.ip}
    if device.gateway and draft.values(subnet).get("gateway_ip"):  # MAAS takes a switch, and uses the subnet's
        wanted["default_gateway"] = True
    draft.ensure(Ref(ResourceType.ADDRESS, device.ip or "", interface), wanted)
