"""Resolves a layout on one machine's disks into the actions that build it, with the sizes that MAAS will give."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from maasflow.decide.storage.select_disks import ROOTED, SelectedDisks, select_disks, system_disks, used_keys
from maasflow.model import disks
from maasflow.model.disks import BLOCK, EFI_SIZE, GIB, MIB, ROOT, Device, Group, Place, aligned, in_units
from maasflow.model.errors import PillarMismatch
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec
from maasflow.model.storage import (
    REST,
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
from maasflow.model.storage_actions import (
    AddAction,
    AddGroup,
    AddPartition,
    AddSizedAction,
    AddVolume,
    Format,
    Mount,
    SetLayout,
)

_EFI = PartitionSpec(Size(EFI_SIZE), disks.EFI, bootable=True)
_SMALLEST_BOOT = 512 * MIB
_SMALLEST_ROOT = 3 * GIB
_LONGEST_TEXT = 255


@dataclass(frozen=True)
class ResolvedLayout:
    """Everything that a layout puts on a machine."""

    boot_disk: str
    disks: frozenset[str]  # those that the layout writes to
    base: tuple[AddAction, ...]  # the actions that flat, lvm or bcache expands to
    shortcut: SetLayout | None  # one write that builds `base`; None if MAAS would build something else
    actions: tuple[AddAction, ...]  # the base, then the rest


def filesystem_actions(place: Place, filesystem: Filesystem | None) -> list[AddAction]:
    """The actions that create and mount a file system."""
    if filesystem is None:
        return []
    mount = [Mount(place, filesystem.mount, filesystem.options)] if filesystem.mount else []
    return [Format(place, filesystem.type, filesystem.label), *mount]


def resolve_layout(spec: StorageSpec, machine: Machine) -> ResolvedLayout:
    """Resolve the layout, or raise PillarMismatch if it does not fit the machine."""
    choice, builder = select_disks(spec, machine), _Builder(machine)
    shortcut = _builtin_layout(spec, choice, builder) if spec.layout in ROOTED else None
    base = tuple(builder.actions)
    _custom_devices(spec, choice, builder)
    _reject_duplicate_names(builder.actions, machine)
    _reject_long_texts(builder.actions)
    used = {choice.by_key[key].name for key in used_keys(spec)}
    used |= {action.place.device for action in builder.actions} & {disk.name for disk in machine.storage.disks}
    used |= {choice.cache.name} if choice.cache else set()
    return ResolvedLayout(choice.boot.name, frozenset(used), base, shortcut, tuple(builder.actions))


class _Builder:
    """Collects a layout's actions, and tracks the size of every device and partition."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.architecture = machine.architecture.split("/")[0]
        self.actions: list[AddAction] = []
        self.sizes = {Place(disk.name): disk.size for disk in machine.storage.disks}

    def partition(self, device: str, partitions: Sequence[PartitionSpec]) -> list[AddSizedAction]:
        room = disks.table_room(self.sizes[Place(device)], self.architecture, self.machine.storage.boot_method)
        whole = room - EFI_SIZE * (_EFI in partitions)  # so that 50% and 50% fit beside it
        sizes = _resolve_sizes(
            room, whole, [part.size for part in partitions], f"{device} is too small for its partitions"
        )
        return [
            self._add(AddPartition(Place(device, at), size, part.size == REST, part.bootable), part.filesystem)
            for at, (part, size) in enumerate(zip(partitions, sizes, strict=True), 1)
        ]

    def group(self, group: Group) -> None:
        group = replace(group, members=tuple(sorted(group.members)), spares=tuple(sorted(group.spares)))
        self.actions.append(AddGroup(Place(group.name), group))

    def volume_group(self, name: str, members: Sequence[Place], volumes: Sequence[VolumeSpec]) -> list[AddSizedAction]:
        self.group(Group(name, disks.LVM, tuple(members)))
        room = disks.group_room([self.sizes[member] for member in members])
        sizes = _resolve_sizes(room, room, [volume.size for volume in volumes], f"{name} is too small for its volumes")
        return [
            self._add(AddVolume(Place(f"{name}-{volume.name}"), size, volume.size == REST, name), volume.filesystem)
            for volume, size in zip(volumes, sizes, strict=True)
        ]

    def _add(self, action: AddSizedAction, filesystem: Filesystem | None) -> AddSizedAction:
        self.sizes[action.place] = action.size
        self.actions += [action, *filesystem_actions(action.place, filesystem)]
        return action


