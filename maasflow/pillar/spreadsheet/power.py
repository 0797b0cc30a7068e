"""Builds a machine's `power_parameters` from its cells."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from maasflow.pillar.power_drivers import DRIVERS
from maasflow.pillar.spreadsheet import cells
from maasflow.pillar.spreadsheet.columns import ADDRESS, PASSWORD, PORT, POWER_KEYS, POWER_TYPE, USER

DEFAULT_TYPE = "ipmi"
#: Metal3 names the driver in the address, as in ipmi://192.0.2.11:6230 or idrac-virtualmedia+http://192.0.2.11/redfish/…
_URL = re.compile(r"(?P<scheme>[\w+-]+)://(?P<host>[^/@\s]+)(?P<path>/\S*)?")
_LOWEST_PORT = 80  # below it, "BMC port" is a switch's port or, in xCAT, which NIC the BMC uses


def power_of(values: Mapping[str, Any], warn: Callable[[str, str], None]) -> dict[str, str]:
    """The parameters in these cells. There is a power_type only if a cell says which."""
    power = {key: values[key] for key in (POWER_TYPE, ADDRESS, USER, PASSWORD, *POWER_KEYS) if key in values}
    if driver := power.pop("power_driver", None):
        # To MAAS this is IPMI's version. To most people it is the power type.
        if driver.upper() in ("LAN", "LAN_2_0"):
            power["power_driver"] = driver.upper()
        elif power.setdefault(POWER_TYPE, cells.power_type(driver)) != cells.power_type(driver):
            power["power_driver"] = driver
    power |= _from_url(power)
    if ADDRESS in power and (port := values.get(PORT)):
        if re.fullmatch(r"\d{1,5}", port, re.ASCII) and _LOWEST_PORT <= int(port) < 2**16:
            power |= _with_port(power, str(int(port)))
        else:
            warn(PORT, "This is not the TCP or UDP port of a BMC, so it is left out.")
    return power


def _from_url(power: Mapping[str, str]) -> dict[str, str]:
    """What a URL says, as MAAS's ipmi and redfish drivers take it."""
    if not (url := _URL.fullmatch(power.get(ADDRESS, ""))):
        return {}
    scheme, path = url["scheme"].lower(), url["path"] or ""
    is_redfish = re.search("redfish|virtualmedia", scheme) or path.startswith("/redfish")
    kind = power.get(POWER_TYPE, "redfish" if is_redfish else DEFAULT_TYPE)
    if kind == "ipmi" and (is_redfish or scheme in ("ipmi", "idrac", "http", "https")):
        return {ADDRESS: url["host"]}
    if kind != "redfish":
        return {}
    address = f"{'http' if scheme.endswith('http') else 'https'}://{url['host']}"
    system = re.fullmatch("/redfish/v1(?:/Systems(?:/([^/]+))?)?/?|/?", path)
    node_id = power.get("node_id") or (system and system[1])
    return {POWER_TYPE: kind, ADDRESS: address + ("" if system else path)} | ({"node_id": node_id} if node_id else {})


def _with_port(power: Mapping[str, str], port: str) -> dict[str, str]:
    """The port as a parameter if the driver has one for it, or else in the address, unless that has a port."""
    kind, address = power.get(POWER_TYPE, DEFAULT_TYPE), power[ADDRESS]
    if key := next((key for key in ("power_port", "port") if kind in DRIVERS and key in DRIVERS[kind].known), None):
        return {key: port}
    if (kind, port) == ("ipmi", "623"):
        return {}
    if re.fullmatch(r"[\da-f]*(?::[\da-f]*){2,}", address):
        return {ADDRESS: f"[{address}]:{port}"}
    return {ADDRESS: re.sub(r"^((?:[\w+.-]+://)?[^/:]+)(?=/(?!/)|$)", rf"\1:{port}", address)}
