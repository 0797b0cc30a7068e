"""A machine's `disk_layout` and its sizes. An unknown key is an error here, since it may change what is erased."""

import functools
import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainValidator

from maasflow.model.matching import Comparison, Operator
from maasflow.model.storage import DiskSelector, Layout, Size
from maasflow.pillar.sections.matching import comparison_of
from maasflow.pillar.sections.section import CoercionWarning, Section, Unknown
from maasflow.pillar.sections.values import Flag, Name, Names, OneOf, as_text

_SIZE = re.compile(r"(\d{1,19}(?:\.\d{1,9})?) *(?:([kmgtp])(i?)b?|(b))?", re.ASCII | re.IGNORECASE)
_SMALLEST = 4 * 2**20  # MAAS has no smaller partition or volume
_LEVEL = OneOf("0", "1", "5", "6", "10")
FORMAT = OneOf("ext2", "ext4", "xfs", "btrfs", "fat32", "vfat", "swap", "zfsroot")


@functools.lru_cache(maxsize=1024)  # most machines repeat the same few
def _parse(text: str) -> Size:
    if percentage := re.fullmatch(r"(100|[1-9][0-9]?) *%", text):
        return Size(int(percentage[1]), percent=True)
    if not (match := _SIZE.fullmatch(text)):
        raise ValueError(f'"{text}" is not a size: write one such as 512M, 1.5T or 20GiB, or from 1% to 100%.')
    number, prefix, binary, in_bytes = Decimal(match[1]), match[2], match[3], match[4]
    if prefix:
        number *= (1024 if binary else 1000) ** ("kmgtp".index(prefix.lower()) + 1)
    elif not in_bytes and number < _SMALLEST:  # as GiB, a larger number would be petabytes
        number *= 2**30
    if number < _SMALLEST:
        raise ValueError(f'"{text}" is too small: MAAS needs at least 4MiB.')
    return Size(int(number))


def _gib_if_bare(value: object) -> Size:
    return _parse(as_text(value).strip())


def _with_unit(value: object) -> Size:
    text = as_text(value).strip()
    size = _parse(text)
    if text[-1].isdigit() and Decimal(text) < _SMALLEST:
        raise CoercionWarning(f"{text} has no unit, and is taken for {text}GiB. Write that, or {text}G.", f"{text}GiB")
    return size


def _capacity(value: object) -> int:
    size = _with_unit(value)
    if size.percent:
        raise ValueError("A disk cannot be chosen by a percentage: write the size on its label, such as 960G.")
    return size.amount


#: In MAAS's own layouts, where the formula reads a bare number as GiB.
LayoutSize = Annotated[Size | None, PlainValidator(_gib_if_bare)]
PartSize = Annotated[Size | None, PlainValidator(_with_unit)]
#: In bytes.
Capacity = Annotated[Comparison | None, PlainValidator(comparison_of(_capacity))]


def _level(value: object) -> int:
    return int(_LEVEL(as_text(value).strip().lower().removeprefix("raid").lstrip("- ")))


def _mount(value: object) -> str | None:
    text = as_text(value).strip()
    if text.lower() in ("none", "swap"):
        return "none"
    if text and not (text.startswith("/") and text.isprintable()):
        raise ValueError(f'"{text}" is not a mount point: write a whole path, such as /var/log.')
    return "/" + "/".join(filter(None, text.split("/"))) if text else None


def _name_or_mapping(value: object) -> object:
    if isinstance(value, dict):
        return value
    return {"name": value} if as_text(value).strip() else None


class MatchSection(Section):
    """Selects a physical disk. Every key that is set must match."""

    unknown = Unknown.ERROR

    name: Name = Field(default=None, description="Its name in MAAS, such as sda, or a glob.")
    serial: Name = Field(default=None, description="Its serial number, or a glob.")
    model: Name = Field(default=None, description="Its model, or a glob.")
    tag: Names = Field(default=(), description="A tag that MAAS gives it, such as ssd, or a list of them.")
    size: Capacity = Field(default=None, description='The size on its label, such as 960G, or "<1T".')

    def spec(self, key: str | None = None) -> DiskSelector:
        """The selector for this disk."""
        name = self.name and self.name.removeprefix("/dev/")
        size, operator = (self.size.amount, self.size.operator) if self.size else (None, Operator.EQUAL)
        return DiskSelector(name, self.serial, self.model, self.tag, size, key, operator)


