"""Selects the physical disk for each part of a layout, by its hardware, so that every run selects the same."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from maasflow.model.disks import Device, Storage, describe_selector, disk_fits, in_units
from maasflow.model.errors import PillarMismatch, TooFewParts
from maasflow.model.matching import normalized
from maasflow.model.observed import Machine
from maasflow.model.storage import DiskSelector, DiskSpec, Layout, RaidSpec, StorageSpec, VolumeGroupSpec

#: MAAS's layouts that make a root file system.
ROOTED = (Layout.FLAT, Layout.LVM, Layout.BCACHE)
#: The mount points that booting needs, in the order in which they are read.
_SYSTEM_MOUNTS = ("/boot/efi", "/boot", "/")
_DEFAULT_CACHE = "the cache"  # the role that takes the smallest SSD, of any model


@dataclass(frozen=True)
class SelectedDisks:
    """The disks that one machine's layout uses."""

    by_key: Mapping[str, Device]
    boot: Device
    root: Device | None = None
    cache: Device | None = None


def select_disks(spec: StorageSpec, machine: Machine) -> SelectedDisks:
    """Select the disks for this layout, or raise PillarMismatch."""
    storage = machine.storage
    disks = sorted(storage.disks, key=lambda disk: (disk.serial, disk.name))
    present = next((disk for disk in disks if disk.name == machine.boot_disk), None)
    if present is None:
        raise PillarMismatch("MAAS knows of no disk that it could boot from")
    keys, used = [disk for disk in spec.devices if isinstance(disk, DiskSpec)], used_keys(spec)
    roles = _Assignment({disk.key: _fitting(disk.selector, disks) for disk in keys}, used, disks)
    roles.selectors |= {disk.key: disk.selector for disk in keys}
    roles.patterns |= {disk.key for disk in keys if disk.selector.is_pattern}
    if spec.layout in ROOTED:
        return _for_builtin_layout(spec, roles, disks, present)
    system = system_disks(storage) if spec.layout is None else set()
    for key in sorted(used):
        roles.exclude(key, system)
    by_key = roles.fill()
    holders = [by_key[key] for key in _system_keys(spec)] or [disk for disk in disks if disk.name in system]
    if (selector := spec.bootable_device) is None:
        # The boot disk is overwritten, so one that a custom layout does not mention must not stay the boot disk.
        stays = spec.layout is not Layout.CUSTOM or present in holders
        return SelectedDisks(by_key, present if stays or not holders else holders[0])
    if selector.key:
        return SelectedDisks(by_key, by_key[selector.key])
    fitting = _fitting(selector, disks)
    fitting = [disk for disk in fitting if disk in holders] or fitting
    passed_over = [disk for disk in fitting[1:] if disk not in holders]
    _reject_ambiguous("bootable_device", fitting[0], passed_over)
    _reject_mixed_models("bootable_device", fitting[0], passed_over)
    if selector.is_pattern:
        _reject_surplus("bootable_device", fitting[0], passed_over)
    return SelectedDisks(by_key, fitting[0])


def used_keys(spec: StorageSpec) -> set[str]:
    """The keys of the physical disks that the pillar puts something on."""
    members = {key for device in spec.devices if not isinstance(device, DiskSpec) for key in _member_keys(device)}
    disks = (device for device in spec.devices if isinstance(device, DiskSpec))
    return {disk.key for disk in disks if disk.partitions or disk.filesystem or disk.key in members}


def _member_keys(device: RaidSpec | VolumeGroupSpec) -> list[str]:
    return [member.device for member in device.members + (device.spares if isinstance(device, RaidSpec) else ())]


def _system_keys(spec: StorageSpec) -> list[str]:
    """The keys of the disks under the first file system that booting needs."""
    under: dict[str, list[str]] = {}
    by_mount: dict[str | None, list[str]] = {}
    for device in spec.devices:
        if isinstance(device, DiskSpec):
            under[device.key] = [device.key]
        else:
            under[device.key] = [key for member in _member_keys(device) for key in under[member]]
        blocks = device.volumes if isinstance(device, VolumeGroupSpec) else (device, *device.partitions)
        by_mount |= {block.filesystem.mount: under[device.key] for block in blocks if block.filesystem}
    return next((by_mount[mount] for mount in _SYSTEM_MOUNTS if mount in by_mount), [])


def system_disks(storage: Storage) -> set[str]:
    """The physical disks under the file systems that booting needs."""
    places = (place for place, filesystem in storage.filesystems() if filesystem.mount in _SYSTEM_MOUNTS)
    return {disk for place in places for disk in storage.disks_under(place.device)}


def _for_builtin_layout(spec: StorageSpec, roles: _Assignment, disks: list[Device], present: Device) -> SelectedDisks:
    def assign(role: str, selector: DiskSelector, beside: str | None = None) -> str:
        key = selector.key or roles.add(role, _fitting(selector, disks), beside)
        if selector.is_pattern:
            roles.patterns.add(key)
        return key

    root_key = spec.root_device.key if spec.root_device else None
    boot = assign("the boot disk", spec.bootable_device or DiskSelector(present.name), root_key)
    root = assign("root_device", spec.root_device, boot) if spec.root_device else boot
    cache = None
    if spec.cache_device:
        cache = assign("cache_device", spec.cache_device)
    elif spec.layout is Layout.BCACHE:
        ssds = sorted((disk for disk in disks if "ssd" in disk.tags), key=lambda disk: disk.size)
        if not any([disk] not in (roles.fitting[boot], roles.fitting[root]) for disk in ssds):
            raise PillarMismatch("bcache needs a second disk with the tag ssd, or a cache_device")
        cache = roles.add(_DEFAULT_CACHE, ssds)
    if twice := roles.used & {boot, root, cache} or {cache} & {boot, root}:
        raise PillarMismatch(
            f"{twice.pop()} is used twice: the {spec.layout and spec.layout.value} layout takes it already"
        )
    chosen = roles.fill()
    return SelectedDisks(chosen, chosen[boot], chosen[root], chosen[cache] if cache else None)


