"""The region's version, rack controllers and settings."""

import math
import re
from typing import Any
from urllib.parse import urlsplit

from maasflow.sim.config import ADDED_IN, DEFAULTS, kernels
from maasflow.sim.http import API, Record, Refusal, Reply, bad_choice, invalid, not_one_of
from maasflow.sim.network import vlan_record
from maasflow.sim.routes.forms import is_address
from maasflow.sim.routing import ROUTER, Call
from maasflow.sim.scenario import RELEASES
from maasflow.sim.site import Site

_CAPABILITIES = (
    "networks-management",
    "static-ipaddresses",
    "ipv6-deployment-ubuntu",
    "devices-management",
    "storage-deployment-ubuntu",
    "network-deployment-ubuntu",
    "bridging-interface-ubuntu",
    "bridging-automatic-ubuntu",
    "authenticate-api",
)


@ROUTER.add("GET", "version/", who="anyone", cost=0.005)
def version(call: Call) -> Record:
    """The version of MAAS that the simulator follows."""
    return {"capabilities": _CAPABILITIES, "version": RELEASES[call.site.scenario.version], "subversion": ""}


@ROUTER.add("GET", "rackcontrollers/", cost=0.1)
def rack_controllers(call: Call) -> list[Record]:
    """The rack controllers, each with an interface on every VLAN that it reaches. Only an admin sees them."""
    site = call.site
    return [
        {
            "system_id": rack.system_id,
            "hostname": rack.hostname,
            "fqdn": f"{rack.hostname}.{site.default_domain}",
            "node_type": 4,
            "node_type_name": "Region and rack controller",
            "interface_set": [
                {"name": f"eth{vlan.fabric.id}" + (f".{vlan.vid}" if vlan.vid else ""), "vlan": vlan_record(vlan)}
                for vlan in site.network.vlans.values()
                if rack.reaches(vlan.vid)
            ],
            "resource_uri": f"{API}rackcontrollers/{rack.system_id}/",
        }
        for rack in site.region.racks
        if call.user.admin
    ]


@ROUTER.add("GET", "rackcontrollers/", "power_parameters", who="admin")
def rack_power_parameters(call: Call) -> Record:
    """The power parameters of each rack controller."""
    racks = call.site.region.racks
    return {rack.system_id: {"power_address": rack.power_address} if rack.power_address else {} for rack in racks}


# Former settings that get_config still serves: each is the URL of the package repository of that name.
_ARCHIVES = ("main_archive", "ports_archive")
_CHOICES = {
    "active_discovery_interval": ("0", "604800", "86400", "43200", "21600", "10800", "3600", "1800", "600"),
    "default_boot_interface_link_type": ("auto", "dhcp", "static", "link_up"),
    "default_storage_layout": ("bcache", "blank", "custom", "flat", "lvm", "vmfs6", "vmfs7"),
    "dnssec_validation": ("auto", "yes", "no"),
    "maas_auto_ipmi_cipher_suite_id": ("17", "3", "", "8", "12"),
    "maas_auto_ipmi_user_privilege_level": ("USER", "OPERATOR", "ADMIN"),
    "network_discovery": ("enabled", "disabled"),
}
_LIMITS = {
    **{name: (1, math.inf) for name in DEFAULTS if name.startswith("max_node_")},
    "node_timeout": (1, math.inf),
    "subnet_ip_exhaustion_threshold_count": (1, math.inf),
    "session_length": (10, 1209600),
    "tls_cert_expiration_notification_interval": (1, 90),
}
# What the text of a setting must match unless it is empty, and the refusal.
_PATTERNS = {
    "dns_trusted_acl": (r"[\w.:/,\s-]+", "Invalid hostname: Label contains disallowed characters."),
    "hardware_sync_interval": (r"(\d+ ?[hms][a-z]* ?)+", "This is not a valid interval."),
    "maas_auto_ipmi_k_g_bmc_key": (r"0x[0-9a-fA-F]{40}|.{20}", "K_g must be 20 characters, or 0x and 40 hex digits."),
    "maas_auto_ipmi_user": (r".{1,20}", "Ensure this value has at most 20 characters."),
    "maas_internal_domain": (r"[A-Za-z0-9.-]+", "Invalid domain name."),
    "ntp_servers": (r"[\w.:,\s-]+", "Invalid hostname: Label contains disallowed characters."),
}


