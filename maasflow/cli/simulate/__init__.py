"""A simulated MAAS in this process, for `--simulate` and `maasflow sim`."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maasflow.api import VirtualClock
from maasflow.cli.simulate.hardware import hardware_for
from maasflow.cli.simulate.networks import networks_for
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput
from maasflow.model.spec import Fleet
from maasflow.report.lines import Line, Style
from maasflow.sim import ScenarioError, Simulator, load_scenario
from maasflow.sim.config import VERSIONS
from maasflow.sim.scenario import Scenario
from maasflow.sim.scenario_check import check

_DEFAULT_SCENARIO = "scenario.yaml"
#: Slow enough for a person to follow the live view: an hour takes 15 seconds.
_WATCHABLE_SPEED = 240
_REAL_CONNECTION = ("url", "api_key_file", "profile", "ca_cert", "insecure")


def simulator(path: str | None, fleet: Fleet | None = None, **clock: Any) -> Simulator:
    """A simulator for this scenario file, with whatever else a fleet needs to be simulated."""
    try:
        scenario = {} if path is None else load_scenario(path)
        return Simulator(scenario if fleet is None else scenario_for(fleet, scenario), **clock)
    except ScenarioError as error:
        raise BadInput(str(error)) from None


@contextmanager
def simulation(
    terminal: Terminal, fleet: Fleet, scenario: str | None, arguments: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """The API's arguments, with a simulator and its clock in place of the settings for a real MAAS."""
    if scenario is None and Path(_DEFAULT_SCENARIO).exists():
        scenario = _DEFAULT_SCENARIO
    clock = VirtualClock(start=time.time(), speed=_WATCHABLE_SPEED if terminal.is_live else None)
    maas = simulator(scenario, fleet, now=clock.now, sleep=clock.sleep)
    terminal.simulated, terminal.now = True, clock.now
    source = f"plays {scenario}" if scenario else "has healthy hardware"
    terminal.tell(Line(f"Simulation: no real MAAS is touched. A fast simulator {source}.", Style.WARNING))
    kept = {name: value for name, value in arguments.items() if name not in _REAL_CONNECTION}
    with maas.serve(port=0) as server:
        yield kept | {"url": server.url, "api_key": maas.api_key, "clock": clock, "trust_env": False}


def scenario_for(fleet: Fleet, scenario: Mapping[str, Any]) -> dict[str, Any]:
    """A user's scenario, laid over what the pillar names and does not itself create."""
    told = check(Scenario, scenario)
    given = {key: value for key, value in scenario.items() if value is not None}
    held: dict[str, Any] = {}
    all_hardware: dict[str, Any] = {}
    by_mac = {machine.mac: hostname for hostname, machine in told.machines.items()}
    for spec in fleet.machines.values():
        # MAAS may hold the machine under a name of its own making.
        aliases = [by_mac[mac] for mac in spec.macs if mac in by_mac]
        hardware = hardware_for(spec, other_board=spec.hostname in told.machines and spec.hostname not in aliases)
        if hardware:
            all_hardware |= dict.fromkeys((spec.hostname, *aliases), hardware)
        if not (spec.pxe_macs or spec.created_from_bmc or aliases):
            held[spec.hostname] = {"architecture": spec.architecture, "mac": next(iter(spec.macs), None)}
    both = {
        "machines": held | given.get("machines", {}),
        "base_hardware": all_hardware | given.get("base_hardware", {}),
    }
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
    """A misspelt Ubuntu release should fail in the simulation, as it would against a real MAAS."""
    system, _, name = series.rpartition("/")
    return name in VERSIONS if system in ("", "ubuntu") else True
