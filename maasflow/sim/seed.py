"""Adds the scenario's `machines` to MAAS, with the configuration and results that their statuses imply."""

from maasflow.sim.boot import Boot, ScriptOptions, probe
from maasflow.sim.config import kernels
from maasflow.sim.machine import Machine
from maasflow.sim.network import Interface
from maasflow.sim.partitioner import Partitioner
from maasflow.sim.power import with_defaults
from maasflow.sim.scenario import InitialMachine
from maasflow.sim.scripts import COMMISSIONING, DEFAULT_TEST, INSTALL_LOG, Kind, Verdict
from maasflow.sim.site import Site
from maasflow.sim.status import RESCUE, Status
from maasflow.sim.storage import BlockDevice, Filesystem

_UNOWNED = {Status.NEW, Status.READY, Status.BROKEN, Status.MISSING, Status.RESERVED, Status.RETIRED}
_POWERED_OFF = _UNOWNED | {Status.ALLOCATED, Status.FAILED_EXITING_RESCUE_MODE}
_UNCOMMISSIONED = {Status.NEW, Status.COMMISSIONING, Status.FAILED_COMMISSIONING}
_INSTALLED = RESCUE | {Status.DEPLOYED, Status.DISK_ERASING, Status.FAILED_DISK_ERASING}
_WITH_OS = _INSTALLED | {Status.DEPLOYING, Status.FAILED_DEPLOYMENT}
_PREVIOUS = {
    **dict.fromkeys((Status.NEW, Status.COMMISSIONING), Status.NEW),
    **dict.fromkeys((Status.FAILED_COMMISSIONING, Status.READY, Status.TESTING), Status.COMMISSIONING),
    **dict.fromkeys((Status.DEPLOYED, Status.FAILED_DEPLOYMENT), Status.DEPLOYING),
    **dict.fromkeys((Status.BROKEN, Status.DEPLOYING), Status.ALLOCATED),
    **dict.fromkeys((*RESCUE, Status.RELEASING, Status.DISK_ERASING), Status.DEPLOYED),
    Status.FAILED_TESTING: Status.COMMISSIONING,
    Status.FAILED_RELEASING: Status.RELEASING,
    Status.FAILED_DISK_ERASING: Status.DISK_ERASING,
}


def seed_machine(site: Site, hostname: str, initial: InitialMachine) -> None:
    """Add one machine. It keeps its status until it is acted on, unless it is enlisting."""
    status = Status.COMMISSIONING if initial.enlisting else initial.status
    machine = site.add_machine(hostname, [initial.mac] if initial.mac else [])
    if not initial.mac:
        site.add_nic(machine, "eth0", machine.box.macs[0])
    site.place(machine, status)
    machine.previous_status = _PREVIOUS.get(status, Status.READY)
    usual_owner = None if status in _UNOWNED or initial.enlisting else "admin"
    machine.owner = initial.owner if "owner" in initial.model_fields_set else usual_owner
    machine.locked, machine.agent_name, machine.pod = initial.locked, initial.agent_name, initial.pod
    machine.description, machine.architecture = initial.description, initial.architecture
    machine.zone, machine.pool = site.group("zone", initial.zone).name, site.group("pool", initial.pool).name
    machine.domain = site.group("domain", initial.domain).name
    machine.tags = [site.group("tag", tag).name for tag in initial.tags]
    machine.power_state = "unknown" if status is Status.NEW else "off" if status in _POWERED_OFF else "on"
    bmc = {"power_address": f"bmc-{machine.system_id}.example.com", "power_user": "maas", "power_pass": "held-by-maas"}
    given = (bmc if initial.power_type == "ipmi" else {}) | initial.power_parameters
    site.set_power(machine, initial.power_type, with_defaults(initial.power_type, given))
    if (initial.commissioned and status not in _UNCOMMISSIONED) or initial.bond or initial.raid:
        machine.boot_method = "uefi"
        probe(site, machine)
    if initial.bond:
        _add_bond(site, machine)
    if initial.raid:
        _add_raid(site, machine)
    _add_os(site, machine, initial)
    machine.box.os_running = status is Status.DEPLOYED
    machine.error_description = initial.comment or ""
    if initial.commissioned:
        _add_results(site, machine)
    _add_history(site, machine, initial)
    if initial.enlisting:
        site.after(machine.box.hardware.seconds.commission, machine, lambda: _end_enlistment(site, machine))


