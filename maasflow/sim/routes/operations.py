"""The operations that move a machine from status to status."""

import re
from base64 import b64decode
from collections.abc import Callable
from dataclasses import replace

from maasflow.sim.erase import EraseOptions
from maasflow.sim.http import Record, Refusal
from maasflow.sim.lifecycle import DeployOptions, Lifecycle
from maasflow.sim.machine import Machine
from maasflow.sim.routes.constraints import first_match
from maasflow.sim.routes.script_options import read_script_options
from maasflow.sim.routing import ROUTER, Call
from maasflow.sim.stale_save import start_power_query

MACHINE = "machines/<system_id>/"


def _lifecycle(call: Call, machine: Machine | None = None) -> Lifecycle:
    comment = call.text("comment") or call.text("error_description")
    machine = machine or call.machine(edit=True)
    start_power_query(call.site, machine)
    return Lifecycle(call.site, machine, call.user.name, comment)


@ROUTER.add("POST", MACHINE, "commission", who="admin", cost=0.8)
def commission(call: Call) -> Record:
    """Commission, then test."""
    lifecycle = _lifecycle(call)
    options = read_script_options(call, lifecycle.machine)
    # When MAAS finds the disks anew, it queues each storage test again for all of them.
    lifecycle.commission(options if options.skip_storage else replace(options, disks={}))
    return call.record(lifecycle.machine)


@ROUTER.add("POST", MACHINE, "test", who="admin", cost=0.5)
def test(call: Call) -> Record:
    """Test without commissioning."""
    lifecycle = _lifecycle(call)
    lifecycle.test(read_script_options(call, lifecycle.machine))
    return call.record(lifecycle.machine)


@ROUTER.add("POST", "machines/", "allocate", cost=0.4)
def allocate(call: Call) -> Record:
    """Allocate the first Ready machine that meets the constraints."""
    machine = first_match(call)
    if machine.owner not in (None, call.user.name):
        raise Refusal(500)
    if not call.flag("dry_run"):
        _lifecycle(call, machine).allocate(call.text("agent_name"))
    return call.record(machine) | {"constraints_by_type": {}}


def _user_data(call: Call) -> str | None:
    if "user_data" not in call.fields:
        return None
    try:
        return b64decode(call.text("user_data"), validate=True).decode(errors="replace")
    except ValueError:
        # MAAS does not check the encoding.
        return call.text("user_data")


@ROUTER.add("POST", MACHINE, "deploy", cost=1.0)
def deploy(call: Call) -> Record:
    """Install an operating system."""
    lifecycle = _lifecycle(call)
    options = DeployOptions(
        series=call.text("distro_series"),
        kernel=call.text("hwe_kernel"),
        user_data=_user_data(call),
        agent_name=call.text("agent_name"),
        ephemeral=call.flag("ephemeral_deploy"),
        hardware_sync=call.flag("enable_hw_sync"),
    )
    lifecycle.deploy(options)
    return call.record(lifecycle.machine)


@ROUTER.add("POST", MACHINE, "release", cost=0.4)
def release(call: Call) -> Record:
    """Release a machine, and erase its disks if the request or the settings ask for it."""
    lifecycle = _lifecycle(call)
    secure, quick = (call.flag(name) if name in call.fields else None for name in ("secure_erase", "quick_erase"))
    lifecycle.release(EraseOptions(call.flag("erase"), secure, quick))
    return call.record(lifecycle.machine)


@ROUTER.add("POST", MACHINE, "set_workload_annotations", cost=0.2)
@ROUTER.add("POST", MACHINE, "set_owner_data", cost=0.2)
def annotate(call: Call) -> Record:
    """Set workload annotations. An empty value removes one."""
    machine = call.machine(edit=True)
    if machine.owner != call.user.name:
        raise Refusal(409, "Cannot set workload annotation: it hasn't been acquired.")
    notes = {key: call.text(key) for key in call.fields if key != "op"}
    if not all(re.fullmatch(r"[\w.-]+", key) for key in notes):
        raise Refusal(400, "Invalid character in key name")
    machine.annotations = {key: value for key, value in (machine.annotations | notes).items() if value}
    return call.record(machine)


def _serve(operation: Callable[[Lifecycle], None], who: str = "user", *, despite_lock: bool = False) -> None:
    @ROUTER.add("POST", MACHINE, operation.__name__, who=who, cost=0.3)
    def handle(call: Call) -> Record:
        machine = call.machine(edit=not despite_lock)
        operation(_lifecycle(call, machine))
        return call.record(machine)


_serve(Lifecycle.abort)
_serve(Lifecycle.mark_broken)
_serve(Lifecycle.mark_fixed, "admin")
_serve(Lifecycle.override_failed_testing, "admin")
_serve(Lifecycle.rescue_mode, "admin")
_serve(Lifecycle.exit_rescue_mode, "admin")
_serve(Lifecycle.lock, despite_lock=True)
_serve(Lifecycle.unlock, despite_lock=True)