def _setting(call: Call) -> str:
    name = call.text("name")
    if not name:
        raise Refusal(400, "No provided name!")
    if name == "ntp_server":
        return "ntp_servers"
    known = [each for each in DEFAULTS if ADDED_IN.get(each, ()) <= call.site.version]
    if name not in known and name not in _ARCHIVES:
        raise invalid(name, f"{name} is not a valid config setting (valid settings are: {', '.join(known)}).")
    return name


def _offered(site: Site, name: str) -> tuple[str, list[str]] | None:
    """For a setting whose choices depend on the images: its name in a refusal, and the choices. Else None."""
    images = [image.split("/", 1) for image in site.images.held]
    return {
        "commissioning_distro_series": ("release", site.ubuntu_series),
        "default_distro_series": (
            "release",
            [one for system, one in images if system == site.config["default_osystem"]],
        ),
        "default_osystem": ("osystem", list(dict.fromkeys(system for system, _ in images))),
        "default_min_hwe_kernel": (name, ["", *kernels(site.config["commissioning_distro_series"])]),
    }.get(name)


def _number_problem(name: str, text: str) -> str | None:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        return "Enter a whole number."
    number, (least, most) = int(text), _LIMITS.get(name, (0, math.inf))
    if number < least:
        return f"Ensure this value is greater than or equal to {least}."
    if number > most:
        return f"Ensure this value is less than or equal to {most}."
    if name in ("maas_proxy_port", "maas_syslog_port") and number != DEFAULTS[name]:
        if not 0 < number <= 65535:
            return "Unable to change port number. Port number is not between 0 - 65535."
        if number < 1024 or 5240 <= number <= 5270:
            owner = "system" if number < 1024 else "MAAS"
            return f"Unable to change port number. Port number is reserved for {owner} services."
    return None


def _syslog_server(text: str) -> str:
    host = f"[{text}]" if ":" in text and is_address(text) else text
    try:
        parts = urlsplit(f"//{host}")
        name, port = parts.hostname or "", parts.port or 514
    except ValueError as error:
        raise Refusal(500, str(error)) from None
    return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


def _problem(site: Site, name: str, text: str) -> str | None:
    offered = _offered(site, name)
    if offered and text not in offered[1]:
        return not_one_of(text, *offered)
    if name == "maas_auto_ipmi_workaround_flags" and text:  # the API gives its form one text, never a list
        return "Enter a list of values."
    if type(DEFAULTS.get(name)) is int and (problem := _number_problem(name, text)):
        return problem
    if text and name in _PATTERNS and not re.fullmatch(_PATTERNS[name][0], text):
        return _PATTERNS[name][1]
    if text not in _CHOICES.get(name, (text,)):
        return bad_choice(text)
    if (name in _ARCHIVES or (name == "http_proxy" and text)) and not re.fullmatch(r"(ht|f)tps?://\S+", text):
        return "Enter a valid URL."
    if name == "upstream_dns" and (bad := [word for word in text.replace(",", " ").split() if not is_address(word)]):
        return f"Invalid IP address: {bad[0]}; provide a list of space-separated IP addresses"
    return None


@ROUTER.add("GET", "maas/", "get_config", cost=0.008)
def get_config(call: Call) -> Any:
    """One setting."""
    name = _setting(call)
    return call.site.region.repositories[_ARCHIVES.index(name)].url if name in _ARCHIVES else call.site.config[name]


@ROUTER.add("POST", "maas/", "set_config", who="admin", cost=0.05)
def set_config(call: Call) -> Reply:
    """Change one setting."""
    name, text = _setting(call), call.text("value").strip()
    if name == "http_proxy" and text and "://" not in text:
        text = f"http://{text}"
    if problem := _problem(call.site, name, text):
        raise invalid(name, problem)
    if name in _ARCHIVES:
        call.site.region.repositories[_ARCHIVES.index(name)].url = text
        return Reply(200, b"OK")
    value: Any = text
    if isinstance(DEFAULTS[name], bool):
        # "no" and "0" are true to MAAS.
        value = text.lower() not in ("false", "")
    elif isinstance(DEFAULTS[name], int):
        value = int(text)
    elif name in ("upstream_dns", "ntp_servers", "dns_trusted_acl"):
        value = " ".join(text.replace(",", " ").split())
    elif name == "maas_auto_ipmi_workaround_flags":
        value = []
    elif name == "remote_syslog" and text:
        value = _syslog_server(text)
    call.site.config[name] = value
    return Reply(200, b"OK")
