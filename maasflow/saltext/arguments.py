"""The API's arguments, gathered from a Salt call, the minion's configuration and its pillar."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from maasflow.model.errors import BadInput, did_you_mean

#: Salt's `config.get`. On Salt 3008 `pillar.get` masks what it returns, and this does not.
Config = Callable[..., Any]

# Left to itself, config.get would also answer with a grain of the same name.
_MINION = {"omit_pillar": True, "omit_grains": True, "omit_master": True}
_PILLAR = {"omit_opts": True, "omit_grains": True, "omit_master": True}

_KEY_SOURCES = ("api_key", "api_key_file", "profile")
_TEXTS = ("url", *_KEY_SOURCES, "ca_cert")
_CONNECTION = (*_TEXTS, "insecure", "auth_tries")
_SWITCH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def checked(kwargs: Mapping[str, Any], own: Collection[str]) -> dict[str, Any]:
    """What the caller gave, without Salt's additions. Every function takes the connection's keys beside its `own`."""
    given = {name: value for name, value in kwargs.items() if not name.startswith("__pub_")}
    _refuse_unknown(given, (*own, *_CONNECTION), "an argument of this function")
    return {name: _typed(name, value) for name, value in given.items() if value is not None}


def connection(given: Mapping[str, Any], config: Config) -> dict[str, Any]:
    """The `maasflow:` settings for whatever the call leaves open. The minion's configuration beats its pillar."""
    settings: dict[str, Any] = {}
    for place, only_there in (("configuration", _MINION), ("pillar", _PILLAR)):
        section = config("maasflow", None, **only_there) or {}
        if not isinstance(section, Mapping):
            raise BadInput(f"In the minion's {place}, maasflow must be a mapping of: {', '.join(_CONNECTION)}.")
        _refuse_unknown(section, _CONNECTION, f"a setting under maasflow in the minion's {place}")
        taken = {*given, *settings}
        # The key has three forms, and the nearest place that gives any of them decides.
        if not taken.isdisjoint(_KEY_SOURCES):
            taken.update(_KEY_SOURCES)
        for name, value in section.items():
            if name not in taken and value is not None:
                # Salt resolves an sdb:// value only when it is asked for by itself.
                settings[name] = _typed(name, config(f"maasflow:{name}", **only_there))
    return settings


def pillar(config: Config) -> dict[str, Any]:
    """The part of the minion's pillar that describes MAAS."""
    return {"maas": config("maas", None, **_PILLAR) or {}}


def _typed(name: str, value: Any) -> Any:
    """YAML decides a value's type, and a quoted "false" must not turn off the check of MAAS's certificate."""
    if name == "insecure":
        if (word := str(value).strip().lower()) not in _SWITCH:
            raise BadInput("insecure: write true or false.")
        return _SWITCH[word]
    if name in _TEXTS:
        if not isinstance(value, str | int):
            raise BadInput(f"{name}: write one piece of text, in quotes.")
        return str(value)
    return value


def _refuse_unknown(names: Collection[Any], known: Collection[str], what: str) -> None:
    hint = f" Choose from: {', '.join(known)}."
    faults = [f'"{name}" is not {what}.{did_you_mean(str(name), known) or hint}' for name in names if name not in known]
    if faults:
        raise BadInput("\n".join(faults))
