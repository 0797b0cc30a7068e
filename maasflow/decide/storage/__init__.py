"""Compares a machine's storage with its `disk_layout`, and plans the writes that make them match."""

from maasflow.decide.storage.diff import changes, outline, rests_on_boot_disk, undescribed, used_disks
from maasflow.decide.storage.layout import require_system

__all__ = ["changes", "outline", "require_system", "rests_on_boot_disk", "undescribed", "used_disks"]
