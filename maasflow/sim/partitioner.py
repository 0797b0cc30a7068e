"""Builds and deletes a machine's partitions, RAID, LVM and bcache, and applies MAAS's storage layouts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from maasflow.sim.http import Refusal, invalid
from maasflow.sim.storage import ALIGNMENT, Assembly, BlockDevice, Filesystem, Partition, Storage, Volume, aligned

# The fewest members of each level.
RAID_LEVELS = {"raid-0": 2, "raid-1": 2, "raid-5": 3, "raid-6": 4, "raid-10": 3}
CACHE_MODES = ("writeback", "writethrough", "writearound")
NOUNS = {"raid": "RAID", "volume-group": "volume group", "bcache": "Bcache", "bcache-cache-set": "cache set"}


def noun(volume: Volume) -> str:
    """What MAAS calls a volume in a refusal."""
    return "partition" if isinstance(volume, Partition) else "block device"


@dataclass
class Partitioner:
    """Changes one machine's storage."""

    storage: Storage
    next_id: Callable[[str], int]

    def partition(self, device: BlockDevice, size: int | None = None, *, bootable: bool = False) -> Partition:
        """Add a partition, rounded down. With no size it takes the rest."""
        if device.kind in ("volume-group", "bcache"):
            what = "Bcache" if device.kind == "bcache" else "logical"
            raise invalid("block_device", f"Cannot create a partition table on a {what} volume.")
        size = device.unpartitioned if size is None else aligned(size)
        if size < ALIGNMENT:
            raise invalid("size", f"Ensure this value is greater than or equal to {ALIGNMENT}.")
        if size > device.unpartitioned:
            raise invalid("size", "Partition cannot be saved; not enough free space on the block device.")
        device.partitions.append(Partition(self.next_id("partition"), device, size, bootable))
        return device.partitions[-1]

    def format(self, volume: Volume, filesystem: Filesystem) -> None:
        """Replace a volume's filesystem, even a mounted one."""
        if (old := volume.filesystem) and old.assembly:
            raise invalid("__all__", f"Cannot format a {noun(volume)} that has a filesystem type of {old.fstype}.")
        if volume is self.storage.boot_disk:
            raise invalid(
                "__all__",
                "Cannot place filesystem directly on the boot disk. "
                "Create a partition on the boot disk first and then format the partition.",
            )
        volume.filesystem = filesystem

    def raid(self, name: str, level: str, members: Sequence[Volume], spares: Sequence[Volume] = ()) -> Assembly:
        """Make a RAID set. If the whole boot disk is in it, every whole disk gets one partition instead."""
        if len(members) < RAID_LEVELS[level] or (level == "raid-0" and spares):
            rest = "no spares" if level == "raid-0" else "any number of spares"
            rule = f"must have at least {RAID_LEVELS[level]} raid devices and {rest}"
            raise invalid("__all__", f"RAID level {level.removeprefix('raid-')} {rule}.")
        if self.storage.boot_disk in (*members, *spares):
            members, spares = (
                [self.partition(volume) if isinstance(volume, BlockDevice) else volume for volume in volumes]
                for volumes in (members, spares)
            )
        raid = self._assemble("raid", name or self._unused("md"), members, "raid")
        raid.mode, raid.spares = level, list(spares)
        for spare in spares:
            self.format(spare, Filesystem("raid-spare", assembly=raid))
        self._provide(raid, raid.name, raid.size)
        return raid

    def volume_group(self, name: str, members: Sequence[Volume]) -> Assembly:
        """Make a volume group."""
        return self._assemble("volume-group", name, members, "lvm-pv")

    def logical_volume(self, group: Assembly, name: str, size: int | None) -> BlockDevice:
        """Add a logical volume, rounded down. With no size it takes the rest."""
        free = self.storage.free_in(group)
        size = free if size is None else aligned(size)
        if size > free:
            raise invalid(
                "__all__", f"There is not enough free space ({size / 1e9:.1f} GB) on volume group {group.name}."
            )
        return self._provide(group, name, size)

    def cache_set(self, volume: Volume) -> Assembly:
        """Make a cache set."""
        return self._assemble("bcache-cache-set", self._unused("cache"), [volume], "bcache-cache")

    def bcache(self, name: str, backing: Volume, cache_set: Assembly, mode: str) -> Assembly:
        """Put a cache set in front of a volume."""
        if isinstance(backing, BlockDevice) and backing.kind == "volume-group":
            raise invalid("__all__", "Bcache cannot use a logical volume as a backing device.")
        bcache = self._assemble("bcache", name or self._unused("bcache"), [backing], "bcache-backing")
        bcache.mode, bcache.cache_set = mode, cache_set
        self._provide(bcache, bcache.name, bcache.size)
        return bcache

    def delete(self, volume: Volume) -> None:
        """Delete a partition or a block device. A RAID set or a bcache goes with its device."""
        assembly = volume.filesystem and volume.filesystem.assembly
        if assembly and assembly.kind != "bcache-cache-set":
            raise invalid("__all__", f"Cannot delete {noun(volume)} because its part of a {NOUNS[assembly.kind]}.")
        if isinstance(volume, BlockDevice) and volume.source and volume.kind != "volume-group":
            self.take_down(volume.source)
        else:
            self.drop(volume)

    def dissolve(self, assembly: Assembly) -> None:
        """Delete an assembly, or refuse if MAAS counts it as in use."""
        if assembly.kind == "volume-group" and self.storage.provided_by(assembly):
            raise invalid("__all__", "This volume group has logical volumes; it cannot be deleted.")
        if any(other.cache_set is assembly for other in self.storage.assemblies):
            raise Refusal(400, "Cannot delete cache set; it's currently in use.")
        self.take_down(assembly)

    def take_down(self, assembly: Assembly) -> None:
        """Delete an assembly and everything built on it, and free its members."""
        storage = self.storage
        storage.assemblies = [other for other in storage.assemblies if other is not assembly]
        for volume in assembly.members + assembly.spares:
            volume.filesystem = None
        for bcache in [other for other in storage.assemblies if other.cache_set is assembly]:
            self.take_down(bcache)
        for device in storage.provided_by(assembly):
            self.drop(device)

    def drop(self, volume: Volume) -> None:
        """Delete a volume and everything built on it."""
        if volume.filesystem and volume.filesystem.assembly:
            self.take_down(volume.filesystem.assembly)
        if isinstance(volume, Partition):
            volume.device.partitions.remove(volume)
            return
        for partition in volume.partitions[:]:
            self.drop(partition)
        storage = self.storage
        storage.devices = [device for device in storage.devices if device is not volume]
        if storage.boot_disk is volume:
            storage.boot_disk = next(iter(storage.disks), None)

    def _unused(self, prefix: str) -> str:
        taken = {assembly.name for assembly in self.storage.assemblies}
        return next(name for number in count() if (name := f"{prefix}{number}") not in taken)

    def _assemble(self, kind: str, name: str, members: Sequence[Volume], fstype: str) -> Assembly:
        boot = self.storage.boot_disk
        members = [self.partition(boot) if boot and volume is boot else volume for volume in members]
        assembly = Assembly(self.next_id("assembly"), kind, name, members)
        for member in members:
            self.format(member, Filesystem(fstype, assembly=assembly))
        self.storage.assemblies.append(assembly)
        return assembly

    def _provide(self, assembly: Assembly, name: str, size: int) -> BlockDevice:
        # It is a logical volume's own name that must be unique, so two groups cannot each have an lv0.
        if any(device.name == name for device in self.storage.devices):
            raise invalid("__all__", "Block device with this Node config and Name already exists.")
        self.storage.devices.append(BlockDevice(self.next_id("device"), name, size, source=assembly))
        return self.storage.devices[-1]


