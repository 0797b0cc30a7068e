"""A machine in MAAS as an entry of `maas:region:machines`."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping
from typing import Any

from maasflow.model.errors import PillarMismatch
from maasflow.model.observed import Machine
from maasflow.model.status import Status
from maasflow.model.topology import Topology
from maasflow.pillar.export.network import network_of
from maasflow.pillar.export.storage import storage_of
from maasflow.pillar.secrecy import has_login, hints_at_secret

_WITH_AN_IMAGE = (Status.DEPLOYING, Status.DEPLOYED)
#: MAAS picks this one unasked. Written down, it would only be in the way of the next release.
_DEFAULT_KERNEL = re.compile(r"ga-\d+\.\d+")
#: A webhook's token can stand anywhere in its URLs, and a login in any address, with or without a password.
_PRIVATE_URL = re.compile(r"https?://[^/]*@|\?")


def machine_of(
    machine: Machine, power: Mapping[str, Any] | None, topology: Topology, computed_tags: Container[str]
) -> tuple[dict[str, Any], list[str]]:
    """The machine's entry, and what it could not be made to say."""
    entry: dict[str, Any] = {
        "pxe_interface_mac": machine.macs[0] if machine.macs else None,
        "architecture": machine.architecture,
        "power_parameters": power,
        "zone": machine.zone,
        "pool": machine.pool,
        "domain": machine.domain,
        "tags": sorted(tag for tag in machine.tags if tag not in computed_tags),
        "description": machine.description,
        **_image(machine),
        **network_of(machine, topology),
    }
    lacking = [each.name for each in machine.network if "interfaces" in entry and each.name not in entry["interfaces"]]
    left_out = [f"{machine.hostname}: interfaces: the pillar cannot say {name}" for name in lacking]
    try:
        entry |= storage_of(machine)
    except PillarMismatch as misfit:
        left_out.append(f"{machine.hostname}: disk_layout: {misfit}")
    return {key: value for key, value in entry.items() if value}, left_out


def power_of(power_type: str, parameters: Mapping[str, str], secrets: bool) -> dict[str, str] | None:
    """`power_parameters`. Where a credential is held back, a marker keeps recipes from deleting the only copy."""
    if not power_type:
        return None
    # An empty cipher suite is a choice of its own; any other empty parameter is one that is not set.
    given = {name: value for name, value in parameters.items() if value or name == "cipher_suite_id"}
    shown = {name: value for name, value in given.items() if secrets or not _is_credential(name, value)}
    return {"power_type": power_type, **shown, **({} if shown == given else {"credentials": "kept"})}


def _is_credential(name: str, value: str) -> bool:
    is_private = name.endswith("_uri") or has_login(value) or _PRIVATE_URL.search(value)
    return bool(hints_at_secret(name) or "user" in name or is_private)


def _image(machine: Machine) -> dict[str, str | None]:
    if machine.status not in _WITH_AN_IMAGE or not machine.distro_series:
        return {}
    if machine.osystem not in ("", "ubuntu"):
        return {"distro_series": f"{machine.osystem}/{machine.distro_series}"}
    kernel = None if _DEFAULT_KERNEL.fullmatch(machine.hwe_kernel) else machine.hwe_kernel
    return {"distro_series": machine.distro_series, "hwe_kernel": kernel}