Format = Annotated[str | None, BeforeValidator(FORMAT)]
Disk = Annotated[MatchSection | None, BeforeValidator(_name_or_mapping)]


class FormattedSection(Section):
    """The file system keys of a disk, a RAID set, a partition or a volume."""

    unknown = Unknown.ERROR

    fs_type: Format = Field(default=None, description="Its file system, such as ext4, xfs or swap.")
    mount: Annotated[str | None, BeforeValidator(_mount)] = Field(default=None, description="Where it is mounted.")
    mount_options: Names = Field(default=(), description="Such as noatime: a list, or with commas between them.")
    label: Name = Field(default=None, description="The file system's label.")


class VolumeSection(FormattedSection):
    """A logical volume."""

    size: PartSize = Field(default=None, description="Such as 10G or 25%; 100% is the rest.")
    type: Format = Field(default=None, description="Another spelling of fs_type.")


class PartitionSection(VolumeSection):
    """A partition."""

    bootable: Flag = Field(default=False, description="Whether it has the boot flag.")


class DiskSection(FormattedSection):
    """A disk, a RAID set or a volume group."""

    type: Annotated[str, BeforeValidator(OneOf("physical", "raid", "lvm"))] = Field(
        default="physical", description="physical, raid or lvm."
    )
    match: MatchSection | None = Field(default=None, description="Which disk this is, when its key is not its name.")
    level: Annotated[int | None, BeforeValidator(_level)] = Field(default=None, description="RAID 0, 1, 5, 6 or 10.")
    devices: Names = Field(default=(), description="The whole devices that it is made of.")
    partitions: Names = Field(default=(), description="The partitions that it is made of, such as sda-part1.")
    spare_devices: Names = Field(default=(), description="Whole devices that a RAID set keeps in reserve.")
    spare_partitions: Names = Field(default=(), description="Partitions that a RAID set keeps in reserve.")
    partition_schema: dict[str, PartitionSection] = Field(default_factory=dict, description="part1, part2 and so on.")
    volume: dict[str, VolumeSection] = Field(default_factory=dict, description="A volume group's volumes, by name.")


class DiskLayoutSection(Section):
    """How the machine's disks are used."""

    unknown = Unknown.ERROR

    type: Annotated[Layout | None, BeforeValidator(OneOf(*(layout.value for layout in Layout)))] = Field(
        default=None, description="flat, lvm, bcache, blank or custom."
    )
    bootable_device: Disk = Field(default=None, description="The disk that the machine boots from.")
    root_device: Disk = Field(default=None, description="The disk that holds the root file system.")
    physical_device: Name = Field(default=None, description="Has no effect, as in the formula: see root_device.")
    root_size: LayoutSize = Field(default=None, description="The root partition's size; a bare number is GiB.")
    boot_size: LayoutSize = Field(default=None, description="The size of a partition for /boot.")
    volume_group: Name = Field(default=None, description="The volume group's name, for lvm.")
    volume_name: Name = Field(default=None, description="The root volume's name, for lvm.")
    volume_size: LayoutSize = Field(default=None, description="The root volume's size, for lvm.")
    cache_device: Disk = Field(default=None, description="The disk that caches, for bcache.")
    cache_mode: Annotated[str | None, BeforeValidator(OneOf("writeback", "writethrough", "writearound"))] = Field(
        default=None, description="writeback, writethrough or writearound."
    )
    cache_size: LayoutSize = Field(default=None, description="The size of the cache's partition.")
    cache_no_part: Flag | None = Field(default=None, description="Use the whole cache disk, with no partition.")
    disk: dict[str, DiskSection] = Field(default_factory=dict, description="Disks, RAID sets and volume groups.")
