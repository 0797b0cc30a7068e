"""The site's settings: get_config and set_config."""

from __future__ import annotations

import re
from typing import Any

from maasflow.sim.config import DEFAULTS, kernels
from maasflow.sim.routes.region_form import is_address
from maasflow.sim.routing import Call, Routes
from maasflow.sim.site import Site
from maasflow.sim.wire import Refusal, Reply, bad_choice, invalid, not_one_of

routes = Routes()
# Once settings, and still served as such: each is the URL of the package repository of that name.
_ARCHIVES = ("main_archive", "ports_archive")
_CHOICES = {
    "active_discovery_interval": ("0", "604800", "86400", "43200", "21600", "10800", "3600", "1800", "600"),
    "default_storage_layout": ("bcache", "blank", "custom", "flat", "lvm", "vmfs6", "vmfs7"),
    "dnssec_validation": ("auto", "yes", "no"),
    "maas_auto_ipmi_cipher_suite_id": ("17", "3", "", "8", "12"),
    "maas_auto_ipmi_user_privilege_level": ("USER", "OPERATOR", "ADMIN"),
    "network_discovery": ("enabled", "disabled"),
}


def _setting(call: Call) -> str:
    name = call.text("name")
    if not name:
        raise Refusal(400, "No provided name!")
    if name == "ntp_server":
        return "ntp_servers"
    if name not in DEFAULTS and name not in _ARCHIVES:
        raise invalid(name, f"{name} is not a valid config setting (valid settings are: {', '.join(DEFAULTS)}).")
    return name


def _offered(site: Site, name: str) -> tuple[str, list[str]] | None:
    """What a setting that depends on the images is called in a refusal, and what it may be."""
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


def _problem(site: Site, name: str, text: str) -> str | None:
    offered = _offered(site, name)
    if offered and text not in offered[1]:
        return not_one_of(text, *offered)
    if type(DEFAULTS.get(name)) is int and not re.fullmatch(r"[0-9]{1,9}", text):
        return "Enter a whole number."
    if text not in _CHOICES.get(name, (text,)):
        return bad_choice(text)
    if (name in _ARCHIVES or (name == "http_proxy" and text)) and not re.fullmatch(r"(ht|f)tps?://\S+", text):
        return "Enter a valid URL."
    if name == "upstream_dns" and (bad := [word for word in text.replace(",", " ").split() if not is_address(word)]):
        return f"Invalid IP address: {bad[0]}; provide a list of space-separated IP addresses"
    return None


@routes.add("GET", "maas/", "get_config", cost=0.008)
def get_config(call: Call) -> Any:
    """One setting."""
    name = _setting(call)
    return call.site.region.repositories[_ARCHIVES.index(name)].url if name in _ARCHIVES else call.site.config[name]


@routes.add("POST", "maas/", "set_config", who="admin", cost=0.05)
def set_config(call: Call) -> Reply:
    """Change one setting."""
    name, text = _setting(call), call.text("value").strip()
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
        value = [flag for flag in call.fields.getlist("value") if flag]
    call.site.config[name] = value
    return Reply(200, b"OK")