EFI_SIZE = 512 * 2**20
_BCACHE_BOOT_SIZE = 2**30


@dataclass(frozen=True)
class LayoutOptions:
    """The options of a layout. A size of None means the remaining space or, for /boot, no partition."""

    boot_size: int | None = None
    root_size: int | None = None
    root_device: BlockDevice | None = None
    vg_name: str = ""
    lv_name: str = ""
    lv_size: int | None = None
    cache_mode: str = ""
    cache_size: int | None = None
    cache_no_part: bool = False


def cache_disk(storage: Storage) -> BlockDevice | None:
    """The disk that the bcache layout caches on: the smallest SSD that is not the boot disk."""
    ssds = [disk for disk in storage.disks if "ssd" in disk.tags and disk is not storage.boot_disk]
    return min(ssds, key=lambda disk: disk.size, default=None)


def lay_out(partitioner: Partitioner, layout: str, options: LayoutOptions, *, uefi: bool) -> None:
    """Replace a machine's layout. With no disk to cache on, bcache falls back to flat."""
    storage = partitioner.storage
    storage.clear()
    boot = storage.boot_disk
    if boot is None or layout == "blank":
        return
    cache = cache_disk(storage) if layout == "bcache" else None
    if uefi:
        partitioner.partition(boot, EFI_SIZE, bootable=True).filesystem = Filesystem("fat32", "efi", "/boot/efi")
    if size := options.boot_size or (_BCACHE_BOOT_SIZE if cache else None):
        partitioner.partition(boot, size, bootable=True).filesystem = Filesystem("ext4", "boot", "/boot")
    root: Volume = partitioner.partition(options.root_device or boot, options.root_size)
    if layout == "lvm":
        group = partitioner.volume_group(options.vg_name or "vgroot", [root])
        root = partitioner.logical_volume(group, options.lv_name or "lvroot", options.lv_size)
    elif cache:
        fast = cache if options.cache_no_part else partitioner.partition(cache, options.cache_size)
        bcache = partitioner.bcache("", root, partitioner.cache_set(fast), options.cache_mode or "writethrough")
        root = storage.provided_by(bcache)[0]
    root.filesystem = Filesystem("ext4", "root", "/")
