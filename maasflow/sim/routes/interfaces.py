"""A machine's or a device's interfaces: list, create, change, tag and delete them."""

from __future__ import annotations

from functools import partial

from maasflow.sim.machine import Machine
from maasflow.sim.network import Interface
from maasflow.sim.routes.interface_form import InterfaceForm
from maasflow.sim.routes.node_form import retagged
from maasflow.sim.routing import Call, Routes
from maasflow.sim.status import Status
from maasflow.sim.wire import Record, Refusal, Reply, not_found
from maasflow.sim.wiring import Wiring

routes = Routes()
ALL = "nodes/<system_id>/interfaces/"
ONE = f"{ALL}<interface>/"
_EDITABLE = (Status.NEW, Status.READY, Status.FAILED_TESTING, Status.ALLOCATED, Status.BROKEN)


def _wiring(call: Call, *, edit: bool = False) -> Wiring:
    if device := call.site.devices.get(call.args["system_id"]):
        if not (call.user.admin or device.owner == call.user.name):
            raise Refusal(403)
        return Wiring(call.site.network, device)
    machine = call.machine(edit=edit, kind="Node")
    if edit and not call.user.admin:
        raise Refusal(403)
    return Wiring(call.site.network, machine)


def _status(wiring: Wiring) -> Status | None:
    return wiring.node.status if isinstance(wiring.node, Machine) else None


def _require_editable(wiring: Wiring, action: str) -> None:
    if _status(wiring) not in (None, *_EDITABLE):
        raise Refusal(409, f"Cannot {action} interface because the machine is not New, Ready, Allocated, or Broken.")


def _find(call: Call, wiring: Wiring) -> Interface:
    for interface in wiring.node.interfaces:
        if call.args["interface"] in (str(interface.id), interface.name):
            return interface
    raise not_found("Interface")


def editing(call: Call, action: str | None) -> tuple[Wiring, Interface]:
    """The interface in the path, if the caller may change it and the machine's status allows an action."""
    wiring = _wiring(call, edit=True)
    interface = _find(call, wiring)
    if action:
        _require_editable(wiring, action)
    return wiring, interface


@routes.add("GET", ALL, cost=0.05)
def _list(call: Call) -> list[Record]:
    wiring = _wiring(call)
    return [wiring.record(interface) for interface in wiring.node.interfaces]


@routes.add("GET", ONE)
def _read(call: Call) -> Record:
    wiring = _wiring(call)
    return wiring.record(_find(call, wiring))


def _create(call: Call, kind: str, action: str) -> Record:
    wiring = _wiring(call, edit=True)
    if kind != "physical" and _status(wiring) is None:
        raise not_found("Machine")
    _require_editable(wiring, action)
    interface = Interface(0, "", "", kind, claimed=kind == "bridge" and _status(wiring) is Status.ALLOCATED)
    InterfaceForm(call, wiring, interface).apply()
    return wiring.record(interface)


for _kind, _noun in {"physical": "", "bond": " bond", "vlan": " VLAN", "bridge": " bridge"}.items():
    routes.add("POST", ALL, f"create_{_kind}", cost=0.1)(partial(_create, kind=_kind, action=f"create{_noun}"))


@routes.add("PUT", ONE, cost=0.1)
def _update(call: Call) -> Record:
    wiring, interface = editing(call, None)
    form = InterfaceForm(call, wiring, interface)
    if _status(wiring) is Status.DEPLOYED:
        form.rename()
    else:
        _require_editable(wiring, "update interface")
        form.apply()
    return wiring.record(interface)


@routes.add("DELETE", ONE, cost=0.1)
def _delete(call: Call) -> Reply:
    wiring, interface = editing(call, "delete interface")
    wiring.remove(interface)
    node = wiring.node
    if interface.type == "physical":
        call.site.move_mac(node, interface.mac, None)
    if isinstance(node, Machine) and node.boot_interface is interface:
        node.boot_interface = next((other for other in node.interfaces if other.type == "physical"), None)
    return Reply(204)


def _tag(call: Call, add: bool) -> Record:
    wiring, interface = editing(call, None)
    interface.tags = retagged(call, interface.tags, add=add)
    return wiring.record(interface)


routes.add("POST", ONE, "add_tag")(partial(_tag, add=True))
routes.add("POST", ONE, "remove_tag")(partial(_tag, add=False))
