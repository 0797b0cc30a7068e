"""The storage that the pillar asks for on one machine. None means that the pillar does not say."""

from dataclasses import dataclass
from enum import Enum

from maasflow.model.matching import Operator, is_glob


class Layout(str, Enum):
    """MAAS's own layouts, and CUSTOM: every disk is cleared, and only the spec's devices are built."""

    FLAT = "flat"
    LVM = "lvm"
    BCACHE = "bcache"
    BLANK = "blank"
    CUSTOM = "custom"


@dataclass(frozen=True)
class Size:
    """Bytes, or a percentage of the device or volume group that holds it."""

    amount: int
    percent: bool = False


#: The remaining space.
REST = Size(100, percent=True)


@dataclass(frozen=True)
class DiskSelector:
    """Selects a physical disk that matches every field that is set. The name, serial and model are globs."""

    name: str | None = None
    serial: str | None = None
    model: str | None = None
    tags: tuple[str, ...] = ()
    size: int | None = None  # bytes, as on the label: a real disk is a little off
    key: str | None = None  # instead of the other fields: the disk that the DiskSpec with this key selects
    size_operator: Operator = Operator.EQUAL

    @property
    def is_pattern(self) -> bool:
        """True if it has a glob or an operator."""
        texts = (self.name, self.serial, self.model)
        return self.size_operator is not Operator.EQUAL or any(is_glob(text) for text in texts if text)


@dataclass(frozen=True)
class Filesystem:
    """A file system, and where it is mounted. Swap that is in use has the mount point "none", as in MAAS."""

    type: str
    mount: str | None = None
    options: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class PartitionSpec:
    """One partition."""

    size: Size
    filesystem: Filesystem | None = None
    bootable: bool = False


@dataclass(frozen=True)
class VolumeSpec:
    """One logical volume. MAAS calls it GROUP-NAME."""

    name: str
    size: Size
    filesystem: Filesystem | None = None


@dataclass(frozen=True)
class Member:
    """A member of a RAID set or volume group: a whole device, or one of its partitions or volumes."""

    device: str  # the key of an earlier device
    partition: int | None = None  # a position in its `partitions`, from 1; MAAS may number them otherwise
    volume: str | None = None


@dataclass(frozen=True)
class DiskSpec:
    """A physical disk. No two in a layout may be given the same one."""

    key: str
    selector: DiskSelector
    partitions: tuple[PartitionSpec, ...] = ()
    filesystem: Filesystem | None = None  # on the whole disk


@dataclass(frozen=True)
class RaidSpec:
    """A RAID set. Its key is its name in MAAS."""

    key: str
    level: int
    members: tuple[Member, ...]
    spares: tuple[Member, ...] = ()
    partitions: tuple[PartitionSpec, ...] = ()
    filesystem: Filesystem | None = None  # on the whole set


@dataclass(frozen=True)
class VolumeGroupSpec:
    """A volume group. Its key is its name in MAAS. A volume that takes the rest comes last."""

    key: str
    members: tuple[Member, ...]
    volumes: tuple[VolumeSpec, ...] = ()


DeviceSpec = DiskSpec | RaidSpec | VolumeGroupSpec


@dataclass(frozen=True)
class StorageSpec:
    """A layout, then devices on the disks that it leaves free. With no layout, other disks stay as they are."""

    layout: Layout | None = None
    devices: tuple[DeviceSpec, ...] = ()  # members first; every disk that a member names is here
    bootable_device: DiskSelector | None = None
    # The rest is set only for the layouts of MAAS that take it.
    root_device: DiskSelector | None = None
    root_size: Size | None = None
    boot_size: Size | None = None
    volume_group: str | None = None
    volume_name: str | None = None
    volume_size: Size | None = None
    cache_device: DiskSelector | None = None
    cache_mode: str | None = None
    cache_size: Size | None = None
    cache_no_part: bool | None = None
