"""Exports a machine in MAAS, with its interfaces, as an entry of `maas:region:machines`."""

import re
from collections.abc import Container, Mapping
from typing import Any

from maasflow.model.errors import PillarMismatch
from maasflow.model.interfaces import FIRST_NAME_TAG, Interface, Link, parents_first
from maasflow.model.network import InterfaceType, LinkMode
from maasflow.model.observed import Machine
from maasflow.model.status import Status
from maasflow.model.topology import Topology
from maasflow.pillar.export.storage import storage_of
from maasflow.pillar.redact import has_login, may_hold_secret
from maasflow.pillar.specs.interfaces import INTERFACE_NAME

_WITH_AN_IMAGE = (Status.DEPLOYING, Status.DEPLOYED)
#: MAAS's default kernel. In the pillar it would only conflict with a later change of the Ubuntu release.
_DEFAULT_KERNEL = re.compile(r"ga-\d+\.\d+")
#: A webhook's token can be anywhere in its URLs, and a login in any address, with or without a password.
_PRIVATE_URL = re.compile(r"https?://[^/]*@|\?")
_PHYSICAL, _BOND, _VLAN, _BRIDGE = InterfaceType
_TAG = re.compile(rf"(?!{FIRST_NAME_TAG})[^\s,]+")
_PILLAR_KEYS = {"mode": "bond_mode", "type": "bridge_type", "fd": "forward_delay"}


def machine_of(
    machine: Machine,
    power: Mapping[str, Any] | None,
    topology: Topology,
    computed_tags: Container[str],
    fabrics: Container[str],
) -> tuple[dict[str, Any], list[str]]:
    """The machine's entry, and a note for each part that a pillar cannot express."""
    entry: dict[str, Any] = {
        "pxe_interface_mac": machine.macs[0] if machine.macs else None,
        "architecture": machine.architecture,
        "power_parameters": power,
        "zone": machine.zone,
        "pool": machine.pool,
        "domain": machine.domain,
        "tags": sorted(tag for tag in machine.tags if tag not in computed_tags),
        "description": machine.description,
        "min_hwe_kernel": machine.min_hwe_kernel,
        **_image(machine),
        **network_of(machine, topology, fabrics),
    }
    lacking = [each.name for each in machine.network if "interfaces" in entry and each.name not in entry["interfaces"]]
    left_out = [f"{machine.hostname}: interfaces: the pillar cannot express {name}" for name in lacking]
    try:
        entry |= storage_of(machine)
    except PillarMismatch as mismatch:
        left_out.append(f"{machine.hostname}: disk_layout: {mismatch}")
    return {key: value for key, value in entry.items() if value}, left_out


def power_of(power_type: str, parameters: Mapping[str, str], secrets: bool) -> dict[str, str] | None:
    """`power_parameters`, or None. If a credential is omitted, `credentials: kept` stops recipes from deleting it."""
    if not power_type:
        return None
    # An empty cipher suite is a choice of its own; any other empty parameter is one that is not set.
    given = {name: value for name, value in parameters.items() if value or name == "cipher_suite_id"}
    shown = {name: value for name, value in given.items() if secrets or not _is_credential(name, value)}
    return {"power_type": power_type, **shown, **({} if shown == given else {"credentials": "kept"})}


def _is_credential(name: str, value: str) -> bool:
    is_private = name.endswith("_uri") or has_login(value) or _PRIVATE_URL.search(value)
    return bool(may_hold_secret(name) or "user" in name or is_private)


def _image(machine: Machine) -> dict[str, str | bool | None]:
    if machine.status not in _WITH_AN_IMAGE or not machine.distro_series:
        return {}
    options = dict.fromkeys(machine.deploy_options, True)
    if machine.osystem not in ("", "ubuntu"):
        return {"distro_series": f"{machine.osystem}/{machine.distro_series}", **options}
    kernel = None if _DEFAULT_KERNEL.fullmatch(machine.hwe_kernel) else machine.hwe_kernel
    return {"distro_series": machine.distro_series, "hwe_kernel": kernel, **options}


