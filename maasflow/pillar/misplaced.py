"""Keys that are right, but stand at the wrong depth."""

from __future__ import annotations

from maasflow.pillar.drivers import PARAMETERS
from maasflow.pillar.tree import Node, Table, is_null

#: Where each key belongs whose loss changes what gets erased.
_ERASING = {
    "recovery": "maas:region or a machine",
    "fio": "recovery",
    "disk_layout": "a machine",
    "root_device": "disk_layout",
    "bootable_device": "disk_layout",
}
_HOMES = {
    **dict.fromkeys(("machines", "timeout", "rollout", "subnets", "fabrics"), "maas:region"),
    **dict.fromkeys((key for key in (*PARAMETERS, "power_password") if key.startswith("power_")), "power_parameters"),
    **_ERASING,
}


def misplacement(key: str) -> str | None:
    """What to say of a key that is known elsewhere."""
    home = _HOMES.get(key)
    return home and f"This key has no effect here: it belongs under {home}. Check its indentation."


def decides_erasing(key: str, node: Node, *, among_others: bool) -> bool:
    """Whether other disks could be erased if this were passed over. Among other formulas' keys, a name is no proof."""
    if among_others:
        return key == "recovery" and isinstance(node, Table) and "fio" in node.entries
    return key in _ERASING and not is_null(node)
