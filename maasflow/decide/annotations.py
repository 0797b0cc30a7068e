"""What a deployment records in MAAS, so that a run with no journal knows it: its user data, and the hooks it awaits."""

import functools
import hashlib
from collections.abc import Collection

from maasflow.decide.config_changes import MAX_ROUNDS
from maasflow.decide.context import MachineContext
from maasflow.decide.hooks import is_given, is_restore_due
from maasflow.model.actions import Annotate
from maasflow.model.decision import Act, Done
from maasflow.model.hooks import Hook
from maasflow.model.observed import AGENT, Machine
from maasflow.model.policy import Policy
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec
from maasflow.model.status import Status

USER_DATA = f"{AGENT}.user-data"
AWAITS = f"{AGENT}.awaits"
AFTER_DEPLOYMENT = (Hook.VERIFY, Hook.RESTORE)
AROUND_RELEASE = (Hook.DRAIN, Hook.RESTORE)
_AWAITABLE = (Hook.DRAIN, *AFTER_DEPLOYMENT)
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
    """The hooks that are still due. The drain is, from just before it begins until the release or the restore."""
    names = dict(machine.annotations).get(AWAITS, "").split(",")
    return tuple(hook for hook in _AWAITABLE if hook in names)


def may_lose_restore(machine: Machine, policy: Policy) -> bool:
    """True if the machine awaits a restore hook that this run lacks, and a release of ours could make MAAS forget."""
    if not policy.deploys or (policy.hooks and Hook.RESTORE in policy.hooks.commands):
        return False
    reimages = policy.release is not None and not policy.upgrade
    return Hook.RESTORE in awaited(machine) and (reimages or machine.status is not Status.DEPLOYED)


def before_deployment(context: MachineContext, machine: Machine) -> Annotate | None:
    """The write for a claimed machine. It comes first, so that no crash can leave a deployment without it."""
    spec, policy, values = context.spec, context.policy, {}
    hooks = [hook for hook in AFTER_DEPLOYMENT if is_given(context, hook)]
    matches = user_data_matches(spec, machine)
    if matches is False or (matches is None and (spec.user_data or hooks or policy.upgrade)):
        salt = hashlib.sha256(f"{machine.system_id} {context.now}".encode()).hexdigest()[:16]
        values[USER_DATA] = _fingerprint(spec, salt)
    if is_restore_due(context.history):
        # No earlier verify is kept. With one, a later upgrade would not drain a machine that a person has restored.
        due = tuple(dict.fromkeys((*hooks, Hook.RESTORE)))
        values |= {} if due == awaited(machine) else {AWAITS: ",".join(due)}
    else:
        values |= _awaiting(machine, hooks)
    return Annotate(tuple(values.items())) if values else None


def before_drain(context: MachineContext, machine: Machine) -> Annotate | None:
    """The write that shows a run from another host that this machine is out of service, though it is Deployed."""
    hooks = [hook for hook in AROUND_RELEASE if is_given(context, hook)]
    values = _awaiting(machine, hooks) if Hook.DRAIN in hooks else {}
    return Annotate(tuple(values.items())) if values else None


def _awaiting(machine: Machine, hooks: list[Hook]) -> dict[str, str]:
    due = tuple(hook for hook in _AWAITABLE if hook in (*hooks, *awaited(machine)))
    return {} if due == awaited(machine) else {AWAITS: ",".join(due)}


def without(machine: Machine, passed: Collection[Hook]) -> Annotate | None:
    """The write that takes these hooks off those that the machine awaits."""
    left = tuple(hook for hook in awaited(machine) if hook not in passed)
    return None if left == awaited(machine) else Annotate(((AWAITS, ",".join(left)),))


def send(context: MachineContext, write: Annotate) -> Act | Done:
    """The write, unless MAAS keeps accepting it to no effect."""
    if context.history.completed.count(write.record) < MAX_ROUNDS:
        return Act(write)
    return Done(Outcome.FAILED, f'MAAS accepts "{write.summary}", but does not show it', "Run again.")
