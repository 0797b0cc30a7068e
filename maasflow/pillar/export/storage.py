"""A machine's storage as the `disk_layout` that would build it again."""

from collections.abc import Sequence
from typing import Any

from maasflow.model import disks
from maasflow.model.disks import BLOCK, GIB, MIB, Device, Group, Place, aligned
from maasflow.model.errors import PillarMismatch
from maasflow.model.observed import Machine
from maasflow.model.storage import Filesystem
from maasflow.pillar.sections.disks import FORMAT

_Keys = dict[str, Any]
_REST = "100%"


def storage_of(machine: Machine) -> _Keys:
    """The machine's `disk_layout` key. Raises PillarMismatch for storage that a pillar cannot express."""
    storage = machine.storage
    boot = next((disk for disk in storage.disks if disk.name == machine.boot_disk), None)
    if boot is None:
        return {}
    if storage.special_mounts:
        raise PillarMismatch(f"the pillar cannot express a file system in memory, as at {storage.special_mounts[0]}")
    export = _StorageExport(machine, boot)
    layout, covered = export.own_layout() or ({"type": "custom"}, set())
    tree = export.tree(covered)
    if not covered:
        layout = {"type": "custom" if tree else "blank"}
        if tree:
            export.check_custom()
    # MAAS boots from the first disk unless told otherwise.
    if tree or boot != storage.disks[0] or layout.keys() & {"root_device", "cache_device"}:
        layout["bootable_device"] = export.selector(boot)
    return {"disk_layout": layout | ({"disk": tree} if tree else {})}


