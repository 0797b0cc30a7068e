"""The constraints of a request to allocate."""

from collections.abc import Callable

from maasflow.sim.http import Refusal, invalid
from maasflow.sim.machine import Machine
from maasflow.sim.routes.listing import select
from maasflow.sim.routing import Call

# The constraints that a list has too, with the name of each one's filter.
_FILTERS = {"system_id": "id", "name": "hostname"} | {
    name: name for name in ("zone", "pool", "tags", "arch", "pod", "owner", "power_state")
}
_FILTERS |= {name: name for name in ("not_tags", "not_in_zone", "not_in_pool", "not_pod", "not_arch")}
_MINIMUMS: dict[str, Callable[[Machine], int]] = {
    "cpu_count": lambda machine: machine.cpu_count,
    "cpu_speed": lambda _: 0,
    "mem": lambda machine: machine.memory,
}
_NEGATABLE = ("fabrics", "fabric_classes", "subnets", "vlans", "pod_type")
_NOT_SIMULATED = ("storage", "interfaces", "devices", "link_speed", *_NEGATABLE, *(f"not_{key}" for key in _NEGATABLE))


def _values(call: Call, name: str) -> list[str]:
    values = call.fields.getlist(name)
    return " ".join(values).replace(",", " ").split() if name.endswith("tags") else values


def _minimum(call: Call, name: str) -> float:
    try:
        return float(call.text(name) or 0)
    except ValueError:
        raise invalid(name, "Invalid value: number required.") from None


def first_match(call: Call) -> Machine:
    """The oldest Ready machine that meets every constraint. Refuses with 409 if there is none."""
    for name in filter(call.text, _NOT_SIMULATED):
        raise invalid(name, "The simulator does not have this constraint.")
    filters = {key: _values(call, name) for name, key in _FILTERS.items() if call.text(name)}
    minimums = {read: _minimum(call, name) for name, read in _MINIMUMS.items()}
    for machine in select(call, filters | {"status": ["ready"]}):
        if not machine.locked and all(read(machine) >= least for read, least in minimums.items()):
            return machine
    if call.text("system_id"):
        raise Refusal(409, f"No machine with system ID {call.text('system_id')} available.")
    resolved = " ".join(f"{name}={','.join(_values(call, name))}" for name in _FILTERS | _MINIMUMS if call.text(name))
    if not resolved:
        raise Refusal(409, "No machine available.")
    given = [field for field in call.fields.lists() if field[0] != "op"]
    raise Refusal(409, f'No available machine matches constraints: {given} (resolved to "{resolved}")')
