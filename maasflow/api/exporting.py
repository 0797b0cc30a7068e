"""A pillar from what a MAAS already holds."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from maasflow.api.connection import Connection
from maasflow.api.selection import Names, select
from maasflow.engine.region import read_all
from maasflow.maas.region import read_topology
from maasflow.model.errors import BadInput
from maasflow.model.observed import Machine
from maasflow.model.policy import Selection
from maasflow.model.spec import Fleet, MachineSpec
from maasflow.pillar.export.machines import machine_of, power_of
from maasflow.pillar.export.region import region_of
from maasflow.pillar.export.site import Exported, keys_beyond, pillar_of


def export(
    *, machines: Names = None, ignore_machines: Names = None, secrets: bool = False, **connection: Any
) -> Exported:
    """A pillar for the region and its machines, in `.text` and `.data`. It sends no write.

    `machines` and `ignore_machines` are hostnames in MAAS, or globs. Secrets are left out unless `secrets` is True.
    """
    if not isinstance(secrets, bool):
        raise BadInput('secrets: pass True or False. Text such as "false" would count as true.')
    with Connection.of(connection).open(Fleet()) as (maas, site):
        held = {machine.hostname: machine for machine in sorted(maas.everything(), key=lambda each: each.hostname)}
        selection = _select(held, machines, ignore_machines)
        power = maas.all_power() if site.is_admin else {}
        topology, observed = read_topology(maas), read_all(maas)

    region = region_of(observed, secrets)
    computed = {name for name, tag in region.get("tags", {}).items() if tag and tag.get("definition")}
    left_out = [] if site.is_admin else [f"power settings, and other users' machines: {site.user} is no administrator"]
    left_out += [f"{key}: it is a secret" for key in keys_beyond(region, region_of(observed, secrets=True))]
    # A setting that this version of MAAS lacks is no loss.
    refusals = {ref: why for ref, why in observed.unreadable.items() if "not a valid config setting" not in why}
    left_out += [f"{ref}: MAAS says: {why}" for ref, why in refusals.items()]
    region["machines"] = {}
    for machine in (held[spec.name] for spec in selection.specs):
        parameters = power.get(machine.system_id)
        switch = None if parameters is None else power_of(machine.power_type, parameters, secrets)
        region["machines"][machine.hostname], lacking = machine_of(machine, switch, topology, computed)
        left_out += lacking
    return replace(pillar_of(region, left_out, secrets), warnings=selection.warnings)


def _select(held: dict[str, Machine], machines: Names, ignore_machines: Names) -> Selection:
    fleet = Fleet({name: MachineSpec(name, name, domain=machine.domain) for name, machine in held.items()})
    try:
        return select(fleet, machines, ignore_machines)
    except BadInput as fault:
        raise BadInput(str(fault).replace("in the pillar", "in MAAS", 1)) from None
