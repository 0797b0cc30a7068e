"""Devices: nodes that MAAS gives a name and an address, and does not deploy."""

from maasflow.sim.http import API, Record, Refusal, not_found
from maasflow.sim.network import Interface, interface_record
from maasflow.sim.records import group_record
from maasflow.sim.region import Device
from maasflow.sim.routes.forms import REQUIRED, NodeForm
from maasflow.sim.routing import ROUTER, Call

_DEVICE = "devices/<system_id>/"


def _device(call: Call) -> Device:
    device = call.site.devices.get(call.args["system_id"])
    if device is None:
        raise not_found("Device")
    if not (call.user.admin or device.owner == call.user.name):
        raise Refusal(403)
    return device


def _record(call: Call, device: Device) -> Record:
    return {
        "system_id": device.system_id,
        "hostname": device.hostname,
        "fqdn": f"{device.hostname}.{device.domain}",
        "description": device.description,
        "owner": device.owner,
        "tag_names": [],
        "interface_set": [interface_record(nic, device.interfaces, device.system_id) for nic in device.interfaces],
        "ip_addresses": [link.ip_address for nic in device.interfaces for link in nic.links if link.ip_address],
        **{kind: group_record(kind, call.site.groups[kind][getattr(device, kind)]) for kind in ("zone", "domain")},
        "node_type": 1,
        "node_type_name": "Device",
        "parent": None,
        "address_ttl": None,
        "owner_data": {},
        "workload_annotations": {},
        "resource_uri": f"{API}devices/{device.system_id}/",
    }


def _save(call: Call, form: NodeForm, device: Device) -> Record:
    device.hostname = form.hostname or device.hostname
    device.description = call.text("description", device.description)
    device.zone, device.domain = form.settings.get("zone", device.zone), form.settings.get("domain", device.domain)
    return _record(call, device)


@ROUTER.add("GET", "devices/", cost=0.1)
def list_devices(call: Call) -> list[Record]:
    """The devices that the caller may see, by hostname or MAC if any is given."""
    hostnames, macs = call.fields.getlist("hostname"), call.fields.getlist("mac_address")
    return [
        _record(call, device)
        for device in call.site.devices.values()
        if (call.user.admin or device.owner == call.user.name)
        and (not hostnames or device.hostname in hostnames)
        and (not macs or any(nic.mac in macs for nic in device.interfaces))
    ]


@ROUTER.add("POST", "devices/", cost=0.2)
def create_device(call: Call) -> Record:
    """Add a device. It shares hostnames and MACs with machines."""
    site, form = call.site, NodeForm(call, None)
    macs = form.macs()
    if not macs:
        form.errors.setdefault("mac_addresses", [REQUIRED])
    form.check()
    system_id = site.system_id(site.next_id("machine"))
    device = site.devices[system_id] = Device(system_id, f"node-{system_id}", call.user.name, site.default_domain)
    device.interfaces = [
        Interface(site.next_id("interface"), f"eth{n}", mac, on_device=True) for n, mac in enumerate(macs)
    ]
    return _save(call, form, device)


@ROUTER.add("GET", _DEVICE)
def read_device(call: Call) -> Record:
    """One device."""
    return _record(call, _device(call))


@ROUTER.add("PUT", _DEVICE, cost=0.1)
def update_device(call: Call) -> Record:
    """Change a device's name, domain, zone or description."""
    device = _device(call)
    form = NodeForm(call, device)
    form.check()
    return _save(call, form, device)
