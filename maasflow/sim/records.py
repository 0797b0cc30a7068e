"""The records of a machine and of the groups that it belongs to."""

from __future__ import annotations

from urllib.parse import quote

from maasflow.sim.machine import Machine
from maasflow.sim.network import interface_record
from maasflow.sim.scripts import Kind, overall
from maasflow.sim.site import Group, Site
from maasflow.sim.status import Status
from maasflow.sim.storage_records import storage_fields
from maasflow.sim.wire import API, Record
from maasflow.sim.wiring import default_gateways

_HARDWARE_INFO = {
    f"{part}_{detail}": "Unknown"
    for part, details in {
        "system": "vendor product family version sku serial",
        "cpu": "model",
        "mainboard": "vendor product serial version firmware_vendor firmware_date firmware_version",
        "chassis": "vendor type serial version",
    }.items()
    for detail in details.split()
}
_CONSTANT: Record = {
    "address_ttl": None,
    "cpu_speed": 0,
    "disable_ipv4": False,
    "enable_hw_sync": False,
    "ephemeral_deploy": False,
    "hardware_info": _HARDWARE_INFO,
    "hardware_uuid": None,
    "last_sync": None,
    "next_sync": None,
    "node_type": 0,
    "node_type_name": "Machine",
    "parent": None,
    "swap_size": None,
    "sync_interval": None,
}


def group_record(kind: str, group: Group) -> Record:
    """A zone, pool, domain or tag as the API shows it."""
    if kind == "tag":
        fields = {"definition": group.definition, "comment": group.description, "kernel_opts": group.kernel_opts}
        return {"name": group.name, **fields, "resource_uri": f"{API}tags/{group.name}/"}
    record: Record = {"name": group.name, "id": group.id}
    if kind == "domain":
        record |= {"authoritative": group.authoritative, "ttl": group.ttl, "is_default": group.is_default}
        return record | {"resource_record_count": 0, "resource_uri": f"{API}domains/{group.id}/"}
    path = f"zones/{quote(group.name)}" if kind == "zone" else f"resourcepool/{group.id}"
    return record | {"description": group.description, "resource_uri": f"{API}{path}/"}


def _script_fields(machine: Machine) -> Record:
    record: Record = {}
    for kind in Kind:
        current = machine.current.get(kind)
        record[f"current_{kind.name.lower()}_result_id"] = current and current.id
    # MAAS sums up the latest run of each script, whichever set it was in.
    tests = {
        (result.name, result.disk): result
        for results in machine.results
        if results.kind is Kind.TESTING
        for result in results.results
    }
    commissioning = machine.current.get(Kind.COMMISSIONING)
    groups = {"commissioning": commissioning.results if commissioning else [], "testing": list(tests.values())}
    for part in ("cpu", "memory", "network", "storage", "interface", "other"):
        groups[f"{part}_test"] = [result for result in groups["testing"] if part in result.tags]
    for name, results in groups.items():
        record[f"{name}_status"], record[f"{name}_status_name"] = overall(results)
    return record


def _network_fields(machine: Machine) -> Record:
    interfaces = {nic: interface_record(nic, machine.interfaces, machine.system_id) for nic in machine.interfaces}
    links = [link for interface in machine.interfaces for link in interface.links]
    return {
        "interface_set": list(interfaces.values()),
        "boot_interface": machine.boot_interface and interfaces[machine.boot_interface],
        "ip_addresses": [link.ip_address for link in links if link.ip_address],
        "default_gateways": default_gateways(machine.interfaces, machine.boot_interface),
    }


def machine_record(site: Site, machine: Machine) -> Record:
    """A machine as the API shows it. Like MAAS 3.4's, it has no `agent_name` and no `error_description`."""
    cores, memory = (8, 16384) if machine.probed else (0, 0)
    return {
        "system_id": machine.system_id,
        "hostname": machine.hostname,
        "fqdn": f"{machine.hostname}.{machine.domain}",
        "description": machine.description,
        "status": machine.status.value,
        "status_name": machine.status.label,
        "status_message": machine.status_message,
        "status_action": machine.status_message and "",
        "owner": machine.owner,
        "locked": machine.locked,
        "architecture": machine.architecture,
        "osystem": machine.osystem,
        "distro_series": machine.distro_series,
        "hwe_kernel": machine.hwe_kernel,
        "min_hwe_kernel": machine.min_hwe_kernel,
        "netboot": machine.status is not Status.DEPLOYED,
        "power_type": machine.power_type,
        "power_state": machine.power_state,
        "tag_names": machine.tags,
        "owner_data": machine.annotations,
        "workload_annotations": machine.annotations,
        "pod": {"id": 1, "name": machine.pod, "resource_uri": f"{API}pods/1/"} if machine.pod else None,
        "virtualmachine_id": machine.number if machine.pod else None,
        "cpu_count": cores,
        "memory": memory,
        "numanode_set": [{"index": 0, "memory": memory, "cores": list(range(cores)), "hugepages_set": []}],
        "bios_boot_method": machine.boot_method,
        **{kind: group_record(kind, site.groups[kind][getattr(machine, kind)]) for kind in ("zone", "pool", "domain")},
        **_script_fields(machine),
        **_network_fields(machine),
        **storage_fields(machine.storage, machine.system_id),
        **_CONSTANT,
        "resource_uri": f"{API}machines/{machine.system_id}/",
    }
