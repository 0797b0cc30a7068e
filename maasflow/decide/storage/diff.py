"""Plans the writes that give a machine the pillar's storage.

If everything that the machine has is part of the layout, only what is missing is added. Otherwise the pillar's disks
are cleared and rebuilt.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from maasflow.decide.storage.layout import ResolvedLayout, filesystem_actions, require_system, resolve_layout
from maasflow.model.actions import StorageChange
from maasflow.model.disks import BCACHE, BLOCK, CACHE, LVM, VMFS, Device, Place, Storage
from maasflow.model.errors import PillarMismatch
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec
from maasflow.model.storage import DiskSpec, Layout, RaidSpec, VolumeGroupSpec
from maasflow.model.storage_actions import (
    AddAction,
    AddGroup,
    AddPartition,
    AddSizedAction,
    AddVolume,
    Format,
    Mount,
    Remove,
    SetBootDisk,
    SetLayout,
)
from maasflow.model.text import counted

#: How far a size may be off. What is left of a device also varies with what each version of MAAS reserves.
_TOLERANCE, _TOLERANCE_OF_REST = BLOCK, 4 * BLOCK


def changes(spec: MachineSpec, machine: Machine) -> tuple[StorageChange, ...]:
    """Every write that the machine's storage needs, in order. Raises PillarMismatch if the layout does not fit."""
    if spec.storage is None:
        return ()
    plan = resolve_layout(spec.storage, machine)
    boot = [SetBootDisk(plan.boot_disk)] if plan.boot_disk != machine.boot_disk else []
    present = list(_existing(machine.storage))
    # MAAS refuses a whole member of a group as the boot disk, and drops the file system of a disk formatted whole.
    in_the_way = _whole_disk_use(machine.storage, plan.boot_disk) if boot else None
    if spec.storage.layout is None:
        if in_the_way and plan.boot_disk not in plan.disks:
            raise PillarMismatch(
                f"{plan.boot_disk} cannot become the boot disk while {in_the_way} takes all of it, which the pillar "
                "does not describe: remove that in MAAS, or give the layout a type"
            )
        present = _on_our_disks(present, plan, machine.storage)
    missing = _missing(plan.actions, present)
    has_extras = len(present) + len(missing) > len(plan.actions)
    if plan.shortcut and (has_extras or _missing(plan.base, present)):
        clear = [SetLayout(Layout.BLANK)] if in_the_way else []
        return (*clear, *boot, plan.shortcut, *plan.actions[len(plan.base) :])
    if not has_extras:
        return (*boot, *missing)
    clearing = [SetLayout(Layout.BLANK)] if spec.storage.layout else _removals(present, machine.storage)
    return (*clearing, *boot, *plan.actions) if in_the_way else (*boot, *clearing, *plan.actions)


def _whole_disk_use(storage: Storage, disk: str) -> str | None:
    """The group or file system that takes the whole disk; None if there is none."""
    groups = (str(group) for group in storage.groups if Place(disk) in group.members + group.spares)
    return next(groups, "a file system" if storage.block(Place(disk)).filesystem else None)


def outline(spec: MachineSpec) -> str:
    """The layout in one line, for a machine whose disks are not known yet."""
    if (storage := spec.storage) is None:
        return "keep MAAS's storage layout"
    disks = sum(isinstance(device, DiskSpec) for device in storage.devices)
    parts = [counted(disks, "disk")] if disks else []
    parts += [f"RAID {device.level} {device.key}" for device in storage.devices if isinstance(device, RaidSpec)]
    parts += [f"volume group {device.key}" for device in storage.devices if isinstance(device, VolumeGroupSpec)]
    if storage.layout:
        return f"set the {storage.layout.value} storage layout" + (f", with {', '.join(parts)}" if parts else "")
    return f"lay out {', '.join(parts)}" if parts else "set the boot disk"


def not_in_pillar(spec: MachineSpec, machine: Machine) -> tuple[str, ...]:
    """The machine's RAID sets and caches that the pillar would not rebuild."""
    groups = [AddGroup(Place(group.name), group) for group in machine.storage.groups if group.kind not in (LVM, VMFS)]
    plan = _layout_if_valid(spec, machine) if groups else None
    wanted = plan.actions if plan else ()
    return tuple(str(found.group) for found in groups if not any(_same(action, found) for action in wanted))


def used_disks(spec: MachineSpec, machine: Machine) -> tuple[str, ...]:
    """The physical disks that the deployment installs on or formats. Empty if the layout does not fit."""
    if spec.storage is None:
        return (machine.boot_disk,) if machine.boot_disk else ()
    plan = _layout_if_valid(spec, machine)
    used = {plan.boot_disk, *plan.disks} if plan else set()
    return tuple(disk.name for disk in machine.storage.disks if disk.name in used)


def disk_usage(spec: MachineSpec, machine: Machine) -> str:
    """In words, the disks that a deployment gives the layout, with their serials, and those that it only wipes."""
    storage, used = machine.storage, set(used_disks(spec, machine))
    if spec.storage is None or spec.storage.layout is None:  # what MAAS has on the other disks is built too
        used |= {disk for action in _existing(storage) for disk in storage.disks_under(action.place.device)}
    laid_out = [f"{d.name} (serial {d.serial})" if d.serial else d.name for d in storage.disks if d.name in used]
    others = [disk.name for disk in storage.disks if disk.name not in used]
    parts = [f"writes the layout to {', '.join(laid_out)}"] if laid_out else []
    parts += [f"wipes only the partition table and signatures of {', '.join(others)}"] if others else []
    return "; ".join(parts)


