"""Everything in MAAS but its machines: how it is read, and how a change to it is sent."""

from maasflow.maas.region.images import read_images
from maasflow.maas.region.topology import read_topology

__all__ = ["read_images", "read_topology"]
