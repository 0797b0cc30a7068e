"""The region's parsed sections to the frozen `RegionSpec`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from maasflow.model.region import (
    BootSourceSpec,
    DeviceSpec,
    DomainSpec,
    GroupSpec,
    RegionSpec,
    RepositorySpec,
    ScriptSpec,
    SelectionSpec,
    Setting,
    SnippetSpec,
    TagSpec,
)
from maasflow.model.region_state import text_of
from maasflow.pillar.findings import Findings
from maasflow.pillar.secrecy import without_value
from maasflow.pillar.sections.catalogue import RepositorySection, ScriptSection
from maasflow.pillar.sections.config import ConfigSection, setting
from maasflow.pillar.sections.machine import split_name
from maasflow.pillar.sections.region import REGION, RegionSection
from maasflow.pillar.sections.subnets import DeviceSection
from maasflow.pillar.specs.topology import Topology

_SCRIPT_BYTES = 1_000_000


def region_of(region: RegionSection, findings: Findings) -> RegionSpec:
    """What the pillar asks of the region. An entry that lacks a required key is left out; the checks report it."""
    network, config = Topology(region).spec(), _config(region.maas_config, findings)
    _one_url_for_each_archive(region, config, findings)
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
        scripts=tuple(_script(name, each, findings) for name, each in region.commissioning_scripts.items()),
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


def _one_url_for_each_archive(region: RegionSection, config: dict[str, Setting], findings: Findings) -> None:
    """MAAS keeps the setting and the repository's URL in one place, so two values would replace each other for ever."""
    for name in ("main_archive", "ports_archive"):
        url = region.package_repositories[name].url if name in region.package_repositories else None
        if url and name in config and text_of(url).rstrip("/") != text_of(config[name]).rstrip("/"):
            message = f"In MAAS this is the url of package_repositories:{name}, which differs. Keep one of the two."
            findings.error((*REGION, "maas_config", name), message)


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


def _script(name: str, script: ScriptSection, findings: Findings) -> ScriptSpec:
    if script.content or not script.file:
        return ScriptSpec(name, script.content)
    path = (*REGION, "commissioning_scripts", name, "file")
    file = Path(findings.place_of(path).file or "").parent / script.file
    try:
        if not file.is_file():  # a pipe would never end
            why = "there is no such file"
        elif file.stat().st_size > _SCRIPT_BYTES:
            why = f"it is larger than {_SCRIPT_BYTES:,} bytes"
        else:  # a BOM or a CR in the first line would keep the script from starting
            return ScriptSpec(name, file.read_text(encoding="utf-8-sig"), str(file))
    except OSError as fault:
        why = str(fault.strerror).lower()
    except UnicodeError:
        why = "it is not UTF-8 text"
    message = f"This script cannot be read: {why}. Give a path from this file's folder, or the text as content."
    findings.warn(path if findings.tree.find(path) else path[:-1], message)
    return ScriptSpec(name, None, str(file))


def _config(section: ConfigSection, findings: Findings) -> dict[str, Setting]:
    settings = {}
    for name, value in section.given().items():
        try:
            settings[name] = setting(name, value)
        except ValueError as fault:
            findings.error((*REGION, "maas_config", name), without_value(str(fault), value))
    return settings
