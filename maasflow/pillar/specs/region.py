"""Builds the `RegionSpec` from the region's parsed sections."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from maasflow.model.region import (
    BootSourceSpec,
    DeviceSpec,
    DomainSpec,
    FabricSpec,
    GroupSpec,
    RangeSpec,
    RegionSpec,
    RepositorySpec,
    ScriptSpec,
    SelectionSpec,
    Setting,
    SnippetSpec,
    SubnetSpec,
    TagSpec,
    VlanPlace,
    VlanSpec,
    cidr_in,
)
from maasflow.model.region_state import text_of
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.redact import mask_value
from maasflow.pillar.script_metadata import described
from maasflow.pillar.sections.config import ConfigSection, setting
from maasflow.pillar.sections.machine import split_name
from maasflow.pillar.sections.region import REGION, RegionSection
from maasflow.pillar.sections.resources import RepositorySection, ScriptSection
from maasflow.pillar.sections.subnets import DeviceSection, SubnetSection, VlanSection

Spec = TypeVar("Spec", FabricSpec, VlanSpec)
_SCRIPT_BYTES = 1_000_000


class Topology:
    """The network as the pillar describes it. What is incomplete is left out here, and reported by the checks."""

    def __init__(self, region: RegionSection) -> None:
        self._region = region
        names = {key: fabric.name or key for key, fabric in region.fabrics.items()}
        self._fabric_names = names | {name: name for name in names.values()}

    def spec(self) -> RegionSpec:
        """A region with only its fabrics, VLANs and subnets."""
        fabrics = (
            FabricSpec(each.name or key, each.description, each.class_type)
            for key, each in self._region.fabrics.items()
        )
        subnets = {
            key: self._subnet(cidr, subnet)
            for key, subnet in self._region.subnets.items()
            if (cidr := subnet.cidr or cidr_in(key))
        }
        return RegionSpec(
            fabrics=_merged((fabric.name, fabric) for fabric in fabrics),
            vlans=_merged((vlan.place, vlan) for _, vlan in self.vlans()),
            subnets=subnets,
        )

    def vlan_sections(self) -> Iterator[tuple[KeyPath, VlanSection, VlanPlace]]:
        """Each VLAN wherever it is written, with its path and the untagged VLAN of its fabric."""
        for key, subnet in self._region.subnets.items():
            fabric, cidr = self._fabric(subnet.fabric), subnet.cidr or cidr_in(key)
            for name, vlan in subnet.vlans.items() if cidr else ():
                yield (*REGION, "subnets", key, "vlans", name), vlan, VlanPlace(0, fabric, None if fabric else cidr)
        for key, each in self._region.fabrics.items():
            for spelling, vlans in (("vlan", each.vlan), ("vlans", each.vlans)):
                for name, vlan in vlans.items():
                    yield (*REGION, "fabrics", key, spelling, name), vlan, VlanPlace(0, each.name or key)

    def vlans(self) -> Iterator[tuple[KeyPath, VlanSpec]]:
        """Each VLAN that has a number, with its path."""
        for path, vlan, untagged in self.vlan_sections():
            with suppress(ValueError):
                yield path, self._vlan(replace(untagged, vid=vlan.number(str(path[-1]))), vlan)

    def _fabric(self, name: str | None) -> str | None:
        return name and self._fabric_names.get(name, name)

    def _vlan(self, place: VlanPlace, vlan: VlanSection) -> VlanSpec:
        relay = None
        if vlan.relay:
            fabric = self._fabric(vlan.relay.fabric)
            relay = VlanPlace(vlan.relay.vid, fabric) if fabric else replace(place, vid=vlan.relay.vid)
        dhcp = vlan.dhcp_on if vlan.dhcp is None else vlan.dhcp
        return VlanSpec(
            place, vlan.name, vlan.description, vlan.mtu, dhcp, vlan.primary_rack, vlan.secondary_rack, relay
        )

    def _subnet(self, cidr: str, subnet: SubnetSection) -> SubnetSpec:
        ranges = (
            RangeSpec(each.start, each.end, each.type, each.comment)
            for each in subnet.ranges().values()
            if each.start and each.end
        )
        return SubnetSpec(
            cidr=cidr,
            name=subnet.name,
            description=subnet.description,
            fabric=self._fabric(subnet.fabric),
            vid=subnet.vlan,
            gateway_ip=subnet.gateway_ip,
            dns_servers=subnet.dns_servers,
            ranges=tuple(dict.fromkeys(ranges)),
        )


def _merged(specs: Iterable[tuple[object, Spec]]) -> tuple[Spec, ...]:
    """Merge the specs that have the same identity. Later values win."""
    merged: dict[object, Spec] = {}
    for identity, spec in specs:
        said = {key: value for key, value in vars(spec).items() if value is not None}
        merged[identity] = replace(merged.get(identity, spec), **said)
    return tuple(merged.values())


def region_of(region: RegionSection, problems: ProblemCollector) -> RegionSpec:
    """What the pillar asks of the region. An entry that lacks a required key is left out; the checks report it."""
    network, config = Topology(region).spec(), _config(region.maas_config, problems)
    _one_url_for_each_archive(region, config, problems)
    sources = {
        each.url: BootSourceSpec(each.url, each.keyring_file, each.keyring_data)
        for each in region.boot_sources.values()
        if each.url
    }
    only_source = next(iter(sources)) if len(sources) == 1 else None
    return replace(
        network,
        default_domain=region.domain,
        domains=tuple(DomainSpec(name, each.authoritative, each.ttl) for name, each in region.domains.items()),
        zones=tuple(GroupSpec(name, each.description) for name, each in region.zones.items()),
        pools=tuple(GroupSpec(name, each.description) for name, each in region.pools.items()),
        tags=tuple(TagSpec(name, tag.comment, tag.definition, tag.kernel_opts) for name, tag in region.tags.items()),
        # MAAS would keep the same key twice if only its comment differed.
        ssh_keys=tuple({key.split()[1]: key for key in region.sshprefs}.values()),
        repositories=tuple(_repository(name, each) for name, each in region.package_repositories.items()),
        snippets=tuple(
            SnippetSpec(name, each.value, each.description, each.enabled, _subnet(each.subnet, network), each.node)
            for name, each in region.dhcp_snippets.items()
            if each.value
        ),
        scripts=_scripts("commissioning_scripts", region.commissioning_scripts, problems),
        tests=_scripts("testing_scripts", region.testing_scripts, problems),
        devices=tuple(_device(name, each, network) for name, each in region.devices.items() if each.mac),
        config=config,
        boot_sources=tuple(sources.values()),
        selections=tuple(
            SelectionSpec(
                each.os or "ubuntu", each.release, each.url or only_source, each.arches, each.subarches, each.labels
            )
            for each in region.boot_sources_selections.values()
            if each.release
        ),
    )


def _one_url_for_each_archive(region: RegionSection, config: dict[str, Setting], problems: ProblemCollector) -> None:
    """MAAS stores the setting and the repository's URL in one field, so two values would never converge."""
    for name in ("main_archive", "ports_archive"):
        url = region.package_repositories[name].url if name in region.package_repositories else None
        if url and name in config and text_of(url).rstrip("/") != text_of(config[name]).rstrip("/"):
            message = f"In MAAS this is the url of package_repositories:{name}, which differs. Keep one of the two."
            problems.error((*REGION, "maas_config", name), message)


