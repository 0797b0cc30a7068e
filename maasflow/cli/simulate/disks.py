"""Simulated disks that hold a machine's `disk_layout`, and fit its `expect`."""

import itertools
import operator
import string
from typing import Any

from maasflow.cli.simulate.examples import Asked, Attribute, Parts, asked_by, names_like, numbers_like, texts_like
from maasflow.model.matching import SIZE_TOLERANCE, Comparison, name_fits, text_fits
from maasflow.model.spec import MachineSpec
from maasflow.model.storage import DiskSelector, DiskSpec, Layout, Size, StorageSpec, VolumeGroupSpec

_GB = 10**9
_USUAL_DISK = 500 * _GB
_FIRST_DISKS = ("sda", "vda", "nvme0n1")
_NAMES = [f"sd{''.join(each)}" for count in (1, 2) for each in itertools.product(string.ascii_lowercase, repeat=count)]


def disks_for(spec: MachineSpec) -> dict[str, dict[str, Any]] | None:
    """The scenario's `disks`, the boot disk first; None if the simulator's default would do."""
    groups = sorted(spec.expect.disks if spec.expect else (), key=lambda each: each.selector.size or _USUAL_DISK)
    if not (spec.storage or groups):
        return None
    used = _selectors(spec.storage) if spec.storage else [DiskSelector()]
    room = _disk_size(spec.storage, [disk.size for disk in used if disk.size]) if spec.storage else _USUAL_DISK
    expected = [(_asked(group.selector), group.fewest, group.most) for group in groups]
    selectors = [*map(_asked, used), *(asked for asked, _, _ in expected)]
    disks = Parts(_attributes(room, selectors), selectors, [[_asked(disk)] for disk in used])
    disks.provide(expected, range(len(used)))
    return {
        disk["name"]: {"size": max(_GB, disk["size"]), **{key: disk[key] for key in ("serial", "model", "tags")}}
        for disk in disks.examples()
        if disk
    }


def _asked(disk: DiskSelector) -> Asked:
    size = Comparison(disk.size, disk.size_operator) if disk.size else None
    medium = next((tag for tag in disk.tags if tag in ("ssd", "rotary")), None)
    return asked_by(name=disk.name, serial=disk.serial, model=disk.model, size=size, tags=disk.tags, medium=medium)


def _attributes(room: int, selectors: list[Asked]) -> dict[str, Attribute]:
    tags = {asked.get("tags", ()) for asked in selectors}
    return {
        "name": Attribute(name_fits, names_like, _NAMES, unique=True),
        "serial": Attribute(text_fits, texts_like, (None,), unique=True),
        "model": Attribute(text_fits, texts_like, (None,)),
        "size": Attribute(
            lambda asked, size: asked.fits(size, SIZE_TOLERANCE),
            lambda asked: numbers_like(asked, SIZE_TOLERANCE),
            (room, room * 4, room * 16),
        ),
        "medium": Attribute(operator.eq, lambda asked: [asked], (None,)),  # no disk is both ssd and rotary
        "tags": Attribute(
            lambda asked, held: set(asked) <= set(held),
            lambda asked: [asked, *(tuple(dict.fromkeys(asked + more)) for more in sorted(tags))],
            ((),),
        ),
    }


def _fits(disk: DiskSelector, wanted: DiskSelector) -> bool:
    """True if the disk has everything that the selector asks for."""
    said = [key for key in ("name", "serial", "model", "size") if getattr(wanted, key)]
    same = all(getattr(disk, key) == getattr(wanted, key) for key in said)
    return same and set(wanted.tags) <= set(disk.tags)


def _selectors(storage: StorageSpec) -> list[DiskSelector]:
    """One for each disk, the boot disk first."""
    by_key = {device.key: device.selector for device in storage.devices if isinstance(device, DiskSpec)}
    disks = list(by_key.values())
    cache = storage.cache_device or (DiskSelector(tags=("ssd",)) if storage.layout is Layout.BCACHE else None)
    if cache and not cache.key:
        disks.append(cache)
    first = [wanted for wanted in (storage.bootable_device, storage.root_device) if wanted]
    if not first:
        first = [disk for disk in disks if disk.name in _FIRST_DISKS][:1]
    for wanted in reversed(first):
        disk = by_key.get(wanted.key or "") or next((disk for disk in disks if _fits(disk, wanted)), wanted)
        if disk in disks:
            disks.remove(disk)
        disks.insert(0, disk)
    needs_a_plain_one = not first and (storage.layout is not Layout.CUSTOM or not disks)
    return [DiskSelector(), *disks] if needs_a_plain_one else disks


def _disk_size(storage: StorageSpec, labelled: list[int]) -> int:
    """A size of disk that holds all of the layout, and that no selector would take for its own."""
    sizes: list[Size | None] = [storage.root_size, storage.boot_size, storage.volume_size, storage.cache_size]
    for device in storage.devices:
        sizes += [part.size for part in (device.volumes if isinstance(device, VolumeGroupSpec) else device.partitions)]
    fixed = sum(size.amount for size in sizes if size and not size.percent)
    shares = [size.amount for size in sizes if size and size.percent and 0 < size.amount < 100]
    # What is fixed may have to fit inside a share, or beside them all.
    tightest = min(100, *shares, 100 - sum(shares) if sum(shares) < 100 else 100)
    room = max(_USUAL_DISK, (fixed * 110 // tightest // _GB + 2) * _GB)
    while any(0.8 < room / size < 1.25 for size in labelled):
        room *= 2
    return room
