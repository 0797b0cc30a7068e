"""How serial numbers and BMC addresses are compared, since each can be written in several ways."""

import ipaddress
import re
from contextlib import suppress

from maasflow.model.hardware import is_placeholder

#: The power types whose address belongs to one server.
BMC_TYPES = ("ipmi", "redfish", "openbmc")

_ADDRESS = re.compile(r"(?:https?://)?(?:[^/@]*@)?(?P<place>[^/@]+)(?:/(?!/).*)?")
_PORT = re.compile(r"(?P<host>\[.*\]|[^:]*)(?::(?P<port>[0-9]{1,5}))?")
_IPV4 = re.compile(r"[0-9]{1,3}(\.[0-9]{1,3}){3}")
_USUAL_PORTS = (0, 80, 443, 623)


def serial_key(serial: str | None) -> str | None:
    """A serial number as it is compared. None for a placeholder, such as `Default string`."""
    return None if not serial or is_placeholder(serial) else serial.casefold()


def bmc_key(address: str) -> str | None:
    """A BMC's address as it is compared, with a port only if that is unusual. None if it is no BMC's."""
    found = _ADDRESS.fullmatch(address.strip().lower())
    if not found:
        return None
    split = _PORT.fullmatch(found["place"])  # a bare IPv6 address does not split
    host, port = (split["host"].strip("[]."), int(split["port"] or 0)) if split else (found["place"], 0)
    if _IPV4.fullmatch(host):
        host = ".".join(str(int(part)) for part in host.split("."))
    with suppress(ValueError):
        ip = ipaddress.IPv6Address(host)
        host = str(ip.ipv4_mapped or ip)
    return host if port in _USUAL_PORTS else f"[{host}]:{port}"
