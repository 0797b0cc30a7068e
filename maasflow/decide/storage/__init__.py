"""From a machine's storage and its `disk_layout` to the writes between them."""

from maasflow.decide.storage.bootable import require_system
from maasflow.decide.storage.difference import changes, outline, rests_on_boot_disk, undescribed, used_disks

__all__ = ["changes", "outline", "require_system", "rests_on_boot_disk", "undescribed", "used_disks"]
