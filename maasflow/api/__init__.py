"""The public functions. They parse their arguments, and call the engine."""

from maasflow.api._audit import audit
from maasflow.api._inventory import host_inventory
from maasflow.api._journal import history, list_runs, report
from maasflow.api._machines import deploy, plan, plan_sync, release, status, sync, upgrade, wait_for_machine_status
from maasflow.api._pillar import check, export, import_csv
from maasflow.api._stages import advance, configure_region, inventory, plan_advance, plan_region
from maasflow.api.logins import login
from maasflow.engine.clock import VirtualClock

__all__ = [
    "VirtualClock",
    "advance",
    "audit",
    "check",
    "configure_region",
    "deploy",
    "export",
    "history",
    "host_inventory",
    "import_csv",
    "inventory",
    "list_runs",
    "login",
    "plan",
    "plan_advance",
    "plan_region",
    "plan_sync",
    "release",
    "report",
    "status",
    "sync",
    "upgrade",
    "wait_for_machine_status",
]
