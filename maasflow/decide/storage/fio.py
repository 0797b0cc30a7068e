"""Tells MAAS which disks fio is for. It takes one word: `all`, or a disk's id, name, model, serial or tag."""

import re
from collections.abc import Collection
from dataclasses import replace

from maasflow.model.actions import Action
from maasflow.model.disks import Device, Storage
from maasflow.model.storage_actions import FIO_TAG, TagDisk, UntagDisk

_ALL = "all"


def choice_for(storage: Storage, disks: Collection[str]) -> str:
    """The word for exactly these disks. If it is FIO_TAG, they must get that tag first."""
    wanted = [disk for disk in storage.disks if disk.name in disks]
    if len(wanted) != 1:
        return _ALL if wanted and len(wanted) == len(storage.disks) else FIO_TAG
    name = wanted[0].name
    plain = re.fullmatch(r"[a-z]\w*", name) and chosen_by(storage, name) == {name}
    return name if plain else str(wanted[0].id)


def chosen_by(storage: Storage, choice: str) -> set[str]:
    """The names of the disks on which MAAS would run fio."""

    def words(disk: Device) -> tuple[str, ...]:
        return (str(disk.id),) if choice.isdigit() else (_ALL, disk.name, disk.model, disk.serial, *disk.tags)

    return {disk.name for disk in storage.disks if choice in words(disk)}


def tag_changes(storage: Storage, disks: Collection[str]) -> tuple[TagDisk | UntagDisk, ...]:
    """The writes that leave FIO_TAG on these disks and on no other."""
    tagged = [disk.name for disk in storage.disks if FIO_TAG in disk.tags]
    stale = (UntagDisk(name) for name in tagged if name not in disks)
    return (*stale, *(TagDisk(name) for name in disks if name not in tagged))


def with_tag_changes(storage: Storage, writes: Collection[Action]) -> Storage:
    """The storage once MAAS has taken these writes."""

    def retagged(disk: Device) -> Device:
        if UntagDisk(disk.name) in writes:
            return replace(disk, tags=tuple(tag for tag in disk.tags if tag != FIO_TAG))
        return replace(disk, tags=(*disk.tags, FIO_TAG)) if TagDisk(disk.name) in writes else disk

    return replace(storage, devices=tuple(map(retagged, storage.devices)))
