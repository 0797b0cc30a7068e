"""A simulated MAAS in this process, for `--simulate` and `maasflow sim`."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput
from maasflow.model.spec import Fleet
from maasflow.report.lines import Line, Tone
from maasflow.sim import ScenarioError, Simulator, load_scenario

_DEFAULT_SCENARIO = "scenario.yaml"
#: Slow enough for a person to follow the live view: an hour takes 15 seconds.
_WATCHABLE_SPEED = 240
_REAL_CONNECTION = ("url", "api_key_file", "profile", "ca_cert", "insecure")
_UBUNTU = frozenset(
    {"trusty", "xenial", "bionic", "focal", "jammy", "lunar", "mantic", "noble", "oracular", "plucky", "questing"}
    | {"resolute"}
)


def simulator(path: str | None, defaults: Mapping[str, Any] | None = None, **clock: Any) -> Simulator:
    """A simulator for this scenario file, with `defaults` for the keys that the file lacks."""
    try:
        scenario = {} if path is None else load_scenario(path)
        return Simulator({**(defaults or {}), **scenario}, **clock)
    except ScenarioError as fault:
        raise BadInput(str(fault)) from None


def site_for(fleet: Fleet) -> dict[str, list[str]]:
    """The zones, pools, domains and images of a MAAS that is ready for this pillar."""
    specs = fleet.machines.values()
    named = {
        "zones": {spec.zone for spec in specs},
        "pools": {spec.pool for spec in specs},
        "domains": {spec.domain for spec in specs},
        "images": {spec.distro_series for spec in specs if _could_be_an_image(spec.distro_series or "")},
    }
    if named["images"]:
        named["images"] |= {"jammy", "noble"}  # a scenario's list replaces the simulator's own
    site = {key: sorted(filter(None, names)) for key, names in named.items()}
    return {key: names for key, names in site.items() if names}


def _could_be_an_image(series: str) -> bool:
    """A misspelt Ubuntu release should fail in the rehearsal, as it would in earnest."""
    system, _, name = series.rpartition("/")
    return name in _UBUNTU if system in ("", "ubuntu") else True


@contextmanager
def rehearsal(
    terminal: Terminal, fleet: Fleet, scenario: str | None, arguments: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """The API's arguments, with a simulator and its clock in the place of whatever leads to a real MAAS."""
    from maasflow.api import VirtualClock

    if scenario is None and Path(_DEFAULT_SCENARIO).exists():
        scenario = _DEFAULT_SCENARIO
    clock = VirtualClock(start=time.time(), speed=_WATCHABLE_SPEED if terminal.is_live else None)
    maas = simulator(scenario, site_for(fleet), now=clock.now, sleep=clock.sleep)
    terminal.rehearsal, terminal.now = True, clock.now
    story = f"plays {scenario}" if scenario else "has healthy hardware"
    terminal.tell(Line(f"Rehearsal: no real MAAS is touched. A fast simulator {story}.", Tone.WARNING))
    kept = {name: value for name, value in arguments.items() if name not in _REAL_CONNECTION}
    with maas.serve(port=0) as server:
        yield kept | {"url": server.url, "api_key": maas.api_key, "clock": clock, "trust_env": False}
