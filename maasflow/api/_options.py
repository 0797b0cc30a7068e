"""The keyword arguments of the public functions, declared once for Python, the command line and Salt.

To add one, give it a line in a TypedDict below. Each function whose TypedDict has that line then takes the keyword, its
command has the flag, and its Salt function and state take the argument.
"""

import functools
import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict, TypeVar, cast, get_args, get_type_hints

from requests.adapters import BaseAdapter

from maasflow.engine.clock import Clock, RealClock
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.events import Listener
from maasflow.model.hooks import DEFAULT_HOOK_TIMEOUT, HookCommand
from maasflow.model.plan import Loss
from maasflow.model.spec import parse_canary, parse_goal, parse_share
from maasflow.model.status import parse_statuses
from maasflow.model.text import parse_count, parse_seconds
from maasflow.pillar import Source
from maasflow.report.files import events_path
from maasflow.report.inventory import parse_format, parse_user

Pillar = Source | Sequence[Source] | Checked | None
Names = str | Iterable[str] | None
Number = float | str | None
FilePath = str | os.PathLike[str] | None
#: A call's options, parsed. Each one is there; one that was not given has its default, or None.
Given = Mapping[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])


class BadArgument(BadInput):
    """An argument is unknown, or has a bad value."""

    def __init__(self, message: str, argument: str = "") -> None:
        super().__init__(message)
        self.argument = argument


@dataclass(frozen=True)
class Option:
    """How one keyword argument is parsed, and how the command line and Salt offer it."""

    help: str = ""  # with none, the command line has no flag for it
    metavar: str | None = None  # FILE and DIR complete as paths
    parse: Callable[[Any], Any] = lambda value: value  # raises ValueError, with how to write the value
    default: Any = None  # a bool makes the option a switch
    flag: str | None = None  # without its dashes. None means the keyword's name
    repeatable: bool = False
    salt: bool = True  # False keeps it from Salt's functions and states

    def parsed(self, name: str, value: object) -> Any:
        """The parsed value, or BadArgument under this name. None stands for the default."""
        value = self.default if value is None else value
        try:
            return None if value is None else self.parse(value)
        except ValueError as error:
            raise BadArgument(f"{name}: {error}", name) from None


def switch(help: str = "", *, salt: bool = True) -> Option:
    """An option that is off unless it is True."""
    return Option(help, parse=_strict_bool, default=False, salt=salt)


def _strict_bool(value: object) -> bool:
    if not isinstance(value or False, bool):
        raise ValueError('pass True or False. Text such as "false" would count as true.')
    return bool(value)


def _positive_seconds(value: object) -> float:
    if not (seconds := parse_seconds(value)):
        raise ValueError("must be more than 0.")
    return seconds


def _positive_count(value: object) -> int:
    if not (count := parse_count(value)):
        raise ValueError("must be 1 or more.")
    return count


def _zone(value: object) -> str:
    if str(value).strip().lower() != "zone":
        raise ValueError(f'machines cannot be grouped by "{value}": write zone.')
    return "zone"


def _command(value: object) -> HookCommand:
    # An empty one is most likely an unset variable, and would pass.
    if callable(value) or (isinstance(value, str) and value.strip() and "\0" not in value):
        return value
    raise ValueError("give a shell command, as text that is not empty.")


_PYTHON_ONLY = Option(salt=False)


class ConnectionOptions(TypedDict, total=False):
    """Which MAAS to talk to. What is left out comes from the environment, a profile or the formula's file."""

    url: Annotated[
        str | Sequence[str] | None,
        Option(
            "Such as http://maas.example.com:5240/MAAS. Repeatable, for one region. Default: $MAAS_API_URL",
            "URL",
            repeatable=True,
        ),
    ]
    api_key: Annotated[str | None, Option()]  # no flag, since `ps` would show the key
    api_key_file: Annotated[FilePath, Option("A file with the API key. Default: $MAAS_API_KEY", "FILE")]
    profile: Annotated[str | None, Option("Take the URL and the key from this stored login.", "NAME")]
    ca_cert: Annotated[FilePath, Option("Trust this certificate authority.", "FILE")]
    insecure: Annotated[bool, switch("Do not verify MAAS's TLS certificate.")]
    auth_tries: Annotated[
        Number, Option("Tries for MAAS's first reply; 0 is for ever. Default: 7", "N", parse_count, default=7)
    ]
    client: Annotated[object, _PYTHON_ONLY]  # python-libmaas's; only its URL and its key are used
    trust_env: Annotated[bool, Option(default=True, salt=False)]  # whether the environment's proxy and CA apply
    clock: Annotated[Clock | None, Option(default=RealClock(), salt=False)]  # for simulations and tests
    adapter: Annotated[BaseAdapter | None, _PYTHON_ONLY]  # the same


