"""Checks for incomplete region entries, and for keys that maasflow reads but does not act on."""

import re
from collections.abc import Iterator

from maasflow.model.region_state import READ_ONLY_SETTING
from maasflow.model.spec import Fleet
from maasflow.pillar.nodes import KeyPath, is_null
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.region import REGION, MaasSection, RegionSection
from maasflow.pillar.sections.resources import ScriptSection


def _scripts(region: RegionSection) -> Iterator[tuple[KeyPath, ScriptSection]]:
    yield from ((("commissioning_scripts", key), each) for key, each in region.commissioning_scripts.items())
    yield from ((("testing_scripts", key), each) for key, each in region.testing_scripts.items())


def _required(region: RegionSection, fleet: Fleet) -> Iterator[tuple[KeyPath, str, object]]:
    """Each entry's path in the region, a key that it needs, and what that key holds."""
    for key, subnet in region.subnets.items():
        yield ("subnets", key), "cidr", key in fleet.region.subnets
        for path, each in subnet.ranges().items():
            yield ("subnets", key, *path), "start", each.start
            yield ("subnets", key, *path), "end", each.end
    yield from ((("devices", key), "mac", each.mac) for key, each in region.devices.items())
    yield from ((("dhcp_snippets", key), "value", each.value) for key, each in region.dhcp_snippets.items())
    yield from ((("boot_sources", key), "url", each.url) for key, each in region.boot_sources.items())
    for key, selection in region.boot_sources_selections.items():
        yield ("boot_sources_selections", key), "release", selection.release
        yield ("boot_sources_selections", key), "url", selection.url or len(fleet.region.boot_sources) < 2
    for path, script in _scripts(region):
        yield path, "file or content", script.file or script.content


def _entries_are_complete(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    lacking = [
        ((*REGION, *path), key)
        for path, key, value in _required(region, fleet)
        if not value and not problems.has_error((*REGION, *path))
    ]
    for path, key in lacking:
        problems.error(path, f"This has no {key}. Add it, or remove the entry.")


def _exclusive_keys_are_not_combined(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for path, script in _scripts(region):
        if script.file and script.content:
            problems.error((*REGION, *path), "This has both file and content. Keep one.")
    for key in region.testing_scripts:
        if key in region.commissioning_scripts:
            problems.error((*REGION, "testing_scripts", key), "A commissioning script has this name. Rename one.")
    for key, snippet in region.dhcp_snippets.items():
        if snippet.subnet and snippet.node:
            problems.error((*REGION, "dhcp_snippets", key), "A snippet is for a subnet or for a node. Keep one.")


def _tags_are_well_named(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name in region.tags:
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            problems.error((*REGION, "tags", name), "MAAS takes only letters, digits, - and _ in the name of a tag.")


def _nothing_is_uploaded_or_removed(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    if region.boot_resources:
        message = "maasflow uploads no image. Upload these with: maas PROFILE boot-resources create."
        problems.warn((*REGION, "boot_resources"), message)
    if region.boot_sources_delete_all_others:
        message = "maasflow removes nothing, so other boot sources stay. Delete them in MAAS."
        problems.warn((*REGION, "boot_sources_delete_all_others"), message)


def _settings_can_be_set(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    if READ_ONLY_SETTING in fleet.region.config:
        message = "This is not applied, since MAAS's API cannot set it. Set it in MAAS's web UI."
        problems.warn((*REGION, "maas_config", READ_ONLY_SETTING), message)


def _the_host_is_not_set_up(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    known: list[tuple[str, ...]] = [(*REGION, key) for key in sorted(RegionSection.accepted)]
    known += [("maas", key) for key in sorted(MaasSection.accepted)]
    if paths := [path for path in known if (node := problems.tree.find(path)) and not is_null(node)]:
        keys = ", ".join(dict.fromkeys(path[-1] for path in paths))
        problems.warn(paths[0], f"maasflow does not set up the MAAS host, so it does not act on: {keys}.")


CHECKS = (
    _entries_are_complete,
    _exclusive_keys_are_not_combined,
    _tags_are_well_named,
    _nothing_is_uploaded_or_removed,
    _settings_can_be_set,
    _the_host_is_not_set_up,
)
