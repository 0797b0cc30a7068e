"""The status changes that a user can request, and MAAS's reasons to refuse them."""

from dataclasses import dataclass
from functools import partial

from maasflow.sim.bmc import BMC_ERRORS
from maasflow.sim.boot import Boot, ScriptOptions
from maasflow.sim.erase import EraseOptions, Erasure
from maasflow.sim.http import Refusal, invalid
from maasflow.sim.machine import Machine
from maasflow.sim.network import assign_addresses, release_addresses, unlink_all
from maasflow.sim.preflight import (
    check_hardware_sync,
    check_network,
    check_storage,
    choose_image,
    power_refused,
    require_image,
)
from maasflow.sim.release import Release
from maasflow.sim.scenario import POWER_FAULTS
from maasflow.sim.scripts import INSTALL_LOG, Kind, Verdict
from maasflow.sim.site import Site
from maasflow.sim.status import COMMISSIONABLE, FAILURE_OF, RELEASABLE, RESCUE, Status

# For each status that can be aborted: the event of the request, and that of its effect.
_ABORTS = {
    Status.COMMISSIONING: ("User aborting node commissioning", "Aborted commissioning"),
    Status.TESTING: ("User aborting node testing", "Aborted testing"),
    Status.DEPLOYING: ("User aborting deployment", "Aborted deployment"),
    Status.DISK_ERASING: ("User aborting disk erase", "Aborted disk erasing"),
}


@dataclass(frozen=True)
class DeployOptions:
    """The options of a request to deploy. An empty `series` or `kernel` is the default."""

    series: str
    kernel: str
    user_data: str | None
    agent_name: str
    ephemeral: bool
    hardware_sync: bool


