"""The API records of machines, their storage, and zones, pools, domains and tags."""

from urllib.parse import quote

from maasflow.sim.http import API, Record
from maasflow.sim.interfaces import default_gateways
from maasflow.sim.machine import Machine
from maasflow.sim.network import interface_record
from maasflow.sim.scripts import Kind, overall
from maasflow.sim.site import Group, Site
from maasflow.sim.status import Status
from maasflow.sim.storage import TABLE_OVERHEAD, Assembly, BlockDevice, Filesystem, Partition, Storage, Volume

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
_USES = {
    "lvm-pv": "LVM volume",
    "raid": "Active {} device",
    "raid-spare": "Spare {} device",
    "bcache-cache": "Cache device",
    "bcache-backing": "Backing device",
}
_LISTS = {"raids": "raid", "volume_groups": "volume-group", "bcaches": "bcache", "cache_sets": "bcache-cache-set"}
_CONSTANT: Record = {
    "address_ttl": None,
    "cpu_speed": 0,
    "disable_ipv4": False,
    "hardware_uuid": None,
    "last_sync": None,
    "next_sync": None,
    "node_type": 0,
    "node_type_name": "Machine",
    "parent": None,
    "swap_size": None,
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
        # A new set of tests deletes the older storage tests that never got a disk.
        if result.disk or "storage" not in result.tags or results is machine.current[Kind.TESTING]
    }
    commissioning = machine.current.get(Kind.COMMISSIONING)
    groups = {"commissioning": commissioning.results if commissioning else [], "testing": list(tests.values())}
    for part in ("cpu", "memory", "network", "storage", "interface"):
        groups[f"{part}_test"] = [result for result in groups["testing"] if part in result.tags]
    groups["other_test"] = [result for result in groups["testing"] if "node" in result.tags]
    for name, results in groups.items():
        record[f"{name}_status"], record[f"{name}_status_name"] = overall(results)
    return record


def _hardware_info(machine: Machine) -> Record:
    if not (found := machine.probed):
        return _HARDWARE_INFO
    info = {
        "system_product": found.product,
        "system_serial": found.serial,
        "mainboard_firmware_version": found.firmware,
    }
    # MAAS drops these two placeholders, and shows every other.
    return _HARDWARE_INFO | {
        key: text for key, text in info.items() if text and text.lower() not in ("0123456789", "none")
    }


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
    """A machine as the API shows it. Like MAAS's, it has no `agent_name`."""
    cores, memory = machine.cpu_count, machine.memory
    return {
        "system_id": machine.system_id,
        "hostname": machine.hostname,
        "fqdn": f"{machine.hostname}.{machine.domain}",
        "description": machine.description,
        "status": machine.status.value,
        "status_name": machine.status.label,
        "status_message": machine.status_message,
        "current_installation_result_id": results.id if (results := machine.current.get(Kind.INSTALLATION)) else None,
        "status_action": machine.status_message and "",
        "owner": machine.owner,
        "locked": machine.locked,
        "architecture": machine.architecture,
        "osystem": machine.osystem,
        "distro_series": machine.distro_series,
        "hwe_kernel": machine.hwe_kernel,
        "min_hwe_kernel": machine.min_hwe_kernel,
        "netboot": machine.status is not Status.DEPLOYED or machine.ephemeral_deploy,
        "ephemeral_deploy": machine.ephemeral_deploy,
        "enable_hw_sync": machine.enable_hw_sync,
        "sync_interval": 900 if machine.enable_hw_sync else None,
        **({"error_description": machine.error_description} if site.version >= (3, 5) else {}),
        **({"enable_kernel_crash_dump": False} if site.version >= (3, 6) else {}),
        **({"is_dpu": False} if site.version >= (3, 7) else {}),
        "power_type": machine.power_type,
        "power_state": machine.power_state,
        "tag_names": machine.tags,
        "owner_data": machine.annotations,
        "workload_annotations": machine.annotations,
        "pod": {"id": 1, "name": machine.pod, "resource_uri": f"{API}pods/1/"} if machine.pod else None,
        "virtualmachine_id": machine.number if machine.pod else None,
        "cpu_count": cores,
        "memory": memory,
        "hardware_info": _hardware_info(machine),
        "numanode_set": [{"index": 0, "memory": memory, "cores": list(range(cores)), "hugepages_set": []}],
        "bios_boot_method": machine.boot_method,
        **{kind: group_record(kind, site.groups[kind][getattr(machine, kind)]) for kind in ("zone", "pool", "domain")},
        **_script_fields(machine),
        **_network_fields(machine),
        **storage_fields(machine.storage, machine.system_id),
        **_CONSTANT,
        "resource_uri": f"{API}machines/{machine.system_id}/",
    }


def _uuid(kind: int, number: int) -> str:
    return f"{kind:08x}-0000-4000-8000-{number:012x}"