def _add_bond(site: Site, machine: Machine) -> None:
    first = machine.interfaces[0]
    bond = Interface(site.next_id("interface"), "bond0", first.mac, "bond", first.vlan, first.links)
    bond.parents, bond.params = machine.interfaces[:2], {"bond_mode": "active-backup"}
    for parent in bond.parents:
        parent.links = []
    machine.interfaces.append(bond)


def _add_raid(site: Site, machine: Machine) -> None:
    storage = machine.storage
    while len(storage.disks) < 3:
        number = site.next_id("device")
        name = next(name for name in ("sda", "sdb", "sdc") if all(disk.name != name for disk in storage.disks))
        storage.devices.append(BlockDevice(number, name, 500 * 10**9, model="SIMDISK", serial=f"raid-{number}"))
    raid = Partitioner(storage, site.next_id).raid("md0", "raid-1", storage.disks[-2:])
    storage.provided_by(raid)[0].filesystem = Filesystem("ext4", mount_point="/srv")


def _add_os(site: Site, machine: Machine, initial: InitialMachine) -> None:
    if initial.osystem or initial.distro_series or (machine.status in _WITH_OS and initial.osystem is None):
        osystem, _, series = (initial.distro_series or site.config["default_distro_series"]).rpartition("/")
        machine.osystem, machine.distro_series = initial.osystem or osystem or "ubuntu", series
        machine.hwe_kernel = kernels(series)[0]
        if machine.status in (Status.TESTING, Status.FAILED_TESTING, Status.BROKEN):
            machine.previous_status = Status.DEPLOYED
        for link in (link for interface in machine.interfaces for link in interface.links):
            link.ip_address = link.subnet.take_address() if link.subnet else None


def _add_results(site: Site, machine: Machine) -> None:
    status = machine.status
    if status is Status.NEW:
        return
    site.begin_results(machine, Kind.COMMISSIONING, COMMISSIONING)
    if status not in _UNCOMMISSIONED:
        Boot(site, machine).queue_tests(ScriptOptions())
    if status in _WITH_OS:
        site.begin_results(machine, Kind.INSTALLATION, (INSTALL_LOG,))
    *earlier, last = machine.results
    failing = {
        Status.FAILED_COMMISSIONING: COMMISSIONING[0],
        Status.FAILED_TESTING: machine.box.hardware.failing_test or DEFAULT_TEST,
        Status.FAILED_DEPLOYMENT: INSTALL_LOG,
    }.get(status)
    for result in last.results:
        if result.name == failing:
            result.verdict, result.ended = Verdict.FAILED, site.wall
    under_way = status in (Status.COMMISSIONING, Status.TESTING, Status.DEPLOYING)
    for results in earlier if under_way else machine.results:
        results.settle(Verdict.ABORTED if status is Status.FAILED_COMMISSIONING else Verdict.PASSED, site.wall)


def _add_history(site: Site, machine: Machine, initial: InitialMachine) -> None:
    user = initial.owner or "admin"
    if machine.status is not Status.NEW and not initial.enlisting:  # a log without this has been pruned
        site.note(machine, "Node changed status", "From 'New' to 'Commissioning'", "DEBUG")
    if initial.held_data:
        site.note_request(machine, "User starting deployment", user)
        site.note(machine, "Node changed status", "From 'Deploying' to 'Deployed'", "DEBUG")
        site.note(machine, "Deployed")
    if initial.comment is not None:
        site.note_request(machine, "User marking node broken", user, initial.comment)


def _end_enlistment(site: Site, machine: Machine) -> None:
    probe(site, machine)
    machine.current[Kind.COMMISSIONING].settle(Verdict.PASSED, site.wall)
    machine.power_state = "off"
    site.note(machine, "New")
    site.move(machine, Status.NEW)
