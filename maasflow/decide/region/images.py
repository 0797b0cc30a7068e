"""Boot sources, selections, and the import that they call for."""

from __future__ import annotations

from maasflow.decide.region.draft import Draft, stated
from maasflow.model.errors import PillarMismatch
from maasflow.model.region import RegionSpec, SelectionSpec
from maasflow.model.region_actions import Image, Import
from maasflow.model.region_secrets import guarded
from maasflow.model.region_state import Ref, ResourceType, source_ref, text_of

#: MAAS stores a list that is not given as empty, which selects nothing.
_UNLESS_SAID = {"arches": ("amd64",), "subarches": ("*",), "labels": ("*",)}


def plan_sources(draft: Draft, spec: RegionSpec) -> None:
    """Where MAAS fetches images."""
    for source in spec.boot_sources:
        ref = source_ref(source.url)
        held = draft.held[ResourceType.SOURCE].get(ref, {})
        keyring = "".join((source.keyring_data or "").split())
        if keyring and keyring != held.get("keyring_data") and not source.keyring_file:
            draft.misfit(ref, "maasflow uploads no keyring. Put it on the MAAS host, and name it as keyring_file.")
        else:
            draft.ensure(ref, {**stated(source, "keyring_data"), "url": guarded(text_of(source.url))})


def plan_selections(draft: Draft, spec: RegionSpec) -> None:
    """Each selection, then one import if any is new or changed, or lacks its image."""
    due: list[Image] = []
    for selection in spec.selections:
        name = f"{selection.os}/{selection.release}"
        with draft.about(Ref(ResourceType.SELECTION, name)):
            ref = Ref(ResourceType.SELECTION, name, _source(draft, selection))
            changed = draft.ensure(ref, stated(selection, "os", "release", "url"), _UNLESS_SAID)
            images = [Image(ref, cpu) for cpu in text_of(draft.values(ref)["arches"]).split()]
            due += [image for image in images if changed or not image.is_among(draft.region.images)]
    if due:
        draft.changes.append(Import(Ref(ResourceType.IMAGES), images=tuple(dict.fromkeys(due))))


def _source(draft: Draft, selection: SelectionSpec) -> Ref:
    if selection.url:
        draft.values(source_ref(selection.url))
        return source_ref(selection.url)
    if len(draft.held[ResourceType.SOURCE]) != 1:
        raise PillarMismatch(
            f"MAAS has {len(draft.held[ResourceType.SOURCE])} boot sources: give the url of the one to use."
        )
    return next(iter(draft.held[ResourceType.SOURCE]))
