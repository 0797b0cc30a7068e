"""MAAS's stale save: it reads a machine, asks its BMC, and saves the whole row as it was before, with no event."""

from maasflow.sim.boot import Boot
from maasflow.sim.machine import Machine
from maasflow.sim.site import Site
from maasflow.sim.status import Status

_COLUMNS = (
    "previous_status",
    "owner",
    "agent_name",
    "osystem",
    "distro_series",
    "hwe_kernel",
    "ephemeral_deploy",
    "enable_hw_sync",
    "error_description",
)


def start_power_query(site: Site, machine: Machine) -> None:
    """Read the row just before a request, if the scenario's next `stale_save` is for the machine's status."""
    box, status, epoch = machine.box, machine.status, machine.epoch
    done = box.tries["stale_save"]
    if box.hardware.stale_save[done : done + 1] != (status,):
        return
    row = {name: getattr(machine, name) for name in _COLUMNS} | {"current": machine.current.copy()}

    def save() -> None:
        if machine.epoch == epoch or box.tries["stale_save"] != done:
            return
        box.tries["stale_save"] += 1
        booting = machine.status is Status.DEPLOYING
        site.place(machine, status)
        vars(machine).update(row, power_state="off")
        if booting:
            boot = Boot(site, machine)
            site.after(boot.seconds.deploy * 0.2, machine, lambda: boot.pxe_boot("power off"))

    site.always_after(box.hardware.seconds.query, machine, save)
