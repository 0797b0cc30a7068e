"""`maas:region:maas_config`."""

# Annotations are not postponed here: pydantic 2.7 cannot resolve a postponed __pydantic_extra__.

from typing import Annotated

from pydantic import ConfigDict, Field, PlainValidator

from maasflow.model.region import Setting
from maasflow.model.secret import Secret
from maasflow.pillar.redact import has_login, is_encrypted, may_hold_secret
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.values import Count, as_flag, as_names, as_text

#: MAAS reads "no" and "0" as true, so these must be sent as booleans.
SWITCHES = frozenset(
    {"allow_only_trusted_transfers", "auto_vlan_creation", "boot_images_auto_import", "boot_images_no_proxy"}
    | {"completed_intro", "curtin_verbose", "disk_erase_with_quick_erase", "disk_erase_with_secure_erase"}
    | {"enable_analytics", "enable_disk_erasing_on_release", "enable_http_proxy", "enable_kernel_crash_dump"}
    | {"enable_third_party_drivers", "enlist_commissioning", "experimental_switch_provisioning"}
    | {"force_v1_network_yaml", "ntp_external_only", "prefer_v4_proxy", "prometheus_enabled", "promtail_enabled"}
    | {"release_notifications", "tls_cert_expiration_notification_enabled", "use_peer_proxy", "use_rack_proxy"}
)
_MULTIPLE_CHOICE = "maas_auto_ipmi_workaround_flags"
_TEXTS = frozenset(
    {"active_discovery_interval", "commissioning_distro_series", "default_boot_interface_link_type", "default_dns_ttl"}
    | {"default_distro_series", "default_min_hwe_kernel", "default_osystem", "default_storage_layout"}
    | {"dns_trusted_acl", "dnssec_validation", "hardware_sync_interval", "http_proxy", "https_proxy", "kernel_opts"}
    | {"maas_auto_ipmi_cipher_suite_id", "maas_auto_ipmi_k_g_bmc_key", "maas_auto_ipmi_user", "maas_internal_domain"}
    | {"maas_auto_ipmi_user_privilege_level", "maas_name", "maas_proxy_port", "maas_syslog_port", "main_archive"}
    | {"max_node_commissioning_results", "max_node_installation_results", "max_node_release_results"}
    | {"max_node_testing_results", "network_discovery", "ntp_servers", "ports_archive", "prometheus_push_gateway"}
    | {"prometheus_push_interval", "promtail_port", "remote_syslog", "session_length", "theme", "upstream_dns"}
    | {"subnet_ip_exhaustion_threshold_count", "tls_cert_expiration_notification_interval", "vcenter_datacenter"}
    | {"vcenter_password", "vcenter_server", "vcenter_username", "windows_kms_host"}
)


def _typed(value: object) -> str | bool:
    if isinstance(value, bool):
        return value
    return " ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


class ConfigSection(Section):
    """MAAS's own settings, under its names. A list is joined with spaces."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[str | bool, PlainValidator(_typed)]]

    unknown = Unknown.PASSED_ON
    accepted = SWITCHES | _TEXTS | {_MULTIPLE_CHOICE}

    node_timeout: Count = Field(
        default=30, description="Minutes after which MAAS fails a machine that makes no progress."
    )

    def given(self) -> dict[str, str | bool]:
        """The settings that the pillar has, as they were typed."""
        timeout = {"node_timeout": str(self.node_timeout)} if "node_timeout" in self.model_fields_set else {}
        return {**timeout, **(self.model_extra or {})}


def setting(name: str, value: str | bool) -> Setting:
    """The value as MAAS must get it. The ValueError says what is wrong with it."""
    if name in SWITCHES:
        return as_flag(value)
    if name == _MULTIPLE_CHOICE:
        return as_names(value)
    if name not in ConfigSection.known_keys() and "eras" in name.lower():
        raise ValueError("This is not a setting of MAAS, and it seems meant to decide how disks are erased.")
    if isinstance(value, bool) and name == "dnssec_validation":  # Salt has read an unquoted yes or no
        return "yes" if value else "no"
    if isinstance(value, bool) and name not in _TEXTS:
        return value
    text = as_text(value)
    if is_encrypted(text):
        raise ValueError("This is still encrypted. Decrypt the pillar first.")
    return Secret(text) if may_hold_secret(name) or has_login(text) else text
