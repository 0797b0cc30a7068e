"""From a machine's storage and its `disk_layout` to the writes between them."""

from maasflow.decide.storage.difference import changes, outline, undescribed, used_disks

__all__ = ["changes", "outline", "undescribed", "used_disks"]
