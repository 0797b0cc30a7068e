"""Storage and the region in MAAS, one thing to a state, under the names that salt-formula-maas uses."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from maasflow.saltext.minion import run_state
from maasflow.sls.maasng import STATES

if TYPE_CHECKING:  # Salt's loader sets these
    __salt__: dict[str, Callable[..., Any]] = {}
    __opts__: dict[str, Any] = {}
    __lowstate__: list[dict[str, Any]] = []

__virtualname__ = "maasng"


def __virtual__() -> str:
    return __virtualname__


def _run(fun: str, name: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    return run_state(STATES[f"maasng.{fun}"], __salt__, __opts__, __lowstate__, name, **kwargs)


def storage_configured(name: str, **kwargs: Any) -> dict[str, Any]:
    """Every Ready machine has the ``disk_layout`` that the pillar gives it."""
    return _run("storage_configured", name, kwargs)


def disk_layout_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """``hostname`` has the layout ``layout_type``, with ``root_size``, ``root_device`` and the like."""
    return _run("disk_layout_present", name, kwargs)


def select_boot_disk(name: str, **kwargs: Any) -> dict[str, Any]:
    """``hostname`` boots from the disk ``name``."""
    return _run("select_boot_disk", name, kwargs)


def disk_partition_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The disk ``name`` of ``hostname`` has this ``partition_schema``."""
    return _run("disk_partition_present", name, kwargs)


def raid_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """``hostname`` has this RAID set: ``level``, ``devices``, ``partitions``, ``partition_schema``."""
    return _run("raid_present", name, kwargs)


def volume_group_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """``hostname`` has this volume group, of ``devices`` and ``partitions``."""
    return _run("volume_group_present", name, kwargs)


def volume_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """``hostname`` has this volume: ``volume_group_name``, ``size``, ``type``, ``mount``."""
    return _run("volume_present", name, kwargs)


def fabric_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The fabric exists, with this ``description``."""
    return _run("fabric_present", name, kwargs)


def vlan_present_in_fabric(name: str, **kwargs: Any) -> dict[str, Any]:
    """``fabric`` has the VLAN numbered ``vlan``: ``description``, ``mtu``, ``dhcp_on``, ``primary_rack``."""
    return _run("vlan_present_in_fabric", name, kwargs)


def subnet_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The subnet ``cidr`` exists: ``fabric``, ``vlan``, ``gateway_ip``."""
    return _run("subnet_present", name, kwargs)


def iprange_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The range from ``start_ip`` to ``end_ip`` exists: ``type_range``, ``subnet``, ``comment``."""
    return _run("iprange_present", name, kwargs)


def boot_source_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """MAAS fetches images from ``url``, signed by ``keyring_file``."""
    return _run("boot_source_present", name, kwargs)


def boot_sources_selections_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The image is imported: ``bs_url``, ``os``, ``release``, ``arches``, ``subarches``, ``labels``."""
    return _run("boot_sources_selections_present", name, kwargs)


def sshkey_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The API key's user has the public key ``sshkey``."""
    return _run("sshkey_present", name, kwargs)