class JournalOptions(TypedDict, total=False):
    """Whether a run keeps a journal, and where."""

    state_dir: Annotated[
        FilePath, Option("Where the journal lives. Default: $MAASFLOW_STATE_DIR, or the user's state folder", "DIR")
    ]
    journal: Annotated[bool, Option(default=True, salt=False)]


class _Pillar(TypedDict, total=False):
    pillar: Annotated[Pillar, _PYTHON_ONLY]


class _Selection(TypedDict, total=False):
    machines: Annotated[
        Names, Option("Only these. Repeatable; commas and globs work.", "NAME", flag="machine", repeatable=True)
    ]
    ignore_machines: Annotated[Names, Option("Not these. Written likewise.", "NAME", flag="ignore", repeatable=True)]
    role: Annotated[Names, Option("Only machines that have or inherit this role. Likewise.", "NAME", repeatable=True)]
    zone: Annotated[Names, Option("Only machines in this zone. Likewise.", "NAME", repeatable=True)]
    pool: Annotated[Names, Option("Only machines in this pool. Likewise.", "NAME", repeatable=True)]
    tag: Annotated[Names, Option("Only machines with this tag. Likewise.", "NAME", repeatable=True)]


class _Timeout(TypedDict, total=False):
    timeout: Annotated[
        Number, Option("How long a machine may take, recoveries included: 1200, 20m, 2h.", "T", _positive_seconds)
    ]


class _Polling(_Timeout, total=False):
    poll_time: Annotated[
        Number, Option("The longest gap between two polls of MAAS.", "T", _positive_seconds, flag="poll")
    ]


class _Attempts(TypedDict, total=False):
    attempts: Annotated[Number, Option("Recoveries for each machine in each phase; 0 is off.", "N", parse_count)]


class _Recovery(_Attempts, total=False):
    grace: Annotated[Number, Option("How long New or Allocated must last to count as stuck.", "T", parse_seconds)]


class _Rollout(TypedDict, total=False):
    max_in_flight: Annotated[Number, Option("At most this many machines under way at once.", "N", parse_count)]
    canary: Annotated[
        Number | Names, Option("These go first, until Deployed: a number, names, or per-role.", "N", parse_canary)
    ]
    max_failures: Annotated[Number, Option("Start nothing new after this many failures: 3, or 10%.", "N", parse_share)]


class _Until(TypedDict, total=False):
    until: Annotated[
        str | None,
        Option("ready: stop at Ready, with hardware checked and network and storage set.", "GOAL", parse_goal),
    ]


class _Erase(TypedDict, total=False):
    erase: Annotated[bool, switch("Have MAAS erase every disk as it releases a machine.", salt=False)]
    secure_erase: Annotated[bool, switch("Erase with the drive's own command, where it has one.", salt=False)]
    quick_erase: Annotated[bool, switch("Erase only the start and the end of each disk.", salt=False)]


class _Reimage(_Erase, total=False):
    reimage: Annotated[bool, switch("Deploy the selected machines afresh. What they hold is lost.", salt=False)]


class _Outdated(TypedDict, total=False):
    all: Annotated[bool, switch("Upgrade also the machines that are not outdated.")]
    max_unavailable: Annotated[
        Number,
        Option("At most this many machines are draining, down or not yet verified. Default: 1", "N", _positive_count),
    ]
    one_at_a_time: Annotated[
        str | None, Option("zone: machines of only one zone are unavailable at once.", "zone", _zone)
    ]


class _PlanUpgrade(_Outdated, total=False):
    upgrade: Annotated[bool, switch("Show what upgrade would do.")]


def _hook(help: str) -> Option:
    return Option(help, "CMD", _command)


class _DeployHooks(TypedDict, total=False):
    verify: Annotated[HookCommand | None, _hook("Once a machine is Deployed, try this until it passes.")]
    on_failure: Annotated[HookCommand | None, _hook("Run this when a machine ends failed, timed out or blocked.")]
    hook_timeout: Annotated[
        Number,
        Option("For each hook, its retries included. Default: 30m", "T", _positive_seconds, DEFAULT_HOOK_TIMEOUT),
    ]


class _UpgradeHooks(_DeployHooks, total=False):
    gate: Annotated[HookCommand | None, _hook("Before each machine's drain, try this until it passes.")]
    drain: Annotated[HookCommand | None, _hook("Run this before a machine is released.")]
    restore: Annotated[HookCommand | None, _hook("Run this after verify has passed, or drain has failed.")]


class _Confirm(TypedDict, total=False):
    confirm: Annotated[Callable[[Sequence[Loss]], bool] | None, _PYTHON_ONLY]


