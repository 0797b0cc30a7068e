"""Timeouts that defeat recovery."""

from __future__ import annotations

from maasflow.model.spec import DEFAULT_DEPLOYED, DEFAULT_READY, Fleet
from maasflow.model.text import duration
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.region import RegionSection

_TIMEOUT = ("maas", "region", "timeout")


def _timeouts_leave_room_for_recovery(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    if not fleet.timeouts.attempts:
        return
    node_timeout = 60 * region.maas_config.node_timeout
    # From 3.6, MAAS gives a deployment twice its node_timeout.
    for key, given, default, patience in (
        ("ready", fleet.timeouts.ready, DEFAULT_READY, node_timeout),
        ("deployed", fleet.timeouts.deployed, DEFAULT_DEPLOYED, 2 * node_timeout),
    ):
        if (given or default) <= patience and not problems.has_error((*_TIMEOUT, key)):
            problems.warn(
                (*_TIMEOUT, key),
                f"This timeout is {duration(given or default)}{'' if given else ' by default'}, but MAAS takes up to "
                f"{duration(patience)} to declare that a machine which hangs has failed (node_timeout), so no recipe "
                f"could fire for it. Set {duration(patience * (fleet.timeouts.attempts + 1))} to allow every attempt.",
            )


CHECKS = (_timeouts_leave_room_for_recovery,)