def _subnet(name: str | None, network: RegionSpec) -> str | None:
    return name and (network.cidr_of(name) or name)


def _repository(name: str, each: RepositorySection) -> RepositorySpec:
    return RepositorySpec(
        name=name,
        url=each.url,
        distributions=each.distributions,
        components=each.components,
        arches=each.arches,
        disabled_pockets=each.disable_pockets if each.disabled_pockets is None else each.disabled_pockets,
        disabled_components=each.disabled_components,
        key=each.key,
        enabled=each.enabled,
    )


def _device(name: str, device: DeviceSection, network: RegionSpec) -> DeviceSpec:
    hostname, domain = split_name(name)
    link = device.interface
    mode = link.mode or ("static" if link.ip_address else None)
    return DeviceSpec(
        hostname=hostname,
        macs=tuple(dict.fromkeys(device.mac)),
        domain=domain,
        description=device.description,
        mode=mode,
        ip=link.static_ip(),
        subnet=_subnet(link.subnet, network),
        gateway=link.default_gateway,
    )


def _scripts(section: str, entries: dict[str, ScriptSection], problems: ProblemCollector) -> tuple[ScriptSpec, ...]:
    specs = (_script(section, name, each, problems) for name, each in entries.items())
    is_test = section == "testing_scripts"
    return tuple(replace(spec, described=described(spec.name, spec.content or "", is_test)) for spec in specs)


def _script(section: str, name: str, script: ScriptSection, problems: ProblemCollector) -> ScriptSpec:
    if script.content or not script.file:
        return ScriptSpec(name, script.content)
    path = (*REGION, section, name, "file")
    file = Path(problems.place_of(path).file or "").parent / script.file
    try:
        if not file.is_file():  # reading a pipe would block
            why = "there is no such file"
        elif file.stat().st_size > _SCRIPT_BYTES:
            why = f"it is larger than {_SCRIPT_BYTES:,} bytes"
        else:  # a BOM or a CR in the first line would keep the script from starting
            return ScriptSpec(name, file.read_text(encoding="utf-8-sig"), str(file))
    except OSError as error:
        why = str(error.strerror).lower()
    except UnicodeError:
        why = "it is not UTF-8 text"
    message = f"This script cannot be read: {why}. Give a path from this file's folder, or the text as content."
    problems.warn(path if problems.tree.find(path) else path[:-1], message)
    return ScriptSpec(name, None, str(file))


def _config(section: ConfigSection, problems: ProblemCollector) -> dict[str, Setting]:
    settings = {}
    for name, value in section.given().items():
        try:
            settings[name] = setting(name, value)
        except ValueError as error:
            problems.error((*REGION, "maas_config", name), mask_value(str(error), value))
    return settings
