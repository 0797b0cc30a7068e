"""Builds the `Fleet` from the parsed `maas:region` section."""

from collections.abc import Mapping
from dataclasses import replace

from maasflow.model.scripts import ScriptChoice
from maasflow.model.spec import Fleet, MachineSpec, Recovery, Rollout
from maasflow.pillar.machine_index import canaries_among
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.roles.expand import Lineage
from maasflow.pillar.sections.machine import MachineSection, split_name
from maasflow.pillar.sections.region import REGION, RegionSection
from maasflow.pillar.sections.run_settings import RecoverySection
from maasflow.pillar.specs.after import resolve_after
from maasflow.pillar.specs.disk_layout import storage_of
from maasflow.pillar.specs.interfaces import interfaces_of
from maasflow.pillar.specs.recipes import recipes_of
from maasflow.pillar.specs.region import region_of


def fleet_of(region: RegionSection, lineages: Mapping[str, Lineage], problems: ProblemCollector) -> Fleet:
    """The machines, run settings and region that the pillar describes."""
    site = _recovery(region.recovery, Recovery(), REGION, problems)
    machines = {name: _machine(name, machine, site, problems) for name, machine in region.machines.items()}
    for name, lineage in lineages.items():
        inherited = lineage.inherited
        machines[name] = replace(machines[name], roles=(*lineage.named, *inherited), inherited_roles=len(inherited))
    _check_canaries(region.rollout.spec(), machines, problems)
    return Fleet(
        resolve_after(machines, problems),
        region.timeout.spec(),
        site,
        region.rollout.spec(),
        region_of(region, problems),
    )


def _check_canaries(rollout: Rollout, machines: dict[str, MachineSpec], problems: ProblemCollector) -> None:
    try:
        canaries_among(rollout.canary_names, machines)
    except ValueError as error:
        problems.error((*REGION, "rollout", "canary"), str(error))


def _recovery(section: RecoverySection | None, base: Recovery, owner: KeyPath, problems: ProblemCollector) -> Recovery:
    if section is None:
        return base
    recipes = recipes_of(section.recipes, base.recipes, (*owner, "recovery", "recipes"), problems)
    return replace(section.over(base), recipes=recipes)


def _machine(name: str, machine: MachineSection, site: Recovery, problems: ProblemCollector) -> MachineSpec:
    path = (*REGION, "machines", name)
    storage = storage_of(machine.disk_layout, (*path, "disk_layout"), problems)
    hostname, domain = split_name(name)
    macs = machine.macs()
    return MachineSpec(
        name=name,
        hostname=hostname,
        macs=tuple(macs),
        pxe_macs=tuple(machine.pxe_macs() or macs),
        architecture=machine.architecture or "amd64/generic",
        power=machine.power_parameters.spec(machine.power_type),
        zone=machine.zone,
        pool=machine.pool,
        domain=machine.domain or domain,
        tags=tuple(dict.fromkeys(machine.tags)),
        description=machine.description,
        distro_series=machine.distro_series,
        hwe_kernel=machine.hwe_kernel,
        min_hwe_kernel=machine.min_hwe_kernel,
        enable_hw_sync=machine.enable_hw_sync,
        ephemeral_deploy=machine.ephemeral_deploy,
        scripts=ScriptChoice(machine.testing_scripts, machine.commissioning_scripts, machine.script_parameters),
        user_data=machine.user_data,
        skip_bmc_config=machine.skip_bmc_config,
        interfaces=interfaces_of(machine, path, problems),
        storage=storage,
        static_ips=machine.static_ips(),
        after=machine.after,
        goal=machine.goal,
        recovery=_recovery(machine.recovery, site, path, problems),
        serial=machine.serial,
        expect=machine.expect.spec() if machine.expect else None,
    )
