"""Builds a machine's MACs and `interfaces` from the cells of its rows."""

from collections.abc import Mapping
from ipaddress import ip_address, ip_interface
from typing import Any

from maasflow.pillar.spreadsheet.columns import FURTHER_MAC, GATEWAY, IP, MAC, NETMASK, NIC, OF_INTERFACE

#: The key of the NIC that boots. A role with the same key merges with it.
BOOT = "boot"


def is_of_nic(key: str) -> bool:
    """True for a key that may differ between the rows of one machine."""
    return key in (MAC, NIC, IP, NETMASK, GATEWAY) or bool(FURTHER_MAC.fullmatch(key))


def macs_in(values: Mapping[str, Any]) -> list[str]:
    """The MACs in one row, the PXE one first."""
    cells = [values[key] for key in values if key == MAC or FURTHER_MAC.fullmatch(key)]
    return [mac for cell in cells for mac in as_list(cell)]


def as_list(value: str | list[str]) -> list[str]:
    """A cell's values."""
    return [value] if isinstance(value, str) else value


def interfaces_in(values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The interfaces that one row gives a MAC or an address. The ValueError says why its address cannot be used."""
    entries: dict[str, dict[str, Any]] = {}
    if IP in values:
        links = _links(values[IP], values.get(NETMASK), values.get(GATEWAY))
        if NIC in values and MAC in values:
            entries[values[NIC]] = {"mac": macs_in(values)[0], **links}
        else:
            entries[BOOT] = {"match": {"pxe": True}, **links}
    for key, value in values.items():
        if named := OF_INTERFACE.fullmatch(key):
            entries.setdefault(named[1], {}).update({"mac": value} if named[2] == "mac" else _links(value))
    return entries


def _links(addresses: list[str], prefix: str | None = None, gateway: str | None = None) -> dict[str, Any]:
    links = []
    for text in addresses:
        masked = prefix and "/" not in text and (":" in text) == (int(prefix) > 32)
        address = ip_interface(f"{text}/{prefix}" if masked else text)
        link = {"mode": "static", "ip": str(address.ip)}
        if address.network.num_addresses > 1:
            link["subnet"] = str(address.network)
        if gateway and ip_address(gateway).version == address.version:
            if "subnet" in link and ip_address(gateway) not in address.network:
                raise ValueError(
                    "The gateway is outside this address's subnet: correct it, or pass --column gateway= ."
                )
            link["gateway"] = gateway
        links.append(link)
    return links[0] if len(links) == 1 else {"links": links}
