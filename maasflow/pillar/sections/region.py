"""`maas:region`, and the keys above it."""

from __future__ import annotations

from pydantic import Field

from maasflow.pillar.sections.machine import MachineSection
from maasflow.pillar.sections.recovery import RecoverySection
from maasflow.pillar.sections.rollout import RolloutSection
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.timeout import TimeoutSection
from maasflow.pillar.sections.values import Count

#: The formula sets up the MAAS host with these.
_HOST_KEYS = frozenset(
    {"admin", "bind", "database", "enable_iframe", "enabled", "ntp", "pkgs", "salt_master_ip", "services", "theme"}
    | {"token", "upstream_proxy", "user"}
)
#: And the site inside MAAS with these.
_SITE_KEYS = frozenset(
    {"boot_resources", "boot_sources", "boot_sources_delete_all_others", "boot_sources_selections", "devices"}
    | {"commissioning_scripts", "dhcp_snippets", "domain", "fabrics", "package_repositories", "sshprefs", "subnets"}
    | {"tags"}
)


class ConfigSection(Section):
    """MAAS's own settings."""

    unknown = Unknown.IGNORED

    node_timeout: Count = Field(
        default=30, description="Minutes after which MAAS fails a machine that makes no progress."
    )


class RegionSection(Section):
    """One MAAS."""

    accepted = _HOST_KEYS | _SITE_KEYS

    timeout: TimeoutSection = Field(default_factory=TimeoutSection, description="How long to wait.")
    recovery: RecoverySection = Field(default_factory=RecoverySection, description="How far recipes may go.")
    rollout: RolloutSection = Field(default_factory=RolloutSection, description="How fast machines may be started.")
    maas_config: ConfigSection = Field(default_factory=ConfigSection, description="MAAS's own settings.")
    machines: dict[str, MachineSection] = Field(default_factory=dict, description="The machines, by hostname.")


class MaasSection(Section):
    """Everything about MAAS."""

    accepted = frozenset({"cluster", "mirror", "salt_master_ip", "server", "_support"})

    region: RegionSection = Field(default_factory=RegionSection, description="The MAAS to work on.")


class Pillar(Section):
    """A whole pillar, which may serve other formulas too."""

    unknown = Unknown.IGNORED

    maas: MaasSection = Field(default_factory=MaasSection, description="Everything about MAAS.")
