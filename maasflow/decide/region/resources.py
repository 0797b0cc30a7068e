"""Plans domains, zones, pools, tags, SSH keys, repositories, scripts, snippets, settings and images."""

import re
from collections.abc import Iterable

from maasflow.decide.region.builder import PlanBuilder, given_values
from maasflow.model.errors import PillarMismatch
from maasflow.model.region import DomainSpec, GroupSpec, RegionSpec, ScriptSpec, SelectionSpec, TagSpec
from maasflow.model.region_actions import BootImage, Edit, Import, MakeDefault
from maasflow.model.region_state import (
    DEFAULTS,
    IMAGE_SETTINGS,
    READ_ONLY_SETTING,
    Ref,
    ResourceType,
    Value,
    key_ref,
    secret_if_needed,
    source_ref,
    text_of,
)

#: Settings in which MAAS accepts commas or spaces between items, and may store either.
_LISTS = {"dns_trusted_acl", "ntp_servers", "upstream_dns"}
_OFF = {"false", "no", "off", "n", "0"}
#: MAAS stores a list that is not given as empty, which selects nothing.
_SELECTION_DEFAULTS = {"arches": ("amd64",), "subarches": ("*",), "labels": ("*",)}


def plan_named(plan: PlanBuilder, kind: ResourceType, specs: Iterable[DomainSpec | GroupSpec | TagSpec]) -> None:
    """Domains, zones, pools or tags: resources that have only a name and plain fields."""
    for each in specs:
        wanted = given_values(each, "name").items()
        plan.ensure(Ref(kind, each.name), {k: secret_if_needed(v) if isinstance(v, str) else v for k, v in wanted})


