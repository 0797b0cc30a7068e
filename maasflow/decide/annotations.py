"""What a deployment records in MAAS, so that a run with no journal knows it: its user data, and the hooks it awaits."""

import functools
import hashlib

from maasflow.decide.context import MachineContext
from maasflow.model.actions import Annotate
from maasflow.model.hooks import Hook
from maasflow.model.observed import AGENT, Machine
from maasflow.model.spec import MachineSpec

USER_DATA = f"{AGENT}.user-data"
AWAITS = f"{AGENT}.awaits"
AFTER_DEPLOYMENT = (Hook.VERIFY, Hook.RESTORE)
#: A fingerprint of another version is unknown. So a later way of hashing cannot make a fleet look outdated.
_VERSION = "v1"


def user_data_matches(spec: MachineSpec, machine: Machine) -> bool | None:
    """True if the machine was deployed with the pillar's user data; None if that is unknown."""
    held = dict(machine.annotations).get(USER_DATA, "")
    version, *parts = held.split(":")
    return held == _fingerprint(spec, parts[0]) if version == _VERSION and len(parts) == 2 else None


def _fingerprint(spec: MachineSpec, salt: str) -> str:
    return f"{_VERSION}:{salt}:{_digest(spec.user_data.text if spec.user_data else '', salt)}"


@functools.lru_cache(maxsize=8192)
def _digest(text: str, salt: str) -> str:
    """Slow to guess, since user data may hold a password and anyone who sees the machine can read this."""
    return hashlib.pbkdf2_hmac("sha256", text.encode(errors="replace"), salt.encode(errors="replace"), 5000, 16).hex()


def awaited(machine: Machine) -> tuple[Hook, ...]:
    """The hooks that have not passed since the machine's deployment."""
    names = dict(machine.annotations).get(AWAITS, "").split(",")
    return tuple(hook for hook in AFTER_DEPLOYMENT if hook in names)


def before_deployment(context: MachineContext, machine: Machine) -> Annotate | None:
    """The write for a claimed machine. It comes first, so that no crash can leave a deployment without it."""
    spec, policy, values = context.spec, context.policy, {}
    hooks = [hook for hook in AFTER_DEPLOYMENT if policy.hooks and hook in policy.hooks.commands]
    matches = user_data_matches(spec, machine)
    if matches is False or (matches is None and (spec.user_data or hooks or policy.upgrade)):
        salt = hashlib.sha256(f"{machine.system_id} {context.now}".encode()).hexdigest()[:16]
        values[USER_DATA] = _fingerprint(spec, salt)
    if not set(hooks) <= set(awaited(machine)):
        values[AWAITS] = ",".join(hook for hook in AFTER_DEPLOYMENT if hook in (*hooks, *awaited(machine)))
    return Annotate(tuple(values.items())) if values else None


def without(machine: Machine, passed: list[Hook]) -> Annotate | None:
    """The write that takes these hooks off those that the machine awaits."""
    left = tuple(hook for hook in awaited(machine) if hook not in passed)
    return None if left == awaited(machine) else Annotate(((AWAITS, ",".join(left)),))