class _NoRegion(TypedDict, total=False):
    no_region: Annotated[bool, switch("Leave the region alone: change only machines.")]


class EventOptions(TypedDict, total=False):
    """Where a run's events are kept."""

    events: Annotated[FilePath, Option("Append one JSON line for each event.", "FILE", events_path)]


class _Run(_Pillar, ConnectionOptions, JournalOptions, EventOptions, total=False):
    on_event: Annotated[Listener | None, _PYTHON_ONLY]


class StatusOptions(_Pillar, _Selection, ConnectionOptions, total=False):
    """The arguments of `status`."""


class AuditOptions(_Pillar, _Selection, ConnectionOptions, total=False):
    """The arguments of `audit`."""


class PlanOptions(
    _Pillar, _Selection, _Attempts, _Until, _Reimage, _PlanUpgrade, _NoRegion, ConnectionOptions, total=False
):
    """The arguments of `plan`."""


class DeployOptions(
    _Selection, _Polling, _Recovery, _Rollout, _Until, _Reimage, _DeployHooks, _NoRegion, _Confirm, _Run, total=False
):
    """The arguments of `deploy`."""


class UpgradeOptions(_Selection, _Outdated, _Polling, _Recovery, _UpgradeHooks, _NoRegion, _Confirm, _Run, total=False):
    """The arguments of `upgrade`."""


class ReleaseOptions(_Selection, _Erase, _Confirm, _Polling, _Run, total=False):
    """The arguments of `release`."""

    delete: Annotated[bool, switch("Then delete each machine's record from MAAS.", salt=False)]


class PlanSyncOptions(_Pillar, _Selection, ConnectionOptions, total=False):
    """The arguments of `plan_sync`."""

    credentials: Annotated[bool, switch("Also send the BMC logins that differ from MAAS's.")]


class SyncOptions(PlanSyncOptions, _Polling, _Run, total=False):
    """The arguments of `sync`."""


class HostInventoryOptions(_Pillar, _Selection, ConnectionOptions, total=False):
    """The arguments of `host_inventory`."""

    format: Annotated[str, Option("ansible, roster or ssh. Default: ansible", "FORMAT", parse_format, "ansible")]
    user: Annotated[str | None, Option("The user to log in as, such as ubuntu.", "NAME", parse_user)]


class StageOptions(_Selection, _Polling, _Recovery, _Run, total=False):
    """The arguments of `advance` and `plan_advance`."""


class WaitOptions(StageOptions, total=False):
    """The arguments of `wait_for_machine_status`."""

    req_status: Annotated[
        str | Iterable[str],
        Option("The goal, or several: 'Ready|Deployed'. Default: Ready", "STATUS", parse_statuses, "Ready", "status"),
    ]


class RegionOptions(_Timeout, _Run, total=False):
    """The arguments of `configure_region` and `plan_region`."""

    sections: Annotated[Collection[str] | None, Option()]


class ExportOptions(_Selection, ConnectionOptions, total=False):
    """The arguments of `export`."""

    secrets: Annotated[bool, switch("Include BMC credentials and the region's secrets, in clear.")]
    keep_ready: Annotated[bool, switch('Give each Ready machine "goal: ready", so that deploy leaves it a spare.')]
    fold_roles: Annotated[bool, switch("Write what like machines share once, as roles.")]


class InventoryOptions(ConnectionOptions, total=False):
    """The arguments of `inventory`."""

    machines: Annotated[Collection[str] | None, Option()]


def options_of(owner: Callable[..., Any]) -> Mapping[str, Option]:
    """Each option by its keyword, of a TypedDict above or of a function that takes one."""
    return _declared(owner if isinstance(owner, type) else get_args(get_type_hints(owner)["options"])[0])


@functools.cache
def _declared(declared: type) -> Mapping[str, Option]:
    return {name: hint.__metadata__[0] for name, hint in get_type_hints(declared, include_extras=True).items()}


def parses_options(function: Function) -> Function:
    """Decorate a function with `**options: Unpack[...]`: its body gets them as `Given`, and `help()` lists them."""
    declared, signature = options_of(function), inspect.signature(function)
    *own, _ = signature.parameters.values()

    @functools.wraps(function)
    def call(*args: Any, **given: Any) -> Any:
        for name in given.keys() - {*declared, *(each.name for each in own)}:
            raise BadArgument(f'"{name}" is not an argument.{did_you_mean(name, declared)}', name)
        parsed = {name: option.parsed(option.flag or name, given.get(name)) for name, option in declared.items()}
        return function(*args, **given | parsed)

    keywords = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.default) for name, each in declared.items()
    )
    vars(call)["__signature__"] = signature.replace(parameters=[*own, *keywords])
    return cast(Function, call)
