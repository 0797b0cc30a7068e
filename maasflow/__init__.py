"""Take bare-metal servers from Salt pillar data to Deployed in MAAS, and repair routine failures on the way."""

from maasflow.api import (
    audit,
    check,
    deploy,
    export,
    history,
    import_csv,
    list_runs,
    login,
    plan,
    release,
    status,
    sync,
    upgrade,
    wait_for_machine_status,
)
from maasflow.api import host_inventory as inventory  # `api.inventory` is another function
from maasflow.api.logins import Login
from maasflow.model.audit import Audit, AuditedMachine, HardwareGroup
from maasflow.model.checked import Checked
from maasflow.model.erasure import ErasedDisk, FinishedErasure
from maasflow.model.errors import BadInput, BadJournal, BadPillar, Busy, MaasflowError, MaasUnusable, Problem
from maasflow.model.events import Changed, Event, Looked, Notice, Recovering, Sent, Started
from maasflow.model.expect import Difference
from maasflow.model.failure import Cause, Failure
from maasflow.model.hooks import Hook, HookCall, HookResult
from maasflow.model.inventory import Inventory
from maasflow.model.observed import Machine
from maasflow.model.plan import Change, Loss, Plan, Remark
from maasflow.model.result import (
    Interrupted,
    KeptRun,
    MaasLost,
    MachineResult,
    Outcome,
    Result,
    Span,
    Upgraded,
    WaitFailed,
)
from maasflow.model.spec import Fleet, MachineSpec
from maasflow.model.status import Status
from maasflow.model.version import __version__ as __version__
from maasflow.pillar.export.site import Exported
from maasflow.pillar.spreadsheet.machines import Imported

__all__ = [
    "Audit",
    "AuditedMachine",
    "BadInput",
    "BadJournal",
    "BadPillar",
    "Busy",
    "Cause",
    "Change",
    "Changed",
    "Checked",
    "Difference",
    "ErasedDisk",
    "Event",
    "Exported",
    "Failure",
    "FinishedErasure",
    "Fleet",
    "HardwareGroup",
    "Hook",
    "HookCall",
    "HookResult",
    "Imported",
    "Interrupted",
    "Inventory",
    "KeptRun",
    "Login",
    "Looked",
    "Loss",
    "MaasLost",
    "MaasUnusable",
    "MaasflowError",
    "Machine",
    "MachineResult",
    "MachineSpec",
    "Notice",
    "Outcome",
    "Plan",
    "Problem",
    "Recovering",
    "Remark",
    "Result",
    "Sent",
    "Span",
    "Started",
    "Status",
    "Upgraded",
    "WaitFailed",
    "audit",
    "check",
    "deploy",
    "export",
    "history",
    "import_csv",
    "inventory",
    "list_runs",
    "login",
    "plan",
    "release",
    "status",
    "sync",
    "upgrade",
    "wait_for_machine_status",
]
