"""What the region holds for its machines: domains, zones, pools, tags, keys, repositories, scripts and snippets."""

from __future__ import annotations

from collections.abc import Iterable

from maasflow.decide.region.draft import Draft, stated
from maasflow.model.region import DomainSpec, GroupSpec, RegionSpec, TagSpec
from maasflow.model.region_actions import Edit, MakeDefault
from maasflow.model.region_secrets import guarded
from maasflow.model.region_state import Ref, ResourceType, key_ref, text_of


def _by_name(draft: Draft, thing: ResourceType, specs: Iterable[DomainSpec | GroupSpec | TagSpec]) -> None:
    for each in specs:
        wanted = stated(each, "name").items()
        draft.ensure(Ref(thing, each.name), {k: guarded(v) if isinstance(v, str) else v for k, v in wanted})


def plan_domains(draft: Draft, spec: RegionSpec) -> None:
    """The default domain is renamed, as the formula does, unless the pillar wants the old one kept."""
    old = next((ref for ref, values in draft.held[ResourceType.DOMAIN].items() if values.get("default")), None)
    new = Ref(ResourceType.DOMAIN, spec.default_domain or "")
    kept = {each.name for each in spec.domains} | {each.domain for each in spec.devices}
    if old and spec.default_domain and not draft.has(new) and old.name not in kept:
        draft.rename(old, new.name)
    _by_name(draft, ResourceType.DOMAIN, spec.domains)
    if spec.default_domain:
        draft.ensure(new, {})
        if not draft.values(new).get("default"):
            draft.changes.append(MakeDefault(new, (Edit("default", new.name, old and old.name),)))


def plan_zones(draft: Draft, spec: RegionSpec) -> None:
    """Availability zones."""
    _by_name(draft, ResourceType.ZONE, spec.zones)


def plan_pools(draft: Draft, spec: RegionSpec) -> None:
    """Resource pools."""
    _by_name(draft, ResourceType.POOL, spec.pools)


def plan_tags(draft: Draft, spec: RegionSpec) -> None:
    """Tags."""
    _by_name(draft, ResourceType.TAG, spec.tags)


def plan_keys(draft: Draft, spec: RegionSpec) -> None:
    """SSH keys. One that MAAS has under another comment is the same key."""
    for key in spec.ssh_keys:
        draft.ensure(key_ref(key), {}, {"key": key})


def plan_repositories(draft: Draft, spec: RegionSpec) -> None:
    """Package repositories."""
    for each in spec.repositories:
        ref, wanted = Ref(ResourceType.REPOSITORY, each.name), stated(each, "name")
        if not each.arches:  # MAAS puts its defaults in place of none
            wanted.pop("arches", None)
        if each.url:
            wanted["url"] = guarded(text_of(each.url))
        if each.url or draft.has(ref):
            draft.ensure(ref, wanted)
        else:
            draft.misfit(ref, "MAAS does not have it, and needs its url to make it.")


def plan_scripts(draft: Draft, spec: RegionSpec) -> None:
    """Commissioning scripts, compared by their text."""
    for script in spec.scripts:
        ref = Ref(ResourceType.SCRIPT, script.name)
        if script.content is not None:
            draft.ensure(ref, {"content": guarded(script.content)})
        elif not draft.has(ref):
            draft.misfit(ref, f"MAAS does not have it, and {script.file} cannot be read.")


def plan_snippets(draft: Draft, spec: RegionSpec) -> None:
    """DHCP snippets. MAAS lets several share a name; the oldest is the pillar's."""
    for snippet in spec.snippets:
        ref = Ref(ResourceType.SNIPPET, snippet.name)
        with draft.about(ref):
            wanted = {**stated(snippet, "name"), "value": guarded(snippet.value)}
            if snippet.subnet:
                wanted["subnet"] = draft.subnet(snippet.subnet)
            if snippet.node:
                wanted["node"] = snippet.node.partition(".")[0]
            draft.ensure(ref, wanted)
