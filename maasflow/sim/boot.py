"""What a box does once it is powered on: it commissions, tests, installs or erases, and may fail."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from maasflow.sim.inventory import probe
from maasflow.sim.machine import Machine
from maasflow.sim.network import release_addresses
from maasflow.sim.scripts import COMMISSIONING, DEFAULT_TEST, INSTALL_LOG, Kind, Result, ResultSet, Verdict
from maasflow.sim.site import Site
from maasflow.sim.status import FAILURE_OF, READY_AFTER_TESTING, Status

_BMC_ERRORS = {
    "bmc-unreachable": "Could not contact node's BMC: Connection timed out while performing power action.  "
    "Check BMC configuration and connectivity and try again.",
    "bmc-password": "Could not authenticate to node's BMC: Incorrect password.  Check BMC configuration and try again.",
}
_APT_ERROR = (
    "E: Failed to fetch http://archive.example.com/ubuntu/InRelease  Could not connect to archive.example.com:80\n"
    "E: Some index files failed to download. They have been ignored, or old ones used instead."
)
_DISK_ERROR = "An error occured handling {disk}: OSError - [Errno 5] Input/output error"
_CLOUD_INIT_ERROR = "'cloudinit' running modules for final"
_INSTALL_FAILED = "Installation failed (refer to the installation log for more information)."
# For each cause: the script that fails, and its output.
_COMMISSIONING_ERRORS = {
    "fail": (COMMISSIONING[0], "Job for lldpd.service failed because the control process exited with error code."),
    "mirror": (COMMISSIONING[0], _APT_ERROR),
    "storage": ("50-maas-01-commissioning", "Failed to retrieve storage information: Input/output error"),
}
# For each cause: the step of curtin that fails, and its log.
_INSTALL_ERRORS = {
    "fail": ("configuring storage", "Unexpected error while running command.\nExit code: 3"),
    "storage": ("configuring storage", _DISK_ERROR),
    "mirror": ("installing missing packages", _APT_ERROR),
    "encrypted": (
        "configuring storage",
        "Current device storage tree:\n{disk}\n`-- {disk}3\n    `-- dm-0 (crypt, crypto_LUKS)\n"
        "An error occured handling {disk}: OSError - [Errno 16] Device or resource busy: '/dev/{disk}'",
    ),
}


@dataclass(frozen=True)
class Order:
    """What a request to commission or test asked for. `tests` is None for the site's default; `disks` is by test."""

    tests: tuple[str, ...] | None = None
    disks: Mapping[str, list[str]] = field(default_factory=dict)
    skip_networking: bool = False
    skip_storage: bool = False
    skip_bmc_config: bool = False


