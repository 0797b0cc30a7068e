"""MAAS's own settings."""

from __future__ import annotations

from collections.abc import Iterable

from maasflow.decide.region.draft import Draft
from maasflow.model.region import RegionSpec
from maasflow.model.region_secrets import guarded
from maasflow.model.region_settings import IMAGE_SETTINGS
from maasflow.model.region_state import Ref, ResourceType, Value, text_of

#: MAAS takes commas or blanks between their words, and may keep either.
_LISTS = {"dns_trusted_acl", "ntp_servers", "upstream_dns"}
_OFF = {"false", "no", "off", "n", "0"}


def plan_early(draft: Draft, spec: RegionSpec) -> None:
    """The settings that need no image."""
    _plan(draft, spec, (name for name in spec.config if name not in IMAGE_SETTINGS))


def plan_late(draft: Draft, spec: RegionSpec) -> None:
    """The settings that MAAS refuses until it has the image."""
    _plan(draft, spec, (name for name in IMAGE_SETTINGS if name in spec.config))


def _plan(draft: Draft, spec: RegionSpec, names: Iterable[str]) -> None:
    for name in names:
        ref = Ref(ResourceType.SETTING, name)
        if ref in draft.region.unreadable:
            draft.misfit(ref, draft.region.unreadable[ref])
            continue
        held = draft.values(ref)["value"]
        wanted: Value = spec.config[name]
        if isinstance(wanted, str):
            # A switch that is newer than our list of them: MAAS would read "no" as true.
            wanted = wanted.strip().lower() not in _OFF if isinstance(held, bool) else guarded(wanted, name)
        if not (name in _LISTS and _words(wanted) == _words(held)) and not (wanted is False and held is None):
            draft.ensure(ref, {"value": wanted})


def _words(value: Value) -> list[str]:
    return text_of(value).replace(",", " ").split()
