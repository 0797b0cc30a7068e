"""The power drivers of MAAS 3.4 to 3.7, and their parameters."""

from typing import NamedTuple


class Driver(NamedTuple):
    """The parameters of one power type."""

    required: tuple[str, ...]  # MAAS has no default for these
    known: frozenset[str]
    target: tuple[str, ...]  # the parameters that together identify the hardware


def _driver(required: str, optional: str, target: str) -> Driver:
    return Driver(tuple(required.split()), frozenset(f"{required} {optional}".split()), tuple(target.split()))


def _shared(slot: str, optional: str, required: str = "") -> Driver:
    """A chassis, a PDU or a hypervisor, where `slot` tells apart the machines behind one address."""
    return _driver(f"power_address {slot} {required}", optional, f"power_address power_port project {slot}")


_LOGIN = "power_user power_pass"
_IPMI = "power_driver power_boot_type k_g cipher_suite_id privilege_level workaround_flags mac_address power_off_mode"
_WEBHOOK = "power_on_regex power_off_regex power_token power_verify_ssl"
_PROXMOX = "power_pass power_token_name power_token_secret power_verify_ssl"
_VM = "power_vm_name power_uuid power_port"

DRIVERS = {
    "amt": _driver("power_address", f"{_LOGIN} port", "power_address port"),
    "apc": _shared("node_outlet", "power_on_delay pdu_type"),
    "dli": _shared("outlet_id", _LOGIN),
    "eaton": _shared("node_outlet", "power_on_delay"),
    "hmc": _shared("server_name lpar", _LOGIN),
    "hmcz": _shared("power_partition_name", "power_verify_ssl", _LOGIN),
    "ipmi": _driver("power_address", f"{_LOGIN} {_IPMI}", "power_address power_port port"),
    "lxd": _shared("instance_name", "project password certificate key"),
    "manual": _driver("", "", ""),
    "moonshot": _shared("power_hwaddress", _LOGIN),
    "mscm": _shared("node_id", _LOGIN),
    "msftocs": _shared("blade_id", f"{_LOGIN} power_port"),
    "nova": _driver("nova_id os_tenantname os_username os_password os_authurl", "", "os_authurl nova_id"),
    "openbmc": _driver(f"power_address {_LOGIN}", "", "power_address"),
    "proxmox": _shared("power_vm_name", _PROXMOX, "power_user"),
    "raritan": _shared("node_outlet", "power_on_delay"),
    "recs_box": _shared("node_id", f"{_LOGIN} power_port"),
    "redfish": _driver(f"power_address {_LOGIN}", "node_id", "power_address node_id"),
    "sm15k": _shared("system_id", f"{_LOGIN} power_control"),
    "ucsm": _shared("uuid", _LOGIN),
    "virsh": _shared("power_id", "power_pass"),
    "vmware": _driver(f"power_address {_LOGIN}", f"{_VM} power_protocol", f"power_address {_VM}"),
    "webhook": _driver("power_on_uri power_off_uri power_query_uri", f"{_LOGIN} {_WEBHOOK}", "power_on_uri"),
    "wedge": _driver("power_address", _LOGIN, "power_address"),
}

#: The parameters of any driver.
PARAMETERS = frozenset[str]().union(*(driver.known for driver in DRIVERS.values()))
