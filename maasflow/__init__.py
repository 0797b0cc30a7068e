"""Take bare-metal servers from Salt pillar data to Deployed in MAAS, and repair routine failures on the way."""

__version__ = "0.1.0"

TYPE_CHECKING = False  # importing `typing` for this would slow down every `maasflow --help`
if TYPE_CHECKING:
    from maasflow.api import check as check
    from maasflow.api import deploy as deploy
    from maasflow.api import export as export
    from maasflow.api import history as history
    from maasflow.api import import_csv as import_csv
    from maasflow.api import login as login
    from maasflow.api import plan as plan
    from maasflow.api import release as release
    from maasflow.api import status as status
    from maasflow.api import wait_for_machine_status as wait_for_machine_status
    from maasflow.model.errors import BadInput as BadInput
    from maasflow.model.errors import BadJournal as BadJournal
    from maasflow.model.errors import BadPillar as BadPillar
    from maasflow.model.errors import Busy as Busy
    from maasflow.model.errors import MaasflowError as MaasflowError
    from maasflow.model.errors import MaasUnusable as MaasUnusable
    from maasflow.model.result import Interrupted as Interrupted
    from maasflow.model.result import MaasLost as MaasLost
    from maasflow.model.result import MachineResult as MachineResult
    from maasflow.model.result import Outcome as Outcome
    from maasflow.model.result import Result as Result
    from maasflow.model.result import WaitFailed as WaitFailed

_NAMES = {
    "maasflow.api": (
        "check",
        "deploy",
        "export",
        "history",
        "import_csv",
        "login",
        "plan",
        "release",
        "status",
        "wait_for_machine_status",
    ),
    "maasflow.model.errors": ("BadInput", "BadJournal", "BadPillar", "Busy", "MaasflowError", "MaasUnusable"),
    "maasflow.model.result": ("Interrupted", "MaasLost", "MachineResult", "Outcome", "Result", "WaitFailed"),
}
__all__ = sorted(name for names in _NAMES.values() for name in names)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        import importlib

        for home, names in _NAMES.items():
            if name in names:
                return getattr(importlib.import_module(home), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
