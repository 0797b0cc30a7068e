"""The site's settings, with the values that a new MAAS has, and its boot images."""

from typing import Any

DEFAULTS: dict[str, Any] = {
    "active_discovery_interval": 10800,
    "auto_vlan_creation": True,
    "boot_images_auto_import": True,
    "boot_images_no_proxy": False,
    "commissioning_distro_series": "noble",
    "completed_intro": False,
    "curtin_verbose": True,
    "default_distro_series": "noble",
    "default_dns_ttl": 30,
    "default_min_hwe_kernel": "",
    "default_osystem": "ubuntu",
    "default_storage_layout": "flat",
    "disk_erase_with_quick_erase": False,
    "disk_erase_with_secure_erase": True,
    "dns_trusted_acl": None,
    "dnssec_validation": "auto",
    "enable_analytics": True,
    "enable_disk_erasing_on_release": False,
    "enable_http_proxy": True,
    "enable_third_party_drivers": True,
    "enlist_commissioning": True,
    "force_v1_network_yaml": False,
    "hardware_sync_interval": "15m",
    "http_proxy": None,
    "kernel_opts": None,
    "maas_auto_ipmi_user": "maas",
    "maas_auto_ipmi_user_privilege_level": "ADMIN",
    "maas_internal_domain": "maas-internal",
    "maas_name": "simulator",
    "maas_proxy_port": 8000,
    "maas_syslog_port": 5247,
    "network_discovery": "enabled",
    "node_timeout": 30,
    "ntp_external_only": False,
    "ntp_servers": "ntp.ubuntu.com",
    "prefer_v4_proxy": False,
    "prometheus_enabled": False,
    "release_notifications": True,
    "remote_syslog": None,
    "theme": "",
    "upstream_dns": None,
    "use_peer_proxy": False,
    "use_rack_proxy": True,
    "windows_kms_host": None,
}

_VERSIONS = {
    "trusty": "14.04",
    "xenial": "16.04",
    "bionic": "18.04",
    "focal": "20.04",
    "jammy": "22.04",
    "noble": "24.04",
    "resolute": "26.04",
}


def kernels(series: str) -> list[str]:
    """The kernels that come with an Ubuntu series, the default first."""
    version = _VERSIONS.get(series)
    return [f"ga-{version}", f"hwe-{version}"] if version else ["generic"]
