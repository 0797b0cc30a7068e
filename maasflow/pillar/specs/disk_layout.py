"""Builds a machine's `StorageSpec` from its `disk_layout`, and reports contradictions and what MAAS would refuse."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from maasflow.model.errors import did_you_mean
from maasflow.model.matching import is_glob
from maasflow.model.storage import (
    REST,
    DeviceSpec,
    DiskSelector,
    DiskSpec,
    Filesystem,
    Layout,
    Member,
    PartitionSpec,
    RaidSpec,
    Size,
    StorageSpec,
    VolumeGroupSpec,
    VolumeSpec,
)
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector, ScopedProblems
from maasflow.pillar.sections.disks import DiskLayoutSection, DiskSection, FormattedSection, MatchSection, VolumeSection
from maasflow.pillar.specs.dependencies import dependency_order

_FEWEST = {0: 2, 1: 2, 5: 3, 6: 4, 10: 3}  # as MAAS counts: Linux makes a RAID 10 of three
_CONTENT = {"partition_schema", *FormattedSection.model_fields}
_KEYS = {
    "physical": {"type", "match", *_CONTENT},
    "raid": {"type", "level", "devices", "partitions", "spare_devices", "spare_partitions", *_CONTENT},
    "lvm": {"type", "devices", "partitions", "volume"},
}
_NUMBERED = re.compile(r"(?:.*-)?part([0-9]{1,4})")
#: Linux disk names. Any other name that the tree does not define is a typo.
_DISK_NAME = re.compile(r"(?:sd|vd|hd|xvd|dasd)[a-z]{1,3}|nvme\d+n\d+|(?:mmcblk|pmem)\d+|mpath[a-z]+|cciss.c\d+d\d+")
_WITH_ROOT = (Layout.FLAT, Layout.LVM, Layout.BCACHE)
_LAYOUTS_FOR = {
    **dict.fromkeys(("root_device", "root_size", "boot_size"), _WITH_ROOT),
    **dict.fromkeys(("volume_group", "volume_name", "volume_size"), (Layout.LVM,)),
    **dict.fromkeys(("cache_device", "cache_mode", "cache_size", "cache_no_part"), (Layout.BCACHE,)),
}


def selector_of(match: MatchSection, path: KeyPath, problems: ScopedProblems, key: str | None = None) -> DiskSelector:
    """The selector for a disk. An empty one is an error, since it would match any disk."""
    selector = match.spec(key)
    if selector == DiskSelector(key=key):
        problems.error(path, "This would fit any disk. Give a name, serial, model, tag or size.")
    return selector


class DiskTree:
    """One machine's disks, RAID sets and volume groups."""

    def __init__(self, disks: Mapping[str, DiskSection], problems: ScopedProblems) -> None:
        self._disks, self._problems = disks, problems
        self._parts: dict[str, Member] = {}  # by each name that a member may be given
        self._taken: dict[Member, str] = {}  # each with the reason why it is in use
        self._implied: dict[str, DeviceSpec] = {}
        self.mounts: dict[str, str] = {}
        filled = {key: self._content(key, disk) for key, disk in disks.items()}
        built = {key: self._device(key, disk, *filled[key]) for key, disk in disks.items()} | self._implied
        self._each_disk_once(built)
        order = dependency_order({key: _built_on(built[key]) for key in (*self._implied, *disks)}, ("disk",), problems)
        self.devices = tuple(built[key] for key in order)

    def is_virtual(self, name: str) -> bool:
        """Whether this names a RAID set, a volume group, a volume or a partition."""
        return self._disks[name].type != "physical" if name in self._disks else name in self._parts

    def uses(self, key: str) -> bool:
        """Whether the tree puts anything on this device."""
        return Member(key) in self._taken

    def _content(
        self, key: str, disk: DiskSection
    ) -> tuple[tuple[PartitionSpec, ...], tuple[VolumeSpec, ...], Filesystem | None]:
        path = ("disk", key)
        for given in sorted(disk.model_fields_set - _KEYS[disk.type]):
            types = " or ".join(kind for kind, keys in _KEYS.items() if given in keys)
            self._problems.error((*path, given), f"This is for type {types}, and the type of {key} is {disk.type}.")
        whole = self._filesystem(disk, disk.fs_type, path, Member(key), key)
        if disk.partition_schema:
            if whole:
                self._problems.error(
                    path, "This has both partitions and a file system of its own. Keep one of the two."
                )
            self._taken[Member(key)] = "it has partitions"
        return self._partitions(key, disk), self._volumes(key, disk), whole

    def _partitions(self, key: str, disk: DiskSection) -> tuple[PartitionSpec, ...]:
        if not (schema := disk.partition_schema):
            return ()
        path = ("disk", key, "partition_schema")
        # Salt's dumps sort keys as text, which puts part10 before part2.
        numbers = {name: int(match[1]) for name in schema if (match := _NUMBERED.fullmatch(name))}
        names = sorted(schema, key=numbers.__getitem__) if len(numbers) == len(schema) else list(schema)
        partitions = []
        for position, name in enumerate(names, 1):
            member, called = Member(key, position), f"{key}-part{numbers.get(name, position)}"
            self._parts.setdefault(called, member)
            self._parts[f"{key}-{name}"] = member
            size, filesystem = self._part(schema[name], (*path, name), member, called)
            if size == REST and position < len(names):
                self._problems.error((*path, name, "size"), "100% is the rest, so only the last partition can have it.")
            partitions.append(PartitionSpec(size, filesystem, schema[name].bootable))
        self._shares_fit([partition.size for partition in partitions], path)
        return tuple(partitions)

    def _volumes(self, key: str, disk: DiskSection) -> tuple[VolumeSpec, ...]:
        if not disk.volume:
            return ()
        path, volumes = ("disk", key, "volume"), []
        for name, volume in disk.volume.items():
            member = self._parts[f"{key}-{name}"] = Member(key, volume=name)
            volumes.append(VolumeSpec(name, *self._part(volume, (*path, name), member, f"{key}-{name}")))
        for second in [volume for volume in volumes if volume.size == REST][1:]:
            self._problems.error((*path, second.name, "size"), "100% is the rest, so only one volume can have it.")
        self._shares_fit([volume.size for volume in volumes], path)
        return tuple(sorted(volumes, key=lambda volume: volume.size == REST))

    def _shares_fit(self, sizes: list[Size], path: KeyPath) -> None:
        shares = [size.amount for size in sizes if size.percent and size != REST]
        if sum(shares) + (len(shares) < len(sizes)) > 100:
            self._problems.error(path, f"These do not fit: their percentages alone come to {sum(shares)}%.")

    def _part(self, part: VolumeSection, path: KeyPath, member: Member, name: str) -> tuple[Size, Filesystem | None]:
        if part.size is None:
            self._problems.error(path, "This needs a size, such as 10G, or 100% for the rest.")
        if part.type and part.fs_type and part.type != part.fs_type:
            self._problems.error((*path, "fs_type"), f"Its type says {part.type}. Keep one of the two.")
        return part.size or Size(0), self._filesystem(part, part.type or part.fs_type, path, member, name)

    def _filesystem(
        self, section: FormattedSection, kind: str | None, path: KeyPath, member: Member, name: str
    ) -> Filesystem | None:
        mount = section.mount
        if mount and mount != "none" and (other := self.mounts.setdefault(mount, name)) != name:
            self._problems.error((*path, "mount"), f"{mount} is used twice: {other} is mounted there already.")
        if kind is None:
            if mount or section.mount_options or section.label:
                self._problems.error(path, 'This has no file system to mount or label. Add one: "fs_type: ext4".')
            return None
        if mount and (mount == "none") != (kind == "swap"):
            self._problems.error((*path, "mount"), 'Swap takes the mount point "none", and other file systems a path.')
        self._taken[member] = "it has a file system"
        options = ",".join(section.mount_options) or None
        return Filesystem(kind, "none" if kind == "swap" else mount, options, section.label)

    def _device(
        self,
        key: str,
        disk: DiskSection,
        partitions: tuple[PartitionSpec, ...],
        volumes: tuple[VolumeSpec, ...],
        whole: Filesystem | None,
    ) -> DeviceSpec:
        path = ("disk", key)
        if disk.type == "physical":
            if disk.match:
                return DiskSpec(key, selector_of(disk.match, (*path, "match"), self._problems, key), partitions, whole)
            return DiskSpec(key, DiskSelector(key.removeprefix("/dev/"), key=key), partitions, whole)
        members = self._members(key, disk, "devices", "partitions")
        count = len(disk.devices) + len(disk.partitions)
        if disk.type == "lvm":
            if not count:
                self._problems.error(path, "A volume group needs devices or partitions to be made of.")
            return VolumeGroupSpec(key, members, volumes)
        spares = self._members(key, disk, "spare_devices", "spare_partitions")
        if disk.level is None:
            self._problems.error(path, "A RAID set needs a level: 0, 1, 5, 6 or 10.")
        elif count < (fewest := _FEWEST[disk.level]):
            message = f"RAID {disk.level} needs at least {fewest} devices or partitions, and {key} has {count}."
            self._problems.error((*path, "level"), message)
        elif spares and disk.level == 0:
            self._problems.error((*path, "level"), "RAID 0 can have no spares. Remove them, or choose another level.")
        return RaidSpec(key, disk.level or 0, members, spares, partitions, whole)

    def _members(self, key: str, disk: DiskSection, *lists: str) -> tuple[Member, ...]:
        members = []
        for field in lists:
            path = ("disk", key, field)
            for name in getattr(disk, field):
                if member := self._member(name, path, whole=field.endswith("devices")):
                    if member in self._taken:
                        self._problems.error(path, f"{name} is used twice: {self._taken[member]} already.")
                    self._taken[member] = f"it is part of {key}"
                    members.append(member)
        return tuple(members)

    def _member(self, name: str, path: KeyPath, whole: bool) -> Member | None:
        if name in self._disks:
            if self._disks[name].type != "lvm":
                return Member(name)
            self._problems.error(path, f"{name} is a volume group. Name one of its volumes, as {name}-VOLUME.")
        elif name in self._parts:
            return self._parts[name]
        elif whole and _DISK_NAME.fullmatch(name := name.removeprefix("/dev/")):
            if name not in self._disks:
                self._implied[name] = DiskSpec(name, DiskSelector(name, key=name))
            return Member(name)
        else:
            hint = did_you_mean(name[:100], [*self._disks, *self._parts] if whole else self._parts)
            where = "under disk" if whole else "to its disk's partition_schema"
            self._problems.error(path, f"{name} is not defined: add it {where}.{hint}")
        return None

    def _each_disk_once(self, devices: Mapping[str, DeviceSpec]) -> None:
        """Report a name or a serial that is used twice. A glob, model, tag or size may match several disks."""
        owners: dict[tuple[str, str], str] = {}
        for key, device in devices.items():
            if isinstance(device, DiskSpec):
                for what, value in (("name", device.selector.name), ("serial", device.selector.serial)):
                    if value and not is_glob(value) and (other := owners.setdefault((what, value), key)) != key:
                        message = f"One disk is used twice: {other} and {key} both have the {what} {value}."
                        self._problems.error(("disk", key if key in self._disks else other), message)