def depends_on_boot_disk(spec: MachineSpec, machine: Machine) -> bool:
    """True if a different boot disk would make the deployment install on a disk that it now does not use."""
    if spec.storage is None or spec.storage.layout is None:  # MAAS's own layout says where the system goes
        return len(machine.disks) > 1
    used = set(used_disks(spec, machine))
    return any(not used.issuperset(used_disks(spec, replace(machine, boot_disk=disk))) for disk in machine.disks)


def _layout_if_valid(spec: MachineSpec, machine: Machine) -> ResolvedLayout | None:
    try:
        if spec.storage is None:
            return None
        changes(spec, machine)  # raises for conflicts with other disks, which resolve_layout does not see
        if spec.storage.layout is None:  # with a type, an image such as ESXi may bring its own root
            require_system(spec, machine)
        return resolve_layout(spec.storage, machine)
    except PillarMismatch:
        return None


def _existing(storage: Storage) -> Iterator[AddAction]:
    """The machine's storage as the actions that would build it, in order."""
    made = {disk.name for disk in storage.disks}
    for disk in storage.disks:
        yield from _contents(disk)
    waiting = sorted(storage.groups, key=lambda group: group.kind == BCACHE)  # after its cache set
    while waiting:
        ready = (group for group in waiting if all(place.device in made for place in group.members + group.spares))
        group = next(ready, waiting[0])
        waiting.remove(group)
        yield AddGroup(Place(group.name), group)
        for device in storage.devices:
            if (
                device.group == group.name
                and device.name not in made
                and (device.name != group.name or group.kind != LVM)
            ):
                made.add(device.name)
                if group.kind == LVM:
                    yield AddVolume(Place(device.name), device.size, group=group.name)
                yield from _contents(device)


def _contents(device: Device) -> Iterator[AddAction]:
    yield from filesystem_actions(Place(device.name), device.filesystem)
    for position, partition in enumerate(device.partitions, 1):
        place = Place(device.name, position)
        yield AddPartition(place, partition.size, bootable=partition.bootable)
        yield from filesystem_actions(place, partition.filesystem)


def _missing(wanted: Sequence[AddAction], present: Sequence[AddAction]) -> list[AddAction]:
    found = {(type(action), action.place): action for action in present}
    return [action for action in wanted if not _same(action, found.get((type(action), action.place)))]


def _same(wanted: AddAction, found: AddAction | None) -> bool:
    if isinstance(wanted, AddSizedAction) and isinstance(found, AddSizedAction):
        close = abs(wanted.size - found.size) <= (_TOLERANCE_OF_REST if wanted.rest else _TOLERANCE)
        alike = isinstance(wanted, AddVolume) or replace(wanted, size=found.size, rest=False) == found
        return close and alike
    if isinstance(wanted, AddGroup) and isinstance(found, AddGroup):
        unsaid = not (wanted.group.cache_mode and found.group.cache_mode)
        return wanted.group == (replace(found.group, cache_mode=wanted.group.cache_mode) if unsaid else found.group)
    return wanted == found


def _on_our_disks(present: Sequence[AddAction], plan: ResolvedLayout, storage: Storage) -> list[AddAction]:
    """The actions on the layout's own disks. Raises PillarMismatch if any other disk would have to change."""
    ours, others = [], []
    caches = (group.name for group in storage.groups if group.kind in (BCACHE, CACHE))
    cached = {disk for name in caches for disk in storage.disks_under(name)}  # MAAS does not say which is whose
    for action in present:
        under = storage.disks_under(action.place.device)
        if isinstance(action, AddGroup) and action.group.kind in (BCACHE, CACHE):
            under |= cached
        if not under & plan.disks:
            others.append(action)
        elif under <= plan.disks:
            ours.append(action)
        else:
            raise PillarMismatch(
                f"{action.place} is on {min(under & plan.disks)} and also on {', '.join(sorted(under - plan.disks))}, "
                "which the pillar does not describe: remove it in MAAS, or give the layout a type"
            )
    taken = {_unique_name(action): action for action in others}
    for claim in filter(None, map(_unique_name, plan.actions)):
        if claim in taken:
            where = ", ".join(sorted(storage.disks_under(taken[claim].place.device)))
            raise PillarMismatch(
                f"MAAS has {claim} on {where} already, which the pillar does not describe: "
                "remove it there, or give the layout a type"
            )
    return ours


def _unique_name(action: AddAction) -> str | None:
    """The name or mount point that a machine can have only once."""
    if isinstance(action, AddVolume):
        return action.place.device.removeprefix(f"{action.group}-")
    if isinstance(action, Mount):
        return None if action.point == "none" else action.point
    return action.group.name if isinstance(action, AddGroup) else None


def _removals(present: Sequence[AddAction], storage: Storage) -> list[Remove]:
    """Remove from the top down. A file system is removed with its container, unless that is a whole disk."""
    whole = {Place(disk.name) for disk in storage.disks}
    needed = (action for action in present if action.place in whole or not isinstance(action, Format | Mount))
    return [Remove(action) for action in needed][::-1]
