"""A machine's block devices, partitions, filesystems, RAID, LVM and bcache, and how MAAS sizes them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field

from maasflow.sim.http import Refusal

# Partitions and LVM extents alike.
ALIGNMENT = 4 * 2**20
TABLE_OVERHEAD = 5 * 2**20
RAID_SUPERBLOCK = 128 * 2**10


def aligned(size: int) -> int:
    """A size rounded down, as MAAS rounds partitions and logical volumes."""
    return size - size % ALIGNMENT


@dataclass(eq=False)
class Filesystem:
    """What a disk or a partition is formatted as, or its mark as a member of an `assembly`."""

    fstype: str
    label: str | None = None
    mount_point: str | None = None
    mount_options: str | None = None
    assembly: Assembly | None = field(default=None, repr=False)


@dataclass(eq=False)
class Partition:
    """A partition of a block device."""

    id: int
    device: BlockDevice = field(repr=False)
    size: int
    bootable: bool = False
    filesystem: Filesystem | None = None
    tags: list[str] = field(default_factory=list)

    @property
    def full_name(self) -> str:
        """Its name, which changes when an earlier partition is deleted."""
        return f"{self.device.full_name}-part{self.device.partitions.index(self) + 1}"


@dataclass(eq=False)
class BlockDevice:
    """A disk, or a virtual device that an assembly, its `source`, provides."""

    id: int
    name: str
    size: int
    model: str | None = None
    serial: str | None = None
    tags: list[str] = field(default_factory=list)
    partitions: list[Partition] = field(default_factory=list)
    filesystem: Filesystem | None = None
    source: Assembly | None = field(default=None, repr=False)

    @property
    def type(self) -> str:
        """Physical or virtual."""
        return "virtual" if self.source else "physical"

    @property
    def kind(self) -> str:
        """The kind of its source, or `disk`."""
        return self.source.kind if self.source else "disk"

    @property
    def full_name(self) -> str:
        """The name that the API shows: a logical volume's starts with its group's."""
        return f"{self.source.name}-{self.name}" if self.source and self.kind == "volume-group" else self.name

    @property
    def unpartitioned(self) -> int:
        """The bytes that a new partition could have."""
        return aligned(self.size - TABLE_OVERHEAD - sum(partition.size for partition in self.partitions))

    @property
    def id_path(self) -> str | None:
        """The name that survives a reboot."""
        return None if self.source else f"/dev/disk/by-id/wwn-{self.serial}"


Volume = BlockDevice | Partition


@dataclass(eq=False)
class Assembly:
    """A `raid`, `volume-group`, `bcache` or `bcache-cache-set`. `mode` is a RAID's level or a bcache's cache mode."""

    id: int
    kind: str
    name: str
    members: list[Volume]
    spares: list[Volume] = field(default_factory=list)
    mode: str = ""
    cache_set: Assembly | None = None

    @property
    def size(self) -> int:
        """The bytes that it provides."""
        sizes, count = [volume.size for volume in self.members + self.spares], len(self.members)
        if self.kind == "volume-group":
            return aligned(sum(sizes)) - count * ALIGNMENT
        if self.kind != "raid":
            return sizes[0]
        if self.mode == "raid-0":
            return sum(sizes) - count * RAID_SUPERBLOCK
        halves = {"raid-1": 2, "raid-5": 2 * (count - 1), "raid-6": 2 * (count - 2), "raid-10": count}[self.mode]
        return min(sizes) * halves // 2 - RAID_SUPERBLOCK


@dataclass(eq=False)
class Storage:
    """All the storage of one machine."""

    devices: list[BlockDevice] = field(default_factory=list)
    assemblies: list[Assembly] = field(default_factory=list)
    boot_disk: BlockDevice | None = None
    _before_claim: dict[Volume, Filesystem | None] = field(default_factory=dict)

    @property
    def disks(self) -> list[BlockDevice]:
        """The physical devices."""
        return [device for device in self.devices if not device.source]

    @property
    def partitions(self) -> list[Partition]:
        """The partitions of every device."""
        return [partition for device in self.devices for partition in device.partitions]

    @property
    def volumes(self) -> list[Volume]:
        """Everything that can hold a filesystem."""
        return [*self.devices, *self.partitions]

    @property
    def raids(self) -> list[Assembly]:
        """The RAID sets."""
        return self.of_kind("raid")

    @property
    def mount_points(self) -> dict[str, Volume]:
        """What is mounted where."""
        return {fs.mount_point: volume for volume in self.volumes if (fs := volume.filesystem) and fs.mount_point}

    def of_kind(self, kind: str) -> list[Assembly]:
        """The assemblies of one kind."""
        return [assembly for assembly in self.assemblies if assembly.kind == kind]

    def provided_by(self, assembly: Assembly) -> list[BlockDevice]:
        """The logical volumes of a group, or the one device of a RAID set or a bcache."""
        return [device for device in self.devices if device.source is assembly]

    def free_in(self, group: Assembly) -> int:
        """The bytes that a new logical volume could have."""
        return group.size - sum(volume.size for volume in self.provided_by(group))

    def clear(self) -> None:
        """Remove the layout, and keep the disks."""
        self.devices, self.assemblies, self._before_claim = self.disks, [], {}
        for disk in self.devices:
            disk.partitions, disk.filesystem = [], None

    def remember_filesystems(self) -> None:
        """Call before an Allocated machine's filesystems change: such a change lasts only until the release."""
        self._before_claim = self._before_claim or {volume: copy(volume.filesystem) for volume in self.volumes}

    def restore_filesystems(self) -> None:
        """Undo what was formatted or mounted while the machine was Allocated."""
        while self._before_claim:
            volume, filesystem = self._before_claim.popitem()
            volume.filesystem = filesystem

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Roll back every step of a change if a later one is refused."""
        before = [
            (match, {key: value[:] if isinstance(value, list) else value for key, value in vars(match).items()})
            for match in (self, *self.volumes)
        ]
        try:
            yield
        except Refusal:
            for match, state in before:
                vars(match).update(state)
            raise


def on_bcache(volume: Volume) -> bool:
    """True if the volume is built on a bcache, directly or not."""
    source = (volume.device if isinstance(volume, Partition) else volume).source
    return source is not None and (source.kind == "bcache" or any(map(on_bcache, source.members)))
