"""Maps hostnames and MACs to the simulated hardware that the scenario describes."""

import re
from fnmatch import fnmatchcase
from typing import Any

from maasflow.sim.machine import Box
from maasflow.sim.scenario import Hardware, Scenario
from maasflow.sim.scenario_check import Section

_DEFAULT_HARDWARE = Hardware()


def _given(section: Section) -> dict[str, Any]:
    return {key: getattr(section, key) for key in section.model_fields_set}


class HardwarePool:
    """The site's physical servers. Each is created on first use."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._boxes: dict[str, Box] = {}
        self._boxes_by_mac: dict[str, Box] = {}
        self._rank = {pattern: rank for rank, pattern in enumerate(scenario.hardware)}
        self._globs = [pattern for pattern in scenario.hardware if re.search(r"[*?\[]", pattern)]

    def _hardware(self, *names: str) -> Hardware:
        patterns = {name for name in names if name in self._rank}
        patterns |= {glob for glob in self._globs for name in names if fnmatchcase(name, glob)}
        merged: dict[str, Any] = {}
        seconds = self._scenario.seconds
        layers = [self._scenario.base_hardware[name] for name in names if name in self._scenario.base_hardware]
        layers += [self._scenario.hardware[pattern] for pattern in sorted(patterns, key=self._rank.__getitem__)]
        for layer in layers:
            merged |= _given(layer)
            seconds = seconds.model_copy(update=_given(layer.seconds))
        return _DEFAULT_HARDWARE.model_copy(update=merged | {"seconds": seconds})

    def named(self, hostname: str) -> Box:
        """The server that has, last had, or will have this hostname."""
        if hostname not in self._boxes:
            self._boxes[hostname] = Box(hostname, self._hardware(hostname))
        return self._boxes[hostname]

    def name(self, box: Box, hostname: str) -> None:
        """Give a server a hostname, and apply the scenario's `hardware` entries for that name."""
        if box.name != hostname:
            box.name, box.hardware = hostname, self._hardware(box.name, hostname)
        self._boxes[hostname] = box

    def find(self, hostname: str, macs: list[str], number: int) -> Box:
        """The server for a new machine: by its MACs if they are known, else by its hostname."""
        box = next((self._boxes_by_mac[mac] for mac in macs if mac in self._boxes_by_mac), None)
        if box is None:
            box = self.named(hostname)
            if box.name != hostname or (macs and box.macs):
                box = Box(hostname, self._hardware(hostname))
        box.macs = macs or box.macs or ["52:54:ff:" + number.to_bytes(3, "big").hex(":")]
        self._boxes_by_mac |= dict.fromkeys(box.macs, box)
        self.name(box, hostname)
        return box
