"""Simulated hardware with the NICs and disks that a pillar gives a machine."""

import itertools
import string
from dataclasses import replace
from typing import Any

from maasflow.model.network import InterfaceType
from maasflow.model.spec import MachineSpec
from maasflow.model.storage import DiskSelector, DiskSpec, Layout, Size, StorageSpec, VolumeGroupSpec

_GB = 10**9
_USUAL_DISK = 500 * _GB
_FIRST_DISKS = ("sda", "vda", "nvme0n1")


def hardware_for(spec: MachineSpec) -> dict[str, Any]:
    """The scenario's `nics` and `disks` for a machine, each where the simulator's default hardware would not do."""
    hardware: dict[str, Any] = {}
    borrowed = {nic.mac for nic in spec.interfaces if nic.type is not InterfaceType.PHYSICAL}
    own = {*spec.pxe_macs, *(nic.mac for nic in spec.interfaces if nic.type is InterfaceType.PHYSICAL)}
    macs = [mac for mac in spec.macs if mac in own or mac not in borrowed]
    if len(macs) > len(spec.pxe_macs):
        # Under names that the pillar does not use, so that each of its renames is simulated.
        wanted = {nic.name for nic in spec.interfaces}
        names = (name for number in itertools.count() if (name := f"eth{number}") not in wanted)
        hardware["nics"] = dict(zip(names, macs, strict=False))
    if spec.storage:
        hardware["disks"] = _disks(spec.storage)
    return hardware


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


def _disks(storage: StorageSpec) -> dict[str, dict[str, Any]]:
    disks = _selectors(storage)
    room, taken = _disk_size(storage, [disk.size for disk in disks if disk.size]), {disk.name for disk in disks}
    letters = (each for count in itertools.count(1) for each in itertools.product(string.ascii_lowercase, repeat=count))
    free = (name for each in letters if (name := "sd" + "".join(each)) not in taken)
    return {
        str(disk.name): {
            "size": max(_GB, disk.size or room),
            "serial": disk.serial,
            "model": disk.model,
            "tags": disk.tags,
        }
        for disk in (replace(disk, name=disk.name or next(free)) for disk in disks)
    }