class _StorageExport:
    """Converts one machine's storage to pillar keys."""

    def __init__(self, machine: Machine, boot: Device) -> None:
        self._machine, self._storage, self._boot = machine, machine.storage, boot
        self._devices = {device.name: device for device in self._storage.devices}
        self._mounts = {filesystem.mount: place for place, filesystem in self._storage.filesystems()}

    def selector(self, disk: Device) -> _Keys:
        """Select the disk by serial if that is unique, since names can change between boots."""
        unique = [other.serial.casefold() for other in self._storage.disks].count(disk.serial.casefold()) == 1
        return {"serial": disk.serial} if disk.serial and unique else {"name": disk.name}

    def own_layout(self) -> tuple[_Keys, set[str]] | None:
        """The keys for a flat, lvm or bcache layout, and the devices and groups it covers. None if none matches."""
        place = self._mounts.get("/")
        if place is None or self._storage.block(place).filesystem != disks.ROOT:
            return None
        device = self._devices[place.device]
        if device.group is None:
            return self._basic({"type": "flat"}, place, set())
        group = next((group for group in self._storage.groups if group.name == device.group), None)
        if group is None or len(group.members) != 1 or place.partition:
            return None
        if group.kind == disks.LVM and len(self._volumes(group)) == 1:
            volume = device.name.removeprefix(f"{group.name}-")
            keys = {"type": "lvm", "volume_group": group.name, "volume_name": volume}
            keys |= _unless_rest("volume_size", self._volume_sizes(group)[0])
            return self._basic(keys, group.members[0], {group.name}) if device.size >= 3 * GIB else None
        return self._bcache(group) if (group.kind, group.name) == (disks.BCACHE, disks.ROOT_BCACHE) else None

    def _bcache(self, bcache: Group) -> tuple[_Keys, set[str]] | None:
        caches = [group for group in self._storage.groups if group.kind == disks.CACHE]
        if [cache.name for cache in caches] != [disks.ROOT_CACHE] or "/boot" not in self._mounts:
            return None
        disk = self._devices[caches[0].members[0].device]
        if disk.group or len(disk.partitions) > 1 or disk.name in (self._boot.name, bcache.members[0].device):
            return None
        keys: _Keys = {"type": "bcache", "cache_device": self.selector(disk)}
        keys |= {"cache_mode": bcache.cache_mode} if bcache.cache_mode else {}
        keys |= _unless_rest("cache_size", self._sizes(disk)[0]) if disk.partitions else {"cache_no_part": True}
        return self._basic(keys, bcache.members[0], {bcache.name, caches[0].name, disk.name})

    def _basic(self, keys: _Keys, holder: Place, covered: set[str]) -> tuple[_Keys, set[str]] | None:
        """Add what the three layouts share, if the boot disk and the root's disk hold that and nothing else."""
        boot, root = self._boot, self._devices[holder.device]
        if root.group or not holder.partition or holder.partition != len(root.partitions):
            return None
        first, last = list(boot.partitions[:-1] if root == boot else boot.partitions), root.partitions[-1]
        shapes = [(part.filesystem, part.bootable) for part in first]
        has_efi = shapes[:1] == [(disks.EFI, True)] and first[0].size == disks.EFI_SIZE
        has_boot = shapes[has_efi:] == [(disks.BOOT, True)]
        method, architecture = self._storage.boot_method, self._machine.architecture.split("/")[0]
        if (
            len(first) != has_efi + has_boot
            or (method and has_efi != (method == "uefi" and architecture != "ppc64el"))
            or (architecture == "arm64" and not (has_efi or has_boot))
            or (root != boot and (len(root.partitions) > 1 or self._is_used_whole(boot)))
            or last.bootable
            or last.size < 3 * GIB
        ):
            return None
        keys |= {"root_device": self.selector(root)} if root != boot else {}
        keys |= {"boot_size": _size(first[-1].size)} if has_boot else {}
        return keys | _unless_rest("root_size", self._sizes(root)[-1]), {boot.name, root.name, *covered}

    def _is_used_whole(self, disk: Device) -> bool:
        members = (group.members + group.spares for group in self._storage.groups)
        return disk.filesystem is not None or any(Place(disk.name) in places for places in members)

    def check_custom(self) -> None:
        """A custom layout must be one that MAAS would deploy."""
        if "/" not in self._mounts:
            raise PillarMismatch("the pillar cannot express a layout without a root file system")
        if self._storage.boot_method == "uefi" and disks.EFI.mount not in self._mounts:
            raise PillarMismatch("the pillar cannot express a layout without /boot/efi on a UEFI machine")
        if self._is_used_whole(self._boot):
            raise PillarMismatch(f"the pillar cannot express that the boot disk {self._boot.name} has no partitions")

    def tree(self, covered: set[str]) -> _Keys:
        """The `disk` mapping, for all that is in use and not covered."""
        tree: _Keys = {}
        for disk in self._storage.disks:
            if disk.name not in covered and (disk.partitions or self._is_used_whole(disk)):
                selector = self.selector(disk)
                tree[disk.name] = {"type": "physical"} | ({} if "name" in selector else {"match": selector})
                tree[disk.name] |= self._contents(disk)
        for group in self._storage.groups:
            if group.name in covered:
                continue
            if group.name in tree:
                raise PillarMismatch(f"the pillar cannot express two things that are both called {group.name}")
            tree[group.name] = self._group(group)
        return tree

    def _group(self, group: Group) -> _Keys:
        members = _members(group.members, "") | _members(group.spares, "spare_")
        if group.kind == disks.LVM:
            volumes = {
                volume.name.removeprefix(f"{group.name}-"): {"size": size, **_filesystem(volume.filesystem)}
                for volume, size in zip(self._volumes(group), self._volume_sizes(group), strict=True)
            }
            return {"type": "lvm", **members} | ({"volume": volumes} if volumes else {})
        if not (group.is_raid and group.members and group.name in self._devices):
            raise PillarMismatch(f"the pillar cannot express its {group}")
        level = int(group.kind.removeprefix("raid-"))
        return {"type": "raid", "level": level, **members, **self._contents(self._devices[group.name])}

    def _contents(self, device: Device) -> _Keys:
        schema = {
            f"part{at}": {"size": size, **_filesystem(part.filesystem)} | ({"bootable": True} if part.bootable else {})
            for at, (part, size) in enumerate(zip(device.partitions, self._sizes(device), strict=True), 1)
        }
        return {"partition_schema": schema} if schema else _filesystem(device.filesystem)

    def _sizes(self, device: Device) -> list[str]:
        room = disks.table_room(device.size, self._machine.architecture, self._storage.boot_method)
        return _sizes_in(room, [partition.size for partition in device.partitions])

    def _volumes(self, group: Group) -> list[Device]:
        return [device for device in self._storage.devices if device.group == group.name != device.name]

    def _volume_sizes(self, group: Group) -> list[str]:
        room = disks.group_room([self._storage.block(member).size for member in group.members])
        return _sizes_in(room, [volume.size for volume in self._volumes(group)])


def _members(places: Sequence[Place], prefix: str) -> _Keys:
    lists = {
        f"{prefix}devices": [str(place) for place in places if not place.partition],
        f"{prefix}partitions": [str(place) for place in places if place.partition],
    }
    return {key: names for key, names in lists.items() if names}


def _filesystem(filesystem: Filesystem | None) -> _Keys:
    if filesystem is None:
        return {}
    if filesystem.type not in FORMAT.words:
        raise PillarMismatch(f"the pillar cannot express a file system of the type {filesystem.type}")
    if filesystem.type == "swap" and not filesystem.mount:
        raise PillarMismatch("the pillar cannot express swap that is not in use")
    keys = {"fs_type": filesystem.type, "mount": filesystem.mount, "mount_options": filesystem.options}
    return {key: value for key, value in {**keys, "label": filesystem.label}.items() if value}


def _sizes_in(room: int, sizes: Sequence[int]) -> list[str]:
    texts = [_size(size) for size in sizes]
    return [*texts[:-1], _REST] if sizes and room - sum(sizes) < BLOCK else texts


def _size(size: int) -> str:
    """The roundest size that MAAS turns into this one."""
    for unit, name in ((10**12, "T"), (GIB, "GiB"), (10**9, "G")):
        count = -(-size // unit)
        if aligned(count * unit) == size:
            return f"{count}{name}"
    return f"{size // MIB}MiB"


def _unless_rest(key: str, size: str) -> _Keys:
    return {} if size == _REST else {key: size}
