"""One entry of `maas:region:machines`."""

from collections.abc import Iterator
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, Field, PlainValidator

from maasflow.model.network import InterfaceType, LinkMode
from maasflow.model.secret import Secret
from maasflow.model.spec import parse_goal
from maasflow.model.status import Status
from maasflow.pillar.nodes import KeyPath, Unquoted
from maasflow.pillar.sections.disks import DiskLayoutSection
from maasflow.pillar.sections.expect import ExpectSection
from maasflow.pillar.sections.interfaces import InterfaceSection, LinkSection, PxeInterfaceSection
from maasflow.pillar.sections.power import PowerSection
from maasflow.pillar.sections.run_settings import RecoverySection
from maasflow.pillar.sections.scripts import ScriptNames, ScriptParameters
from maasflow.pillar.sections.section import Section
from maasflow.pillar.sections.values import Flag, Macs, Name, Names, Text, as_text, from_text


class _Writer(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Leaves unquoted what was typed unquoted, so that cloud-init reads `0644` and `yes` as it would have."""


def _bare(writer: Any, text: Unquoted) -> yaml.ScalarNode:
    return yaml.ScalarNode(writer.resolve(yaml.ScalarNode, str(text), (True, False)), str(text))


_Writer.add_representer(Unquoted, _bare)


def _user_data(value: object) -> Secret | None:
    if isinstance(value, list):
        raise ValueError('This must be text (write "user_data: |" and indent it below) or a mapping, not a list.')
    if not isinstance(value, dict):
        return Secret(as_text(value)) if as_text(value).strip() else None
    try:
        config = yaml.dump(value, Dumper=_Writer, sort_keys=False, allow_unicode=True)
    except (UnicodeError, yaml.YAMLError):
        raise ValueError("This holds something that cannot be written as YAML.") from None
    return Secret(f"#cloud-config\n{config}") if value else None


UserData = Annotated[Secret | None, BeforeValidator(_user_data)]


class MachineSection(Section):
    """A machine. Its key is its hostname, with or without a domain."""

    critical = frozenset(
        {"ephemeral_deploy", "testing_scripts", "script_parameters", "disk_layout", "expect", "serial", "recovery"}
        | {"goal", "commissioning_scripts"}
    )

    role: Names = Field(default=(), description="The role that it takes keys from, or a list; later ones win.")
    pxe_interface_mac: Macs = Field(default=(), description="The MAC that the machine boots from, or a list of them.")
    serial: Name = Field(default=None, description="The system's serial number. It is checked after commissioning.")
    interface: PxeInterfaceSection | None = Field(default=None, description="The NIC that boots, in the older form.")
    interfaces: dict[str, InterfaceSection] = Field(default_factory=dict, description="NICs, bonds and so on, by key.")
    architecture: Name = Field(default=None, description="MAAS's name for it; amd64/generic by default.")
    power_type: Name = Field(default=None, description="The power driver, unless power_parameters names one.")
    power_parameters: PowerSection = Field(
        default_factory=lambda: PowerSection.model_validate({}),
        description="How MAAS switches it on. Without any, it keeps what MAAS has.",
    )
    skip_bmc_config: Flag = Field(default=False, description="Keep commissioning from rewriting the BMC's credentials.")
    zone: Name = Field(default=None, description="Its availability zone.")
    pool: Name = Field(default=None, description="Its resource pool.")
    domain: Name = Field(default=None, description="Its DNS domain.")
    tags: Names = Field(default=(), description="Tags to put on it.")
    description: Text = Field(default=None, description="A note that MAAS shows.")
    distro_series: Name = Field(default=None, description="The image to deploy, such as noble or custom/rocky9.")
    hwe_kernel: Name = Field(default=None, description="The kernel to deploy, such as hwe-24.04.")
    user_data: UserData = Field(
        default=None, description="For cloud-init: text, or a mapping that becomes #cloud-config."
    )
    disk_layout: DiskLayoutSection | None = Field(default=None, description="How its disks are used.")
    goal: Annotated[Status, PlainValidator(from_text(parse_goal))] = Field(
        default=Status.DEPLOYED, description="deployed, or ready for a spare that is not installed."
    )
    expect: ExpectSection | None = Field(default=None, description="What its hardware must be.")
    after: Names = Field(default=(), description="Machines, by name or glob, that must be Deployed before it starts.")
    recovery: RecoverySection | None = Field(default=None, description="Overrides the region's recovery, key by key.")
    testing_scripts: ScriptNames = Field(default=None, description="The tests to run, by name or tag; or none.")
    commissioning_scripts: ScriptNames = Field(default=None, description="The uploaded scripts to run, by name or tag.")
    script_parameters: ScriptParameters = Field(default=(), description="The parameters of those scripts.")
    min_hwe_kernel: Name = Field(default=None, description="The oldest kernel that it can boot, such as hwe-22.04.")
    enable_hw_sync: Flag | None = Field(default=None, description="Have the deployed system report its hardware.")
    ephemeral_deploy: Flag | None = Field(default=None, description="Deploy to memory, and leave the disks alone.")

    def pxe_macs(self) -> dict[str, KeyPath]:
        """The MACs that it boots from, each with its path in this section."""
        if self.interface and self.interface.mac:
            return _located(self.interface.mac, "interface", "mac")
        return _located(self.pxe_interface_mac, "pxe_interface_mac")

    def macs(self) -> dict[str, KeyPath]:
        """Every MAC, the PXE ones first, each with its first path in this section."""
        macs = self.pxe_macs()
        for name, nic in self.interfaces.items():
            for position, mac in enumerate(nic.mac if nic.type is InterfaceType.PHYSICAL else ()):
                macs.setdefault(mac, ("interfaces", name, "mac", position))
        return macs

    def links(self) -> Iterator[tuple[KeyPath, LinkSection]]:
        """Every link that is written, with its path in this section."""
        if self.interface and self.interface.ip:
            yield ("interface",), self.interface
        for key, nic in self.interfaces.items():
            for path, link in nic.own_links():
                yield ("interfaces", key, *path), link

    def static_links(self) -> Iterator[tuple[KeyPath, str]]:
        """Each static IP address, as (path of its link, address)."""
        for path, link in self.links():
            if link.ip and (link.mode is LinkMode.STATIC or link is self.interface):
                yield path, link.ip

    def static_ips(self) -> tuple[str, ...]:
        """The machine's static IP addresses, each once."""
        return tuple(dict.fromkeys(ip for _, ip in self.static_links()))


def split_name(name: str) -> tuple[str, str | None]:
    """The hostname and the domain in a machine's key."""
    hostname, _, domain = name.removesuffix(".").partition(".")
    return hostname, domain or None


def _located(macs: tuple[str, ...], *path: str) -> dict[str, KeyPath]:
    return {mac: (*path, position) for position, mac in enumerate(macs)}