def _human(size: int) -> str:
    power = min((len(str(size)) - 1) // 3, 6)
    return f"{size / 1000**power:.1f} {' kMGTPE'[power]}B" if power else f"{size} bytes"


def _contents(filesystem: Filesystem | None, uuid: str) -> Record:
    if filesystem is None:
        return {"filesystem": None, "used_for": "Unused"}
    if filesystem.assembly:
        use = f"{_USES[filesystem.fstype].format(filesystem.assembly.mode)} for {filesystem.assembly.name}"
    elif filesystem.mount_point:
        use = f"{filesystem.fstype} formatted filesystem mounted at {filesystem.mount_point}"
    else:
        use = f"Unmounted {filesystem.fstype} formatted filesystem"
    shown = {key: value for key, value in vars(filesystem).items() if key != "assembly"}
    return {"filesystem": {**shown, "uuid": uuid}, "used_for": use}


def _partition_record(partition: Partition, system_id: str) -> Record:
    return {
        "id": partition.id,
        "system_id": system_id,
        "device_id": partition.device.id,
        "type": "partition",
        "uuid": _uuid(1, partition.id),
        "size": partition.size,
        "bootable": partition.bootable,
        "tags": partition.tags,
        "path": f"/dev/disk/by-dname/{partition.full_name}",
        **_contents(partition.filesystem, _uuid(2, partition.id)),
        "resource_uri": f"{API}nodes/{system_id}/blockdevices/{partition.device.id}/partition/{partition.id}",
    }


def _device_record(device: BlockDevice, system_id: str) -> Record:
    count = len(device.partitions)
    record = {
        "id": device.id,
        "system_id": system_id,
        "name": device.full_name,
        "type": device.type,
        "uuid": device.source and _uuid(3, device.id),
        "model": device.model,
        "serial": device.serial,
        "id_path": device.id_path,
        "path": f"/dev/disk/by-dname/{device.full_name}",
        "size": device.size,
        "block_size": 4096 if device.kind == "volume-group" else 512,
        "available_size": 0 if device.filesystem else device.unpartitioned,
        "used_size": device.size if device.filesystem else 0,
        "tags": device.tags,
        "partition_table_type": "GPT" if count else None,
        "partitions": [_partition_record(partition, system_id) for partition in device.partitions],
        **_contents(device.filesystem, _uuid(4, device.id)),
        **({} if device.source else {"firmware_version": None}),
        "numa_node": None if device.source else 0,
        "storage_pool": None,
        "resource_uri": f"{API}nodes/{system_id}/blockdevices/{device.id}/",
    }
    if count and not device.filesystem:
        record["used_size"] = TABLE_OVERHEAD + sum(partition.size for partition in device.partitions)
        record["used_for"] = f"GPT partitioned with {count} partition{'s' if count > 1 else ''}"
    return record


def volume_record(volume: Volume, system_id: str) -> Record:
    """A block device or a partition."""
    return _partition_record(volume, system_id) if isinstance(volume, Partition) else _device_record(volume, system_id)


def new_volume_record(volume: BlockDevice, system_id: str) -> Record:
    """The few fields of a logical volume that MAAS shows when it has made one."""
    record = _device_record(volume, system_id)
    shown = ("id", "system_id", "name", "uuid", "size", "available_size", "used_size", "resource_uri")
    return {key: record[key] for key in shown}


def assembly_record(assembly: Assembly, storage: Storage, system_id: str) -> Record:
    """A RAID set, a volume group, a bcache or a cache set."""
    members, spares, provided = (
        [volume_record(volume, system_id) for volume in volumes]
        for volumes in (assembly.members, assembly.spares, storage.provided_by(assembly))
    )
    record: Record = {"id": assembly.id, "system_id": system_id, "name": assembly.name}
    record["resource_uri"] = f"{API}nodes/{system_id}/{assembly.kind}/{assembly.id}/"
    if assembly.kind == "bcache-cache-set":
        return record | {"cache_device": members[0]}
    sizes = {"size": assembly.size}
    if assembly.cache_set:
        record |= {"backing_device": members[0], "virtual_device": provided[0], "cache_mode": assembly.mode}
        record["cache_set"] = assembly_record(assembly.cache_set, storage, system_id)
    elif assembly.kind == "raid":
        record |= {"level": assembly.mode, "devices": members, "spare_devices": spares, "virtual_device": provided[0]}
    else:
        free = storage.free_in(assembly)
        sizes |= {"available_size": free, "used_size": assembly.size - free}
        record |= {"devices": members, "logical_volumes": provided}
    return (
        record | sizes | {f"human_{key}": _human(size) for key, size in sizes.items()} | {"uuid": _uuid(5, assembly.id)}
    )


def storage_fields(storage: Storage, system_id: str) -> Record:
    """The part of a machine's record that is about storage."""
    devices = {device: _device_record(device, system_id) for device in storage.devices}
    return {
        "blockdevice_set": list(devices.values()),
        "physicalblockdevice_set": [record for device, record in devices.items() if not device.source],
        "virtualblockdevice_set": [record for device, record in devices.items() if device.source],
        "boot_disk": storage.boot_disk and devices[storage.boot_disk],
        "storage": sum(disk.size for disk in storage.disks) / 1e6,
        **{
            key: [{"id": one.id, "system_id": system_id, "__incomplete__": True} for one in storage.of_kind(kind)]
            for key, kind in _LISTS.items()
        },
        "special_filesystems": [],
    }
