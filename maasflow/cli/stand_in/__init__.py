"""The scenario of a rehearsal: a site and boxes like those that a pillar speaks of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from maasflow.cli.stand_in.boxes import hardware_for
from maasflow.cli.stand_in.networks import networks_for
from maasflow.model.spec import Fleet
from maasflow.sim.config import VERSIONS
from maasflow.sim.scenario import Scenario
from maasflow.sim.scenario_check import check


def scenario_for(fleet: Fleet, scenario: Mapping[str, Any]) -> dict[str, Any]:
    """A user's scenario, laid over what the pillar names and does not itself create."""
    told = check(Scenario, scenario)
    given = {key: value for key, value in scenario.items() if value is not None}
    held: dict[str, Any] = {}
    boxes: dict[str, Any] = {}
    by_mac = {machine.mac: hostname for hostname, machine in told.machines.items()}
    for spec in fleet.machines.values():
        box = hardware_for(spec)
        # MAAS may hold the box under a name of its own making.
        aliases = [by_mac[mac] for mac in spec.macs if mac in by_mac]
        if spec.hostname in told.machines and spec.hostname not in aliases:
            box.pop("nics", None)  # the scenario has given it another board
        if box:
            boxes |= dict.fromkeys((spec.hostname, *aliases), box)
        if not spec.pxe_macs and not aliases:
            held[spec.hostname] = {"architecture": spec.architecture, "mac": next(iter(spec.macs), None)}
    both = {"machines": held | given.get("machines", {}), "base_hardware": boxes | given.get("base_hardware", {})}
    return _names(fleet) | networks_for(fleet, told.subnets) | given | both


def _names(fleet: Fleet) -> dict[str, Any]:
    specs, region = fleet.machines.values(), fleet.region
    racks = [rack for vlan in region.vlans for rack in (vlan.primary_rack, vlan.secondary_rack) if rack]
    domains = {spec.domain for spec in specs} | {device.domain for device in region.devices}
    named: dict[str, Iterable[str | None]] = {
        "zones": {spec.zone for spec in specs} - {zone.name for zone in region.zones},
        "pools": {spec.pool for spec in specs} - {pool.name for pool in region.pools},
        "domains": domains - {region.default_domain, *(domain.name for domain in region.domains)},
        "images": {*Scenario().images, *_images(fleet)},
        "architectures": {*Scenario().architectures, *(spec.architecture for spec in specs)},
    }
    site: dict[str, Any] = {key: sorted(filter(None, names)) for key, names in named.items()}
    return site | ({"racks": {rack.partition(".")[0]: {} for rack in racks}} if racks else {})


def _images(fleet: Fleet) -> set[str]:
    config, chosen = fleet.region.config, fleet.region.selections
    named = {spec.distro_series for spec in fleet.machines.values()} | {config.get("commissioning_distro_series")}
    if series := config.get("default_distro_series"):
        named.add(f"{config.get('default_osystem', 'ubuntu')}/{series}")
    selected = {name for one in chosen for name in (one.release, f"{one.os}/{one.release}")}
    return {name for name in named if isinstance(name, str) and name not in selected and _could_be_an_image(name)}


def _could_be_an_image(series: str) -> bool:
    """A misspelt Ubuntu release should fail in the rehearsal, as it would in earnest."""
    system, _, name = series.rpartition("/")
    return name in VERSIONS if system in ("", "ubuntu") else True
