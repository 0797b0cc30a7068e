"""What the region holds for its machines: domains, zones, pools, tags, keys, repositories, scripts and snippets."""

from __future__ import annotations

from collections.abc import Iterable

from maasflow.decide.region.builder import PlanBuilder, stated
from maasflow.model.errors import PillarMismatch
from maasflow.model.region import DomainSpec, GroupSpec, RegionSpec, SelectionSpec, TagSpec
from maasflow.model.region_actions import BootImage, Edit, Import, MakeDefault
from maasflow.model.region_state import (
    IMAGE_SETTINGS,
    Ref,
    ResourceType,
    Value,
    key_ref,
    secret_if_needed,
    source_ref,
    text_of,
)


def _by_name(plan: PlanBuilder, kind: ResourceType, specs: Iterable[DomainSpec | GroupSpec | TagSpec]) -> None:
    for each in specs:
        wanted = stated(each, "name").items()
        plan.ensure(Ref(kind, each.name), {k: secret_if_needed(v) if isinstance(v, str) else v for k, v in wanted})


def plan_domains(plan: PlanBuilder, spec: RegionSpec) -> None:
    """The default domain is renamed, as the formula does, unless the pillar wants the old one kept."""
    old = next((ref for ref, values in plan.held[ResourceType.DOMAIN].items() if values.get("default")), None)
    new = Ref(ResourceType.DOMAIN, spec.default_domain or "")
    kept = {each.name for each in spec.domains} | {each.domain for each in spec.devices}
    if old and spec.default_domain and not plan.has(new) and old.name not in kept:
        plan.rename(old, new.name)
    _by_name(plan, ResourceType.DOMAIN, spec.domains)
    if spec.default_domain:
        plan.ensure(new, {})
        if not plan.values(new).get("default"):
            plan.changes.append(MakeDefault(new, (Edit("default", new.name, old and old.name),)))


def plan_zones(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Availability zones."""
    _by_name(plan, ResourceType.ZONE, spec.zones)


def plan_pools(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Resource pools."""
    _by_name(plan, ResourceType.POOL, spec.pools)


def plan_tags(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Tags."""
    _by_name(plan, ResourceType.TAG, spec.tags)


def plan_keys(plan: PlanBuilder, spec: RegionSpec) -> None:
    """SSH keys. One that MAAS has under another comment is the same key."""
    for key in spec.ssh_keys:
        plan.ensure(key_ref(key), {}, {"key": key})


def plan_repositories(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Package repositories."""
    for each in spec.repositories:
        ref, wanted = Ref(ResourceType.REPOSITORY, each.name), stated(each, "name")
        if not each.arches:  # MAAS puts its defaults in place of none
            wanted.pop("arches", None)
        if each.url:
            wanted["url"] = secret_if_needed(text_of(each.url))
        if each.url or plan.has(ref):
            plan.ensure(ref, wanted)
        else:
            plan.misfit(ref, "MAAS does not have it, and needs its url to make it.")


def plan_scripts(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Commissioning scripts, compared by their text."""
    for script in spec.scripts:
        ref = Ref(ResourceType.SCRIPT, script.name)
        if script.content is not None:
            plan.ensure(ref, {"content": secret_if_needed(script.content)})
        elif not plan.has(ref):
            plan.misfit(ref, f"MAAS does not have it, and {script.file} cannot be read.")


def plan_snippets(plan: PlanBuilder, spec: RegionSpec) -> None:
    """DHCP snippets. MAAS lets several share a name; the oldest is the pillar's."""
    for snippet in spec.snippets:
        ref = Ref(ResourceType.SNIPPET, snippet.name)
        with plan.about(ref):
            wanted = {**stated(snippet, "name"), "value": secret_if_needed(snippet.value)}
            if snippet.subnet:
                wanted["subnet"] = plan.subnet(snippet.subnet)
            if snippet.node:
                wanted["node"] = snippet.node.partition(".")[0]
            plan.ensure(ref, wanted)


#: MAAS takes commas or blanks between their words, and may keep either.
_LISTS = {"dns_trusted_acl", "ntp_servers", "upstream_dns"}
_OFF = {"false", "no", "off", "n", "0"}


def plan_settings(plan: PlanBuilder, spec: RegionSpec) -> None:
    """The settings that need no image."""
    _plan_settings(plan, spec, (name for name in spec.config if name not in IMAGE_SETTINGS))


def plan_image_settings(plan: PlanBuilder, spec: RegionSpec) -> None:
    """The settings that MAAS refuses until it has the image."""
    _plan_settings(plan, spec, (name for name in IMAGE_SETTINGS if name in spec.config))


def _plan_settings(plan: PlanBuilder, spec: RegionSpec, names: Iterable[str]) -> None:
    for name in names:
        ref = Ref(ResourceType.SETTING, name)
        if ref in plan.region.unreadable:
            plan.misfit(ref, plan.region.unreadable[ref])
            continue
        held = plan.values(ref)["value"]
        wanted: Value = spec.config[name]
        if isinstance(wanted, str):
            # A switch that is newer than our list of them: MAAS would read "no" as true.
            wanted = wanted.strip().lower() not in _OFF if isinstance(held, bool) else secret_if_needed(wanted, name)
        if not (name in _LISTS and _words(wanted) == _words(held)) and not (wanted is False and held is None):
            plan.ensure(ref, {"value": wanted})


def _words(value: Value) -> list[str]:
    return text_of(value).replace(",", " ").split()


#: MAAS stores a list that is not given as empty, which selects nothing.
_UNLESS_SAID = {"arches": ("amd64",), "subarches": ("*",), "labels": ("*",)}


def plan_sources(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Where MAAS fetches images."""
    for source in spec.boot_sources:
        ref = source_ref(source.url)
        held = plan.held[ResourceType.SOURCE].get(ref, {})
        keyring = "".join((source.keyring_data or "").split())
        if keyring and keyring != held.get("keyring_data") and not source.keyring_file:
            plan.misfit(ref, "maasflow uploads no keyring. Put it on the MAAS host, and name it as keyring_file.")
        else:
            plan.ensure(ref, {**stated(source, "keyring_data"), "url": secret_if_needed(text_of(source.url))})


def plan_selections(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Each selection, then one import if any is new or changed, or lacks its image."""
    due: list[BootImage] = []
    for selection in spec.selections:
        name = f"{selection.os}/{selection.release}"
        with plan.about(Ref(ResourceType.SELECTION, name)):
            ref = Ref(ResourceType.SELECTION, name, _source(plan, selection))
            changed = plan.ensure(ref, stated(selection, "os", "release", "url"), _UNLESS_SAID)
            images = [BootImage(ref, cpu) for cpu in text_of(plan.values(ref)["arches"]).split()]
            due += [image for image in images if changed or not image.is_among(plan.region.images)]
    if due:
        plan.changes.append(Import(Ref(ResourceType.IMAGES), images=tuple(dict.fromkeys(due))))


def _source(plan: PlanBuilder, selection: SelectionSpec) -> Ref:
    if selection.url:
        plan.values(source_ref(selection.url))
        return source_ref(selection.url)
    if len(plan.held[ResourceType.SOURCE]) != 1:
        raise PillarMismatch(
            f"MAAS has {len(plan.held[ResourceType.SOURCE])} boot sources: give the url of the one to use."
        )
    return next(iter(plan.held[ResourceType.SOURCE]))
