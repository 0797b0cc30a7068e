"""Simulates a machine after power-on: it commissions, tests, installs or erases, and may fail."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from maasflow.sim.bmc import BMC_ERRORS, Bmc
from maasflow.sim.installer import APT_ERROR, INSTALL_ERRORS, INSTALL_FAILED, fail_installation, replay
from maasflow.sim.machine import Machine
from maasflow.sim.network import release_addresses, unlink_all
from maasflow.sim.partitioner import LayoutOptions, Partitioner, lay_out
from maasflow.sim.region import Script
from maasflow.sim.scripts import COMMISSIONING, DEFAULT_TEST, INSTALL_LOG, Kind, Result, ResultSet, Verdict
from maasflow.sim.site import Site
from maasflow.sim.status import FAILURE_OF, READY_AFTER_TESTING, Status
from maasflow.sim.storage import BlockDevice

_CLOUD_INIT_ERROR = "'cloudinit' running modules for final"
# For each cause: the script that fails, and its output.
_COMMISSIONING_ERRORS = {
    "fail": (COMMISSIONING[0], "Job for lldpd.service failed because the control process exited with error code."),
    "mirror": (COMMISSIONING[0], APT_ERROR),
    "storage": ("50-maas-01-commissioning", "Failed to retrieve storage information: Input/output error"),
}


@dataclass(frozen=True)
class ScriptOptions:
    """The options of a request to commission or test. `tests` is None for the default; `disks` is by test."""

    tests: tuple[str, ...] | None = None
    disks: Mapping[str, list[str]] = field(default_factory=dict)
    skip_networking: bool = False
    skip_storage: bool = False
    skip_bmc_config: bool = False
    commissioning: tuple[str, ...] | None = None  # beside the built-in scripts; None for all that run by default
    parameters: Mapping[str, dict[str, str]] = field(default_factory=dict)  # by script


class Boot:
    """Takes one machine from power-on to the end of commissioning, testing or deployment."""

    def __init__(self, site: Site, machine: Machine) -> None:
        self.site, self.machine, self.box = site, machine, machine.box
        self.seconds = machine.box.hardware.seconds
        self.note = partial(site.note, machine)
        self.bmc = Bmc(site, machine)

    @property
    def _in_workflow(self) -> bool:
        """True during a deployment from MAAS 3.6, whose workflow has the power commands and the time limit."""
        return self.site.version >= (3, 6) and self.machine.status is Status.DEPLOYING

    def _after(self, seconds: float, change: Callable[[], None]) -> None:
        self.site.after(seconds, self.machine, change)

    def end_scripts(self, verdict: Verdict) -> None:
        """End every script that is pending or running."""
        for results in self.machine.current.values():
            results.settle(verdict, self.site.wall)

    def fail(self, why: str, scripts: Verdict = Verdict.FAILED) -> None:
        """Move the machine to the failed status of its current stage."""
        self.note("Marking node failed", why, "ERROR")
        self.end_scripts(scripts)
        self.machine.error_description = why
        self.machine.end_workflow()
        self.site.move(self.machine, FAILURE_OF[self.machine.status])

    def time_out(self) -> None:
        """Let MAAS's own timeout end the stage."""
        if self._in_workflow:
            return
        status = self.machine.status
        minutes = 5 if status is Status.RELEASING else self.site.config["node_timeout"]
        why = f"Node operation '{status.label}' timed out after {minutes:g} minutes."
        self._after(minutes * 60, lambda: self.fail(why, Verdict.ABORTED))

    def start_workflow(self) -> bool:
        """Set a deployment's time limit, from MAAS 3.6. False if an earlier workflow lives, so that none starts."""
        if not self._in_workflow:
            return True
        machine, now = self.machine, self.site.now
        starts = machine.workflow_until <= now
        if starts:
            machine.workflow_until = now + 2 * 60 * self.site.config["node_timeout"]
        self._after(machine.workflow_until - now, partial(self._fail_workflow, "time-out during deployment"))
        return starts

    def _fail_workflow(self, why: str) -> None:
        if self.site.version == (3, 6):
            self.machine.end_workflow()
            self.site.place(self.machine, Status.FAILED_DEPLOYMENT)
            self.machine.previous_status = Status.DEPLOYING
        else:
            self.fail(why)

    def revert(self, user: str, status: Status) -> None:
        """Return the machine to its previous status after a failed power action. It keeps its owner."""
        what = f"Aborting {self.machine.status.name} and reverting to {status.name}."
        why = "Unable to power control the node. Please check power credentials."
        self.note("Failed to query node's BMC", f"({user}) - {what} {why}", "WARNING")
        self.end_scripts(Verdict.ABORTED)
        release_addresses(self.machine.interfaces)
        self.machine.end_workflow()
        owner = self.machine.owner
        self.site.move(self.machine, status)
        self.machine.owner = owner

    def _power_on(self, entry: str, seconds: float, purpose: str) -> bool:
        """Power the machine on. True if it gets as far as running MAAS's scripts."""
        machine, moment = self.machine, min(seconds / 10, 5)
        revert = partial(self.revert, machine.owner or "admin", machine.previous_status)
        if entry in BMC_ERRORS and self._in_workflow:
            self._after(self.bmc.seconds_to_fail(entry), partial(self._lose_bmc, entry))
            return False
        if entry in BMC_ERRORS:
            self.bmc.raise_if_reported(entry, revert)
            self.fail_by_bmc(entry, "on", self.bmc.seconds_to_fail(entry) if entry == "bmc-dead" else moment)
            return False
        if not self._in_workflow:
            self.bmc.hold_reply()
        if entry in ("stay-new", "stay-allocated"):
            self._after(moment, revert)
            return False
        self._switch_on()
        if entry == "replay":
            self._after(seconds, partial(replay, self.site, machine))
            return False
        if entry != "no-pxe":
            self._after(seconds * 0.2, partial(self.pxe_boot, purpose))
        if entry == "hang":
            self._after(seconds * 0.3, partial(self.note, f"Node {purpose}", _CLOUD_INIT_ERROR, "DEBUG"))
        if entry in ("no-pxe", "no-metadata", "hang"):
            self.time_out()
            return False
        return True

    def _switch_on(self) -> None:
        """Power on, or restart. The reply to the request still shows the old state."""
        self.box.os_running = False
        self._after(0, partial(setattr, self.machine, "power_state", "on"))

    def pxe_boot(self, purpose: str) -> None:
        """Log the machine's request to boot from the network."""
        if self.machine.interfaces:  # MAAS finds the record by its MAC; without one, the server enlists
            self.machine.boot_method = "uefi"
        self.note("PXE Request", purpose, "DEBUG")
        self.note("Performing PXE boot")

    def fail_by_bmc(self, entry: str, state: str, seconds: float) -> None:
        """Fail the stage as MAAS 3.4 does, once its rack has given up on a power command."""
        self._after(seconds, lambda: self.fail(self.bmc.report_failure(entry, state)))

    def _lose_bmc(self, entry: str) -> None:
        self._fail_workflow("Activity task failed")
        self.bmc.fail_next_poll(entry)

    def _end_script(self, result: Result, verdict: Verdict, output: str) -> None:
        name = f"{result.name} on {result.disk.name}" if result.disk else result.name
        if verdict is Verdict.FAILED:
            self.note("Script", f"{name} failed")
        else:
            self.note("Script result", f"{name} changed status from '{result.verdict.label}' to 'Passed'", "DEBUG")
        result.verdict, result.output, result.ended = verdict, output + "\n", self.site.wall

    def _finish_in(self, status: Status) -> None:
        self.note(status.label)
        self.site.move(self.machine, status)
        if status in (Status.READY, Status.NEW):
            self.machine.power_state = "off"

    def commission(self, entry: str, options: ScriptOptions) -> None:
        """Boot into commissioning."""
        seconds = self.seconds.commission
        if self._power_on(entry, seconds, "commissioning"):
            self._after(seconds * 0.6, partial(self.note, "Gathering information"))
            self._after(seconds, partial(self._end_commissioning, entry, options))

    def _end_commissioning(self, entry: str, options: ScriptOptions) -> None:
        machine = self.machine
        if entry == "cloud-init":
            self.note("Node commissioning failure", _CLOUD_INIT_ERROR, "ERROR")
            hint = "refer to the event log for more information"
            self.fail(f"Commissioning failed, cloud-init reported a failure ({hint})", Verdict.ABORTED)
            machine.owner = None
            return
        failing, output = _COMMISSIONING_ERRORS.get(entry, ("", ""))
        for result in machine.current[Kind.COMMISSIONING].results:
            if result.name == failing:
                self._end_script(result, Verdict.FAILED, output)
                self.end_scripts(Verdict.ABORTED)
                self._finish_in(Status.FAILED_COMMISSIONING)
                return
            self._end_script(result, Verdict.PASSED, "Done.")
        probe(self.site, machine, network=not options.skip_networking, storage=not options.skip_storage)
        if machine.power_type == "ipmi" and not options.skip_bmc_config:
            account = {"power_user": self.site.config["maas_auto_ipmi_user"], "power_pass": f"auto-{machine.system_id}"}
            self.site.set_power(machine, "ipmi", machine.power_parameters | account)
        if options.tests == ():
            self._finish_in(Status.READY)
        else:
            self._spread_over_disks(machine.current[Kind.TESTING], options)
            self.site.move(machine, Status.TESTING)
            self.test()

    def _uploaded(self, kind: Kind) -> list[Script]:
        return [script for script in self.site.region.scripts if script.kind is kind and not script.built_in]

    def queue_commissioning(self, options: ScriptOptions) -> None:
        """Make the pending results of the built-in commissioning scripts, and of those that were asked for."""
        usual = [script.name for script in self._uploaded(Kind.COMMISSIONING) if "noauto" not in script.tags]
        names = dict.fromkeys((*COMMISSIONING, *(usual if options.commissioning is None else options.commissioning)))
        for result in self.site.begin_results(self.machine, Kind.COMMISSIONING, tuple(names)).results:
            result.parameters = options.parameters.get(result.name, {})

    def queue_tests(self, options: ScriptOptions) -> None:
        """Make the pending results of the tests that were asked for."""
        tagged = (script.name for script in self._uploaded(Kind.TESTING) if "commissioning" in script.tags)
        usual = tuple(dict.fromkeys((DEFAULT_TEST, self.box.hardware.failing_test or DEFAULT_TEST, *tagged)))
        if tests := usual if options.tests is None else options.tests:
            self._spread_over_disks(self.site.begin_results(self.machine, Kind.TESTING, tests), options)

    def _spread_over_disks(self, results: ResultSet, options: ScriptOptions) -> None:
        spread = []
        for result in results.results:
            result.parameters = options.parameters.get(result.name, {})
            wanted = options.disks.get(result.name)
            disks = [disk for disk in self.machine.storage.disks if not wanted or disk.name in wanted]
            if result.disk is None and "storage" in result.tags and disks:
                spread += [replace(result, id=self.site.next_id("result"), disk=disk) for disk in disks]
            else:
                spread.append(result)
        results.results = spread

    def test(self) -> None:
        """Run the tests that are queued."""
        entry = self.box.attempt("test")
        self._switch_on()
        # A destructive test wipes the disk when it starts, so an abort does not save the data.
        for result in self.machine.current[Kind.TESTING].results:
            if result.disk and "destructive" in result.tags:
                self.box.wiped.append(result.disk.name)
                self.box.wiped_serials.add(result.disk.serial)
        if entry == "hang":
            self.time_out()
        else:
            self._after(self.seconds.test, partial(self._end_tests, entry))

    def _end_tests(self, entry: str) -> None:
        results = self.machine.current[Kind.TESTING].results
        failing = (self.box.hardware.failing_test or results[0].name) if entry == "fail" else None
        for result in results:
            if result.name == failing:
                where = f" on /dev/{result.disk.name}" if result.disk else ""
                self._end_script(result, Verdict.FAILED, f"FAILURE: {result.name} found errors{where}.")
            else:
                self._end_script(result, Verdict.PASSED, "SUCCESS")
        previous = self.machine.previous_status
        if any(result.verdict is Verdict.FAILED for result in results):
            self._finish_in(Status.FAILED_TESTING)
        elif previous in READY_AFTER_TESTING:
            self._finish_in(Status.READY)
        elif previous is Status.FAILED_COMMISSIONING:
            self._finish_in(Status.NEW)
        else:
            self.site.move(self.machine, previous)
            self.box.os_running = previous is Status.DEPLOYED

    def install(self, entry: str) -> None:
        """Boot into the installer."""
        seconds = self.seconds.deploy
        if self.machine.in_memory:
            if self._power_on(entry, seconds, "ephemeral"):
                self._after(seconds, partial(self._end_boot_to_memory, entry))
        elif self._power_on(entry, seconds, "installation"):
            self._after(seconds * 0.4, self._start_curtin)
            self._after(seconds, partial(self._end_install, entry))

    def _end_boot_to_memory(self, entry: str) -> None:
        if entry == "ok":
            self._finish_deployment()
        else:
            self.note("Node installation failure", _CLOUD_INIT_ERROR, "ERROR")
            self.fail(INSTALL_FAILED)

    def _start_curtin(self) -> None:
        self.note("Node installation", "'curtin' curtin command install", "DEBUG")
        self.machine.current[Kind.INSTALLATION].results[0].verdict = Verdict.RUNNING
        self.note("Script result", f"{INSTALL_LOG} changed status from 'Pending' to 'Running'", "DEBUG")
        self.note("Configuring storage")
        # MAAS has curtin wipe the superblock of every physical disk, also of those that the layout does not use.
        self.box.superblocks_wiped.update(disk.serial for disk in self.machine.storage.disks)
        self.note("Node installation", "'curtin' configuring storage", "DEBUG")

    def _end_install(self, entry: str) -> None:
        machine, box = self.machine, self.box
        log = machine.current[Kind.INSTALLATION].results[0]
        boot_disk = machine.storage.boot_disk
        disk, serial = (boot_disk.name, boot_disk.serial) if boot_disk else ("sda", None)
        if box.hardware.encrypted_disks and serial not in box.wiped_serials and not box.erasures:
            entry = "encrypted"
        if entry == "cloud-init":
            self.note("Node installation failure", _CLOUD_INIT_ERROR, "ERROR")
            self.fail(INSTALL_FAILED)
            return
        if entry in INSTALL_ERRORS:
            fail_installation(self.site, machine, INSTALL_ERRORS[entry], disk, self.fail)
            return
        self._end_script(log, Verdict.PASSED, "curtin: Installation started.\ncurtin: Installation finished.")
        self._finish_deployment()

    def _finish_deployment(self) -> None:
        machine, box = self.machine, self.box
        machine.end_workflow()
        box.os_running = True
        self.note("Image Deployed", f"deployed {machine.osystem}/{machine.distro_series}/{machine.architecture}")
        self.site.move(machine, Status.DEPLOYED)
        self.note("Deployed")
        box.deployments += 1