def plan_domains(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Domains. As in the formula, the default domain is renamed, unless the pillar still uses its old name."""
    old = next((ref for ref, values in plan.current[ResourceType.DOMAIN].items() if values.get("default")), None)
    new = Ref(ResourceType.DOMAIN, spec.default_domain or "")
    kept = {each.name for each in spec.domains} | {each.domain for each in spec.devices}
    if old and spec.default_domain and not plan.has(new) and old.name not in kept:
        plan.rename(old, new.name)
    plan_named(plan, ResourceType.DOMAIN, spec.domains)
    if spec.default_domain:
        plan.ensure(new, {})
        if not plan.values(new).get("default"):
            plan.changes.append(MakeDefault(new, (Edit("default", new.name, old and old.name),)))


def plan_keys(plan: PlanBuilder, spec: RegionSpec) -> None:
    """SSH keys. One that MAAS has under another comment is the same key."""
    for key in spec.ssh_keys:
        plan.ensure(key_ref(key), {}, {"key": key})


def plan_repositories(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Package repositories."""
    for each in spec.repositories:
        ref, wanted = Ref(ResourceType.REPOSITORY, each.name), given_values(each, "name")
        if not each.arches:  # MAAS replaces an empty list with its defaults
            wanted.pop("arches", None)
        for key in ("distributions", "components"):
            if wanted.get(key) == () and plan.has(ref) and plan.values(ref).get(key):
                plan.error(ref, f"MAAS's API cannot empty its {key}. Do that in MAAS's web UI.")
                del wanted[key]
        if each.url:
            wanted["url"] = secret_if_needed(text_of(each.url))
        if each.url or plan.has(ref):
            plan.ensure(ref, wanted)
        else:
            plan.error(ref, "MAAS does not have it, and needs its url to make it.")


def plan_scripts(plan: PlanBuilder, kind: ResourceType, scripts: tuple[ScriptSpec, ...]) -> None:
    """Commissioning or testing scripts, compared by their text."""
    for script in scripts:
        ref = Ref(kind, script.name)
        if script.content is not None:
            plan.ensure(ref, {"content": secret_if_needed(script.content)})
        elif not plan.has(ref):
            plan.error(ref, f"MAAS does not have it, and {script.file} cannot be read.")


def plan_snippets(plan: PlanBuilder, spec: RegionSpec) -> None:
    """DHCP snippets. MAAS lets several share a name; the oldest is the pillar's."""
    for snippet in spec.snippets:
        ref = Ref(ResourceType.SNIPPET, snippet.name)
        with plan.errors_for(ref):
            wanted = {**given_values(snippet, "name"), "value": secret_if_needed(snippet.value)}
            if snippet.subnet:
                wanted["subnet"] = plan.subnet(snippet.subnet)
            if snippet.node:
                wanted["node"] = snippet.node.partition(".")[0]
            plan.ensure(ref, wanted)


def plan_settings(plan: PlanBuilder, spec: RegionSpec) -> None:
    """The settings that need no image."""
    _plan_settings(plan, spec, (name for name in spec.config if name not in (*IMAGE_SETTINGS, READ_ONLY_SETTING)))


def plan_image_settings(plan: PlanBuilder, spec: RegionSpec) -> None:
    """The settings that MAAS refuses until it has the image."""
    _plan_settings(plan, spec, (name for name in IMAGE_SETTINGS if name in spec.config))


def _plan_settings(plan: PlanBuilder, spec: RegionSpec, names: Iterable[str]) -> None:
    for name in names:
        ref = Ref(ResourceType.SETTING, name)
        if ref in plan.region.unreadable:
            plan.error(ref, plan.region.unreadable[ref])
            continue
        current = plan.values(ref)["value"]
        wanted: Value = spec.config[name]
        if isinstance(wanted, str):
            # A boolean setting that is newer than our list: MAAS would read "no" as true.
            wanted = wanted.strip().lower() not in _OFF if isinstance(current, bool) else secret_if_needed(wanted, name)
        if _as_stored(name, wanted) != _as_stored(name, current) and not (wanted is False and current is None):
            plan.ensure(ref, {"value": wanted})


def _as_stored(name: str, value: Value) -> str:
    """A setting's text as MAAS rewrites it on the way in."""
    text = text_of(value).strip()
    if name in _LISTS:
        return " ".join(text.replace(",", " ").split())
    if name == "remote_syslog" and text:
        server = f"[{text}]" if text.count(":") > 1 and "[" not in text else text
        return (server if re.search(r":\d+$", server) else f"{server}:514").lower()
    if name == "http_proxy" and text and "://" not in text:
        return f"http://{text}"
    return text.lstrip("0") or text[:1] if (DEFAULTS.get(name) or "").isdecimal() else text


def plan_sources(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Boot sources."""
    for source in spec.boot_sources:
        ref = source_ref(source.url)
        current = plan.current[ResourceType.SOURCE].get(ref, {})
        keyring = "".join((source.keyring_data or "").split())
        if keyring and keyring != current.get("keyring_data") and not source.keyring_file:
            plan.error(ref, "maasflow uploads no keyring. Put it on the MAAS host, and name it as keyring_file.")
        else:
            plan.ensure(ref, {**given_values(source, "keyring_data"), "url": secret_if_needed(text_of(source.url))})


def plan_selections(plan: PlanBuilder, spec: RegionSpec) -> None:
    """Each selection, then one import if any is new or changed, or lacks its image."""
    due: list[BootImage] = []
    for selection in spec.selections:
        name = f"{selection.os}/{selection.release}"
        with plan.errors_for(Ref(ResourceType.SELECTION, name)):
            ref = Ref(ResourceType.SELECTION, name, _source(plan, selection))
            changed = plan.ensure(ref, given_values(selection, "os", "release", "url"), _SELECTION_DEFAULTS)
            images = [BootImage(ref, cpu) for cpu in text_of(plan.values(ref)["arches"]).split()]
            due += [image for image in images if changed or not image.is_among(plan.region.images)]
    if due:
        plan.changes.append(Import(Ref(ResourceType.IMAGES), images=tuple(dict.fromkeys(due))))


def _source(plan: PlanBuilder, selection: SelectionSpec) -> Ref:
    if selection.url:
        plan.values(source_ref(selection.url))
        return source_ref(selection.url)
    if len(plan.current[ResourceType.SOURCE]) != 1:
        raise PillarMismatch(
            f"MAAS has {len(plan.current[ResourceType.SOURCE])} boot sources: give the url of the one to use."
        )
    return next(iter(plan.current[ResourceType.SOURCE]))
