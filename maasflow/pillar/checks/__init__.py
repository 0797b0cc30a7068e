"""What no single value shows. Each file has the checks for one subject, in its `CHECKS`."""

from __future__ import annotations

from collections.abc import Callable

from maasflow.model.spec import Fleet
from maasflow.pillar.checks import machines, network, power, region, timeouts
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.region import RegionSection

Check = Callable[[RegionSection, Fleet, ProblemCollector], None]

CHECKS: tuple[Check, ...] = (*machines.CHECKS, *power.CHECKS, *timeouts.CHECKS, *region.CHECKS, *network.CHECKS)
