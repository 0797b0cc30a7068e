"""Checks that involve several values. Each module lists the checks for its subject in `CHECKS`."""

from collections.abc import Callable

from maasflow.model.spec import Fleet
from maasflow.pillar.checks import machines, network, power, region, scripts, timeouts
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.region import RegionSection

Check = Callable[[RegionSection, Fleet, ProblemCollector], None]

CHECKS: tuple[Check, ...] = (
    *machines.CHECKS,
    *power.CHECKS,
    *timeouts.CHECKS,
    *scripts.CHECKS,
    *region.CHECKS,
    *network.CHECKS,
)
