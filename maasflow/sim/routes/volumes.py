"""Block devices and partitions: list, make, delete, format and mount them."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from maasflow.sim.machine import Machine
from maasflow.sim.partitioner import NOUNS, Partitioner, noun
from maasflow.sim.routes.node_form import NodeForm, retagged
from maasflow.sim.routing import Call, Routes
from maasflow.sim.status import Status
from maasflow.sim.storage import ALIGNMENT, BlockDevice, Filesystem, Partition, Volume
from maasflow.sim.storage_records import volume_record
from maasflow.sim.wire import Record, Refusal, Reply, invalid, not_found

routes = Routes()
_DEVICES = "nodes/<system_id>/blockdevices/"
_DEVICE = f"{_DEVICES}<device>/"
_VOLUMES = (_DEVICE, f"{_DEVICE}partition/<partition>", f"{_DEVICE}partitions/<partition>")
_FSTYPES = ("ext2", "ext4", "xfs", "fat32", "vfat", "swap", "ramfs", "tmpfs", "btrfs", "zfsroot")


def rebuilding(call: Call, action: str, subject: str = "machine") -> Partitioner:
    """What changes the storage of the machine in the path, if an admin asks and the machine is Ready."""
    machine = call.machine(edit=True)
    if not call.user.admin:
        raise Refusal(403)
    if machine.status is not Status.READY:
        raise Refusal(409, f"Cannot {action} because the {subject} is not Ready.")
    return Partitioner(machine.storage, call.site.next_id)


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


@routes.add("GET", _DEVICES, cost=0.05)
def _list_devices(call: Call) -> list[Record]:
    # This list alone lacks a disk's firmware version.
    records = (_record(call, device) for device in call.machine().storage.devices)
    return [{key: value for key, value in record.items() if key != "firmware_version"} for record in records]


@routes.add("GET", f"{_DEVICE}partitions/")
def _list_partitions(call: Call) -> list[Record]:
    return [_record(call, partition) for partition in _device(call).partitions]


@routes.add("POST", f"{_DEVICE}partitions/", cost=0.1)
def _create_partition(call: Call) -> Record:
    device, form = _device(call), NodeForm(call)
    partitioner = rebuilding(call, "create partition", "node")
    size = form.size("size", ALIGNMENT, device.size)
    form.check()
    return _record(call, partitioner.partition(device, size, bootable=call.flag("bootable")))


@routes.add("POST", _DEVICE, "set_boot_disk", cost=0.1)
def _set_boot_disk(call: Call) -> Reply:
    device, storage = _device(call), rebuilding(call, "set as boot disk").storage
    if device.source:
        raise Refusal(400, "Cannot set a virtual block device as the boot disk.")
    storage.boot_disk = device
    return Reply(200, b"OK")


def _read(call: Call) -> Record:
    return _record(call, _volume(call))


def _delete(call: Call) -> Reply:
    volume = _volume(call)
    rebuilding(call, "delete block device", _subject(volume)).delete(volume)
    return Reply(204)


def _tag(call: Call, add: bool) -> Record:
    volume = _volume(call)
    if isinstance(volume, BlockDevice):
        rebuilding(call, "update block device")
    call.machine(edit=True)
    volume.tags = retagged(call, volume.tags, add=add)
    return _record(call, volume)


def _subject(volume: Volume) -> str:
    return "node" if isinstance(volume, Partition) else "machine"


def _format(form: NodeForm, machine: Machine, volume: Volume) -> None:
    fstype = form.choice("fstype", _FSTYPES, required=True)
    if fstype and isinstance(volume, BlockDevice) and volume.partitions:
        form.complain("__all__", "Cannot format block device with a partition table.")
    form.check()
    Partitioner(machine.storage, form.call.site.next_id).format(volume, Filesystem(fstype, form.text("label")))


def _formatted(volume: Volume) -> Filesystem:
    if volume.filesystem is None:
        raise Refusal(400, f"{noun(volume).capitalize()} is not formatted.")
    return volume.filesystem


def _unformat(_form: NodeForm, _machine: Machine, volume: Volume) -> None:
    filesystem, first = _formatted(volume), f"before unformatting the {noun(volume)}"
    if filesystem.mount_point:
        raise Refusal(400, f"Filesystem is mounted and cannot be unformatted. Unmount the filesystem {first}.")
    if filesystem.assembly:
        group = NOUNS[filesystem.assembly.kind]
        advice = f"Remove {noun(volume)} from {group} {first}"
        raise Refusal(400, f"Filesystem is part of a {group}, and cannot be unformatted. {advice}.")
    volume.filesystem = None


def _mount(form: NodeForm, machine: Machine, volume: Volume) -> None:
    filesystem = volume.filesystem
    if filesystem is None:
        raise invalid("__all__", "Cannot mount an unformatted partition or block device.")
    if filesystem.assembly:
        raise invalid("__all__", "Filesystem is part of a filesystem group, and cannot be mounted.")
    point = "none"
    if filesystem.fstype != "swap":
        point = form.text("mount_point", required=True)
        form.check()
        if not re.fullmatch(r"/.{0,4094}", point):
            raise invalid("mount_point", "Enter a valid value.")
        if machine.storage.mount_points.get(point, volume) is not volume:
            raise invalid("__all__", f"Another filesystem is already mounted at {point}.")
    filesystem.mount_point, filesystem.mount_options = point, form.text("mount_options")


def _unmount(_form: NodeForm, _machine: Machine, volume: Volume) -> None:
    filesystem = _formatted(volume)
    if not filesystem.mount_point:
        raise Refusal(400, "Filesystem is already unmounted.")
    filesystem.mount_point = filesystem.mount_options = None


def _change_filesystem(call: Call, op: str, change: Callable[[NodeForm, Machine, Volume], None]) -> Record:
    volume, machine = _volume(call), call.machine(edit=True)
    cannot, subject = f"Cannot {op} {noun(volume)} because", _subject(volume)
    if machine.status not in (Status.READY, Status.ALLOCATED):
        raise Refusal(409, f"{cannot} the {subject} is not Ready or Allocated.")
    if machine.status is Status.ALLOCATED:
        machine.storage.remember_filesystems()
    elif not call.user.admin:
        raise Refusal(403, f"{cannot} you don't have the permissions on a Ready {subject}.")
    change(NodeForm(call), machine, volume)
    return _record(call, volume)


for _path in _VOLUMES:
    routes.add("GET", _path)(_read)
    routes.add("DELETE", _path, cost=0.1)(_delete)
    routes.add("POST", _path, "add_tag", who="admin")(partial(_tag, add=True))
    routes.add("POST", _path, "remove_tag", who="admin")(partial(_tag, add=False))
    for _op, _change in {"format": _format, "unformat": _unformat, "mount": _mount, "unmount": _unmount}.items():
        routes.add("POST", _path, _op, cost=0.1)(partial(_change_filesystem, op=_op, change=_change))
