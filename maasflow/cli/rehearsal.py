"""A simulated MAAS in this process, for `--simulate` and `maasflow sim`."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maasflow.cli.stand_in import scenario_for
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput
from maasflow.model.spec import Fleet
from maasflow.report.lines import Line, Style
from maasflow.sim import ScenarioError, Simulator, load_scenario

_DEFAULT_SCENARIO = "scenario.yaml"
#: Slow enough for a person to follow the live view: an hour takes 15 seconds.
_WATCHABLE_SPEED = 240
_REAL_CONNECTION = ("url", "api_key_file", "profile", "ca_cert", "insecure")


def simulator(path: str | None, fleet: Fleet | None = None, **clock: Any) -> Simulator:
    """A simulator for this scenario file, with whatever else a fleet needs to be rehearsed."""
    try:
        scenario = {} if path is None else load_scenario(path)
        return Simulator(scenario if fleet is None else scenario_for(fleet, scenario), **clock)
    except ScenarioError as fault:
        raise BadInput(str(fault)) from None


@contextmanager
def rehearsal(
    terminal: Terminal, fleet: Fleet, scenario: str | None, arguments: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """The API's arguments, with a simulator and its clock in the place of whatever leads to a real MAAS."""
    from maasflow.api import VirtualClock

    if scenario is None and Path(_DEFAULT_SCENARIO).exists():
        scenario = _DEFAULT_SCENARIO
    clock = VirtualClock(start=time.time(), speed=_WATCHABLE_SPEED if terminal.is_live else None)
    maas = simulator(scenario, fleet, now=clock.now, sleep=clock.sleep)
    terminal.rehearsal, terminal.now = True, clock.now
    story = f"plays {scenario}" if scenario else "has healthy hardware"
    terminal.tell(Line(f"Rehearsal: no real MAAS is touched. A fast simulator {story}.", Style.WARNING))
    kept = {name: value for name, value in arguments.items() if name not in _REAL_CONNECTION}
    with maas.serve(port=0) as server:
        yield kept | {"url": server.url, "api_key": maas.api_key, "clock": clock, "trust_env": False}
