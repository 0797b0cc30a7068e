"""Turns each change to a machine's storage into its API request."""

from dataclasses import replace
from functools import singledispatchmethod

from maasflow.maas.parse import Record, parse_machine
from maasflow.maas.transport import Fields, Transport, path
from maasflow.model import storage_actions as change
from maasflow.model.actions import StorageChange
from maasflow.model.disks import BCACHE, CACHE, LVM, Place
from maasflow.model.errors import TransientError
from maasflow.model.observed import Machine

#: For each kind of group, the path of the collection and that of one member.
_ROUTES = {
    LVM: ("volume-groups", "volume-group"),
    BCACHE: ("bcaches", "bcache"),
    CACHE: ("bcache-cache-sets", "bcache-cache-set"),
}
_RAID_ROUTES = ("raids", "raid")


def with_cache_modes(transport: Transport, machine: Machine) -> Machine:
    """Add each bcache's mode, which a machine's record lacks. Costs one request, and only if there is a bcache."""
    storage = machine.storage
    if not any(group.kind == BCACHE for group in storage.groups):
        return machine
    listed = transport.get(path("nodes", machine.system_id, "bcaches"), list)
    modes = {item.get("name"): item.get("cache_mode") for item in listed if isinstance(item, dict)}
    groups = tuple(replace(group, cache_mode=modes.get(group.name)) for group in storage.groups)
    return replace(machine, storage=replace(storage, groups=groups))


class StorageWriter:
    """Sends, in order, the changes that were planned from one machine record, and tracks the new ids."""

    def __init__(self, transport: Transport, machine: Machine) -> None:
        self._transport, self._system_id = transport, machine.system_id
        self._index(machine)

    def _index(self, machine: Machine) -> None:
        self._group_ids: dict[tuple[str, str], int] = {}
        self._ids: dict[Place, int] = {}
        for device in machine.storage.devices:
            ids = [device.id, *(partition.id for partition in device.partitions)]
            self._ids |= {Place(device.name, position): number for position, number in enumerate(ids)}

    def _id(self, place: Place) -> int:
        if place not in self._ids:
            raise TransientError(f"MAAS no longer has {place}")
        return self._ids[place]

    def _group_id(self, kind: str, name: str | None) -> int:
        """The id of the group with this name or, for None, of the first group of this kind."""
        if name is not None and (kind, name) in self._group_ids:
            return self._group_ids[kind, name]
        for item in self._transport.get(self._path(_ROUTES.get(kind, _RAID_ROUTES)[0]), list):
            if isinstance(item, dict) and name in (None, item.get("name")):
                return self._group_ids.setdefault((kind, str(item.get("name"))), _id_in(item))
        raise TransientError(f"MAAS no longer has {name or 'a cache set'}")

    def _path(self, *segments: str | int) -> str:
        return path("nodes", self._system_id, *segments)

    def _path_of(self, place: Place) -> str:
        device = ("blockdevices", self._id(Place(place.device)))
        # A partition is the one thing here whose path must not end in a slash.
        return self._path(*device, "partition", self._id(place))[:-1] if place.partition else self._path(*device)

    def _group_path(self, kind: str, name: str) -> str:
        return self._path(_ROUTES.get(kind, _RAID_ROUTES)[1], self._group_id(kind, name))

    def _post(self, where: str, form: Fields | None = None, op: str | None = None) -> Record:
        return self._transport.write("POST", where, dict, form, op)

    def _members(self, places: tuple[Place, ...], devices: str, partitions: str) -> Fields:
        return {
            devices: [str(self._id(place)) for place in places if not place.partition],
            partitions: [str(self._id(place)) for place in places if place.partition],
        }

    @singledispatchmethod
    def send(self, action: StorageChange) -> None:
        """Send one change, with one write."""
        raise TypeError(f"MAAS has no call for {type(action).__name__}")

    @send.register
    def _set_boot_disk(self, action: change.SetBootDisk) -> None:
        self._transport.write("POST", self._path_of(Place(action.disk)), object, op="set_boot_disk")

    @send.register
    def _tag_disk(self, action: change.TagDisk) -> None:
        self._post(self._path_of(Place(action.disk)), {"tag": change.FIO_TAG}, "add_tag")

    @send.register
    def _untag_disk(self, action: change.UntagDisk) -> None:
        self._post(self._path_of(Place(action.disk)), {"tag": change.FIO_TAG}, "remove_tag")

    @send.register
    def _set_layout(self, action: change.SetLayout) -> None:
        form = {field: value for field, value in vars(action).items() if value and field != "layout"}
        form |= {field: self._id(Place(form[field])) for field in form.keys() & {"root_device", "cache_device"}}
        form["storage_layout"] = action.layout.value
        reply = self._post(path("machines", self._system_id), form, "set_storage_layout")
        self._index(parse_machine(reply, self._transport.redactor))

    @send.register
    def _add_partition(self, action: change.AddPartition) -> None:
        form = {"size": None if action.rest else action.size, "bootable": "true" if action.bootable else None}
        self._ids[action.place] = _id_in(self._post(self._path_of(Place(action.place.device)) + "partitions/", form))

    @send.register
    def _add_volume(self, action: change.AddVolume) -> None:
        name = action.place.device.removeprefix(f"{action.group}-")
        form = {"name": name, "size": None if action.rest else action.size}
        self._ids[action.place] = _id_in(self._post(self._group_path(LVM, action.group), form, "create_logical_volume"))

    @send.register
    def _add_group(self, action: change.AddGroup) -> None:
        group = action.group
        form: Fields
        if group.kind == CACHE:
            form = self._members(group.members, "cache_device", "cache_partition")
        elif group.kind == BCACHE:
            form = {
                **self._members(group.members, "backing_device", "backing_partition"),
                "cache_set": self._group_id(CACHE, None),
                "cache_mode": group.cache_mode or "writethrough",
            }
        else:
            form = {
                **self._members(group.members, "block_devices", "partitions"),
                **self._members(group.spares, "spare_devices", "spare_partitions"),
                "level": group.kind if group.is_raid else None,
            }
        named = {"name": None if group.kind == CACHE else group.name, **form}
        reply = self._post(self._path(_ROUTES.get(group.kind, _RAID_ROUTES)[0]), named)
        self._group_ids[group.kind, group.name] = _id_in(reply)
        if group.is_raid or group.kind == BCACHE:
            self._ids[action.place] = _id_in(reply.get("virtual_device"))

    @send.register
    def _format(self, action: change.Format) -> None:
        self._post(self._path_of(action.place), {"fstype": action.type, "label": action.label}, "format")

    @send.register
    def _mount(self, action: change.Mount) -> None:
        self._post(self._path_of(action.place), {"mount_point": action.point, "mount_options": action.options}, "mount")

    @send.register
    def _remove(self, action: change.Remove) -> None:
        added, write = action.added, self._transport.write
        if isinstance(added, change.AddGroup):
            write("DELETE", self._group_path(added.group.kind, added.group.name), object)
        elif isinstance(added, change.AddVolume):
            form = {"id": self._id(added.place)}
            write("POST", self._group_path(LVM, added.group), object, form, "delete_logical_volume")
        elif isinstance(added, change.AddPartition):
            write("DELETE", self._path_of(added.place), object)
        else:
            self._post(self._path_of(added.place), op="unmount" if isinstance(added, change.Mount) else "unformat")


def _id_in(reply: object) -> int:
    number = reply.get("id") if isinstance(reply, dict) else None
    if not isinstance(number, int):
        raise TransientError("MAAS's reply does not say what it has made")
    return number
