"""Create, read, update and delete a machine."""

import json
import re
from typing import Any

from maasflow.sim.http import Record, Refusal, Reply, bad_choice, conflict, not_one_of
from maasflow.sim.lifecycle import Lifecycle
from maasflow.sim.machine import Machine
from maasflow.sim.power import DRIVERS, power_problem, with_defaults
from maasflow.sim.preflight import require_image
from maasflow.sim.routes.forms import REQUIRED, NodeForm
from maasflow.sim.routes.operations import MACHINE
from maasflow.sim.routes.script_options import read_script_options
from maasflow.sim.routing import ROUTER, Call
from maasflow.sim.status import Status

_POWER_PREFIX = "power_parameters_"
_CONFLICT_SECONDS = 15


class _Form(NodeForm):
    """The fields of a create or an update, checked in full before anything changes."""

    def __init__(self, call: Call, machine: Machine | None) -> None:
        super().__init__(call, machine)
        self.machine = machine
        self.settings |= {name: call.text(name) for name in ("description", "min_hwe_kernel") if name in call.fields}
        self.power_type = call.text("power_type") or (machine.power_type if machine else "")
        self.power = self._power()
        self._architecture()
        self._min_kernel()
        self.new_macs = [] if machine else self._macs()
        self.check()

    def _power(self) -> dict[str, Any]:
        call, machine = self.call, self.machine
        try:
            given = dict(json.loads(call.text("power_parameters") or "{}"))
        except (ValueError, TypeError):
            raise Refusal(400, {"power_parameters": ["Failed to parse JSON power_parameters"]}) from None
        for name, values in call.fields.lists():
            if name.startswith(_POWER_PREFIX):
                given[name.removeprefix(_POWER_PREFIX)] = values if name.endswith("_flags") else values[-1]
        unchecked = given.pop("skip_check", "false") != "false"
        kept = machine.power_parameters if machine else {}
        if machine and machine.power_type != self.power_type:  # the form keeps those that the new type has too
            kept = {name: value for name, value in kept.items() if name in DRIVERS.get(self.power_type, ())}
        elif machine and not given:
            return kept
        parameters = kept | given
        if not self.power_type:
            self.errors["power_type"] = ["Unconfigured power type. Please configure the power type and try again."]
        elif self.power_type not in DRIVERS:
            self.errors["power_type"] = [bad_choice(self.power_type)]
        if not unchecked and (problem := power_problem(self.power_type, parameters)):
            self.errors["power_parameters"] = [problem]
        return with_defaults(self.power_type, parameters)

    def _architecture(self) -> None:
        name, usable = self.call.text("architecture"), self.site.images.architectures
        if name:
            name = name if "/" in name else f"{name}/{self.call.text('subarchitecture') or 'generic'}"
            if name not in usable:
                self.errors["architecture"] = [not_one_of(name, "architecture", usable)]
        elif self.machine:
            return
        elif self.power_type != "ipmi":
            self.errors["architecture"] = [REQUIRED]
        self.settings["architecture"] = name

    def _min_kernel(self) -> None:
        if not self.machine and not self.settings.get("min_hwe_kernel"):
            self.settings["min_hwe_kernel"] = self.site.config["default_min_hwe_kernel"] or ""
        kernel = self.settings.get("min_hwe_kernel")
        if kernel and not re.fullmatch(r"(ga|hwe)-\d\d\.\d\d(-[a-z]+)*", kernel):
            self.errors["min_hwe_kernel"] = [f'No kernel matches ">={kernel}" requirement.']

    def _macs(self) -> list[str]:
        macs = self.macs()
        if not macs and "mac_addresses" not in self.errors and self.power_type != "ipmi":
            self.errors["mac_addresses"] = [REQUIRED]
            self.errors["power_type"] = [f"Can't set power type to {self.power_type} without network interfaces"]
        return macs

    def clashes(self) -> bool:
        """True if another machine has this BMC. MAAS reports that only after many seconds of retries."""
        unchanged = self.machine is not None and self.power is self.machine.power_parameters
        taken = not unchanged and self.site.bmc_is_taken(self.power_type, self.power, but=self.machine)
        self.call.cost += _CONFLICT_SECONDS if taken else 0
        return taken

    def save(self, machine: Machine) -> None:
        """Write the fields to a machine."""
        for name, value in self.settings.items():
            setattr(machine, name, value)
        self.site.rename(machine, self.hostname or machine.hostname)
        self.site.set_power(machine, self.power_type, self.power)


@ROUTER.add("POST", "machines/", cost=1.0)
def create(call: Call) -> Record | Reply:
    """Add a machine, and for an admin commission it, or with `deployed` take it as already running."""
    form = _Form(call, None)
    if form.clashes():
        return conflict()
    deployed = call.user.admin and call.flag("deployed")
    commission = call.user.admin and not deployed and call.flag("commission", default=True)
    try:
        options = read_script_options(call, None) if commission else None
    except Refusal:
        # MAAS drops the errors of the commissioning form, and the machine stays New.
        options = None
    if options:
        if not form.settings["architecture"] and call.site.version >= (3, 5):
            raise Refusal(500, "not enough values to unpack (expected 2, got 1)")
        require_image(call.site)
    machine = call.site.add_machine(form.hostname, form.new_macs)
    form.save(machine)
    if deployed:
        machine.owner, machine.box.os_running = call.user.name, True
        call.site.move(machine, Status.DEPLOYED)
    if options:
        Lifecycle(call.site, machine, call.user.name).commission(options)
    return call.record(machine)


@ROUTER.add("GET", MACHINE, cost=0.1)
def read(call: Call) -> Record:
    """One machine."""
    return call.record(call.machine())


@ROUTER.add("PUT", MACHINE, who="admin", cost=0.3)
def update(call: Call) -> Record | Reply:
    """Change the fields that are given, and keep the rest."""
    machine = call.machine(edit=True)
    form = _Form(call, machine)
    if form.clashes():
        return conflict()
    form.save(machine)
    return call.record(machine)


@ROUTER.add("DELETE", MACHINE, who="admin", cost=0.5)
def delete(call: Call) -> Reply:
    """Delete a machine in any status, whoever owns it."""
    call.site.remove_machine(call.machine(edit=True))
    return Reply(204)


@ROUTER.add("GET", MACHINE, "power_parameters", who="admin")
def power_parameters(call: Call) -> Record:
    """The power parameters, with the password in clear."""
    return call.machine().power_parameters