def network_of(machine: Machine, topology: Topology, fabrics: Container[str] = ()) -> dict[str, Any]:
    """The machine's `interfaces`. Subnets are given by CIDR and VLANs by fabric and VID, so they fit another MAAS.

    A temporary fabric is named only if it is among the exported `fabrics`.
    """
    if not any(each.links or each.parents for each in machine.network):
        return {}  # never commissioned: there is no network to keep
    interfaces = _describable(machine)
    members = {name for each in machine.network if each.type in (_BOND, _BRIDGE) for name in each.parents}
    gateways = {subnet.cidr: subnet.gateway_ip for subnet in topology.subnets}
    entries = {}
    for name, each in interfaces.items():
        links = () if name in members else each.addresses or each.links[:1]
        entry = _identity(each, interfaces) | _settings(each)
        tagged = _VLAN in (each.type, *(interfaces[parent].type for parent in each.parents))
        implied = name in members or tagged or any(link.cidr for link in links)
        if each.vlan and not implied and (each.vlan.fabric in fabrics or not topology.is_temporary(each.vlan.fabric)):
            entry["vlan"] = {"fabric": each.vlan.fabric, "vid": each.vlan.vid}
        written = [_link(link, gateways) for link in links]
        if len(written) == 1:
            entry |= written[0]
        elif written or not any(name in other.parents for other in interfaces.values()):
            entry["links"] = written
        entries[name] = entry
    return {"interfaces": entries}


def _describable(machine: Machine) -> dict[str, Interface]:
    """The interfaces by name, parents first, without those a pillar cannot express, such as a two-parent bridge."""
    boot_first = sorted(machine.network, key=lambda each: (each.mac not in machine.macs[:1], each.id))
    found: dict[str, Interface] = {}
    for each in parents_first(tuple(boot_first)):
        if each.type is _PHYSICAL:
            fits = bool(each.mac)
        elif each.type is _VLAN:
            duplicates = (o for o in machine.network if (o.type, o.parents, o.vid) == (_VLAN, each.parents, each.vid))
            fits = bool(each.vid and each.parents) and each is max(duplicates, key=lambda other: len(other.addresses))
        else:
            fits = bool(INTERFACE_NAME.fullmatch(each.name) and each.parents) and (
                each.type is _BOND or len(each.parents) == 1
            )
        if fits and found.keys() >= set(each.parents):
            found[each.name] = each
    return found


def _identity(interface: Interface, interfaces: Mapping[str, Interface]) -> dict[str, Any]:
    if interface.type is _PHYSICAL:
        return {"mac": interface.mac} | ({"name": interface.name} if INTERFACE_NAME.fullmatch(interface.name) else {})
    if interface.type is _BOND:
        return {"type": "bond", "parents": sorted(interface.parents), "mac": interface.mac}
    parent = interface.parents[0]
    if interface.type is _VLAN:
        own_name = interface.name != f"{parent}.{interface.vid}" and INTERFACE_NAME.fullmatch(interface.name)
        return {"type": "vlan", "parent": parent, "vid": interface.vid} | ({"name": interface.name} if own_name else {})
    own_mac = {"mac": interface.mac} if interface.mac != interfaces[parent].mac else {}
    return {"type": "bridge", "parent": parent, **own_mac}


def _settings(interface: Interface) -> dict[str, Any]:
    options = interface.bond or interface.bridge
    settings = {_PILLAR_KEYS.get(name, name): value for name, value in (vars(options) if options else {}).items()}
    settings |= {"mtu": interface.mtu, "tags": list(filter(_TAG.fullmatch, interface.tags)) or None}
    return {key: value for key, value in settings.items() if value is not None}


def _link(link: Link, gateways: Mapping[str, str | None]) -> dict[str, str]:
    routes = link.is_gateway and link.mode in (LinkMode.STATIC, LinkMode.AUTO)
    gateway = gateways.get(link.cidr or "") if routes else None
    keys = {"mode": link.mode.value, "subnet": link.cidr, "ip": link.ip, "gateway": gateway}
    return {key: value for key, value in keys.items() if value}
