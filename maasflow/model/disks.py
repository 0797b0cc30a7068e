"""A machine's storage as MAAS has it, and the arithmetic by which MAAS sizes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from maasflow.model.matching import SIZE_TOLERANCE, Comparison, name_fits, text_fits
from maasflow.model.storage import DiskSelector, Filesystem

MIB = 2**20
GIB = 2**30
#: MAAS rounds every partition and volume down to this.
BLOCK = 4 * MIB
EFI_SIZE = 512 * MIB
_RAID_HEADER = 128 * 1024

# What MAAS's own layouts make.
EFI = Filesystem("fat32", "/boot/efi", label="efi")
BOOT = Filesystem("ext4", "/boot", label="boot")
ROOT = Filesystem("ext4", "/", label="root")
ROOT_GROUP, ROOT_VOLUME, ROOT_BCACHE, ROOT_CACHE = "vgroot", "lvroot", "bcache0", "cache0"

# The kinds of group, beside RAID sets, which are "raid-1" and so on.
LVM, BCACHE, CACHE, VMFS = "lvm", "bcache", "cache", "vmfs"
_NOUNS = {LVM: "volume group", BCACHE: "bcache", CACHE: "cache set", VMFS: "datastore"}


@dataclass(frozen=True, order=True)
class Place:
    """A device by its name in MAAS, or one of its partitions."""

    device: str
    partition: int = 0  # a position, from 1; MAAS may number them otherwise

    def __str__(self) -> str:
        return f"{self.device}-part{self.partition}" if self.partition else self.device


@dataclass(frozen=True)
class Partition:
    """One partition. A group's member has no file system."""

    id: int
    size: int
    filesystem: Filesystem | None = None
    bootable: bool = False


@dataclass(frozen=True)
class Device:
    """A physical disk, or the device of a RAID set, a bcache or a logical volume."""

    id: int
    name: str
    size: int
    filesystem: Filesystem | None = None
    partitions: tuple[Partition, ...] = ()
    group: str | None = None  # the group that provides it; None for a physical disk
    serial: str = ""
    model: str = ""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Group:
    """A RAID set, a volume group, a bcache or a cache set."""

    name: str
    kind: str
    members: tuple[Place, ...] = ()  # sorted, as the spares are
    spares: tuple[Place, ...] = ()
    cache_mode: str | None = None  # a machine's record lacks it

    @property
    def is_raid(self) -> bool:
        """True if it is a RAID set."""
        return self.kind not in _NOUNS

    def __str__(self) -> str:
        return f"{_NOUNS.get(self.kind, 'RAID set')} {self.name}"


@dataclass(frozen=True)
class Storage:
    """All the storage of one machine, in the order in which it was made."""

    devices: tuple[Device, ...] = ()
    groups: tuple[Group, ...] = ()
    boot_method: str = ""  # "uefi", "pxe" and so on; empty if MAAS does not know
    special_mounts: tuple[str, ...] = ()  # tmpfs and ramfs

    @property
    def disks(self) -> tuple[Device, ...]:
        """The physical disks."""
        return tuple(device for device in self.devices if device.group is None)

    def filesystems(self) -> Iterator[tuple[Place, Filesystem]]:
        """Every file system, with its place."""
        for device in self.devices:
            blocks: tuple[Device | Partition, ...] = (device, *device.partitions)
            for position, block in enumerate(blocks):
                if block.filesystem:
                    yield Place(device.name, position), block.filesystem

    def block(self, place: Place) -> Device | Partition:
        """The device or partition at this place, which must exist."""
        device = next(device for device in self.devices if device.name == place.device)
        return device.partitions[place.partition - 1] if place.partition else device

    def disks_under(self, name: str) -> set[str]:
        """The physical disks that hold the device or group of this name."""
        device = next((device for device in self.devices if device.name == name), None)
        if device and device.group is None:
            return {name}
        groups = [group for group in self.groups if group.name == (device.group if device else name)]
        if device:  # a volume group may have the name of the RAID set that it is on
            groups = [group for group in groups if (group.kind == LVM) == (device.group != name)]
        places = (place for group in groups for place in group.members + group.spares)
        return {disk for place in places for disk in self.disks_under(place.device)}


def aligned(size: int) -> int:
    """The size that MAAS gives a partition or volume which asks for this one."""
    return size - size % BLOCK


def table_room(size: int, architecture: str, boot_method: str) -> int:
    """The bytes available for a device's partitions, after the partition table and the boot loader."""
    loader = {"ppc64el": 8, "amd64": int(boot_method != "uefi")}.get(architecture.split("/")[0], 0)
    return aligned(size - (5 + loader) * MIB)


def group_room(sizes: Sequence[int]) -> int:
    """The bytes available for volumes in a volume group whose members have these sizes."""
    return aligned(sum(sizes)) - BLOCK * len(sizes)


def raid_size(level: int, members: Sequence[int], spares: Sequence[int]) -> int:
    """The size of a RAID set on members of these sizes."""
    count, smallest = len(members), min(*members, *spares)
    if level == 0:
        return sum(members) - _RAID_HEADER * count
    halves = {1: 2, 5: 2 * (count - 1), 6: 2 * (count - 2), 10: count}[level]
    return smallest * halves // 2 - _RAID_HEADER


def in_units(size: int) -> str:
    """A size for display, in decimal units as on a disk's label."""
    unit, letter = next((pair for pair in ((10**12, "T"), (10**9, "G")) if size >= pair[0] * 0.9995), (10**6, "M"))
    return f"{size / unit:.4g}{letter}"


def disk_fits(selector: DiskSelector, disk: Device) -> bool:
    """True if the disk has all that the selector asks for."""
    return (
        name_fits(selector.name, disk.name)
        and text_fits(selector.serial, disk.serial)
        and text_fits(selector.model, disk.model)
        and set(selector.tags) <= set(disk.tags)
        and (not selector.size or Comparison(selector.size, selector.size_operator).fits(disk.size, SIZE_TOLERANCE))
    )


def describe_selector(selector: DiskSelector) -> str:
    """What a selector asks for, such as `size <1T and tag ssd`."""
    size = selector.size and selector.size_operator.value + in_units(selector.size)
    asked = {"name": selector.name, "serial": selector.serial, "model": selector.model, "size": size}
    words = [f"{what} {value}" for what, value in asked.items() if value] + [f"tag {tag}" for tag in selector.tags]
    return " and ".join(words)
