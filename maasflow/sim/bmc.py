"""A machine's BMC: how long a power command takes, and how each version of MAAS reports one that fails."""

from collections.abc import Callable

from maasflow.sim.http import Refusal
from maasflow.sim.machine import Machine
from maasflow.sim.site import Site
from maasflow.sim.status import FAILURE_OF

_NO_CONTACT = (
    "Could not contact node's BMC",
    "Connection timed out while performing power action.  Check BMC configuration and connectivity and try again.",
)
_NO_LOGIN = ("Could not authenticate to node's BMC", "Incorrect password.  Check BMC configuration and try again.")
# For each try at which the BMC fails: the kind of error, and the power driver's message.
BMC_ERRORS = {"bmc-dead": _NO_CONTACT, "bmc-unreachable": _NO_CONTACT, "bmc-password": _NO_LOGIN}
_TRIES = 3
_TRY_LIMIT = 300
_POLL_SECONDS = 300
_FIRST_POLL_SECONDS = 15


class Bmc:
    """Sends power commands to one machine. From MAAS 3.5 the request that caused a command waits for its end."""

    def __init__(self, site: Site, machine: Machine) -> None:
        self.site, self.machine = site, machine
        self._durations = machine.box.hardware.seconds
        self.holds_replies = site.version >= (3, 5)

    @property
    def seconds(self) -> float:
        """How long a command takes that the BMC answers."""
        if self._durations.power is not None:
            return self._durations.power
        return min(self._durations.release / 5, 4) if self.holds_replies else 0

    def seconds_to_fail(self, entry: str) -> float:
        """How long MAAS takes to give up on a command."""
        if entry != "bmc-dead":
            return self.seconds
        return min(self._durations.bmc, _TRY_LIMIT) * (_TRIES if self.holds_replies else 1)

    def hold_reply(self) -> None:
        """Make the current request wait for a command that the BMC answers, if this version does."""
        if self.holds_replies and self.machine.power_type != "manual":
            self.site.reply_delay = self.seconds

    def raise_if_reported(self, entry: str, undo: Callable[[], None], instead: Refusal | None = None) -> None:
        """Fail the current request for a failed command, unless MAAS replies before it knows of the failure.

        `undo` runs when the command ends, whatever has been done to the machine by then. `instead` is an error
        that MAAS meets while undoing, and that takes the place of the command's own.
        """
        site, machine = self.site, self.machine
        if machine.box.hardware.routed_bmc:
            undo()
            raise instead or Refusal(503, f"No rack controllers can access the BMC of node {machine.hostname}")
        if not self.holds_replies:
            return

        def give_up() -> None:
            undo()
            self.fail_next_poll(entry)

        site.reply_delay = self.seconds_to_fail(entry)
        if machine.power_state == "unknown":
            site.always_after(site.reply_delay / 2, machine, lambda: self._note_failed_poll(entry))
        site.always_after(site.reply_delay, machine, give_up)
        raise instead or Refusal(500, "ExitError: exit status 1")

    def fail_next_poll(self, entry: str) -> None:
        """Let the rack's next poll of the power state fail. From 3.5 nothing else shows the BMC's own error."""

        def poll() -> None:
            self.machine.power_state = "error"
            self._note_failed_poll(entry)

        never_polled = self.machine.power_state == "unknown"
        self.site.after(_FIRST_POLL_SECONDS if never_polled else _POLL_SECONDS, self.machine, poll)

    def _note_failed_poll(self, entry: str) -> None:
        self.site.note(self.machine, "Failed to query node's BMC", BMC_ERRORS[entry][1], "WARNING")

    def report_failure(self, entry: str, state: str) -> str:
        """Log a failed command as MAAS 3.4's rack does, and return the message."""
        why = f"Power {state} for the node failed: {': '.join(BMC_ERRORS[entry])}"
        self.machine.power_state = "error"
        self.site.note(self.machine, f"Failed to power {state} node", why, "ERROR")
        return why

    def power_off_in_background(self, entry: str) -> None:
        """Power off with no change of status. Until that ends, MAAS 3.4 refuses to power the machine on."""
        site, machine = self.site, self.machine
        seconds = self.seconds_to_fail(entry)

        def end() -> None:
            if entry in BMC_ERRORS:
                self.report_failure(entry, "off")
            elif machine.status not in FAILURE_OF:
                machine.switch_off()

        self.hold_reply()
        if seconds and not self.holds_replies:
            machine.powering_off_until = site.now + seconds
            site.always_after(0, machine, lambda: site.note(machine, "Powering off"))
        site.always_after(seconds, machine, end)
