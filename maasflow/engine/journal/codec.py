"""Frozen values as JSON text, and back. A field that the text lacks gets its default; an unknown one is dropped."""

import json
from dataclasses import replace
from enum import Enum
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from maasflow.engine.journal import format1
from maasflow.model.actions import WriteRecord
from maasflow.model.decision import INTERRUPTED
from maasflow.model.history import Attempt, Checkpoint, DeployImage, History, PendingWrite, SavedAttributes
from maasflow.model.result import MachineResult, Outcome

T = TypeVar("T")


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


#: For each private type, the key under which each field is stored. The keys are the journal's format, and never
#: change. Public types are stored under their field names, which do not change either.
STORED_KEYS: dict[type, dict[str, str]] = {
    History: {
        "budget": "stretch",
        "remaining_steps": "todo",
        "next_step_statuses": "expected",
        "start_error": "complaint",
        "saved": "keepsake",
        "released_or_deployed": "cleared",
        **_same("system_id", "hostnames", "attempts", "completed", "pending", "created", "deleted", "erasing_since"),
        **_same("image", "overridden_tests", "failures", "timeline", "checkpoints", "rewinds"),
        **_same("stale_workflow", "erased", "power_failed", "hooks", "erasure"),
    },
    Attempt: {"recipe": "recipe", "budget": "stretch"},
    PendingWrite: {
        "transient_errors": "stumbles",
        **_same("write", "summary", "step", "system_id", "status", "newest_event", "error", "tries"),
        **_same("answered", "refused", "sent_at"),
    },
    Checkpoint: _same(
        "status", "newest_event", "completed", "remaining_steps", "released_or_deployed", "installation_id"
    ),
    WriteRecord: _same("action", "value", "options"),
    SavedAttributes: _same("system_id", "hostname", "zone", "pool", "domain", "description", "tags", "min_hwe_kernel"),
    DeployImage: _same("distro_series", "hwe_kernel", "options"),
}
#: The fields that hold one of those types, or a list of them.
_NESTED: dict[str, type] = {
    "attempts": Attempt,
    "pending": PendingWrite,
    "checkpoints": Checkpoint,
    "completed": WriteRecord,
    "write": WriteRecord,
    "saved": SavedAttributes,
    "image": DeployImage,
}


class CorruptRecord(Exception):
    """The text is not what `encode` wrote."""


def encode(value: object) -> str:
    """ASCII, so that half a surrogate pair in a message of MAAS's cannot stop a record."""
    return json.dumps(value, default=_plain, separators=(",", ":"))


def decode(kind: type[T], text: str) -> T:
    """The value that `encode` was given, by this version or an earlier one."""
    key: type = kind
    try:
        stored = json.loads(text)
        value: T = _adapter(key).validate_python(_fields(kind, format1.upgrade(stored) if kind is History else stored))
    except (ValueError, TypeError, LookupError):
        raise CorruptRecord(f"a {kind.__name__} record cannot be read") from None
    return value


def encode_machine(machine: MachineResult) -> str:
    """One that is under way is stored as a kill would leave it, with its progress beside that."""
    if not machine.under_way:
        return encode(machine)
    killed = replace(machine, outcome=INTERRUPTED.outcome, reason=INTERRUPTED.reason, advice=INTERRUPTED.advice)
    return encode(vars(killed) | {"queued": machine.outcome is Outcome.QUEUED, "note": machine.reason})


def decode_machine(text: str, under_way: bool) -> MachineResult:
    """What `encode_machine` was given if the run is `under_way`, and else how the run left the machine."""
    machine = decode(MachineResult, text)
    if not under_way or machine.outcome is not Outcome.INTERRUPTED:
        return machine
    stored = json.loads(text)
    outcome = Outcome.QUEUED if stored.get("queued", not machine.timeline) else Outcome.RUNNING
    return replace(machine, outcome=outcome, reason=stored.get("note"), advice=None)


def _plain(value: object) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, frozenset):
        return sorted(value, key=str)
    if keys := STORED_KEYS.get(type(value)):
        return {key: getattr(value, name) for name, key in keys.items()}
    return vars(value)


def _fields(kind: type | None, stored: Any) -> Any:
    if kind not in STORED_KEYS or stored is None:
        return stored
    if isinstance(stored, list):
        return [_fields(kind, each) for each in stored]
    return {name: _fields(_NESTED.get(name), stored[key]) for name, key in STORED_KEYS[kind].items() if key in stored}


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
