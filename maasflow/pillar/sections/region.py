"""`maas:region`, and the keys above it."""

from typing import Annotated

from pydantic import Field

from maasflow.pillar.sections.config import ConfigSection
from maasflow.pillar.sections.machine import MachineSection
from maasflow.pillar.sections.resources import (
    OR_NAMES,
    BootResourceSection,
    BootSourceSection,
    DomainSection,
    GroupSection,
    RepositorySection,
    ScriptEntry,
    SelectionSection,
    SnippetSection,
    SshKeys,
    TagSection,
)
from maasflow.pillar.sections.run_settings import RecoverySection, RolloutSection, TimeoutSection
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.subnets import DeviceSection, FabricSection, SubnetSection
from maasflow.pillar.sections.values import Flag, Name

REGION = ("maas", "region")
MACHINES = (*REGION, "machines")
ROLES = (*REGION, "roles")

#: The formula sets up the MAAS host with these.
_HOST_KEYS = frozenset(
    {"admin", "bind", "database", "enable_iframe", "enabled", "ntp", "pkgs", "salt_master_ip", "services", "theme"}
    | {"token", "upstream_proxy", "user"}
)


class RegionSection(Section):
    """One MAAS."""

    critical = frozenset({"machines", "recovery"})
    accepted = _HOST_KEYS

    timeout: TimeoutSection = Field(default_factory=TimeoutSection, description="How long to wait.")
    recovery: RecoverySection = Field(default_factory=RecoverySection, description="What recipes may do.")
    rollout: RolloutSection = Field(default_factory=RolloutSection, description="How fast machines may be started.")
    maas_config: ConfigSection = Field(
        default_factory=lambda: ConfigSection.model_validate({}), description="MAAS's own settings."
    )
    roles: dict[str, MachineSection] = Field(default_factory=dict, description="Keys that machines share, by name.")
    machines: dict[str, MachineSection] = Field(default_factory=dict, description="The machines, by hostname.")
    fabrics: dict[str, FabricSection] = Field(default_factory=dict, description="Fabrics, with their VLANs.")
    subnets: dict[str, SubnetSection] = Field(default_factory=dict, description="Subnets, with their ranges.")
    devices: dict[str, DeviceSection] = Field(default_factory=dict, description="Devices, by hostname.")
    domain: Name = Field(default=None, description="The name of the default DNS domain.")
    domains: Annotated[dict[str, DomainSection], OR_NAMES] = Field(
        default_factory=dict, description="DNS domains: a list of names, or a mapping."
    )
    zones: Annotated[dict[str, GroupSection], OR_NAMES] = Field(
        default_factory=dict, description="Availability zones: a list of names, or a mapping."
    )
    pools: Annotated[dict[str, GroupSection], OR_NAMES] = Field(
        default_factory=dict, description="Resource pools: a list of names, or a mapping."
    )
    tags: Annotated[dict[str, TagSection], OR_NAMES] = Field(
        default_factory=dict, description="Tags: a list of names, or a mapping."
    )
    sshprefs: SshKeys = Field(default=(), description="Public SSH keys for the API key's user: one, or a list.")
    package_repositories: dict[str, RepositorySection] = Field(
        default_factory=dict, description="Package repositories, by name."
    )
    dhcp_snippets: dict[str, SnippetSection] = Field(default_factory=dict, description="DHCP snippets, by name.")
    commissioning_scripts: dict[str, ScriptEntry] = Field(
        default_factory=dict, description="Commissioning scripts, by name."
    )
    testing_scripts: dict[str, ScriptEntry] = Field(default_factory=dict, description="Testing scripts, by name.")
    boot_sources: dict[str, BootSourceSection] = Field(
        default_factory=dict, description="Image streams, under any keys."
    )
    boot_sources_selections: dict[str, SelectionSection] = Field(
        default_factory=dict, description="Images to import, under any keys."
    )
    boot_sources_delete_all_others: Flag = Field(default=False, description="Gets a warning: nothing is removed.")
    boot_resources: dict[str, BootResourceSection] = Field(
        default_factory=dict, description="Gets a warning: nothing is uploaded."
    )


class MaasSection(Section):
    """Everything about MAAS."""

    critical = frozenset({"region"})
    accepted = frozenset({"cluster", "mirror", "salt_master_ip", "server", "_support"})

    region: RegionSection = Field(default_factory=RegionSection, description="The MAAS to work on.")


class Pillar(Section):
    """A whole pillar, which may serve other formulas too."""

    unknown = Unknown.IGNORED

    maas: MaasSection = Field(default_factory=MaasSection, description="Everything about MAAS.")