def _resolve_sizes(room: int, whole: int, asked: Sequence[Size], too_small: str) -> list[int]:
    """The sizes in bytes, where a percentage is of `whole`."""
    sizes = [max(BLOCK, aligned(whole * size.amount // 100 if size.percent else size.amount)) for size in asked]
    needed = sum(BLOCK if size == REST else amount for size, amount in zip(asked, sizes, strict=True))
    if asked and needed > room:
        short = in_units(needed - max(room, 0))
        raise PillarMismatch(f"{too_small}: they need {in_units(needed)}, which is {short} more than it has")
    return [room - needed + BLOCK if size == REST else amount for size, amount in zip(asked, sizes, strict=True)]


def _builtin_layout(spec: StorageSpec, choice: SelectedDisks, builder: _Builder) -> SetLayout | None:
    """Add flat, lvm or bcache. Returns the one write that has MAAS build the same, or None if it would not."""
    layout, storage = spec.layout or Layout.FLAT, builder.machine.storage
    boot, root = choice.boot, choice.root or choice.boot
    # Where a machine's record does not say how it boots, MAAS goes by its power settings.
    had_efi = not storage.boot_method and any(filesystem == disks.EFI for _, filesystem in storage.filesystems())
    uefi = (storage.boot_method == "uefi" or had_efi) and builder.architecture != "ppc64el"
    arm_boot = builder.architecture == "arm64" and not uefi
    boot_size = spec.boot_size or (Size(GIB) if layout is Layout.BCACHE else Size(_SMALLEST_BOOT) if arm_boot else None)
    first = [_EFI] * uefi + ([PartitionSpec(boot_size, disks.BOOT, bootable=True)] if boot_size else [])
    last = PartitionSpec(spec.root_size or REST, disks.ROOT if layout is Layout.FLAT else None)
    made = builder.partition(boot.name, [*first, last] if root == boot else first)
    made += builder.partition(root.name, [] if root == boot else [last])
    holder, boot_bytes = made[-1], made[-2].size if boot_size else 0
    write = SetLayout(layout, root.name, _asked(holder), boot_bytes if spec.boot_size else None)
    smallest = holder.size
    if layout is Layout.LVM:
        volume = VolumeSpec(spec.volume_name or disks.ROOT_VOLUME, spec.volume_size or REST, disks.ROOT)
        name = spec.volume_group or disks.ROOT_GROUP
        (added,) = builder.volume_group(name, [holder.place], [volume])
        write, smallest = replace(write, vg_name=name, lv_name=volume.name, lv_size=_asked(added)), added.size
    if smallest < _SMALLEST_ROOT:
        raise PillarMismatch(f"the root file system would have {in_units(smallest)}, and MAAS needs 3GiB")
    if choice.cache:
        write = _bcache(spec, choice.cache, holder.place, builder, write)
    twice = arm_boot and write.boot_size and not choice.cache  # MAAS would add its own /boot beside ours
    return write if not twice and _maas_builds_same(write, boot, storage.disks) else None


def _asked(action: AddSizedAction) -> int | None:
    return None if action.rest else action.size


def _bcache(spec: StorageSpec, cache: Device, backing: Place, builder: _Builder, write: SetLayout) -> SetLayout:
    made = [] if spec.cache_no_part else builder.partition(cache.name, [PartitionSpec(spec.cache_size or REST)])
    builder.group(Group(disks.ROOT_CACHE, disks.CACHE, (made[0].place if made else Place(cache.name),)))
    builder.group(Group(disks.ROOT_BCACHE, disks.BCACHE, (backing,), cache_mode=spec.cache_mode))
    builder.actions += filesystem_actions(Place(disks.ROOT_BCACHE), disks.ROOT)
    size = _asked(made[0]) if made else None
    return replace(write, cache_device=cache.name, cache_mode=spec.cache_mode, cache_size=size, cache_no_part=not made)


def _maas_builds_same(write: SetLayout, boot: Device, present: Sequence[Device]) -> bool:
    """MAAS checks every size against the boot disk, and caches on the smallest other SSD, ignoring cache_device."""
    room = boot.size - EFI_SIZE
    boot_size, root_size = write.boot_size or 0, write.root_size or 0
    ssds = [disk for disk in present if "ssd" in disk.tags and disk != boot]
    smallest = [disk.name for disk in ssds if disk.size == min(other.size for other in ssds)]
    return (
        (not boot_size or _SMALLEST_BOOT <= boot_size <= room - _SMALLEST_ROOT)
        and root_size + max(boot_size, _SMALLEST_BOOT) <= room
        and (write.lv_size or 0) <= (root_size or room - boot_size)
        and (write.cache_device is None or smallest == [write.cache_device])
    )


def _custom_devices(spec: StorageSpec, choice: SelectedDisks, builder: _Builder) -> None:
    """Add the devices under the pillar's `disk` key."""
    boot = next((key for key, disk in choice.by_key.items() if disk == choice.boot), None)
    efi = [_EFI] if _lacks_efi(spec, builder) else []
    if boot is None:
        builder.partition(choice.boot.name, efi)
    wrapped = _needs_one_partition(spec, boot)
    places: dict[Member, Place] = {}
    for device in spec.devices:
        key = device.key
        if isinstance(device, VolumeGroupSpec):
            made = builder.volume_group(key, [places[member] for member in device.members], device.volumes)
            places |= {Member(key, volume=v.name): action.place for v, action in zip(device.volumes, made, strict=True)}
            continue
        name = choice.by_key[key].name if isinstance(device, DiskSpec) else key
        if isinstance(device, RaidSpec):
            _raid(device, places, builder)
        lead = efi if key == boot else []
        own = [PartitionSpec(REST, device.filesystem)] if key in wrapped else device.partitions
        made = builder.partition(name, [*lead, *own])[len(lead) :]
        places |= {Member(key, position): action.place for position, action in enumerate(made, 1)}
        places[Member(key)] = made[0].place if key in wrapped else Place(name)
        builder.actions += filesystem_actions(Place(name), None if key in wrapped else device.filesystem)


def _raid(raid: RaidSpec, places: Mapping[Member, Place], builder: _Builder) -> None:
    members, spares = (tuple(places[member] for member in some) for some in (raid.members, raid.spares))
    builder.group(Group(raid.key, f"raid-{raid.level}", members, spares))
    sizes = [[builder.sizes[place] for place in some] for some in (members, spares)]
    builder.sizes[Place(raid.key)] = disks.raid_size(raid.level, *sizes)


def _lacks_efi(spec: StorageSpec, builder: _Builder) -> bool:
    """MAAS will not deploy a UEFI machine without /boot/efi, and the same pillar may serve BIOS machines too."""
    if spec.layout is not Layout.CUSTOM or builder.machine.storage.boot_method != "uefi":
        return False
    blocks: list[DiskSpec | RaidSpec | PartitionSpec | VolumeSpec] = []
    for device in spec.devices:
        blocks += device.volumes if isinstance(device, VolumeGroupSpec) else [device, *device.partitions]
    return not any(block.filesystem and block.filesystem.mount == disks.EFI.mount for block in blocks)


def _needs_one_partition(spec: StorageSpec, boot: str | None) -> set[str]:
    """The keys of disks that are asked for whole and get one partition: the boot disk, and its partners in a RAID."""
    if boot is None or boot not in used_keys(spec):
        return set()
    whole = {device.key for device in spec.devices if isinstance(device, DiskSpec) and not device.partitions}
    sets = (raid.members + raid.spares for raid in spec.devices if isinstance(raid, RaidSpec))
    partners = {member.device for members in sets if Member(boot) in members for member in members}
    return whole & {boot, *partners}


def _reject_duplicate_names(actions: Sequence[AddAction], machine: Machine) -> None:
    # MAAS keeps a volume under its own name, without its group's.
    names = [
        action.place.device.removeprefix(f"{action.group}-") for action in actions if isinstance(action, AddVolume)
    ]
    names += [action.group.name for action in actions if isinstance(action, AddGroup) and action.group.is_raid]
    names += [disk.name for disk in machine.storage.disks]
    groups = [action.group.name for action in actions if isinstance(action, AddGroup)]
    for name, count in (Counter(names) | Counter(groups)).items():
        if count > 1:
            raise PillarMismatch(f"two of its disks, RAID sets, volume groups or volumes are called {name}: rename one")
    points = Counter(action.point for action in actions if isinstance(action, Mount) and action.point != "none")
    for point, count in points.items():
        if count > 1:
            raise PillarMismatch(f"{point} would be mounted twice: the layout's type makes it already")


def _reject_long_texts(actions: Sequence[AddAction]) -> None:
    for action in actions:
        texts = {"label": action.label} if isinstance(action, Format) else {}
        if isinstance(action, Mount):
            texts = {"mount point": action.point, "list of mount options": action.options}
        for what, text in texts.items():
            if len(text or "") > _LONGEST_TEXT:
                raise PillarMismatch(f"the {what} of {action.place} is longer than MAAS's {_LONGEST_TEXT} characters")


def require_support(spec: MachineSpec, machine: Machine, image: str) -> None:
    """Raise PillarMismatch if the layout has something on which MAAS does not deploy CentOS or RHEL."""
    osystem, _, series = image.partition("/")
    if spec.storage is None or osystem == "ubuntu":
        return
    actions = resolve_layout(spec.storage, machine).actions
    used = {action.type for action in actions if isinstance(action, Format)}
    used |= {action.group.kind for action in actions if isinstance(action, AddGroup)}
    if refused := used & {disks.BCACHE, "zfsroot", *(["btrfs"] if "8" in series else [])}:
        raise PillarMismatch(f"MAAS does not deploy {image} with {min(refused)}: change the disk_layout or the image")


def require_system(spec: MachineSpec, machine: Machine) -> None:
    """Raise PillarMismatch if the layout has no root file system, or moves the boot disk away from the system."""
    if spec.storage is None:
        return
    plan = resolve_layout(spec.storage, machine)
    if any(isinstance(action, Mount) and action.point == ROOT.mount for action in plan.actions):
        return
    if spec.storage.layout:
        raise PillarMismatch("its disk_layout mounts nothing at /, so MAAS would not deploy it: add a root file system")
    system = system_disks(machine.storage)
    if system and plan.boot_disk not in (machine.boot_disk, *system):
        raise PillarMismatch(
            f"it would boot from {plan.boot_disk}, but its system would stay on {', '.join(sorted(system))}: "
            "give the layout a type, such as flat"
        )
