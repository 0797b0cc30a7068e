"""The user's own commands around an upgrade or a deployment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum

DEFAULT_HOOK_TIMEOUT = 1800.0


class Hook(str, Enum):
    """When a hook runs. The value is its option's name."""

    GATE = "gate"
    DRAIN = "drain"
    VERIFY = "verify"
    RESTORE = "restore"
    ON_FAILURE = "on-failure"

    def __str__(self) -> str:
        return self.value


#: The keywords that give hooks.
HOOK_KEYWORDS = tuple(hook.name.lower() for hook in Hook)


@dataclass(frozen=True)
class HookCall:
    """What a hook is told of its machine. A command gets each field as a variable, such as MAASFLOW_HOSTNAME."""

    hostname: str
    fqdn: str
    ip: str
    system_id: str
    zone: str
    role: str
    cause: str = ""  # for on-failure only, as is `reason`
    reason: str = ""


#: A command for `sh -c`, or a function. A function fails by raising, or by returning False.
HookCommand = str | Callable[[HookCall], object]


@dataclass(frozen=True)
class Hooks:
    """The hooks of one run."""

    commands: Mapping[Hook, HookCommand] = field(default_factory=dict, repr=False)
    timeout: float = DEFAULT_HOOK_TIMEOUT  # for each hook, its retries included


@dataclass(frozen=True)
class HookResult:
    """One hook's latest try on one machine."""

    hook: Hook
    passed: bool | None = None  # None if it has begun and not ended
    error: str = ""  # such as "exit code 1"
    output: str = ""  # its last lines
    tries: int = 1
    began: float = 0.0  # its first try, in seconds since the epoch
    ended: float = 0.0