def probe(site: Site, machine: Machine, *, network: bool = True, storage: bool = True) -> None:
    """Record the NICs and disks that commissioning finds, with MAAS's default configuration on them."""
    machine.probed = machine.box.hardware
    machine.architecture = machine.architecture or "amd64/generic"
    if network:
        _find_nics(site, machine)
    if storage:
        _find_disks(site, machine)


def _find_nics(site: Site, machine: Machine) -> None:
    unlink_all(machine.interfaces)
    machine.interfaces = [interface for interface in machine.interfaces if interface.type == "physical"]
    known = {interface.mac: interface for interface in machine.interfaces}
    subnet = site.network.boot_subnet
    for name, mac in machine.box.nics().items():
        if site.by_mac.get(mac, machine) is not machine:
            continue
        interface = known.get(mac) or site.add_nic(machine, name, mac)
        nic = machine.box.nic(name)
        interface.name, interface.probed, interface.enabled = machine.box.name_of(name), nic, True
        if interface is machine.boot_interface:
            continue
        if nic.link == "down":
            interface.vlan = None
        else:
            unplaced = machine.box.hardware.unplaced_nics
            interface.vlan = interface.vlan or (site.network.add_fabric() if unplaced else subnet.vlan)
            site.network.link(interface, "link_up")
    if machine.boot_interface:
        machine.boot_interface.vlan = subnet.vlan
        site.network.link(machine.boot_interface, "auto", subnet)


def _find_disks(site: Site, machine: Machine) -> None:
    storage, box = machine.storage, machine.box
    stem = box.macs[0].replace(":", "")
    # MAAS knows a disk by its serial, and meets new ones in the order of their names.
    known = {disk.serial: disk for disk in storage.disks}
    places = {name: place for place, name in enumerate(box.hardware.disks)}
    for name in sorted(places, key=lambda name: places.get(box.name_of(name), places[name])):
        disk = box.hardware.disks[name]
        serial = disk.serial or f"{stem}-{name}"
        if serial in known:
            known[serial].name, known[serial].tags = box.name_of(name), [*disk.tags]
        else:
            number = site.next_id("device")
            storage.devices.append(BlockDevice(number, box.name_of(name), disk.size, disk.model, serial, [*disk.tags]))
    storage.boot_disk = storage.boot_disk or next(iter(storage.disks), None)
    layout, uefi = site.config["default_storage_layout"], machine.boot_method == "uefi"
    lay_out(Partitioner(storage, site.next_id), layout, LayoutOptions(), uefi=uefi)
