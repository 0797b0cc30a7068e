"""Block devices, partitions and what is built of them, as the API shows them."""

from __future__ import annotations

from maasflow.sim.storage import TABLE_OVERHEAD, Assembly, BlockDevice, Filesystem, Partition, Storage, Volume
from maasflow.sim.wire import API, Record

_USES = {
    "lvm-pv": "LVM volume",
    "raid": "Active {} device",
    "raid-spare": "Spare {} device",
    "bcache-cache": "Cache device",
    "bcache-backing": "Backing device",
}
_LISTS = {"raids": "raid", "volume_groups": "volume-group", "bcaches": "bcache", "cache_sets": "bcache-cache-set"}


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
    return {key: record[key] for key in ("id", "system_id", "name", "uuid", "size", "available_size", "used_size")} | {
        "resource_uri": record["resource_uri"]
    }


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
