"""A machine's `disk_layout`."""

from __future__ import annotations

import re

from pydantic import Field

from maasflow.pillar.sections.section import Section
from maasflow.pillar.sections.values import Name, Names


class DiskSection(Section):
    """A disk, a RAID set or a volume group."""

    accepted = frozenset({"level", "partition_schema", "volume"})

    type: Name = Field(default=None, description="physical, raid or lvm.")
    devices: Names = Field(default=(), description="The whole devices that it is made of.")
    partitions: Names = Field(default=(), description="The partitions that it is made of, such as sda-part1.")


class DiskLayoutSection(Section):
    """How the machine's disks are used."""

    accepted = frozenset({"type", "root_size", "volume_group", "volume_name", "volume_size", "physical_device"})

    root_device: Name = Field(default=None, description="The disk that holds the root file system.")
    bootable_device: Name = Field(default=None, description="The disk that the machine boots from.")
    disk: dict[str, DiskSection] = Field(default_factory=dict, description="Disks, RAID sets and volume groups.")

    def physical_disks(self) -> tuple[str, ...]:
        """The real disks that the layout names, directly or through a partition."""
        built = [name for name, disk in self.disk.items() if (disk.type or "physical").lower() != "physical"]
        members = [member for disk in self.disk.values() for member in (*disk.devices, *disk.partitions)]
        named = filter(None, (self.bootable_device, self.root_device, *self.disk, *members))
        devices = dict.fromkeys(re.sub(r"-part\d+$", "", name) for name in named)
        # MAAS calls a logical volume GROUP-VOLUME.
        volumes = tuple(f"{name}-" for name in built)
        return tuple(name for name in devices if name not in built and not name.startswith(volumes))
