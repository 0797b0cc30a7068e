"""MAAS's power drivers, and the check of their parameters."""

from collections.abc import Mapping
from typing import Any

from maasflow.sim.http import not_one_of

_LOGIN = "power_address! power_user power_pass"
# Each driver's parameters; ! marks one that is required.
_DRIVERS = {
    "manual": "",
    "ipmi": f"{_LOGIN} power_driver power_boot_type k_g cipher_suite_id privilege_level workaround_flags mac_address",
    "amt": "power_address! power_pass",
    "apc": "power_address! node_outlet! power_on_delay pdu_type",
    "dli": f"{_LOGIN} outlet_id!",
    "eaton": "power_address! node_outlet! power_on_delay",
    "hmc": f"{_LOGIN} server_name! lpar!",
    "hmcz": f"{_LOGIN} power_partition_name! power_verify_ssl",
    "lxd": "power_address! instance_name! project password certificate key",
    "moonshot": f"{_LOGIN} power_hwaddress!",
    "mscm": f"{_LOGIN} node_id!",
    "msftocs": f"{_LOGIN} power_port blade_id!",
    "nova": "nova_id! os_tenantname! os_username! os_password! os_authurl!",
    "openbmc": "power_address! power_user! power_pass!",
    "proxmox": f"{_LOGIN} power_token_name power_token_secret power_vm_name! power_verify_ssl",
    "raritan": "power_address! node_outlet! power_on_delay",
    "recs_box": f"{_LOGIN} node_id! power_port",
    "redfish": "power_address! power_user! power_pass! node_id",
    "sm15k": f"{_LOGIN} system_id! power_control",
    "ucsm": f"{_LOGIN} uuid!",
    "virsh": "power_address! power_pass power_id!",
    "vmware": "power_address! power_user! power_pass! power_vm_name power_uuid power_port power_protocol",
    "webhook": "power_on_uri! power_off_uri! power_query_uri! power_on_regex power_off_regex power_user power_pass "
    "power_token power_verify_ssl",
    "wedge": _LOGIN,
}
# For each driver: whether each of its parameters is required.
DRIVERS = {name: {key.rstrip("!"): "!" in key for key in keys.split()} for name, keys in _DRIVERS.items()}
_DEFAULTS = {
    "power_driver": "LAN_2_0",
    "power_boot_type": "auto",
    "cipher_suite_id": "3",
    "privilege_level": "OPERATOR",
    "workaround_flags": ["opensesspriv"],
    "project": "default",
    "power_verify_ssl": "n",
}
_CHOICES = {
    "power_driver": ("Power driver", ["LAN", "LAN_2_0"]),
    "power_boot_type": ("Power boot type", ["auto", "legacy", "efi"]),
    "cipher_suite_id": ("Cipher Suite ID", ["17", "3", "", "8", "12"]),
    "privilege_level": ("Privilege Level", ["USER", "OPERATOR", "ADMIN"]),
}


def with_defaults(power_type: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters as MAAS stores them, with every one that was left out filled in."""
    return {key: _DEFAULTS.get(key, "") for key in DRIVERS.get(power_type, ())} | dict(given)


def power_problem(power_type: str, parameters: Mapping[str, Any]) -> str | None:
    """MAAS's error message for a driver's parameters, or None if they are valid."""
    known = DRIVERS.get(power_type, {})
    if unknown := sorted(parameters.keys() - known.keys()):
        return f"Unknown parameter(s): {', '.join(unknown)}."
    if any(required and not parameters.get(key) for key, required in known.items()):
        return "This field is required."
    for key, (label, choices) in _CHOICES.items():
        if parameters.get(key) and str(parameters[key]) not in choices:
            return f"{label}: {not_one_of(parameters[key], key, choices)}"
    return None