class _Assignment:
    """Assigns a different disk to each role in a layout. `fitting` lists each role's candidates, best first."""

    def __init__(self, fitting: dict[str, list[Device]], used: set[str], disks: list[Device]) -> None:
        self.fitting, self.used, self.disks = fitting, used, disks
        self.selectors: dict[str, DiskSelector] = {}  # of the roles that are entries under `disk`
        self.patterns: set[str] = set()  # the roles that are selected by a glob or an operator

    def add(self, role: str, fitting: list[Device], beside: str | None = None) -> str:
        """Add a role and return its key. It shares `beside`'s disk if one fits both, or an unused entry's only disk."""
        if beside and (both := [disk for disk in self.fitting[beside] if disk in fitting]):
            self.fitting[beside] = both
            return beside
        for key, disks in self.fitting.items():
            if len(fitting) == 1 and disks == fitting and key not in self.used:
                return key
        self.fitting[role] = fitting
        return role

    def exclude(self, key: str, system: set[str]) -> None:
        """Rule out the disks that hold a system which the pillar does not replace."""
        first, self.fitting[key] = self.fitting[key][0], [d for d in self.fitting[key] if d.name not in system]
        if not self.fitting[key]:
            raise PillarMismatch(
                f"{first.name} holds the system, which this layout would remove: "
                "choose another disk, or give the layout a root file system"
            )

    def fill(self) -> dict[str, Device]:
        """A different disk for each role, or PillarMismatch."""
        assigned: dict[str, str] = {}  # by the disk's name

        def place(role: str, tried: set[str]) -> bool:
            # A free disk first, so that earlier roles move only if they must.
            for name in sorted((disk.name for disk in self.fitting[role]), key=assigned.__contains__):
                if name not in tried:
                    tried.add(name)
                    if name not in assigned or place(assigned[name], tried):
                        assigned[name] = role
                        return True
            return False

        # By key, since Salt and YAML tools may reorder a mapping.
        for role in sorted(self.fitting, key=lambda role: (role in self.used, role)):
            if not place(role, set()):
                taken = ", ".join(f"{disk.name} is taken by {assigned[disk.name]}" for disk in self.fitting[role])
                message = f"no disk is left for {role}, and none can be used twice: {taken}"
                raise TooFewParts(f"{message}. It has {_listed(self.disks)}", [self.selectors.get(role)])
        chosen = {role: next(d for d in self.fitting[role] if d.name == name) for name, role in assigned.items()}
        spare = self._spare(assigned)
        for role, disk in chosen.items():
            _reject_ambiguous(role, disk, [other for other in self.fitting[role] if other.name not in assigned])
            others = [other for other in self.fitting[role] if other.name in spare and other != disk]
            if role != _DEFAULT_CACHE:
                _reject_mixed_models(role, disk, others)
            if role in self.patterns:
                _reject_surplus(role, disk, others)
        return chosen

    def _spare(self, assigned: Mapping[str, str]) -> set[str]:
        """The disks that some assignment leaves out: those that are free, and those whose role could move."""
        spare = {disk.name for disks in self.fitting.values() for disk in disks} - assigned.keys()
        while freed := {
            name
            for name, role in assigned.items()
            if name not in spare and role != _DEFAULT_CACHE and any(d.name in spare for d in self.fitting[role])
        }:
            spare |= freed
        return spare


def _reject_mixed_models(role: str, chosen: Device, others: list[Device]) -> None:
    """Disks of one model are interchangeable. Between models, the lowest serial would be a guess."""
    if any(normalized(other.model) != normalized(chosen.model) for other in others):
        disks = _listed([chosen, *others])
        raise PillarMismatch(
            f"{role} is ambiguous: more disks fit than are needed, and not all of one model: {disks}. "
            "Choose the disk by model or serial"
        )


def _reject_surplus(role: str, chosen: Device, others: list[Device]) -> None:
    """A glob or an operator describes a kind of disk, so one more of that kind is not the hardware that was meant."""
    if others:
        raise PillarMismatch(
            f"{role} is ambiguous: more disks fit than are needed: {_listed([chosen, *others])}. "
            "Give each of them an entry, or choose the disk by serial"
        )


def _reject_ambiguous(role: str, chosen: Device, passed_over: list[Device]) -> None:
    for other in passed_over:
        if other.serial == chosen.serial:
            raise PillarMismatch(
                f"{role} is ambiguous: {chosen.name} and {other.name} both fit, "
                "and no serial tells them apart. Choose the disk by name"
            )


def _fitting(selector: DiskSelector, disks: list[Device]) -> list[Device]:
    if fitting := [disk for disk in disks if disk_fits(selector, disk)]:
        return fitting
    raise TooFewParts(f"it has no disk with the {describe_selector(selector)}, only {_listed(disks)}", [selector])


def _listed(disks: list[Device]) -> str:
    return ", ".join(_described(disk) for disk in sorted(disks, key=lambda disk: disk.name))


def _described(disk: Device) -> str:
    return f"{disk.name} ({' '.join(filter(None, (in_units(disk.size), disk.model, disk.serial, *disk.tags)))})"
