"""The public Python functions. Each is imported when it is first used, so that `check` need not load an HTTP stack."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from maasflow.api.exporting import export as export
    from maasflow.api.importing import import_csv as import_csv
    from maasflow.api.logins import login as login
    from maasflow.api.pillars import check as check
    from maasflow.api.planning import plan as plan
    from maasflow.api.reports import history as history
    from maasflow.api.reports import report as report
    from maasflow.api.rollout import deploy as deploy
    from maasflow.api.rollout import release as release
    from maasflow.api.rollout import status as status
    from maasflow.api.rollout import wait_for_machine_status as wait_for_machine_status
    from maasflow.api.stages import advance as advance
    from maasflow.api.stages import configure_region as configure_region
    from maasflow.api.stages import inventory as inventory
    from maasflow.api.stages import plan_advance as plan_advance
    from maasflow.api.stages import plan_region as plan_region
    from maasflow.engine.clock import VirtualClock as VirtualClock

_HOMES = {
    "VirtualClock": "maasflow.engine.clock",
    "advance": "maasflow.api.stages",
    "configure_region": "maasflow.api.stages",
    "inventory": "maasflow.api.stages",
    "plan_advance": "maasflow.api.stages",
    "plan_region": "maasflow.api.stages",
    "check": "maasflow.api.pillars",
    "deploy": "maasflow.api.rollout",
    "export": "maasflow.api.exporting",
    "history": "maasflow.api.reports",
    "login": "maasflow.api.logins",
    "import_csv": "maasflow.api.importing",
    "report": "maasflow.api.reports",
    "plan": "maasflow.api.planning",
    "release": "maasflow.api.rollout",
    "status": "maasflow.api.rollout",
    "wait_for_machine_status": "maasflow.api.rollout",
}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)
