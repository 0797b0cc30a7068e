"""MAAS's settings that describe a site, with the values that a new MAAS has."""

from __future__ import annotations

#: Their choices depend on the images that MAAS holds, and each on those before it.
IMAGE_SETTINGS = ("default_osystem", "default_distro_series", "commissioning_distro_series", "default_min_hwe_kernel")

_ON = """auto_vlan_creation boot_images_auto_import curtin_verbose disk_erase_with_secure_erase enable_analytics
enable_http_proxy enable_third_party_drivers enlist_commissioning release_notifications use_rack_proxy"""
_OFF = """boot_images_no_proxy disk_erase_with_quick_erase enable_disk_erasing_on_release enable_kernel_crash_dump
force_v1_network_yaml ntp_external_only prefer_v4_proxy prometheus_enabled promtail_enabled
tls_cert_expiration_notification_enabled use_peer_proxy"""
_EMPTY = """default_min_hwe_kernel dns_trusted_acl http_proxy kernel_opts maas_auto_ipmi_k_g_bmc_key
maas_auto_ipmi_workaround_flags prometheus_push_gateway remote_syslog theme upstream_dns vcenter_datacenter
vcenter_password vcenter_server vcenter_username windows_kms_host"""

#: None is a default that changes with MAAS's version. `maas_name` and `completed_intro` belong to one installation.
DEFAULTS: dict[str, str | None] = {
    **dict.fromkeys(_ON.split(), "true"),
    **dict.fromkeys(_OFF.split(), "false"),
    **dict.fromkeys(_EMPTY.split(), ""),
    "active_discovery_interval": "10800",
    "commissioning_distro_series": None,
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
