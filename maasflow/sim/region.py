"""What the region holds beside machines, networks and images: racks, keys, repositories, snippets and scripts."""

from dataclasses import dataclass, field

from maasflow.sim.network import Interface, Network, Subnet
from maasflow.sim.scenario import Scenario, Segment
from maasflow.sim.scripts import COMMISSIONING, PARAMETERS, TESTS, Kind

MAIN_ARCHES = ("amd64", "i386")
PORTS_ARCHES = ("armhf", "arm64", "ppc64el", "s390x")


@dataclass(frozen=True)
class RackController:
    """A rack controller. With no `vids` it is on a trunk that carries every VLAN."""

    system_id: str
    hostname: str
    vids: tuple[int, ...] | None
    power_address: str | None = None

    def reaches(self, vid: int) -> bool:
        """True if MAAS lets it serve DHCP on a VLAN. MAAS compares only the VID, not the fabric."""
        return vid == 0 or self.vids is None or vid in self.vids


@dataclass(eq=False)
class Device:
    """A node that has a name and addresses, and is never deployed."""

    system_id: str
    hostname: str
    owner: str
    domain: str
    zone: str = "default"
    description: str = ""
    interfaces: list[Interface] = field(default_factory=list)


@dataclass(frozen=True)
class SshKey:
    """A user's public key, as it was sent."""

    id: int
    user: str
    text: str


@dataclass
class Repository:
    """A package repository. Its fields are those of its record."""

    id: int
    name: str = ""
    url: str = field(default="", repr=False)
    arches: list[str] = field(default_factory=list)
    disable_sources: bool = False
    distributions: list[str] = field(default_factory=list)
    components: list[str] = field(default_factory=list)
    disabled_pockets: list[str] = field(default_factory=list)
    disabled_components: list[str] = field(default_factory=list)
    key: str = ""
    enabled: bool = True


@dataclass(frozen=True)
class Version:
    """One version of a snippet's or a script's text."""

    id: int
    text: str = field(repr=False)
    created: float
    comment: str | None = None


@dataclass
class Snippet:
    """A piece of dhcpd.conf. Its newest version is first."""

    id: int
    name: str = ""
    description: str = ""
    enabled: bool = True
    subnet: Subnet | None = None
    node: str | None = None
    history: list[Version] = field(default_factory=list)


@dataclass
class Script:
    """A commissioning or testing script. Its newest version is first."""

    id: int
    name: str = ""
    kind: Kind = Kind.TESTING
    built_in: bool = False
    tags: tuple[str, ...] = ()
    title: str = ""
    description: str = ""
    history: list[Version] = field(default_factory=list)
    parameters: dict[str, str] = field(default_factory=dict)  # the type of each


class Region:
    """The region as a new MAAS has it, with the scenario's racks and networks."""

    def __init__(self, scenario: Scenario, network: Network) -> None:
        self.racks = [
            RackController(f"rack{number:02}", hostname, rack.vids, rack.power_address)
            for number, (hostname, rack) in enumerate(scenario.racks.items(), start=1)
        ]
        self.ssh_keys: list[SshKey] = []
        self.spaces: list[str] = []
        self.snippets: list[Snippet] = []
        self.repositories = [
            Repository(1, "main_archive", "http://archive.example/ubuntu", [*MAIN_ARCHES], disable_sources=True),
            Repository(2, "ports_archive", "http://ports.example/ubuntu-ports", [*PORTS_ARCHES], disable_sources=True),
        ]
        self.scripts = [
            Script(
                number,
                name,
                Kind.TESTING if name in TESTS else Kind.COMMISSIONING,
                built_in=True,
                tags=TESTS.get(name, ()),
                parameters=PARAMETERS.get(name, {}),
                history=[Version(0, "#!/bin/sh\n", 0)],
            )
            for number, name in enumerate((*COMMISSIONING, *TESTS), start=1)
        ]
        for segment in scenario.networks:
            _lay(network, segment)

    def rack(self, name: str) -> RackController | None:
        """The rack controller with this system id or hostname."""
        return next((rack for rack in self.racks if name in (rack.system_id, rack.hostname)), None)


def _lay(network: Network, segment: Segment) -> None:
    fabric = next((fabric for fabric in network.fabrics.values() if fabric.name == segment.fabric), None)
    fabric = fabric or network.add_fabric(segment.fabric).fabric
    vlan = next((vlan for vlan in network.vlans.values() if (vlan.fabric, vlan.vid) == (fabric, segment.vid)), None)
    vlan = vlan or network.add_vlan(fabric, segment.vid, str(segment.vid))
    if segment.vid and segment.vlan_name:
        vlan.name = segment.vlan_name
    if segment.vlan_id is not None and segment.vlan_id not in network.vlans:
        network.vlans[segment.vlan_id] = network.vlans.pop(vlan.id)
        vlan.id = segment.vlan_id
    if segment.cidr:
        subnet = next((subnet for subnet in network.subnets.values() if subnet.cidr == segment.cidr), None)
        subnet = subnet or network.add_subnet(segment.cidr, vlan)
        subnet.name = segment.name or subnet.name
        subnet.gateway_ip = str(segment.gateway_ip) if segment.gateway_ip else subnet.gateway_ip
