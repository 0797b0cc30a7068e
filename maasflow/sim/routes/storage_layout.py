"""The operation that replaces a machine's storage with one of MAAS's own layouts."""

from __future__ import annotations

from dataclasses import replace

from maasflow.sim.layouts import EFI_SIZE, LayoutOptions, cache_disk, lay_out
from maasflow.sim.partitioner import CACHE_MODES, Partitioner
from maasflow.sim.routes.node_form import NodeForm
from maasflow.sim.routing import Call, Routes
from maasflow.sim.status import Status
from maasflow.sim.storage import ALIGNMENT, BlockDevice, Storage
from maasflow.sim.wire import Record, Refusal

routes = Routes()
_LAYOUTS = ("bcache", "custom", "vmfs7", "vmfs6", "lvm", "flat", "blank")
_LEAST_BOOT = 512 * 2**20
_LEAST_ROOT = 3 * 2**30


def _size(form: NodeForm, name: str, whole: int, least: int, most: int) -> int | None:
    size = form.share(name, whole)
    if size is not None and size < least:
        form.complain(name, f"Size is too small. Minimum size is {least}.")
    elif size is not None and size > most:
        form.complain(name, f"Size is too large. Maximum size is {most}.")
    else:
        return size
    return None


def _with_cache(form: NodeForm, storage: Storage, options: LayoutOptions) -> LayoutOptions:
    # MAAS checks cache_device and then makes its own choice: it compares the field's text with each disk's number.
    form.choice("cache_device", [disk.id for disk in storage.disks if disk is not storage.boot_disk], listed=True)
    cache, no_part = cache_disk(storage), form.call.flag("cache_no_part")
    if no_part and form.text("cache_size"):
        for name in ("cache_size", "cache_no_part"):
            form.complain(name, "Cannot use cache_size and cache_no_part at the same time.")
    size = _size(form, "cache_size", cache.size, ALIGNMENT, cache.size) if cache else None
    return replace(options, cache_mode=form.choice("cache_mode", CACHE_MODES), cache_size=size, cache_no_part=no_part)


def _options(form: NodeForm, layout: str, storage: Storage, boot: BlockDevice) -> LayoutOptions:
    # Every limit comes from the boot disk, even when the root is on another.
    room = boot.size - EFI_SIZE
    boot_size = _size(form, "boot_size", room, _LEAST_BOOT, room - _LEAST_ROOT)
    root_size = _size(form, "root_size", room, _LEAST_ROOT, room - _LEAST_BOOT)
    room -= boot_size or 0
    if root_size and root_size > room:
        both = "Size of the boot partition and root partition"
        form.complain("__all__", f"{both} are larger than the available space on the boot disk.")
    disks = {str(disk.id): disk for disk in storage.disks}
    options = LayoutOptions(boot_size, root_size, disks.get(form.choice("root_device", disks, listed=True)))
    if layout == "lvm":
        lv_size = _size(form, "lv_size", root_size or room, _LEAST_ROOT, root_size or room)
        return replace(options, vg_name=form.text("vg_name"), lv_name=form.text("lv_name"), lv_size=lv_size)
    return _with_cache(form, storage, options) if layout == "bcache" else options


@routes.add("POST", "machines/<system_id>/", "set_storage_layout", who="admin", cost=0.3)
def _set_storage_layout(call: Call) -> Record:
    machine, form = call.machine(edit=True), NodeForm(call)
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
        lay_out(Partitioner(storage, call.site.next_id), layout, options)
    return call.record(machine)
