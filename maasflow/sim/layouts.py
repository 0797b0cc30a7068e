"""MAAS's own storage layouts: flat, lvm, bcache and blank."""

from __future__ import annotations

from dataclasses import dataclass

from maasflow.sim.partitioner import Partitioner
from maasflow.sim.storage import BlockDevice, Filesystem, Storage, Volume

EFI_SIZE = 512 * 2**20
_BCACHE_BOOT_SIZE = 2**30


@dataclass(frozen=True)
class LayoutOptions:
    """What may be said of a layout. A size that is None is the rest, or for /boot, no partition."""

    boot_size: int | None = None
    root_size: int | None = None
    root_device: BlockDevice | None = None
    vg_name: str = ""
    lv_name: str = ""
    lv_size: int | None = None
    cache_mode: str = ""
    cache_size: int | None = None
    cache_no_part: bool = False


def cache_disk(storage: Storage) -> BlockDevice | None:
    """The disk that the bcache layout caches on: the smallest SSD that is not the boot disk."""
    ssds = [disk for disk in storage.disks if "ssd" in disk.tags and disk is not storage.boot_disk]
    return min(ssds, key=lambda disk: disk.size, default=None)


def lay_out(partitioner: Partitioner, layout: str, options: LayoutOptions) -> None:
    """Replace a machine's layout. With no disk to cache on, bcache falls back to flat."""
    storage = partitioner.storage
    storage.clear()
    boot = storage.boot_disk
    if boot is None or layout == "blank":
        return
    cache = cache_disk(storage) if layout == "bcache" else None
    partitioner.partition(boot, EFI_SIZE, bootable=True).filesystem = Filesystem("fat32", "efi", "/boot/efi")
    if size := options.boot_size or (_BCACHE_BOOT_SIZE if cache else None):
        partitioner.partition(boot, size, bootable=True).filesystem = Filesystem("ext4", "boot", "/boot")
    root: Volume = partitioner.partition(options.root_device or boot, options.root_size)
    if layout == "lvm":
        group = partitioner.volume_group(options.vg_name or "vgroot", [root])
        root = partitioner.logical_volume(group, options.lv_name or "lvroot", options.lv_size)
    elif cache:
        fast = cache if options.cache_no_part else partitioner.partition(cache, options.cache_size)
        bcache = partitioner.bcache("", root, partitioner.cache_set(fast), options.cache_mode or "writethrough")
        root = storage.provided_by(bcache)[0]
    root.filesystem = Filesystem("ext4", "root", "/")
