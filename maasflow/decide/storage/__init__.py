"""Compares a machine's storage with its `disk_layout`, and plans the writes that make them match."""

from maasflow.decide.storage.diff import changes, depends_on_boot_disk, disk_usage, not_in_pillar, outline, used_disks
from maasflow.decide.storage.layout import require_support, require_system

__all__ = [
    "changes",
    "depends_on_boot_disk",
    "disk_usage",
    "not_in_pillar",
    "outline",
    "require_support",
    "require_system",
    "used_disks",
]
