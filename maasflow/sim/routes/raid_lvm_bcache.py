"""RAID sets, volume groups and their logical volumes, bcaches and cache sets."""

from collections.abc import Callable
from functools import partial

from maasflow.sim.http import Record, Reply, bad_choice, invalid, not_found
from maasflow.sim.partitioner import CACHE_MODES, NOUNS, RAID_LEVELS, Partitioner
from maasflow.sim.records import assembly_record, new_volume_record
from maasflow.sim.routes.forms import Form, mandatory
from maasflow.sim.routes.storage import partitioner_for
from maasflow.sim.routing import ROUTER, Call
from maasflow.sim.storage import ALIGNMENT, Assembly, Storage, Volume

_GROUP = "nodes/<system_id>/volume-group/<assembly>/"
_MODELS = {"raid": "RAID", "volume-group": "VolumeGroup", "bcache": "Bcache", "bcache-cache-set": "CacheSet"}


def _free(form: Form, storage: Storage, *names: str) -> list[Volume]:
    """The unused volumes that some fields give by id or name. A field's name says if it takes partitions."""
    chosen: list[Volume] = []
    for name in names:
        whole = [device for device in storage.devices if not device.partitions]
        offered: dict[str, Volume] = {}
        for volume in storage.partitions if "partition" in name else whole:
            if not volume.filesystem:
                offered |= {str(volume.id): volume, getattr(volume, "name", volume.full_name): volume}
        given = [value for value in form.call.fields.getlist(name) if value]
        if unknown := [value for value in given if value not in offered]:
            form.add_error(name, bad_choice(unknown[0]))
        chosen += sorted({offered[value] for value in given if value in offered}, key=lambda volume: volume.id)
    return chosen


def _raid(form: Form, partitioner: Partitioner) -> Assembly:
    level = form.choice("level", RAID_LEVELS, required=True)
    members = _free(form, partitioner.storage, "block_devices", "partitions")
    spares = _free(form, partitioner.storage, "spare_devices", "spare_partitions")
    form.check()
    if not members:
        raise invalid("__all__", "At least one block device or partition must be added to the array.")
    return partitioner.raid(form.text("name"), level, members, spares)


def _volume_group(form: Form, partitioner: Partitioner) -> Assembly:
    name, members = form.text("name", required=True), _free(form, partitioner.storage, "block_devices", "partitions")
    form.check()
    if not members:
        raise invalid("__all__", "At least one valid block device or partition is required.")
    return partitioner.volume_group(name, members)


def _only(form: Form, storage: Storage, role: str, too_many: str) -> Volume:
    volumes = _free(form, storage, f"{role}_device", f"{role}_partition")
    form.check()
    if len(volumes) != 1:
        raise invalid(
            "__all__", too_many if volumes else f"Either {role}_device or {role}_partition must be specified."
        )
    return volumes[0]


def _cache_set(form: Form, partitioner: Partitioner) -> Assembly:
    too_many = "Cannot set both cache_device and cache_partition."
    return partitioner.cache_set(_only(form, partitioner.storage, "cache", too_many))


def _bcache(form: Form, partitioner: Partitioner) -> Assembly:
    storage = partitioner.storage
    sets = {key: one for one in storage.of_kind("bcache-cache-set") for key in (str(one.id), one.name)}
    chosen, mode = form.choice("cache_set", sets, required=True), form.choice("cache_mode", CACHE_MODES, required=True)
    backing = _only(form, storage, "backing", "A Bcache can have either a backing device or partition.")
    return partitioner.bcache(form.text("name"), backing, sets[chosen], mode)


def _find(call: Call, kind: str) -> Assembly:
    for assembly in call.machine().storage.of_kind(kind):
        if call.args["assembly"] in (str(assembly.id), assembly.name):
            return assembly
    raise not_found(_MODELS[kind])


def _record(call: Call, assembly: Assembly) -> Record:
    return assembly_record(assembly, call.machine().storage, call.args["system_id"])


def _list(call: Call, kind: str) -> list[Record]:
    return [_record(call, assembly) for assembly in call.machine().storage.of_kind(kind)]


def _read(call: Call, kind: str) -> Record:
    return _record(call, _find(call, kind))


def _create(call: Call, kind: str, make: Callable[[Form, Partitioner], Assembly]) -> Record:
    partitioner = partitioner_for(call, f"create {NOUNS[kind]}", "node" if make is _cache_set else "machine")
    with partitioner.storage.all_or_nothing():
        return _record(call, make(Form(call), partitioner))


def _delete(call: Call, kind: str) -> Reply:
    assembly = _find(call, kind)
    partitioner_for(call, f"delete {NOUNS[kind]}").dissolve(assembly)
    return Reply(204)


for _kind, _make in zip(_MODELS, (_raid, _volume_group, _bcache, _cache_set), strict=True):
    _all, _one = f"nodes/<system_id>/{_kind}s/", f"nodes/<system_id>/{_kind}/<assembly>/"
    ROUTER.add("GET", _all)(partial(_list, kind=_kind))
    ROUTER.add("POST", _all, cost=0.2)(partial(_create, kind=_kind, make=_make))
    ROUTER.add("GET", _one)(partial(_read, kind=_kind))
    ROUTER.add("DELETE", _one, cost=0.1)(partial(_delete, kind=_kind))


@ROUTER.add("POST", _GROUP, "create_logical_volume", cost=0.1)
def _create_logical_volume(call: Call) -> Record:
    group, form = _find(call, "volume-group"), Form(call)
    partitioner = partitioner_for(call, "create logical volume")
    free = partitioner.storage.free_in(group)
    if free < ALIGNMENT:
        full = "cannot hold any more logical volumes, because it doesn't have enough free space"
        raise invalid("__all__", f"Volume group ({group.name}) {full}.")
    name, size = form.text("name", required=True), form.size("size", ALIGNMENT, free)
    form.check()
    return new_volume_record(partitioner.logical_volume(group, name, size), call.args["system_id"])


@ROUTER.add("POST", _GROUP, "delete_logical_volume", cost=0.1)
def _delete_logical_volume(call: Call) -> Reply:
    group = _find(call, "volume-group")
    partitioner, wanted = partitioner_for(call, "delete logical volume"), mandatory(call, "id")
    for volume in partitioner.storage.provided_by(group):
        if str(volume.id) == wanted:
            partitioner.delete(volume)
    return Reply(204)