class Boot:
    """The road of one machine from power-on to the end of a stage."""

    def __init__(self, site: Site, machine: Machine) -> None:
        self.site, self.machine, self.box = site, machine, machine.box
        self.seconds = machine.box.hardware.seconds
        self.note = partial(site.note, machine)

    def _after(self, seconds: float, change: Callable[[], None]) -> None:
        self.site.after(seconds, self.machine, change)

    def settle_scripts(self, verdict: Verdict) -> None:
        """End every script that is still to run."""
        for results in self.machine.current.values():
            results.settle(verdict, self.site.wall)

    def fail(self, why: str, scripts: Verdict = Verdict.FAILED) -> None:
        """MAAS gives up on the stage that the machine is in."""
        self.note("Marking node failed", why, "ERROR")
        self.settle_scripts(scripts)
        self.site.move(self.machine, FAILURE_OF[self.machine.status])

    def time_out(self) -> None:
        """Let MAAS's own timeout end the stage."""
        status = self.machine.status
        minutes = 5 if status is Status.RELEASING else self.site.config["node_timeout"]
        why = f"Node operation '{status.label}' timed out after {minutes:g} minutes."
        self._after(minutes * 60, lambda: self.fail(why, Verdict.ABORTED))

    def revert(self, user: str, status: Status) -> None:
        """MAAS could not drive the power, and puts the machine back. It keeps its owner."""
        what = f"Aborting {self.machine.status.name} and reverting to {status.name}."
        why = "Unable to power control the node. Please check power credentials."
        self.note("Failed to query node's BMC", f"({user}) - {what} {why}", "WARNING")
        self.settle_scripts(Verdict.ABORTED)
        release_addresses(self.machine.interfaces)
        owner = self.machine.owner
        self.site.move(self.machine, status)
        self.machine.owner = owner

    def _power_on(self, entry: str, seconds: float, purpose: str) -> bool:
        """Start the box, and say whether it gets as far as running MAAS's scripts."""
        machine, moment = self.machine, min(seconds / 10, 5)
        if entry in ("stay-new", "stay-allocated"):
            self._after(moment, partial(self.revert, machine.owner or "admin", machine.previous_status))
            return False
        if entry in _BMC_ERRORS:
            self._after(moment, partial(self._bmc_fails, f"Power on for the node failed: {_BMC_ERRORS[entry]}"))
            return False
        self.switch("on")
        if entry != "no-pxe":
            self._after(seconds * 0.2, partial(self._pxe_boot, purpose))
        if entry in ("no-pxe", "hang"):
            self.time_out()
            return False
        return True

    def switch(self, state: str) -> None:
        """Switch the power. The reply to the request still shows the old state."""
        self._after(0, partial(setattr, self.machine, "power_state", state))

    def _pxe_boot(self, purpose: str) -> None:
        self.machine.boot_method = "uefi"
        self.note("PXE Request", purpose, "DEBUG")
        self.note("Performing PXE boot")

    def _bmc_fails(self, why: str) -> None:
        self.machine.power_state = "error"
        self.note("Failed to power on node", why, "ERROR")
        self.fail(why)

    def _end_script(self, result: Result, verdict: Verdict, output: str) -> None:
        name = f"{result.name} on {result.disk.name}" if result.disk else result.name
        if verdict is Verdict.FAILED:
            self.note("Script", f"{name} failed")
        else:
            self.note("Script result", f"{name} changed status from '{result.verdict.label}' to 'Passed'", "DEBUG")
        result.verdict, result.output, result.ended = verdict, output + "\n", self.site.wall

    def _arrive(self, status: Status) -> None:
        self.note(status.label)
        self.site.move(self.machine, status)
        if status in (Status.READY, Status.NEW):
            self.machine.power_state = "off"

    def commission(self, entry: str, order: Order) -> None:
        """Boot into commissioning."""
        seconds = self.seconds.commission
        if self._power_on(entry, seconds, "commissioning"):
            self._after(seconds * 0.6, partial(self.note, "Gathering information"))
            self._after(seconds, partial(self._end_commissioning, entry, order))

    def _end_commissioning(self, entry: str, order: Order) -> None:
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
                self.settle_scripts(Verdict.ABORTED)
                self._arrive(Status.FAILED_COMMISSIONING)
                return
            self._end_script(result, Verdict.PASSED, "Done.")
        probe(self.site, machine, network=not order.skip_networking, storage=not order.skip_storage)
        if machine.power_type == "ipmi" and not order.skip_bmc_config:
            account = {"power_user": self.site.config["maas_auto_ipmi_user"], "power_pass": f"auto-{machine.system_id}"}
            self.site.set_power(machine, "ipmi", machine.power_parameters | account)
        if order.tests == ():
            self._arrive(Status.READY)
        else:
            self._spread_over_disks(machine.current[Kind.TESTING], order)
            self.site.move(machine, Status.TESTING)
            self.test()

    def queue_tests(self, order: Order) -> None:
        """Make the pending results of the tests that were asked for."""
        usual = tuple(dict.fromkeys((DEFAULT_TEST, self.box.hardware.failing_test or DEFAULT_TEST)))
        if tests := usual if order.tests is None else order.tests:
            self._spread_over_disks(self.site.begin_results(self.machine, Kind.TESTING, tests), order)

    def _spread_over_disks(self, results: ResultSet, order: Order) -> None:
        spread = []
        for result in results.results:
            wanted = order.disks.get(result.name)
            disks = [disk for disk in self.machine.storage.disks if not wanted or disk.name in wanted]
            if result.disk is None and "storage" in result.tags and disks:
                spread += [replace(result, id=self.site.next_id("result"), disk=disk) for disk in disks]
            else:
                spread.append(result)
        results.results = spread

    def test(self) -> None:
        """Run the tests that are queued."""
        entry = self.box.attempt("test")
        self.switch("on")
        # The damage is done at the start: an abort does not undo it.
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
            self._arrive(Status.FAILED_TESTING)
        elif previous in READY_AFTER_TESTING:
            self._arrive(Status.READY)
        elif previous is Status.FAILED_COMMISSIONING:
            self._arrive(Status.NEW)
        else:
            self.site.move(self.machine, previous)

    def install(self, entry: str) -> None:
        """Boot into the installer."""
        seconds = self.seconds.deploy
        if self._power_on(entry, seconds, "installation"):
            self._after(seconds * 0.4, self._start_curtin)
            self._after(seconds, partial(self._end_install, entry))

    def _start_curtin(self) -> None:
        self.note("Node installation", "'curtin' curtin command install", "DEBUG")
        self.machine.current[Kind.INSTALLATION].results[0].verdict = Verdict.RUNNING
        self.note("Script result", f"{INSTALL_LOG} changed status from 'Pending' to 'Running'", "DEBUG")
        self.note("Configuring storage")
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
            self.fail(_INSTALL_FAILED)
            return
        if entry in _INSTALL_ERRORS:
            step, error = _INSTALL_ERRORS[entry]
            self.note("Node installation failure", f"'curtin' {step}", "ERROR")
            self.note("Node installation failure", "'curtin' curtin command install", "ERROR")
            output = f"{error.format(disk=disk)}\ncurtin: Installation failed with exception"
            self._end_script(log, Verdict.FAILED, f"curtin: Installation started.\n{output}")
            self.fail(_INSTALL_FAILED)
            return
        self._end_script(log, Verdict.PASSED, "curtin: Installation started.\ncurtin: Installation finished.")
        self.note("Image Deployed", f"deployed {machine.osystem}/{machine.distro_series}/{machine.architecture}")
        self.site.move(machine, Status.DEPLOYED)
        self.note("Deployed")
        box.deployments += 1
