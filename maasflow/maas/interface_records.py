"""The interfaces in a machine's record as frozen values."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

from maasflow.model.interfaces import Interface, Link
from maasflow.model.network import BondOptions, BridgeOptions, InterfaceType, LinkMode
from maasflow.model.topology import Vlan

_Options = TypeVar("_Options", BondOptions, BridgeOptions)
_TYPES = {kind.value: kind for kind in InterfaceType}
_MODES = {mode.value: mode for mode in LinkMode}
_vlan = functools.lru_cache(maxsize=4096)(Vlan)  # a site has few VLANs, and every record repeats them


def parse_network(interfaces: Iterable[Mapping[str, Any]], default_gateways: object) -> tuple[Interface, ...]:
    """The interfaces of the kinds that we know, from the record's `interface_set` and `default_gateways`."""
    gateways = [_mapping(family).get("link_id") for family in _mapping(default_gateways).values()]
    return tuple(_interface(item, gateways) for item in interfaces if str(item.get("type")) in _TYPES)


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}  # MAAS gives "" for no `params`


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _number(value: object) -> int:
    return value if isinstance(value, int) else int(value) if isinstance(value, str) and value.isdecimal() else 0


def _interface(item: Mapping[str, Any], gateways: list[object]) -> Interface:
    kind, params = _TYPES[item["type"]], _mapping(item.get("params"))
    links = map(_mapping, _list(item.get("links")))
    return Interface(
        id=_number(item.get("id")),
        name=str(item.get("name") or ""),
        type=kind,
        mac=str(item.get("mac_address") or "").lower(),
        parents=tuple(map(str, _list(item.get("parents")))),
        vlan=_vlan_in(_mapping(item.get("vlan"))),
        links=tuple(_link(link, gateways) for link in links if str(link.get("mode")) in _MODES),
        tags=tuple(map(str, _list(item.get("tags")))),
        mtu=_number(params.get("mtu")) or None,
        enabled=item.get("enabled") is not False,
        bond=_options(BondOptions, "bond", params) if kind is InterfaceType.BOND else None,
        bridge=_options(BridgeOptions, "bridge", params) if kind is InterfaceType.BRIDGE else None,
    )


def _vlan_in(vlan: Mapping[str, Any]) -> Vlan | None:
    if not vlan:
        return None
    fabric, name = str(vlan.get("fabric") or ""), str(vlan.get("name") or "")
    return _vlan(_number(vlan.get("id")), _number(vlan.get("vid")), fabric, _number(vlan.get("fabric_id")), name)


def _link(link: Mapping[str, Any], gateways: list[object]) -> Link:
    number, mode = _number(link.get("id")), _MODES[link["mode"]]
    ip = link.get("ip_address") if mode is LinkMode.STATIC else None
    return Link(number, mode, _mapping(link.get("subnet")).get("cidr"), ip, number in gateways)


def _options(kind: type[_Options], prefix: str, params: Mapping[str, Any]) -> _Options:
    return kind(**{field.name: params.get(f"{prefix}_{field.name}") for field in fields(kind)})
