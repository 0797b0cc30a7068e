"""The region as MAAS has it: named resources with their values, and the defaults of MAAS's settings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from maasflow.model.secret import Secret

_LONGEST_NAME = 100


class ResourceType(Enum):
    """The types of resource in a region, each with its display name and its section of the pillar."""

    FABRIC = "fabric", "fabrics"
    VLAN = "VLAN", "fabrics"
    RACK = "rack controller", "fabrics"
    SUBNET = "subnet", "subnets"
    RANGE = "range", "subnets"
    DOMAIN = "domain", "domains"
    ZONE = "zone", "zones"
    POOL = "pool", "pools"
    TAG = "tag", "tags"
    SSH_KEY = "SSH key", "sshprefs"
    REPOSITORY = "package repository", "package_repositories"
    SNIPPET = "DHCP snippet", "dhcp_snippets"
    SCRIPT = "commissioning script", "commissioning_scripts"
    TEST = "testing script", "testing_scripts"
    DEVICE = "device", "devices"
    INTERFACE = "interface", "devices"
    ADDRESS = "address", "devices"
    SETTING = "setting", "maas_config"
    SOURCE = "boot source", "boot_sources"
    SELECTION = "selection", "boot_sources_selections"
    IMAGES = "images", "boot_sources_selections"

    def __init__(self, noun: str, section: str) -> None:
        self.noun, self.section = noun, section


@dataclass(frozen=True)
class Ref:
    """A reference to a resource by name. It has no id, so it can name one that does not exist yet, and no secret."""

    type: ResourceType
    name: str = ""
    parent: Ref | None = None

    def __str__(self) -> str:
        name = self.name if len(self.name) <= _LONGEST_NAME else f"{self.name[:40]}...{self.name[-20:]}"
        return f"{self.type.noun} {name}".strip() + (f" of {self.parent}" if self.parent else "")

    @property
    def root(self) -> Ref:
        """The top-level resource that it belongs to, or itself."""
        return self.parent.root if self.parent else self


Value = str | int | bool | Secret | tuple[str, ...] | Ref | None


@dataclass(frozen=True)
class Resource:
    """One resource in MAAS. A write-only field, such as a fabric's description, is absent."""

    id: str
    values: Mapping[str, Value]


@dataclass(frozen=True)
class Region:
    """The resources that were read from MAAS. Those of one type come oldest first."""

    items: Mapping[Ref, Resource] = field(default_factory=dict)
    images: frozenset[tuple[str, str]] = frozenset()  # as in `Images.held`
    #: What MAAS refused to show, with its message. A Ref without a name stands for the whole type.
    unreadable: Mapping[Ref, str] = field(default_factory=dict)

    def every(self, kind: ResourceType, parent: Ref | None = None) -> dict[Ref, Mapping[str, Value]]:
        """The resources of one type, optionally only those of one parent."""
        found = self.items.items()
        return {ref: item.values for ref, item in found if ref.type is kind and parent in (None, ref.parent)}


def vlan_ref(fabric: str, vid: int) -> Ref:
    """A VLAN, by its fabric's name and its number."""
    return Ref(ResourceType.VLAN, str(vid), Ref(ResourceType.FABRIC, fabric))


def range_ref(cidr: str, start: str, end: str) -> Ref:
    """A range, by its subnet and its ends."""
    return Ref(ResourceType.RANGE, f"{start} to {end}", Ref(ResourceType.SUBNET, cidr))


def key_ref(key: str) -> Ref:
    """An SSH key, by its type and material: MAAS would keep it again under another comment."""
    return Ref(ResourceType.SSH_KEY, " ".join(key.split()[:2]))


def source_ref(url: Value) -> Ref:
    """A boot source, by its URL without a login or a trailing slash."""
    return Ref(ResourceType.SOURCE, re.sub(r"(?<=://)\S*@", "", text_of(url)).rstrip("/"))


def text_of(value: Value) -> str:
    """A value as MAAS and the pillar write it, even if it is secret."""
    if isinstance(value, Secret):
        return value.text
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Ref):
        return value.name
    return " ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)


