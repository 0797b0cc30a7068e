"""Everything in MAAS but its machines: how it is read, and how a change to it is sent."""

from maasflow.maas.region.images import held_images, is_importing, read_images
from maasflow.maas.region.reading import read_region
from maasflow.maas.region.topology import read_topology
from maasflow.maas.region.writing import NotIndexed, Writer

__all__ = ["NotIndexed", "Writer", "held_images", "is_importing", "read_images", "read_region", "read_topology"]
