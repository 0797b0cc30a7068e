"""A machine's `disk_layout` to a frozen spec, with the settings that contradict each other."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from maasflow.model.storage import DiskSelector, DiskSpec, Layout, StorageSpec
from maasflow.pillar.findings import Findings
from maasflow.pillar.sections.disks import DiskLayoutSection
from maasflow.pillar.specs.disk_tree import DiskTree, selector_of
from maasflow.pillar.specs.stacking import Remarks
from maasflow.pillar.tree import KeyPath

_WITH_ROOT = (Layout.FLAT, Layout.LVM, Layout.BCACHE)
_TAKEN_BY = {
    **dict.fromkeys(("root_device", "root_size", "boot_size"), _WITH_ROOT),
    **dict.fromkeys(("volume_group", "volume_name", "volume_size"), (Layout.LVM,)),
    **dict.fromkeys(("cache_device", "cache_mode", "cache_size", "cache_no_part"), (Layout.BCACHE,)),
}


def storage_of(section: DiskLayoutSection | None, path: KeyPath, findings: Findings) -> StorageSpec | None:
    """What the section at this path asks for, if anything."""
    if section is None:
        return None
    remarks = Remarks(findings, path)
    tree = DiskTree(section.disk, remarks)
    # The formula makes MAAS's layout and then partitions the tree's disks anew, so a root in the tree replaces it.
    custom = "/" in tree.mounts or (section.type is Layout.BLANK and tree.devices)
    layout = Layout.CUSTOM if custom else section.type
    settings: dict[str, Any] = {}
    for key in sorted(section.model_fields_set & _TAKEN_BY.keys()):
        if layout in _TAKEN_BY[key]:
            settings[key] = _disk(section, key, tree, remarks) if key.endswith("_device") else getattr(section, key)
        elif "/" in tree.mounts:
            remarks.warn((key,), "This has no effect, since the root file system is under disk.")
        else:
            # Without a layout to take it, the root would land on a disk that the person did not mean.
            report = remarks.error if key == "root_device" else remarks.warn
            report((key,), f"This has no effect unless the type is {' or '.join(_TAKEN_BY[key])}.")
    spec = StorageSpec(layout, tree.devices, _disk(section, "bootable_device", tree, remarks), **settings)
    _review(spec, section, tree, remarks)
    return spec if layout or spec.devices or spec.bootable_device else None


def _disk(section: DiskLayoutSection, key: str, tree: DiskTree, remarks: Remarks) -> DiskSelector | None:
    """The disk that this key chooses; the tree's own selector if it is one of the tree's."""
    if (match := getattr(section, key)) is None:
        return None
    chosen = selector_of(match, (key,), remarks)
    if chosen.name and tree.is_virtual(chosen.name):
        remarks.error((key,), f"{chosen.name} is no physical disk, and MAAS needs one here. Name a disk under it.")
        return None
    disks = [device.selector for device in tree.devices if isinstance(device, DiskSpec)]
    by_key = (disk for disk in disks if chosen == DiskSelector(disk.key))
    alike = (disk for disk in disks if replace(disk, key=None) == chosen)
    return next(by_key, None) or next(alike, chosen)


def _review(spec: StorageSpec, section: DiskLayoutSection, tree: DiskTree, remarks: Remarks) -> None:
    if spec.layout is Layout.CUSTOM and "/" not in tree.mounts:
        remarks.error((), 'This layout has no root file system, so MAAS would not deploy it. Give one "mount: /".')
    if spec.layout is Layout.BLANK:
        remarks.warn(("type",), "A blank layout has no root file system, so MAAS will not deploy this machine.")
    if spec.cache_size and spec.cache_no_part:
        remarks.error(("cache_size",), "With cache_no_part the whole disk is the cache. Keep one of the two.")
    root = spec.root_device or spec.bootable_device
    for disk in (root, spec.cache_device) if spec.layout in _WITH_ROOT else ():
        if disk and disk.key and tree.uses(disk.key):
            message = f"{disk.key} is used twice: the {section.type and section.type.value} layout takes it already."
            remarks.error(("disk", disk.key), f"{message} Use type custom, with a root file system under disk.")
    if root and root == spec.cache_device and (root.name or root.serial):
        remarks.error(("cache_device",), "This is the disk that holds the root file system. Choose another.")
    if section.physical_device and not (root and root.name == section.physical_device):
        remarks.warn(("physical_device",), 'This has no effect, as in the formula. Did you mean "root_device"?')
