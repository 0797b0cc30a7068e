"""Parsed sections to the frozen specs."""

from __future__ import annotations

from maasflow.model.spec import Fleet, MachineSpec, Recovery
from maasflow.pillar.sections.machine import MachineSection, split_name
from maasflow.pillar.sections.region import RegionSection


def fleet_of(region: RegionSection) -> Fleet:
    """What the region asks for."""
    recovery = region.recovery.over(Recovery())
    machines = {name: _machine(name, machine, recovery) for name, machine in region.machines.items()}
    return Fleet(machines, region.timeout.spec(), recovery)


def _machine(name: str, machine: MachineSection, site: Recovery) -> MachineSpec:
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
        user_data=machine.user_data,
        skip_bmc_config=machine.skip_bmc_config,
        static_ips=machine.static_ips(),
        layout_disks=machine.disk_layout.physical_disks() if machine.disk_layout else (),
        recovery=machine.recovery.over(site) if machine.recovery else site,
    )