class Lifecycle:
    """One user's request about one machine."""

    def __init__(self, site: Site, machine: Machine, user: str, comment: str = "") -> None:
        self.site, self.machine, self.user, self._comment = site, machine, user, comment
        self.boot = Boot(site, machine)
        self._release = Release(site, machine)
        self._move = partial(site.move, machine)
        self._note = partial(site.note, machine)
        self._log_request = partial(site.note_request, machine, user=user, comment=comment)

    def _require_power_type(self) -> None:
        if not self.machine.power_type:
            raise Refusal(400, "Unconfigured power type. Please configure the power type and try again.")

    def _attempt(self, stage: str) -> str:
        if self.site.now < self.machine.powering_off_until:
            self.boot.revert(self.user, self.machine.previous_status)
            raise power_refused(self.machine, "'cycle'")
        entry = self.machine.box.attempt(stage)
        if entry == "power-refused":
            self.boot.revert(self.user, self.machine.previous_status)
            raise power_refused(self.machine, "on")
        return entry

    def _attempt_power_off(self) -> str:
        """The outcome of a power-off that is no release. It uses a `release` try where that is about the BMC."""
        box = self.machine.box
        about_bmc = box.upcoming("release") in POWER_FAULTS or "bmc-dead" in box.hardware.release
        entry = box.attempt("release") if about_bmc else "ok"
        return entry if entry in POWER_FAULTS else "ok"

    def commission(self, options: ScriptOptions) -> None:
        """Start commissioning, which resets network and storage unless told to skip them."""
        machine = self.machine
        if machine.status not in COMMISSIONABLE:
            raise invalid("__all__", "Commission is not available because of the current state of the node.")
        self._require_power_type()
        require_image(self.site)
        self._log_request("User starting node commissioning")
        self._note("Commissioning")
        self.boot.queue_commissioning(options)
        self.boot.queue_tests(options)
        if not options.skip_storage:
            machine.storage.clear()
        if not options.skip_networking:
            unlink_all(machine.interfaces)
        machine.owner = self.user
        self._move(Status.COMMISSIONING)
        self.boot.commission(self._attempt("commission"), options)

    def test(self, options: ScriptOptions) -> None:
        """Start tests on their own."""
        machine = self.machine
        if machine.status in FAILURE_OF:
            raise invalid("__all__", "Test is not available because of the current state of the node.")
        if machine.status is Status.NEW and Kind.COMMISSIONING not in machine.current:
            raise Refusal(
                400,
                "Unable to start machine testing; this node has never been commissioned. "
                "Please use the 'Commission' action to commission & test this machine.",
            )
        if options.tests == ():
            raise invalid("testing_scripts", "No testing scripts were selected.")
        destructive = any(
            "destructive" in each.tags for each in self.site.region.scripts if each.name in (options.tests or ())
        )
        if destructive and Status.DEPLOYED in (machine.status, machine.previous_status):
            raise Refusal(400, "Unable to run destructive test while deployed!")
        require_image(self.site)
        self._log_request("User starting node testing")
        self._note("Testing")
        self.boot.queue_tests(options)
        machine.owner = machine.owner or self.user
        self._move(Status.TESTING)
        self.boot.bmc.hold_reply()
        self.boot.test()

    def allocate(self, agent_name: str) -> None:
        """Allocate a Ready machine."""
        self._log_request("User acquiring node")
        self.machine.owner, self.machine.agent_name = self.user, agent_name
        self._move(Status.ALLOCATED)

    def deploy(self, options: DeployOptions) -> None:
        """Start a deployment, allocating the machine first if it is Ready."""
        machine = self.machine
        if machine.status not in (Status.READY, Status.ALLOCATED):
            raise Refusal(409, f"Can't deploy a machine that is in the '{machine.status_name}' state")
        if machine.status is Status.READY and machine.owner not in (None, self.user):
            raise Refusal(409, "Can't allocate a machine belonging to another user.")
        image, kernel = choose_image(self.site, machine, options.series, options.kernel)
        if machine.status is Status.ALLOCATED and machine.owner is None:
            raise Refusal(409, "Can't start node: it hasn't been allocated.")
        if options.hardware_sync:
            check_hardware_sync(image)
        in_memory = options.ephemeral or not machine.storage.devices
        check_network(machine)
        if not (in_memory and (self.site.version >= (3, 5) or image.startswith("ubuntu/"))):
            check_storage(machine, image)
        require_image(self.site, "Deployment", image)
        if machine.status is Status.READY:
            self.allocate(options.agent_name)
        machine.osystem, machine.distro_series = image.split("/", 1)
        machine.hwe_kernel, machine.user_data = kernel, options.user_data
        machine.ephemeral_deploy = in_memory if self.site.version >= (3, 5) else options.ephemeral
        machine.enable_hw_sync = options.hardware_sync
        self._log_request("User starting deployment")
        if not in_memory:
            self.site.begin_results(machine, Kind.INSTALLATION, (INSTALL_LOG,))
        self._move(Status.DEPLOYING)
        self._note("Deploying")
        try:
            assign_addresses(machine.interfaces)
        except Refusal:
            self.boot.revert(self.user, Status.ALLOCATED)
            raise
        if self.boot.start_workflow():
            self.boot.install(self._attempt("deploy"))

    def release(self, options: EraseOptions) -> None:
        """Release a machine, and erase its disks if the request or the settings ask for it."""
        machine = self.machine
        if machine.status in (Status.READY, Status.RELEASING):
            return
        if machine.status not in RELEASABLE:
            raise Refusal(409, f"Machine cannot be released in its current state ('{machine.status_name}').")
        erasure = Erasure(self.site, machine, options)
        if erasure.wanted:
            erasure.start(self.user, self._log_request)
        else:
            self._log_request("User releasing node")
            self._release.power_off(machine.box.attempt("release") if self._release.needs_power_off() else "ok")

    def abort(self) -> None:
        """Stop the stage that is under way. The status changes only after the reply has been made."""
        machine, status = self.machine, self.machine.status
        if status not in _ABORTS:
            where = f"node {machine.system_id} is in state {status.label}"
            raise Refusal(409, f"Cannot abort in current state: {where}.")
        if status is Status.DEPLOYING and machine.owner is None:
            raise Refusal(500, "'NoneType' object has no attribute 'username'")
        request, effect = _ABORTS[status]
        self._log_request(request)
        self._note(effect)
        if status is Status.COMMISSIONING:
            machine.owner = None
        bmc = self.boot.bmc
        if bmc.holds_replies and (entry := self._attempt_power_off()) in BMC_ERRORS:
            bmc.raise_if_reported(entry, lambda: None)
        bmc.hold_reply()
        self.site.after(self.site.reply_delay, machine, self._finish_abort)

    def _finish_abort(self) -> None:
        machine = self.machine
        before_testing = Status.READY if machine.previous_status is Status.COMMISSIONING else machine.previous_status
        back = {
            Status.COMMISSIONING: Status.NEW,
            Status.TESTING: before_testing,
            Status.DEPLOYING: Status.ALLOCATED,
            Status.DISK_ERASING: Status.FAILED_DISK_ERASING,
        }[machine.status]
        if machine.status is Status.DEPLOYING:
            release_addresses(machine.interfaces)
        self.boot.end_scripts(Verdict.ABORTED)
        machine.end_workflow()
        machine.switch_off()
        self._move(back)

    def mark_broken(self) -> None:
        """Mark a machine Broken. The caller's own machine is released first, even if it is Deployed."""
        machine, before = self.machine, self.machine.status
        if machine.owner != self.user:
            raise Refusal(403)
        self._log_request("User marking node broken")
        if self.site.version < (3, 6):
            machine.owner = None
        powers_off = before in RELEASABLE and self._release.needs_power_off()
        entry = self._attempt_power_off() if powers_off else "ok"
        if powers_off and entry != "power-refused":
            self._release.begin()
        elif before in RELEASABLE:
            self._release.power_off(entry)
        self._move(Status.BROKEN)
        machine.error_description = self._comment
        if before not in RESCUE and before not in (Status.TESTING, Status.BROKEN):
            machine.previous_status = before
        if entry in BMC_ERRORS:
            self.boot.bmc.raise_if_reported(entry, partial(self._move, before))
        if powers_off:
            self.boot.bmc.power_off_in_background(entry)

    def mark_fixed(self) -> None:
        """Take a machine out of Broken: to Deployed if that was its previous status."""
        if self.machine.status is not Status.BROKEN:
            raise Refusal(409, "Can't mark a non-broken node as 'Ready'.")
        self._log_request("User marking node fixed")
        self._release.forget_os()
        self.machine.error_description = ""
        self._move(Status.DEPLOYED if self.machine.previous_status is Status.DEPLOYED else Status.READY)

    def override_failed_testing(self) -> None:
        """Accept a machine in spite of its tests."""
        if self.machine.status is not Status.FAILED_TESTING:
            raise Refusal(409, "Unable to override node status. Node is not in 'Failed testing' status.")
        self._log_request("User overrode 'Failed testing' status")
        self._move(Status.DEPLOYED if self.machine.osystem else Status.READY)

    def lock(self) -> None:
        """Protect a deployed machine from every write."""
        if self.machine.locked:
            raise Refusal(409, "Machine is already locked")
        if self.machine.status not in (Status.DEPLOYED, Status.DEPLOYING):
            raise Refusal(409, "Can't lock, node is not deployed or deploying")
        self._log_request("User locking node")
        self.machine.locked = True

    def unlock(self) -> None:
        """Unlock a machine."""
        if not self.machine.locked:
            raise Refusal(409, "Machine is not locked")
        self._log_request("User unlocking node")
        self.machine.locked = False

    def rescue_mode(self) -> None:
        """Boot a machine into an ephemeral system for a person to work in."""
        machine = self.machine
        if machine.status in FAILURE_OF or machine.status is Status.RESCUE_MODE:
            raise Refusal(409, f"Invalid transition: {machine.status_name} -> Entering rescue mode.")
        self._log_request("User starting rescue mode")
        machine.owner, machine.power_state = self.user, "on"
        self._move(Status.ENTERING_RESCUE_MODE)
        self._note("Entering rescue mode")
        self.site.after(
            self.boot.seconds.commission, machine, partial(self._end_rescue_step, "Rescue mode", Status.RESCUE_MODE)
        )

    def exit_rescue_mode(self) -> None:
        """Return a machine to the status that it had before the rescue."""
        machine = self.machine
        if machine.status not in RESCUE:
            raise Refusal(409, f"Invalid transition: {machine.status_name} -> Exiting rescue mode.")
        self._log_request("User stopping rescue mode")
        self._move(Status.EXITING_RESCUE_MODE)
        back = partial(self._end_rescue_step, "Exited rescue mode", machine.previous_status)
        self.site.after(self.boot.seconds.release, machine, back)

    def _end_rescue_step(self, event: str, status: Status) -> None:
        self._note(event)
        self._move(status)
        if status not in (Status.DEPLOYED, Status.RESCUE_MODE):
            self.machine.owner, self.machine.power_state = None, "off"
