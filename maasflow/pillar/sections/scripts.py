"""A machine's choice of scripts, and their parameters."""

from typing import Annotated

from pydantic import PlainValidator

from maasflow.model.scripts import NONE
from maasflow.model.secret import Secret
from maasflow.pillar.redact import has_login, may_hold_secret
from maasflow.pillar.sections.values import as_names, as_text


def _script_names(value: object) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(as_names(value)))
    if NONE in names and len(names) > 1:
        raise ValueError('"none" means that no script runs, so it cannot stand beside others. Remove one or the other.')
    return () if NONE in names else names


def _parameter(name: str, value: object) -> str | Secret:
    if isinstance(value, list | dict):
        raise ValueError(f"{name} must be one value. For several disks, give a tag or a model that they share.")
    text = str(value).lower() if isinstance(value, bool) else as_text(value)
    return Secret(text) if may_hold_secret(name) or has_login(text) else text


def _parameters(value: object) -> tuple[tuple[str, str | Secret], ...]:
    if not isinstance(value, dict):
        raise ValueError("This must be a mapping, such as {badblocks: {storage: sdb}} or {badblocks_storage: sdb}.")
    flat: dict[str, object] = {}
    for key, each in value.items():
        flat |= {f"{key}_{name}": inner for name, inner in each.items()} if isinstance(each, dict) else {key: each}
    return tuple((name, _parameter(name, each)) for name, each in flat.items() if each is not None)


#: Names or tags. An empty list is the same as `none`.
ScriptNames = Annotated[tuple[str, ...] | None, PlainValidator(_script_names)]
ScriptParameters = Annotated[tuple[tuple[str, str | Secret], ...], PlainValidator(_parameters)]
