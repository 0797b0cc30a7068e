"""Words for failed tests that were overridden."""

import re

from maasflow.model.result import MachineResult
from maasflow.model.scripts import PARTS

_PARTS = {"storage": "smart|badblocks|fio", "memory": "mem", "cpu": "cpu|7z", "network": "connectivity|ntp"}


def _part_tested(test: str) -> str:
    """The kind of hardware that a test is for, as far as its name tells."""
    return next((part for part, words in _PARTS.items() if re.search(words, test)), "other")


def overridden(machine: MachineResult) -> dict[str, str]:
    """The tests that this run overrode, then those of earlier runs, each with the kind of hardware that it is for."""
    earlier = {f"{PARTS[part].test}, in an earlier run": part for part in machine.overridden_earlier}
    return {test: _part_tested(test) for test in machine.overridden_tests} | earlier
