"""Erases a machine's disks on release, in the way that each version of MAAS takes from the request and its settings."""

from collections.abc import Callable
from dataclasses import dataclass

from maasflow.sim.bmc import BMC_ERRORS
from maasflow.sim.http import Refusal
from maasflow.sim.machine import Machine
from maasflow.sim.preflight import power_refused, require_image
from maasflow.sim.release import Release
from maasflow.sim.site import Site
from maasflow.sim.status import FAILURE_OF, Status

_AFTER_ERASING = frozenset({Status.BROKEN, Status.FAILED_DISK_ERASING, Status.READY, Status.RELEASING})


@dataclass(frozen=True)
class EraseOptions:
    """The flags of a request to release. None is a flag that was not sent."""

    erase: bool = False
    secure: bool | None = None
    quick: bool | None = None


class Erasure:
    """The erasure, if any, that one request to release leads to.

    On 3.4, `erase` or the site's `enable_disk_erasing_on_release` starts one. From 3.5, so do the other two flags.
    A disk gets a secure erase if that is on and the disk has it; else a quick erase if that is on; else zeros.
    """

    def __init__(self, site: Site, machine: Machine, options: EraseOptions) -> None:
        self.site, self.machine, self._options = site, machine, options
        self._release = Release(site, machine)
        self._boot = self._release.boot
        self._by_site = bool(site.config["enable_disk_erasing_on_release"])
        by_script = site.version >= (3, 5)
        asked = options.erase or (by_script and bool(options.secure or options.quick))
        self.wanted = asked or self._by_site
        # MAAS then lists its script twice, and shows Disk erasing only for a list of one.
        self._status = Status.RELEASING if by_script and asked and self._by_site else Status.DISK_ERASING
        self._secure, self._quick = self._script_flags() if by_script else self._flags_over_settings()

    def _flags_over_settings(self) -> tuple[bool, bool]:
        secure, quick, config = self._options.secure, self._options.quick, self.site.config
        return (
            config["disk_erase_with_secure_erase"] if secure is None else secure,
            config["disk_erase_with_quick_erase"] if quick is None else quick,
        )

    def _script_flags(self) -> tuple[bool, bool]:
        # The script runner passes the flag of every parameter that is present, even a false one. Both are present
        # unless the request has set one of them and the site does not overwrite them.
        secure, quick = bool(self._options.secure), bool(self._options.quick)
        return (secure, quick) if (secure or quick) and not self._by_site else (True, True)

    def start(self, user: str, log_request: Callable[[str], None]) -> None:
        """Erase the disks, then release. `log_request` adds the event that names the user, once MAAS accepts."""
        site, machine, boot = self.site, self.machine, self._boot
        before, seconds = machine.status, boot.seconds.erase
        require_image(site)
        entry = machine.box.attempt("release")
        if entry == "power-refused":
            raise power_refused(machine, "on")
        log_request("User erasing disk" if self._status is Status.DISK_ERASING else "User releasing node")
        site.move(machine, self._status)
        if entry in BMC_ERRORS:
            self._raise_if_reported(entry, user, before)
            boot.fail_by_bmc(entry, "on", boot.bmc.seconds_to_fail(entry))
            return
        boot.bmc.hold_reply()
        machine.power_state, machine.box.os_running = "on", False
        if entry == "polled-off" and self._status is Status.RELEASING:
            site.after(seconds * 0.1, machine, self._release.finish)
            return
        if site.version >= (3, 5):
            site.after(seconds * 0.2, machine, lambda: boot.pxe_boot("commissioning"))
        if entry == "hang":
            boot.time_out()
        else:
            site.after(seconds, machine, self._fail if entry == "fail" else self._finish)

    def _raise_if_reported(self, entry: str, user: str, before: Status) -> None:
        # MAAS tries to put the old status back. If its own rules forbid that, the event about the BMC is rolled back.
        allowed = self._status is Status.RELEASING or before in _AFTER_ERASING

        def undo() -> None:
            if allowed:
                self._boot.revert(user, before)
            self.site.move(self.machine, FAILURE_OF[self._status])

        instead = None if allowed else Refusal(409, f"Invalid transition: Disk erasing -> {before.label}.")
        self._boot.bmc.raise_if_reported(entry, undo, instead)

    def _fail(self) -> None:
        if self._status is Status.RELEASING:
            self._boot.note("Script", "wipe-disks failed")
            self._boot.fail("Failed to release machine.")
        else:
            self._boot.fail("Failed to erase disks.")

    def _finish(self) -> None:
        box, note = self.machine.box, self._boot.note
        box.erasures += 1
        otherwise = "quick" if self._quick else "zeroed"
        box.erased = {
            box.name_of(name): "secure" if self._secure and disk.secure_erase else otherwise
            for name, disk in box.hardware.disks.items()
        }
        if self._status is Status.RELEASING:
            note("Script result", "wipe-disks changed status from 'Pending' to 'Passed'", "DEBUG")
            note("Release scripts executed successfully.")
        else:
            note("Disks erased")
        # MAAS releases the machine itself, so this event names no user.
        note("User releasing node", level="DEBUG")
        self._release.power_off("ok")