_SECRET_SETTING = re.compile(r"pass|secret|token|key|k_g")
_SECRETS = re.compile(
    r"://[^/@:\s]{0,200}:([^@\s]{1,500})@"  # a URL's password
    r"|://([^/@:\s]{1,500})@"  # or a token in place of its user
    r"|\bsecret\s+[\"']?([\w+/=]{8,})"  # a key in dhcpd.conf
    r"|(?:passw(?:or)?d|_pass|secret|token|api_?key)\w{0,20}[\"']?\s?[:=]\s?[\"']?([^\s\"'$]{4,})"
    r"|PRIVATE KEY-----\s+(\S+)",
    re.IGNORECASE,
)


def secrets_in(text: str) -> list[str]:
    """The passwords and keys that a URL, a snippet or a script seems to hold."""
    return ["".join(groups) for groups in _SECRETS.findall(text)]


def secret_if_needed(text: str, setting: str = "") -> str | Secret:
    """The text, as a Secret if it holds one or is the value of a setting such as `vcenter_password`."""
    return Secret(text) if text and (_SECRET_SETTING.search(setting) or secrets_in(text)) else text


#: The valid values of these settings depend on MAAS's images, and on the settings before them.
IMAGE_SETTINGS = ("default_osystem", "default_distro_series", "commissioning_distro_series", "default_min_hwe_kernel")

#: MAAS's API shows this setting, and refuses every value for it.
READ_ONLY_SETTING = "maas_auto_ipmi_workaround_flags"

_ON = """auto_vlan_creation boot_images_auto_import curtin_verbose disk_erase_with_secure_erase enable_analytics
enable_http_proxy enable_third_party_drivers enlist_commissioning release_notifications use_rack_proxy"""
_OFF = """allow_only_trusted_transfers boot_images_no_proxy disk_erase_with_quick_erase enable_disk_erasing_on_release
enable_kernel_crash_dump force_v1_network_yaml ntp_external_only prefer_v4_proxy prometheus_enabled promtail_enabled
tls_cert_expiration_notification_enabled use_peer_proxy"""
_EMPTY = """default_min_hwe_kernel dns_trusted_acl http_proxy kernel_opts maas_auto_ipmi_k_g_bmc_key
maas_auto_ipmi_workaround_flags prometheus_push_gateway remote_syslog theme upstream_dns vcenter_datacenter
vcenter_password vcenter_server vcenter_username windows_kms_host"""

#: A new MAAS's settings. None is a default that varies with the version.
#: `maas_name` and `completed_intro` are left out: they belong to one installation.
DEFAULTS: dict[str, str | None] = {
    **dict.fromkeys(_ON.split(), "true"),
    **dict.fromkeys(_OFF.split(), "false"),
    **dict.fromkeys(_EMPTY.split(), ""),
    "active_discovery_interval": "10800",
    "commissioning_distro_series": None,
    "default_boot_interface_link_type": "auto",
    "default_distro_series": None,
    "default_dns_ttl": "30",
    "default_osystem": "ubuntu",
    "default_storage_layout": "flat",
    "dnssec_validation": "auto",
    "hardware_sync_interval": "15m",
    "maas_auto_ipmi_cipher_suite_id": "3",
    "maas_auto_ipmi_user": "maas",
    "maas_auto_ipmi_user_privilege_level": "ADMIN",
    "maas_internal_domain": "maas-internal",
    "maas_proxy_port": "8000",
    "maas_syslog_port": "5247",
    "max_node_commissioning_results": "10",
    "max_node_installation_results": "3",
    "max_node_release_results": "3",
    "max_node_testing_results": "10",
    "network_discovery": "enabled",
    "node_timeout": "30",
    "ntp_servers": "ntp.ubuntu.com",
    "prometheus_push_interval": "60",
    "promtail_port": "5238",
    "session_length": "1209600",
    "subnet_ip_exhaustion_threshold_count": "16",
    "tls_cert_expiration_notification_interval": "30",
}
