"""Block devices, partitions, filesystems and storage layouts."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from maasflow.sim.http import Record, Refusal, Reply, invalid, not_found
from maasflow.sim.machine import Machine
from maasflow.sim.partitioner import CACHE_MODES, EFI_SIZE, NOUNS, LayoutOptions, Partitioner, cache_disk, lay_out, noun
from maasflow.sim.records import volume_record
from maasflow.sim.routes.forms import Form, retagged
from maasflow.sim.routing import ROUTER, Call
from maasflow.sim.status import Status
from maasflow.sim.storage import ALIGNMENT, BlockDevice, Filesystem, Partition, Storage, Volume

_DEVICES = "nodes/<system_id>/blockdevices/"
_DEVICE = f"{_DEVICES}<device>/"
_VOLUMES = (_DEVICE, f"{_DEVICE}partition/<partition>", f"{_DEVICE}partitions/<partition>")
_FSTYPES = ("ext2", "ext4", "xfs", "fat32", "vfat", "swap", "ramfs", "tmpfs", "btrfs", "zfsroot")
_LONGEST = 255


def partitioner_for(call: Call, action: str, subject: str = "machine") -> Partitioner:
    """A Partitioner for the machine in the path. Refuses unless an admin asks and the machine is Ready."""
    machine = call.machine(edit=True)
    if not call.user.admin:
        raise Refusal(403)
    if machine.status is not Status.READY:
        raise Refusal(409, f"Cannot {action} because the {subject} is not Ready.")
    return Partitioner(machine.storage, call.site.next_id)


def short_text(form: Form, name: str, *, required: bool = False) -> str:
    """A field that MAAS keeps in a column of limited length."""
    text = form.text(name, required=required)
    if len(text) > _LONGEST:
        form.add_error(name, f"Ensure this value has at most {_LONGEST} characters (it has {len(text)}).")
    return text


def _device(call: Call) -> BlockDevice:
    for device in call.machine().storage.devices:
        if call.args["device"] in (str(device.id), device.name):
            return device
    raise not_found("BlockDevice")


def _volume(call: Call) -> Volume:
    device = _device(call)
    if "partition" not in call.args:
        return device
    # MAAS looks among all the machine's partitions, whichever device the path names.
    for partition in call.machine().storage.partitions:
        if call.args["partition"] in (str(partition.id), partition.full_name):
            return partition
    raise Refusal(404, "Not Found")


def _record(call: Call, volume: Volume) -> Record:
    return volume_record(volume, call.args["system_id"])


@ROUTER.add("GET", _DEVICES, cost=0.05)
def _list_devices(call: Call) -> list[Record]:
    # This list alone lacks a disk's firmware version.
    records = (_record(call, device) for device in call.machine().storage.devices)
    return [{key: value for key, value in record.items() if key != "firmware_version"} for record in records]


@ROUTER.add("GET", f"{_DEVICE}partitions/")
def _list_partitions(call: Call) -> list[Record]:
    return [_record(call, partition) for partition in _device(call).partitions]


@ROUTER.add("POST", f"{_DEVICE}partitions/", cost=0.1)
def _create_partition(call: Call) -> Record:
    device, form = _device(call), Form(call)
    partitioner = partitioner_for(call, "create partition", "node")
    size = form.size("size", ALIGNMENT, device.size)
    form.check()
    return _record(call, partitioner.partition(device, size, bootable=call.flag("bootable")))


@ROUTER.add("POST", _DEVICE, "set_boot_disk", cost=0.1)
def _set_boot_disk(call: Call) -> Reply:
    device, storage = _device(call), partitioner_for(call, "set as boot disk").storage
    if device.source:
        raise Refusal(400, "Cannot set a virtual block device as the boot disk.")
    if assembly := device.filesystem and device.filesystem.assembly:
        holder = f"{NOUNS[assembly.kind]} '{assembly.name}'"
        raise invalid("boot_disk", f"Cannot be set as the boot disk; already in-use in {holder}.")
    storage.boot_disk, device.filesystem = device, None
    return Reply(200, b"OK")


def _read(call: Call) -> Record:
    return _record(call, _volume(call))


def _delete(call: Call) -> Reply:
    volume = _volume(call)
    partitioner_for(call, "delete block device", _subject(volume)).delete(volume)
    return Reply(204)


def _tag(call: Call, add: bool) -> Record:
    volume = _volume(call)
    if isinstance(volume, BlockDevice):
        partitioner_for(call, "update block device")
    call.machine(edit=True)
    volume.tags = retagged(call, volume.tags, add=add)
    return _record(call, volume)


def _subject(volume: Volume) -> str:
    return "node" if isinstance(volume, Partition) else "machine"


def _format(form: Form, machine: Machine, volume: Volume) -> None:
    fstype = form.choice("fstype", _FSTYPES, required=True)
    if fstype and isinstance(volume, BlockDevice) and volume.partitions:
        form.add_error("__all__", "Cannot format block device with a partition table.")
    label = short_text(form, "label")
    form.check()
    if fstype in ("ramfs", "tmpfs"):
        raise invalid("__all__", "Virtual filesystems must be mounted.")
    Partitioner(machine.storage, form.call.site.next_id).format(volume, Filesystem(fstype, label))


def _formatted(volume: Volume) -> Filesystem:
    if volume.filesystem is None:
        raise Refusal(400, f"{noun(volume).capitalize()} is not formatted.")
    return volume.filesystem


def _unformat(_form: Form, _machine: Machine, volume: Volume) -> None:
    filesystem, first = _formatted(volume), f"before unformatting the {noun(volume)}"
    if filesystem.mount_point:
        raise Refusal(400, f"Filesystem is mounted and cannot be unformatted. Unmount the filesystem {first}.")
    if filesystem.assembly:
        group = NOUNS[filesystem.assembly.kind]
        advice = f"Remove {noun(volume)} from {group} {first}"
        raise Refusal(400, f"Filesystem is part of a {group}, and cannot be unformatted. {advice}.")
    volume.filesystem = None


def _mount(form: Form, machine: Machine, volume: Volume) -> None:
    filesystem = volume.filesystem
    if filesystem is None:
        raise invalid("__all__", "Cannot mount an unformatted partition or block device.")
    if filesystem.assembly:
        raise invalid("__all__", "Filesystem is part of a filesystem group, and cannot be mounted.")
    point, options = "none", short_text(form, "mount_options")
    form.check()
    if filesystem.fstype != "swap":
        point = short_text(form, "mount_point", required=True)
        form.check()
        if not re.fullmatch(r"/.*", point):
            raise invalid("mount_point", "Enter a valid value.")
        if machine.storage.mount_points.get(point, volume) is not volume:
            raise invalid("__all__", f"Another filesystem is already mounted at {point}.")
    filesystem.mount_point, filesystem.mount_options = point, options


def _unmount(_form: Form, _machine: Machine, volume: Volume) -> None:
    filesystem = _formatted(volume)
    if not filesystem.mount_point:
        raise Refusal(400, "Filesystem is already unmounted.")
    filesystem.mount_point = filesystem.mount_options = None


def _change_filesystem(call: Call, op: str, change: Callable[[Form, Machine, Volume], None]) -> Record:
    volume, machine = _volume(call), call.machine(edit=True)
    cannot, subject = f"Cannot {op} {noun(volume)} because", _subject(volume)
    if machine.status not in (Status.READY, Status.ALLOCATED):
        raise Refusal(409, f"{cannot} the {subject} is not Ready or Allocated.")
    if machine.status is Status.ALLOCATED:
        machine.storage.remember_filesystems()
    elif not call.user.admin:
        raise Refusal(403, f"{cannot} you don't have the permissions on a Ready {subject}.")
    change(Form(call), machine, volume)
    return _record(call, volume)


for _path in _VOLUMES:
    ROUTER.add("GET", _path)(_read)
    ROUTER.add("DELETE", _path, cost=0.1)(_delete)
    ROUTER.add("POST", _path, "add_tag", who="admin")(partial(_tag, add=True))
    ROUTER.add("POST", _path, "remove_tag", who="admin")(partial(_tag, add=False))
    for _op, _change in {"format": _format, "unformat": _unformat, "mount": _mount, "unmount": _unmount}.items():
        ROUTER.add("POST", _path, _op, cost=0.1)(partial(_change_filesystem, op=_op, change=_change))


_LAYOUTS = ("bcache", "custom", "vmfs7", "vmfs6", "lvm", "flat", "blank")
_LEAST_BOOT = 512 * 2**20
_LEAST_ROOT = 3 * 2**30


def _size(form: Form, name: str, whole: int, least: int, most: int) -> int | None:
    size = form.share(name, whole)
    if size is not None and size < least:
        form.add_error(name, f"Size is too small. Minimum size is {least}.")
    elif size is not None and size > most:
        form.add_error(name, f"Size is too large. Maximum size is {most}.")
    else:
        return size
    return None


def _with_cache(form: Form, storage: Storage, options: LayoutOptions) -> LayoutOptions:
    # MAAS checks cache_device and then makes its own choice: it compares the field's text with each disk's number.
    form.choice("cache_device", [disk.id for disk in storage.disks if disk is not storage.boot_disk], listed=True)
    cache, no_part = cache_disk(storage), form.call.flag("cache_no_part")
    if no_part and form.text("cache_size"):
        for name in ("cache_size", "cache_no_part"):
            form.add_error(name, "Cannot use cache_size and cache_no_part at the same time.")
    size = _size(form, "cache_size", cache.size, ALIGNMENT, cache.size) if cache else None
    return replace(options, cache_mode=form.choice("cache_mode", CACHE_MODES), cache_size=size, cache_no_part=no_part)


def _options(form: Form, layout: str, storage: Storage, boot: BlockDevice) -> LayoutOptions:
    # Every limit comes from the boot disk, even when the root is on another.
    room = boot.size - EFI_SIZE
    boot_size = _size(form, "boot_size", room, _LEAST_BOOT, room - _LEAST_ROOT)
    root_size = _size(form, "root_size", room, _LEAST_ROOT, room - _LEAST_BOOT)
    room -= boot_size or 0
    if root_size and root_size > room:
        both = "Size of the boot partition and root partition"
        form.add_error("__all__", f"{both} are larger than the available space on the boot disk.")
    disks = {str(disk.id): disk for disk in storage.disks}
    options = LayoutOptions(boot_size, root_size, disks.get(form.choice("root_device", disks, listed=True)))
    if layout == "lvm":
        lv_size = _size(form, "lv_size", root_size or room, _LEAST_ROOT, root_size or room)
        return replace(options, vg_name=form.text("vg_name"), lv_name=form.text("lv_name"), lv_size=lv_size)
    return _with_cache(form, storage, options) if layout == "bcache" else options


@ROUTER.add("POST", "machines/<system_id>/", "set_storage_layout", who="admin", cost=0.3)
def _set_storage_layout(call: Call) -> Record:
    machine, form = call.machine(edit=True), Form(call)
    if machine.status is not Status.READY:
        raise Refusal(409, "Cannot change the storage layout on a machine that is not Ready.")
    layout, storage = form.choice("storage_layout", _LAYOUTS, required=True, listed=True), machine.storage
    form.check()
    if storage.boot_disk is None:
        raise Refusal(400, "Machine is missing a boot disk; no storage layout can be applied.")
    options = _options(form, layout, storage, storage.boot_disk)
    form.check()
    failed = f"Failed to configure storage layout '{layout}'"
    if layout == "bcache" and not cache_disk(storage):
        raise Refusal(400, f"{failed}: Node doesn't have an available cache device to setup bcache.")
    if layout not in ("flat", "lvm", "bcache", "blank"):
        raise Refusal(400, f"{failed}: it is not simulated.")
    with storage.all_or_nothing():
        lay_out(Partitioner(storage, call.site.next_id), layout, options, uefi=machine.boot_method == "uefi")
    return call.record(machine)
