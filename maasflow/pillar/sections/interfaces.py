"""A machine's `interface` and `interfaces`."""

from __future__ import annotations

from typing import Annotated

from pydantic import BeforeValidator, Field

from maasflow.pillar.sections.section import Section
from maasflow.pillar.sections.values import Ip, Macs, one_of

Mode = Annotated[str, BeforeValidator(one_of("static", "dhcp", "auto", "link_up", "unconfigured"))]


class PxeInterfaceSection(Section):
    """The older form, which describes only the NIC that boots."""

    accepted = frozenset({"subnet", "gateway", "mode"})

    mac: Macs = Field(default=(), description="The MAC that the machine boots from; it beats pxe_interface_mac.")
    ip: Ip = Field(default=None, description="A static address for that NIC.")


class InterfaceSection(Section):
    """One NIC."""

    accepted = frozenset({"subnet", "gateway", "name", "tags", "vlan", "type"})

    mac: Macs = Field(default=(), description="The NIC's MAC.")
    mode: Mode = Field(default="auto", description="static, dhcp, auto, link_up or unconfigured.")
    ip: Ip = Field(default=None, description="Its address, when the mode is static.")
