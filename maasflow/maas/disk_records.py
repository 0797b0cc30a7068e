"""The storage in a machine's record. It gives groups by id alone, so they are read from what their members say."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from maasflow.model.disks import BCACHE, CACHE, LVM, VMFS, Device, Group, Partition, Place, Storage
from maasflow.model.storage import Filesystem

_Record = Mapping[str, Any]
#: For each kind of group, a member's `used_for`, with the group's name last.
_MEMBER = re.compile(
    rf"(?:(?:Active|(?P<spare>Spare)) (?P<raid>raid-\d+) device|(?P<{LVM}>LVM volume)|(?P<{BCACHE}>Backing device)"
    rf"|(?P<{CACHE}>Cache device)|(?P<{VMFS}>VMFS extent)) for (?P<name>.*)",
    re.DOTALL,
)


def parse_storage(record: _Record) -> Storage:
    """A machine's disks, and what is planned for them."""
    physical = _by_id(record.get("physicalblockdevice_set"))
    blocks = _by_id(record.get("blockdevice_set"))
    physical = physical or [block for block in blocks if block.get("type") == "physical"]
    virtual = _by_id(record.get("virtualblockdevice_set")) or [b for b in blocks if b.get("type") == "virtual"]
    groups = _groups(physical + virtual)
    volume_groups = sorted((group.name for group in groups if group.kind == LVM), key=len, reverse=True)
    devices = [_device(block, None) for block in physical if block.get("name")]
    for block in virtual:
        name = str(block.get("name"))
        makers = [group.name for group in groups if group.name == name and group.kind != LVM]
        makers += [group for group in volume_groups if name.startswith(f"{group}-")]
        devices.append(_device(block, makers[0] if makers else name))
    # A RAID set that no member owns up to must still count as something that only MAAS knows of.
    unexplained = _by_id(record.get("raids"))[sum(group.is_raid for group in groups) :]
    groups += [Group(str(raid.get("name") or raid.get("id")), "raid") for raid in unexplained]
    special = tuple(str(mount.get("mount_point")) for mount in _by_id(record.get("special_filesystems")))
    return Storage(tuple(devices), tuple(groups), str(record.get("bios_boot_method") or ""), special)


def _number(value: object) -> int:
    return int(value) if isinstance(value, int | float) else 0


def _by_id(items: object) -> list[_Record]:
    if not items or not isinstance(items, list):
        return []
    return sorted((item for item in items if isinstance(item, dict)), key=lambda item: _number(item.get("id")))


def _membership(block: _Record) -> re.Match[str] | None:
    return _MEMBER.fullmatch(str(block.get("used_for"))) if block.get("filesystem") else None


def _groups(devices: list[_Record]) -> list[Group]:
    found: dict[tuple[str, str], tuple[list[Place], list[Place]]] = {}
    for device in devices:
        for position, block in enumerate([device, *_by_id(device.get("partitions"))]):
            if use := _membership(block):
                kind = use["raid"] or next(kind for kind in (LVM, BCACHE, CACHE, VMFS) if use[kind])
                members, spares = found.setdefault((use["name"], kind), ([], []))
                (spares if use["spare"] else members).append(Place(str(device.get("name")), position))
    return [Group(*key, tuple(sorted(members)), tuple(sorted(spares))) for key, (members, spares) in found.items()]


def _filesystem(block: _Record) -> Filesystem | None:
    found = block.get("filesystem")
    if not isinstance(found, dict) or _membership(block):
        return None
    mount = found.get("mount_point") or None
    options = (mount and found.get("mount_options")) or None
    return Filesystem(str(found.get("fstype")), mount, options, found.get("label") or None)


def _device(block: _Record, group: str | None) -> Device:
    partitions = [
        Partition(_number(part.get("id")), _number(part.get("size")), _filesystem(part), bool(part.get("bootable")))
        for part in _by_id(block.get("partitions"))
    ]
    return Device(
        id=_number(block.get("id")),
        name=str(block.get("name")),
        size=_number(block.get("size")),
        filesystem=_filesystem(block),
        partitions=tuple(partitions),
        group=group,
        serial=str(block.get("serial") or "").strip(),
        model=str(block.get("model") or "").strip(),
        tags=tuple(map(str, block.get("tags") or ())),
    )
