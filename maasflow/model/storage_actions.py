"""The writes that change a machine's storage. Sizes are in bytes."""

from dataclasses import dataclass

from maasflow.model.actions import StorageChange
from maasflow.model.disks import Group, Place, aligned, in_units
from maasflow.model.storage import Layout

#: Marks the disks of a fio step, where they are several but not all.
FIO_TAG = "maasflow-fio"


@dataclass(frozen=True)
class TagDisk(StorageChange):
    """Give a physical disk FIO_TAG."""

    name = "tag-disk"
    disk: str

    @property
    def summary(self) -> str:
        return f"add tag {FIO_TAG} to {self.disk}"


@dataclass(frozen=True)
class UntagDisk(StorageChange):
    """Take FIO_TAG from a physical disk."""

    name = "untag-disk"
    disk: str

    @property
    def summary(self) -> str:
        return f"remove tag {FIO_TAG} from {self.disk}"


@dataclass(frozen=True)
class SetBootDisk(StorageChange):
    """Choose the disk that gets the boot loader."""

    name = "set-boot-disk"
    disk: str

    @property
    def summary(self) -> str:
        return f"boot from {self.disk}"


@dataclass(frozen=True)
class SetLayout(StorageChange):
    """Replace every disk's layout with one of MAAS's built-in layouts. The fields have MAAS's names."""

    name = "set-layout"
    destructive = True
    layout: Layout
    root_device: str | None = None
    root_size: int | None = None
    boot_size: int | None = None
    vg_name: str | None = None
    lv_name: str | None = None
    lv_size: int | None = None
    cache_device: str | None = None
    cache_mode: str | None = None
    cache_size: int | None = None
    cache_no_part: bool | None = None

    @property
    def summary(self) -> str:
        if self.layout is Layout.BLANK:
            return "clear MAAS's storage layout"
        details = [
            self.boot_size and f"/boot of {_as_asked(self.boot_size)}",
            self.root_size and f"root partition of {_as_asked(self.root_size)}",
            self.vg_name and f"volume {self.vg_name}-{self.lv_name}{_of(self.lv_size)}",
            self.cache_device and f"cache{_of(self.cache_size)} on {self.cache_device}",
            self.cache_mode,
        ]
        layout = f"replace MAAS's storage layout with {self.layout.value} on {self.root_device}"
        return ", ".join([layout, *map(str, filter(None, details))])


def _as_asked(size: int) -> str:
    """The round size, such as 8G, that MAAS aligns down to this one; else the size itself."""
    above = size + -size % 10**8
    return in_units(above if aligned(above) == size else size)


def _of(size: int | None) -> str:
    return f" of {_as_asked(size)}" if size else ""


@dataclass(frozen=True)
class AddAction(StorageChange):
    """A write that adds one object. A layout is a list of these, with at most one of each class at a place."""

    place: Place


@dataclass(frozen=True)
class AddSizedAction(AddAction):
    """Add a partition or a volume."""

    size: int
    rest: bool = False  # it takes the remaining space, and `size` is our estimate of that

    @property
    def extent(self) -> str:
        """Its size in words."""
        return f"the remaining {in_units(self.size)}" if self.rest else _as_asked(self.size)


@dataclass(frozen=True)
class AddPartition(AddSizedAction):
    """Add a partition after the device's last."""

    name = "add-partition"
    bootable: bool = False

    @property
    def summary(self) -> str:
        return f"add {'bootable ' if self.bootable else ''}partition {self.place} of {self.extent}"


@dataclass(frozen=True)
class AddVolume(AddSizedAction):
    """Add a logical volume. Its place is GROUP-NAME."""

    name = "add-volume"
    group: str = ""

    @property
    def summary(self) -> str:
        return f"add volume {self.place} of {self.extent}"


@dataclass(frozen=True)
class AddGroup(AddAction):
    """Add a RAID set, a volume group, a cache set, or a bcache on the only cache set."""

    name = "add-disk-group"
    group: Group

    @property
    def summary(self) -> str:
        group = self.group
        how = f" ({group.kind if group.is_raid else group.cache_mode})" if group.is_raid or group.cache_mode else ""
        spares = f", with spare {', '.join(map(str, group.spares))}" if group.spares else ""
        return f"add {group}{how} on {', '.join(map(str, group.members))}{spares}"


@dataclass(frozen=True)
class Format(AddAction):
    """Give a device or partition a file system, which the deployment creates."""

    name = "format"
    type: str
    label: str | None = None

    @property
    def summary(self) -> str:
        return f"format {self.place} as {self.type}" + (f" with the label {self.label}" if self.label else "")


@dataclass(frozen=True)
class Mount(AddAction):
    """Mount a file system, or enable swap."""

    name = "mount"
    point: str
    options: str | None = None

    @property
    def summary(self) -> str:
        where = "as swap" if self.point == "none" else f"at {self.point}"
        return f"mount {self.place} {where}" + (f" with {self.options}" if self.options else "")


@dataclass(frozen=True)
class Remove(StorageChange):
    """Undo an AddAction. Whatever was built on its object is already gone, or is removed with it."""

    name = "remove-storage"
    destructive = True
    added: AddAction

    @property
    def summary(self) -> str:
        added = self.added
        if isinstance(added, AddGroup):
            return f"remove {added.group}"
        verbs = {Mount: "unmount", Format: "unformat", AddVolume: "remove volume", AddPartition: "remove partition"}
        return f"{verbs[type(added)]} {added.place}"