def _built_on(device: DeviceSpec) -> list[str]:
    if isinstance(device, DiskSpec):
        return []
    return [member.device for member in device.members + (device.spares if isinstance(device, RaidSpec) else ())]


def storage_of(section: DiskLayoutSection | None, path: KeyPath, problems: ProblemCollector) -> StorageSpec | None:
    """The storage that this section describes. None if it is absent or asks for nothing."""
    if section is None:
        return None
    scoped = ScopedProblems(problems, path)
    tree = DiskTree(section.disk, scoped)
    # The formula makes MAAS's layout and then partitions the tree's disks anew, so a root in the tree replaces it.
    custom = "/" in tree.mounts or (section.type is Layout.BLANK and tree.devices)
    layout = Layout.CUSTOM if custom else section.type
    settings: dict[str, Any] = {}
    for key in sorted(section.model_fields_set & _LAYOUTS_FOR.keys()):
        if layout in _LAYOUTS_FOR[key]:
            settings[key] = _disk(section, key, tree, scoped) if key.endswith("_device") else getattr(section, key)
        elif "/" in tree.mounts:
            scoped.warn((key,), "This has no effect, since the root file system is under disk.")
        else:
            # If this were ignored, the root file system would be put on another disk.
            report = scoped.error if key == "root_device" else scoped.warn
            report((key,), f"This has no effect unless the type is {' or '.join(_LAYOUTS_FOR[key])}.")
    spec = StorageSpec(layout, tree.devices, _disk(section, "bootable_device", tree, scoped), **settings)
    _check_layout(spec, section, tree, scoped)
    return spec if layout or spec.devices or spec.bootable_device else None


