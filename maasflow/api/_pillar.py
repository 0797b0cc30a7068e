"""Validate a pillar, and make one from a CSV file or from what a MAAS holds."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from typing_extensions import Unpack

from maasflow.api._connection import open_maas
from maasflow.api._options import ConnectionOptions, ExportOptions, Pillar, parses_options
from maasflow.api._selection import select_in_maas
from maasflow.engine.region import read_all
from maasflow.maas.region import read_region, read_topology
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, BadPillar
from maasflow.model.matching import is_glob
from maasflow.model.region_state import READ_ONLY_SETTING, Ref, ResourceType
from maasflow.model.spec import Fleet
from maasflow.model.status import Status
from maasflow.model.topology import Topology
from maasflow.pillar import load, spreadsheet
from maasflow.pillar.export.machines import machine_of, power_of
from maasflow.pillar.export.region import region_of
from maasflow.pillar.export.site import Exported, keys_beyond, pillar_of
from maasflow.pillar.schema import json_schema


def check(
    pillar: Pillar = None,
    *,
    minion_id: str | None = None,
    grains: Mapping[str, Any] | Sequence[str] | None = None,
    overrides: Sequence[str] = (),
    strict: bool = False,
) -> Checked:
    """Read and validate a pillar, offline: a path, a mapping, or several of them. The default is `./pillar`.

    `top.sls` and templates see `minion_id` and `grains` (a mapping, or texts such as `site:rack=r1`). `overrides` are
    texts such as `maas:region:timeout:attempts=3`. `strict` makes errors of the warnings. The other functions take
    the result as their `pillar`.
    """
    if strict:
        checked = check(pillar, minion_id=minion_id, grains=grains, overrides=overrides)
        return replace(checked, errors=(*checked.errors, *checked.warnings), warnings=())
    if isinstance(pillar, Checked):
        if minion_id is not None or grains or overrides:
            raise BadInput("This pillar is read already: give minion_id, grains and overrides with its path.")
        return pillar
    if pillar is None:
        pillar = "pillar"
    sources = [pillar] if isinstance(pillar, str | os.PathLike | Mapping) else list(pillar)
    return load(sources, minion_id=minion_id, grains=grains, overrides=overrides)


def pillar_schema() -> dict[str, Any]:
    """A JSON Schema of the pillar, for editors."""
    return json_schema()


def refuse_globs(machines: Sequence[str]) -> None:
    """For a call that has no pillar. A glob is never matched against all that MAAS holds."""
    if names := next(filter(is_glob, machines), None):
        raise BadInput(
            f'"{names}" has a glob, which matches only machines in a pillar, and there is no ./pillar. '
            "Give --pillar, or name each hostname in full."
        )


def valid_fleet(pillar: Pillar) -> Fleet:
    """The fleet, or BadPillar with every error."""
    checked = check(pillar)
    if checked.errors:
        raise BadPillar(checked.errors)
    return checked.fleet


def import_csv(
    file: str | os.PathLike[str],
    columns: Mapping[str, str] | None = None,
    *,
    secrets_to: str | os.PathLike[str] | None = None,
) -> spreadsheet.Imported:
    """Turn a CSV file, or `-`, into a pillar. `columns` names a key's header. Raises BadPillar with every error.

    With `secrets_to`, the passwords go into that second pillar file, with mode 0600, and not into `.text`.
    """
    return spreadsheet.import_csv(os.fspath(file), columns or {}, None if secrets_to is None else os.fspath(secrets_to))


@parses_options
def export(**options: Unpack[ExportOptions]) -> Exported:
    """A pillar for the region and its machines, in `.text` and `.data`. It sends no write.

    Machines are selected by what MAAS says of them. Secrets are left out unless `secrets` is True.
    """
    secrets = options["secrets"]
    with open_maas(options, Fleet()) as (maas, site):
        machines, warnings = select_in_maas(maas.everything(), options)
        power = maas.all_power() if site.is_admin else {}
        observed = read_all(maas)
        has_topology = observed.unreadable.keys().isdisjoint(map(Ref, (ResourceType.FABRIC, ResourceType.SUBNET)))
        topology = read_topology(maas) if has_topology else Topology()

    region = region_of(observed, secrets)
    computed = {name for name, tag in region.get("tags", {}).items() if tag and tag.get("definition")}
    left_out = [] if site.is_admin else [f"power settings, and other users' machines: {site.user} is no administrator"]
    left_out += [f"{key}: it is a secret" for key in keys_beyond(region, region_of(observed, secrets=True))]
    # A setting that this version of MAAS lacks is no loss.
    refusals = {ref: why for ref, why in observed.unreadable.items() if "not a valid config setting" not in why}
    left_out += [f"{ref.type.section}: {ref.name or ref.type.noun}: MAAS says: {why}" for ref, why in refusals.items()]
    if region.get("maas_config", {}).pop(READ_ONLY_SETTING, None):
        left_out.append(f"maas_config: {READ_ONLY_SETTING}: MAAS's API cannot set it")
    fabrics = region.get("fabrics", {})
    region["machines"] = {}
    for machine in machines:
        parameters = power.get(machine.system_id)
        settings = None if parameters is None else power_of(machine.power_type, parameters, secrets)
        region["machines"][machine.hostname], lacking = machine_of(machine, settings, topology, computed, fabrics)
        left_out += lacking
        if options["keep_ready"] and machine.status is Status.READY:
            region["machines"][machine.hostname]["goal"] = "ready"
    return replace(pillar_of(region, left_out, secrets, fold=options["fold_roles"]), warnings=warnings)


Section = Literal["subnets", "boot_sources_selections"]

_RESOURCE_TYPES: dict[Section, set[ResourceType]] = {
    "subnets": {ResourceType.SUBNET, ResourceType.RANGE},
    "boot_sources_selections": {ResourceType.SOURCE, ResourceType.SELECTION},
}


@parses_options
def read_section(section: Section, **options: Unpack[ConnectionOptions]) -> dict[str, Any]:
    """What MAAS has now, as this section of a pillar. It reads no machine."""
    with open_maas(options, Fleet()) as (maas, _):
        return dict(region_of(read_region(maas, _RESOURCE_TYPES[section]), secrets=False).get(section, {}))
