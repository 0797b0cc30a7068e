"""The arguments of a function or a state, as YAML and Salt's command line give them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from maasflow import api
from maasflow.api import vetting
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, BadPillar, did_you_mean
from maasflow.sls.context import Context

SELECTION = ("machines", "ignore_machines")
WAITING = (*SELECTION, "timeout", "attempts", "poll_time", "grace")
DEPLOYING = (*WAITING, "max_in_flight", "canary", "max_failures")

_KEY_SOURCES = ("api_key", "api_key_file", "profile")
_TEXTS = ("url", *_KEY_SOURCES, "ca_cert", "state_dir")
#: What may stand under `maasflow:` in a minion's configuration or pillar, and in any call.
SETTINGS = (*_TEXTS, "insecure", "auth_tries")
_SWITCHES = ("insecure", "test", "details")
_SWITCH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def parse_arguments(
    context: Context, kwargs: Mapping[str, Any], own: Collection[str]
) -> tuple[Context, dict[str, Any]]:
    """The context with the call's settings and a valid pillar in it, and those of the `own` arguments that it gives."""
    given = {name: value for name, value in kwargs.items() if not str(name).startswith("__")}  # those are Salt's
    refuse_unknown(given, (*own, *SETTINGS, "test"), "an argument of this function")
    if given.get("machines", ()) is None:  # a template that leaves it empty must not deploy the whole pillar
        given["machines"] = []
    given = {name: typed(name, value) for name, value in given.items() if value is not None}
    settings = {name: value for name, value in given.items() if name in SETTINGS}
    pillar = valid_pillar(context)
    if given:  # a test run passes on only some values, and `apply` judges all before its first state
        vetting.vet(pillar.fleet, given, waits="req_status" in own)
    context = replace(
        context,
        pillar=pillar,
        connection={name: context.connection[name] for name in unset_settings(settings, context.connection)} | settings,
        test=context.test or given.get("test", False),
    )
    return context, {name: value for name, value in given.items() if name in own}


def valid_pillar(context: Context) -> Checked:
    """The pillar as understood, or BadPillar with every error."""
    checked = api.check(context.pillar)
    if checked.errors:
        raise BadPillar(checked.errors)
    return checked


def unset_settings(nearer: Collection[str], names: Collection[str]) -> list[str]:
    """Those of `names` that a nearer place has not settled. The key has three forms, and any of them settles all."""
    settled = {*nearer, *(() if set(nearer).isdisjoint(_KEY_SOURCES) else _KEY_SOURCES)}
    return [name for name in names if name not in settled]


def names_in(args: Sequence[Any]) -> list[str] | None:
    """The names in a function's positional arguments, each a name, a list, or names joined by commas."""
    given = [arg for arg in args if arg is not None]
    texts = [str(text) for arg in given for text in (arg if isinstance(arg, list | tuple) else [arg])]
    names = [name for text in texts for name in text.replace(",", " ").split()]
    if given and not names:
        raise BadInput("The list of names has no name in it. Leave it out to mean all.")
    return names or None


def typed(name: str, value: Any) -> Any:
    """YAML decides a value's type, and a quoted "false" must not turn off the check of MAAS's certificate."""
    if name in _SWITCHES:
        if (word := str(value).strip().lower()) not in _SWITCH:
            raise BadInput(f"{name}: write true or false.")
        return _SWITCH[word]
    if name == "url" and isinstance(value, Sequence) and not isinstance(value, str):
        if not value or not all(isinstance(address, str) for address in value):
            raise BadInput("url: write one address, or a list of them.")
        return list(value)
    if name in _TEXTS:
        if not isinstance(value, str | int):
            raise BadInput(f"{name}: write one piece of text, in quotes.")
        return str(value)
    return value


def refuse_unknown(names: Collection[Any], known: Collection[str], what: str) -> None:
    """A misspelt name must not pass in silence."""
    hint = f" Choose from: {', '.join(known)}."
    faults = [f'"{name}" is not {what}.{did_you_mean(str(name), known) or hint}' for name in names if name not in known]
    if faults:
        raise BadInput("\n".join(faults))
