"""Releases a machine: powers it off, and clears its deployment."""

from functools import partial

from maasflow.sim.bmc import BMC_ERRORS
from maasflow.sim.boot import Boot
from maasflow.sim.interfaces import NodeInterfaces
from maasflow.sim.machine import Machine
from maasflow.sim.network import release_addresses
from maasflow.sim.preflight import power_refused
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

    def begin(self) -> None:
        """Move to Releasing and forget the deployment, which MAAS does before it asks the BMC."""
        machine = self.machine
        if machine.status is Status.DEPLOYING:
            machine.end_workflow()
        self._move(Status.RELEASING)
        self._note("Releasing")
        self.boot.end_scripts(Verdict.ABORTED)
        machine.agent_name, machine.enable_hw_sync = "", False
        if self.site.version < (3, 5):
            machine.ephemeral_deploy = False
        self.forget_os()

    def power_off(self, entry: str) -> None:
        """Release without erasing. `entry` is the scenario's outcome for this try, such as `ok` or `hang`."""
        machine, before, bmc = self.machine, self.machine.status, self.boot.bmc
        self.begin()
        if not self.needs_power_off():
            self.finish()
        elif entry == "power-refused":
            self._move(before)
            if before in FAILURE_OF:
                self.boot.time_out()
            raise power_refused(machine, "off")
        elif entry in BMC_ERRORS:
            bmc.raise_if_reported(entry, partial(self._move, before))
            self.boot.fail_by_bmc(entry, "off", bmc.seconds_to_fail(entry))
        elif entry == "hang":
            bmc.hold_reply()
            self.boot.time_out()
        else:
            bmc.hold_reply()
            failure = partial(self.boot.fail, "Power off for the node failed: Could not contact node's BMC.")
            seconds = bmc.seconds if bmc.holds_replies else self.boot.seconds.release
            self.site.after(seconds, machine, failure if entry == "fail" else self.finish)

    def forget_os(self) -> None:
        """Clear the OS, the kernel and the installation result."""
        machine = self.machine
        machine.osystem, machine.distro_series, machine.hwe_kernel = "", "", None
        machine.current.pop(Kind.INSTALLATION, None)

    def finish(self) -> None:
        """Free the machine: it is Ready if its last commissioning passed, and New if not."""
        machine = self.machine
        machine.switch_off()
        release_addresses(machine.interfaces)
        NodeInterfaces(self.site.network, machine).remove_temporary_bridges()
        machine.storage.restore_filesystems()
        commissioning = machine.current.get(Kind.COMMISSIONING)
        passed = commissioning and all(result.verdict is Verdict.PASSED for result in commissioning.results)
        self._move(Status.READY if passed else Status.NEW)
        self._note("Released")
        machine.annotations.clear()
