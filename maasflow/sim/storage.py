"""A machine's block devices, partitions, filesystems and RAID sets, and the records of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from maasflow.sim.wire import API, Record

ALIGNMENT = 4 * 2**20
TABLE_OVERHEAD = 5 * 2**20
EFI_SIZE = 512 * 2**20


@dataclass(eq=False)
class Filesystem:
    """What a disk or a partition is formatted as."""

    fstype: str
    label: str | None = None
    mount_point: str | None = None
    mount_options: str | None = None


@dataclass(eq=False)
class Partition:
    """A partition of a block device."""

    id: int
    size: int
    bootable: bool = False
    filesystem: Filesystem | None = None
    tags: list[str] = field(default_factory=list)


@dataclass(eq=False)
class BlockDevice:
    """A disk, or a virtual device made of others."""

    id: int
    name: str
    size: int
    type: str = "physical"
    model: str | None = None
    serial: str | None = None
    tags: list[str] = field(default_factory=list)
    partitions: list[Partition] = field(default_factory=list)
    filesystem: Filesystem | None = None

    @property
    def available_size(self) -> int:
        """The bytes that a new partition could have."""
        if self.filesystem:
            return 0
        free = self.size - TABLE_OVERHEAD - sum(partition.size for partition in self.partitions)
        return max(0, free - free % ALIGNMENT)

    @property
    def id_path(self) -> str | None:
        """The name that survives a reboot."""
        return f"/dev/disk/by-id/wwn-{self.serial}" if self.type == "physical" else None


@dataclass(eq=False)
class Raid:
    """A software RAID set of whole disks."""

    id: int
    level: str
    members: list[BlockDevice]
    device: BlockDevice


@dataclass(eq=False)
class Storage:
    """All the storage of one machine."""

    devices: list[BlockDevice] = field(default_factory=list)
    raids: list[Raid] = field(default_factory=list)
    boot_disk: BlockDevice | None = None

    @property
    def disks(self) -> list[BlockDevice]:
        """The physical devices."""
        return [device for device in self.devices if device.type == "physical"]

    @property
    def mount_points(self) -> set[str]:
        """Everywhere that a filesystem is mounted."""
        filesystems = [device.filesystem for device in self.devices]
        filesystems += [partition.filesystem for device in self.devices for partition in device.partitions]
        return {filesystem.mount_point for filesystem in filesystems if filesystem and filesystem.mount_point}

    def clear(self) -> None:
        """Forget the layout, and keep the disks."""
        self.devices, self.raids = self.disks, []
        for disk in self.devices:
            disk.partitions, disk.filesystem = [], None

    def lay_out_flat(self, next_id: Callable[[str], int]) -> None:
        """MAAS's default: an EFI partition and a root partition that fill the boot disk."""
        self.clear()
        if disk := self.boot_disk:
            efi, root = Filesystem("fat32", "efi", "/boot/efi"), Filesystem("ext4", "root", "/")
            disk.partitions.append(Partition(next_id("partition"), EFI_SIZE, bootable=True, filesystem=efi))
            disk.partitions.append(Partition(next_id("partition"), disk.available_size, filesystem=root))


def _uuid(kind: int, number: int) -> str:
    return f"{kind:08x}-0000-4000-8000-{number:012x}"


def _contents(filesystem: Filesystem | None, uuid: str) -> Record:
    if filesystem is None:
        return {"filesystem": None, "used_for": "Unused"}
    if filesystem.mount_point:
        use = f"{filesystem.fstype} formatted filesystem mounted at {filesystem.mount_point}"
    else:
        use = f"Unmounted {filesystem.fstype} formatted filesystem"
    return {"filesystem": {**vars(filesystem), "uuid": uuid}, "used_for": use}


def partition_record(partition: Partition, device: BlockDevice, system_id: str) -> Record:
    """A partition as the API shows it."""
    return {
        "id": partition.id,
        "system_id": system_id,
        "device_id": device.id,
        "type": "partition",
        "uuid": _uuid(1, partition.id),
        "size": partition.size,
        "bootable": partition.bootable,
        "tags": partition.tags,
        "path": f"/dev/disk/by-dname/{device.name}-part{device.partitions.index(partition) + 1}",
        **_contents(partition.filesystem, _uuid(2, partition.id)),
        "resource_uri": f"{API}nodes/{system_id}/blockdevices/{device.id}/partition/{partition.id}",
    }


def device_record(device: BlockDevice, storage: Storage, system_id: str) -> Record:
    """A block device as the API shows it."""
    physical, count = device.type == "physical", len(device.partitions)
    record = {
        "id": device.id,
        "system_id": system_id,
        "name": device.name,
        "type": device.type,
        "uuid": None if physical else _uuid(3, device.id),
        "model": device.model,
        "serial": device.serial,
        "id_path": device.id_path,
        "path": f"/dev/disk/by-dname/{device.name}",
        "size": device.size,
        "block_size": 512,
        "available_size": device.available_size,
        "used_size": device.size if device.filesystem else 0,
        "tags": device.tags,
        "partition_table_type": "GPT" if count else None,
        "partitions": [partition_record(partition, device, system_id) for partition in device.partitions],
        **_contents(device.filesystem, _uuid(4, device.id)),
        "firmware_version": None,
        "numa_node": 0 if physical else None,
        "storage_pool": None,
        "resource_uri": f"{API}nodes/{system_id}/blockdevices/{device.id}/",
    }
    if count:
        record["used_size"] = TABLE_OVERHEAD + sum(partition.size for partition in device.partitions)
        record["used_for"] = f"GPT partitioned with {count} partition{'s' if count > 1 else ''}"
    for raid in storage.raids:
        if device in raid.members:
            record["used_for"] = f"Active {raid.level} device for {raid.device.name}"
    return record


def storage_fields(storage: Storage, system_id: str) -> Record:
    """The part of a machine's record that is about storage."""
    devices = {device: device_record(device, storage, system_id) for device in storage.devices}
    return {
        "blockdevice_set": list(devices.values()),
        "physicalblockdevice_set": [record for device, record in devices.items() if device.type == "physical"],
        "virtualblockdevice_set": [record for device, record in devices.items() if device.type == "virtual"],
        "boot_disk": storage.boot_disk and devices[storage.boot_disk],
        "storage": sum(disk.size for disk in storage.disks) / 1e6,
        "raids": [{"id": raid.id, "system_id": system_id, "__incomplete__": True} for raid in storage.raids],
        "volume_groups": [],
        "bcaches": [],
        "cache_sets": [],
        "special_filesystems": [],
    }
