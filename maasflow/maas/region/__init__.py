"""Reads and writes the region: everything in MAAS except its machines."""

from maasflow.maas.region.read import (
    available_images,
    is_importing,
    read_images,
    read_names,
    read_region,
    read_scripts,
    read_topology,
)
from maasflow.maas.region.write import NotIndexed, RegionWriter

__all__ = [
    "NotIndexed",
    "RegionWriter",
    "available_images",
    "is_importing",
    "read_images",
    "read_names",
    "read_region",
    "read_scripts",
    "read_topology",
]