def _disk(section: DiskLayoutSection, key: str, tree: DiskTree, problems: ScopedProblems) -> DiskSelector | None:
    """The selector that this key gives, or the tree's selector for the same disk. None if absent or invalid."""
    if (match := getattr(section, key)) is None:
        return None
    chosen = selector_of(match, (key,), problems)
    if chosen.name and tree.is_virtual(chosen.name):
        problems.error((key,), f"{chosen.name} is no physical disk, and MAAS needs one here. Name a disk under it.")
        return None
    disks = [device.selector for device in tree.devices if isinstance(device, DiskSpec)]
    by_key = (disk for disk in disks if chosen == DiskSelector(disk.key))
    alike = (disk for disk in disks if replace(disk, key=None) == chosen)
    return next(by_key, None) or next(alike, chosen)


def _check_layout(spec: StorageSpec, section: DiskLayoutSection, tree: DiskTree, problems: ScopedProblems) -> None:
    if spec.layout is Layout.CUSTOM and "/" not in tree.mounts:
        problems.error((), 'This layout has no root file system, so MAAS would not deploy it. Give one "mount: /".')
    if spec.layout is Layout.BLANK:
        problems.warn(("type",), "A blank layout has no root file system, so MAAS will not deploy this machine.")
    if spec.cache_size and spec.cache_no_part:
        problems.error(("cache_size",), "With cache_no_part the whole disk is the cache. Keep one of the two.")
    root = spec.root_device or spec.bootable_device
    for disk in (root, spec.cache_device) if spec.layout in _WITH_ROOT else ():
        if disk and disk.key and tree.uses(disk.key):
            message = f"{disk.key} is used twice: the {section.type and section.type.value} layout takes it already."
            problems.error(("disk", disk.key), f"{message} Use type custom, with a root file system under disk.")
    if root and root == spec.cache_device and any(each and not is_glob(each) for each in (root.name, root.serial)):
        problems.error(("cache_device",), "This is the disk that holds the root file system. Choose another.")
    if section.physical_device and not (root and root.name == section.physical_device):
        problems.warn(("physical_device",), 'This has no effect, as in the formula. Did you mean "root_device"?')
