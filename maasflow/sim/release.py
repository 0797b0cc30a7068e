"""Releases a machine: erases its disks, powers it off, and clears its deployment."""

from collections.abc import Callable
from functools import partial

from maasflow.sim.boot import Boot
from maasflow.sim.interfaces import NodeInterfaces
from maasflow.sim.machine import Machine
from maasflow.sim.network import release_addresses
from maasflow.sim.preflight import power_refused, require_image
from maasflow.sim.scripts import Kind, Verdict
from maasflow.sim.site import Site
from maasflow.sim.status import FAILURE_OF, Status


class Release:
    """One machine's release."""

    def __init__(self, site: Site, machine: Machine) -> None:
        self.site, self.machine, self.boot = site, machine, Boot(site, machine)
        self._move, self._note = partial(site.move, machine), partial(site.note, machine)

    def needs_power_off(self) -> bool:
        """True if MAAS must power the machine off through its BMC before it is Ready."""
        return self.machine.power_state != "off" and self.machine.power_type != "manual"

    def power_off(self, entry: str) -> None:
        """Start the release itself. `entry` is the scenario's outcome for this try, such as `ok` or `hang`."""
        machine, before = self.machine, self.machine.status
        self._move(Status.RELEASING)
        self._note("Releasing")
        self.boot.end_scripts(Verdict.ABORTED)
        machine.agent_name = ""
        self.forget_os()
        if not self.needs_power_off():
            self._finish_release()
        elif entry == "power-refused":
            self._move(before)
            if before in FAILURE_OF:
                self.boot.time_out()
            raise power_refused(machine, "off")
        elif entry == "hang":
            self.boot.time_out()
        else:
            failure = partial(self.boot.fail, "Power off for the node failed: Could not contact node's BMC.")
            self.site.after(self.boot.seconds.release, machine, failure if entry == "fail" else self._finish_release)

    def forget_os(self) -> None:
        """Clear the OS, the kernel and the installation result."""
        machine = self.machine
        machine.osystem, machine.distro_series, machine.hwe_kernel = "", "", None
        machine.current.pop(Kind.INSTALLATION, None)

    def _finish_release(self) -> None:
        machine = self.machine
        machine.power_state = "off"
        release_addresses(machine.interfaces)
        NodeInterfaces(self.site.network, machine).remove_temporary_bridges()
        machine.storage.restore_filesystems()
        commissioning = machine.current.get(Kind.COMMISSIONING)
        passed = commissioning and all(result.verdict is Verdict.PASSED for result in commissioning.results)
        self._move(Status.READY if passed else Status.NEW)
        self._note("Released")
        machine.annotations.clear()

    def erase(self, log_request: Callable[[str], None]) -> None:
        """Erase the disks, then release. `log_request` adds the event that names the user, once MAAS accepts."""
        machine = self.machine
        require_image(self.site)
        entry = machine.box.attempt("release")
        if entry == "power-refused":
            raise power_refused(machine, "on")
        log_request("User erasing disk")
        machine.power_state = "on"
        self._move(Status.DISK_ERASING)
        if entry == "hang":
            self.boot.time_out()
        else:
            failure = partial(self.boot.fail, "Failed to erase disks.")
            self.site.after(self.boot.seconds.erase, machine, failure if entry == "fail" else self._finish_erasing)

    def _finish_erasing(self) -> None:
        self.machine.box.erasures += 1
        self._note("Disks erased")
        # MAAS releases the machine itself, so this event names no user.
        self._note("User releasing node", level="DEBUG")
        self.power_off("ok")
