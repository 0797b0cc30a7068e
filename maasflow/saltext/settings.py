"""What a minion's configuration and pillar say about MAAS."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from maasflow.model.errors import BadInput
from maasflow.sls.arguments import SETTINGS, refuse_unknown, typed, unset_settings

#: Salt's `config.get`. On Salt 3008 `pillar.get` masks what it returns, and this does not.
Config = Callable[..., Any]

# Left to itself, config.get would also answer with a grain of the same name.
_MINION = {"omit_pillar": True, "omit_grains": True, "omit_master": True}
_PILLAR = {"omit_opts": True, "omit_grains": True, "omit_master": True}


def connection(config: Config) -> dict[str, Any]:
    """The `maasflow:` settings. The minion's configuration beats its pillar."""
    settings: dict[str, Any] = {}
    for place, only_there in (("configuration", _MINION), ("pillar", _PILLAR)):
        section = config("maasflow", None, **only_there) or {}
        if not isinstance(section, Mapping):
            raise BadInput(f"In the minion's {place}, maasflow must be a mapping of: {', '.join(SETTINGS)}.")
        refuse_unknown(section, SETTINGS, f"a setting under maasflow in the minion's {place}")
        for name in unset_settings(settings, [name for name, value in section.items() if value is not None]):
            # Salt resolves an sdb:// value only when it is asked for by itself.
            settings[name] = typed(name, config(f"maasflow:{name}", **only_there))
    return settings


def pillar(config: Config) -> dict[str, Any]:
    """The part of the minion's pillar that describes MAAS."""
    return {"maas": config("maas", None, **_PILLAR) or {}}
