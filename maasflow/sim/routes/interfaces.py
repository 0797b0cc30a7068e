"""A machine's or a device's interfaces: list, create, update, tag and delete."""

import re
from functools import partial
from itertools import count

from maasflow.sim.http import Record, Refusal, Reply, bad_choice, not_found, parse_mac
from maasflow.sim.interfaces import AGGREGATES, NodeInterfaces
from maasflow.sim.machine import Machine
from maasflow.sim.network import Interface, Vlan
from maasflow.sim.routes.forms import REQUIRED, Form, retagged
from maasflow.sim.routing import ROUTER, Call
from maasflow.sim.status import Status

# The first of each is the default.
_CHOICES = {
    "bond_mode": ("balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"),
    "bond_lacp_rate": ("fast", "slow"),
    "bond_xmit_hash_policy": ("layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4"),
    "bridge_type": ("standard", "ovs"),
}
_NUMBERS = {"bond_miimon": 100, "bond_downdelay": 0, "bond_updelay": 0, "bond_num_grat_arp": 1, "bridge_fd": 15}
_TRUTHS = {"True": True, "true": True, "1": True, "False": False, "false": False, "0": False}
_BLANK = "This field cannot be blank."


class InterfaceForm(Form):
    """The form for one interface, validated in full before it is applied. A new one is not yet on its node."""

    def __init__(self, call: Call, nics: NodeInterfaces, interface: Interface) -> None:
        super().__init__(call)
        self.nics, self.interface, self.kind = nics, interface, interface.type
        self.new = interface not in nics.node.interfaces
        self.parents_field = "parent" if self.kind in ("vlan", "bridge") else "parents"

    def rename(self) -> None:
        """Apply the name and the MAC alone, which is all that MAAS reads for a Deployed machine."""
        name, mac = self._name([], None), self._mac([])
        self.check()
        self._identify(name, mac)

    def apply(self) -> None:
        """Apply every field."""
        interface, nics = self.interface, self.nics
        parents = self._parents()
        vlan = self._vlan(parents)
        name, mac, params = self._name(parents, vlan), self._mac(parents), self._params()
        mtu = self.number("mtu", 552)
        self.check()
        self._identify(name, mac)
        interface.parents = parents
        if self.new:
            interface.id, interface.vlan = self.call.site.next_id("interface"), vlan
            nics.node.interfaces.append(interface)
            if interface.claimed:
                interface.links, parents[0].links = parents[0].links, []
        nics.connect(interface, vlan)
        interface.params |= params
        if mtu:
            nics.set_mtu(interface, mtu)
        elif "mtu" in self:
            interface.params.pop("mtu", None)
        if "tags" in self:
            interface.tags = [tag.strip() for tag in self.text("tags").split(",") if tag.strip()]
        enabled = _TRUTHS.get(self.text("enabled"), interface.enabled)
        nics.enable(interface, any(parent.enabled for parent in parents) if parents else enabled)
        if self.new:
            nics.ensure_link_up(interface)

    def _identify(self, name: str, mac: str) -> None:
        if self.kind == "physical":
            self.call.site.move_mac(self.nics.node, self.interface.mac, mac)
        self.interface.name, self.interface.mac = name, mac
        for child in self.nics.children(self.interface, ["vlan"]):
            child.mac = mac

    def _parents(self) -> list[Interface]:
        field = self.parents_field if self.parents_field in self else "parents"
        if not self.new and field not in self:
            return self.interface.parents
        given = [value for value in self.call.fields.getlist(field) if value]
        parents = [other for other in self.nics.node.interfaces if str(other.id) in given]
        if unknown := [value for value in given if all(value != str(parent.id) for parent in parents)]:
            fault = (
                bad_choice(unknown[0]) if unknown[0].isdigit() else f"\u201c{unknown[0]}\u201d is not a valid value."
            )
        else:
            fault = self._bond_error(parents) if self.kind == "bond" else self._parent_error(parents)
        if fault:
            self.add_error(self.parents_field, fault)
        return [] if fault else parents

    def _siblings(self, parent: Interface) -> set[str]:
        return {child.type for child in self.nics.children(parent) if child is not self.interface}

    def _bond_error(self, parents: list[Interface]) -> str:
        if not parents:
            return "A bond interface must have one or more parents."
        if taken := sorted(parent.name for parent in parents if self._siblings(parent)):
            # MAAS has taken the first parent's MAC by now, so it does not require one.
            self.interface.mac = self.interface.mac or parents[0].mac
            return f"Interfaces already in-use: {', '.join(taken)}."
        return "Only physical interfaces can be bonded." if any(one.type != "physical" for one in parents) else ""

    def _parent_error(self, parents: list[Interface]) -> str:
        if self.kind == "physical":
            return "A physical interface cannot have parents." if parents else ""
        noun, rivals = ("VLAN", ("bond",)) if self.kind == "vlan" else ("bridge", AGGREGATES)
        if len(parents) != 1:
            return f"A {noun} interface must have exactly one parent."
        if parents[0].type == self.kind or self._is_built_on_this(parents[0]):
            return f"A {noun} interface can't have another {noun} interface as parent."
        if self._siblings(parents[0]).intersection(rivals):
            return f"A {noun} interface can't have a parent that is already in a {' or a '.join(rivals)}."
        return ""

    def _is_built_on_this(self, other: Interface) -> bool:
        return other is self.interface or any(map(self._is_built_on_this, other.parents))

    def _vlan(self, parents: list[Interface]) -> Vlan | None:
        given = "" if self.new and self.interface.claimed else self.text("vlan")
        vlan = next((one for one in self.nics.network.vlans.values() if str(one.id) == given), None)
        if given and not vlan:
            self.add_error("vlan", bad_choice("That choice"))
            return None
        if not self.new and "vlan" not in self:
            return self.interface.vlan
        if self.kind == "vlan":
            self._check_tagged(vlan, parents)
        elif self.new and parents:
            vlan = vlan or parents[0].vlan
            if self.kind == "bond" and any(parent.vlan is not vlan for parent in parents):
                self.add_error("parents", "All parents must belong to the same VLAN.")
        return vlan

    def _check_tagged(self, vlan: Vlan | None, parents: list[Interface]) -> None:
        only = "A VLAN interface can only belong to a tagged VLAN"
        if vlan is None:
            self.add_error("vlan", "A VLAN interface must be connected to a tagged VLAN.")
        elif vlan.vid == 0:
            self.add_error("vlan", f"{only}.")
        elif any(parent.vlan is None or parent.vlan.fabric is not vlan.fabric for parent in parents):
            self.add_error("vlan", f"{only} on the same fabric as its parent interface.")

    def _name(self, parents: list[Interface], vlan: Vlan | None) -> str:
        node = self.nics.node
        taken = {other.name for other in node.interfaces if other is not self.interface}
        name = self.text("name") or self.interface.name
        if not name and self.kind == "physical":
            name = next(name for number in count() if (name := f"eth{number}") not in taken)
        elif not name and self.kind == "vlan":
            name = f"{parents[0].name}.{vlan.vid}" if parents and vlan and not self.errors else ""
        elif not name:
            self.add_error("name", REQUIRED)
        if not re.fullmatch(r"[\w.:-]{0,255}", name):
            self.add_error("name", "Enter a valid value.")
        elif name in taken and self.kind not in AGGREGATES:
            self.add_error("name", f"Node {node.system_id} ({node.hostname}) already has an interface named '{name}'.")
        elif name in taken and not self.errors:
            self.add_error("__all__", "Interface with this Node config and Name already exists.")
        return name

    def _mac(self, parents: list[Interface]) -> str:
        if self.kind == "vlan":
            return parents[0].mac if parents else self.interface.mac
        given, mac = self.text("mac_address"), self.interface.mac
        orphaned = any(parent.mac == mac and parent not in parents for parent in self.interface.parents)
        if given:
            mac = parse_mac(given) or ""
        elif parents and (self.new or orphaned):
            mac = parents[0].mac
        if not mac:
            missing = REQUIRED if self.kind == "physical" else _BLANK
            self.add_error("mac_address", f"'{given}' is not a valid MAC address." if given else missing)
        elif self.kind == "physical" and mac != self.interface.mac and (holder := self.call.site.holder_of(mac)):
            self.add_error("mac_address", f"This MAC address is already in use by {holder}.")
        return mac

    def _params(self) -> Record:
        own = f"{self.kind}_"
        given: Record = {"accept-ra": _TRUTHS.get(self.text("accept_ra"))}
        defaults: Record = {}
        for name, choices in _CHOICES.items():
            if name.startswith(own):
                given[name], defaults[name] = self.choice(name, choices, listed=True) or None, choices[0]
        for name, default in _NUMBERS.items():
            if name.startswith(own):
                given[name], defaults[name] = self.number(name, 0, 255 if "arp" in name else None), default
        if self.kind == "bridge":
            given["bridge_stp"], defaults["bridge_stp"] = _TRUTHS.get(self.text("bridge_stp")), False
        return (defaults if self.new else {}) | {name: value for name, value in given.items() if value is not None}


ALL = "nodes/<system_id>/interfaces/"
ONE = f"{ALL}<interface>/"
_EDITABLE = (Status.NEW, Status.READY, Status.FAILED_TESTING, Status.ALLOCATED, Status.BROKEN)


def _node_interfaces(call: Call, *, edit: bool = False) -> NodeInterfaces:
    if device := call.site.devices.get(call.args["system_id"]):
        if not (call.user.admin or device.owner == call.user.name):
            raise Refusal(403)
        return NodeInterfaces(call.site.network, device)
    machine = call.machine(edit=edit, kind="Node")
    if edit and not call.user.admin:
        raise Refusal(403)
    return NodeInterfaces(call.site.network, machine)


def _status(nics: NodeInterfaces) -> Status | None:
    return nics.node.status if isinstance(nics.node, Machine) else None


def _require_editable(nics: NodeInterfaces, action: str) -> None:
    if _status(nics) not in (None, *_EDITABLE):
        raise Refusal(409, f"Cannot {action} interface because the machine is not New, Ready, Allocated, or Broken.")


def _find(call: Call, nics: NodeInterfaces) -> Interface:
    for interface in nics.node.interfaces:
        if call.args["interface"] in (str(interface.id), interface.name):
            return interface
    raise not_found("Interface")


def editable_interface(call: Call, action: str | None) -> tuple[NodeInterfaces, Interface]:
    """The interface in the path, if the caller may change it and the machine's status allows an action."""
    nics = _node_interfaces(call, edit=True)
    interface = _find(call, nics)
    if action:
        _require_editable(nics, action)
    return nics, interface


@ROUTER.add("GET", ALL, cost=0.05)
def _list(call: Call) -> list[Record]:
    nics = _node_interfaces(call)
    return [nics.record(interface) for interface in nics.node.interfaces]


@ROUTER.add("GET", ONE)
def _read(call: Call) -> Record:
    nics = _node_interfaces(call)
    return nics.record(_find(call, nics))


def _create(call: Call, kind: str, action: str) -> Record:
    nics = _node_interfaces(call, edit=True)
    if kind != "physical" and _status(nics) is None:
        raise not_found("Machine")
    _require_editable(nics, action)
    interface = Interface(0, "", "", kind, claimed=kind == "bridge" and _status(nics) is Status.ALLOCATED)
    InterfaceForm(call, nics, interface).apply()
    return nics.record(interface)


for _kind, _noun in {"physical": "", "bond": " bond", "vlan": " VLAN", "bridge": " bridge"}.items():
    ROUTER.add("POST", ALL, f"create_{_kind}", cost=0.1)(partial(_create, kind=_kind, action=f"create{_noun}"))


@ROUTER.add("PUT", ONE, cost=0.1)
def _update(call: Call) -> Record:
    nics, interface = editable_interface(call, None)
    form = InterfaceForm(call, nics, interface)
    if _status(nics) is Status.DEPLOYED:
        form.rename()
    else:
        _require_editable(nics, "update interface")
        form.apply()
    return nics.record(interface)


@ROUTER.add("DELETE", ONE, cost=0.1)
def _delete(call: Call) -> Reply:
    nics, interface = editable_interface(call, "delete interface")
    nics.remove(interface)
    node = nics.node
    if interface.type == "physical":
        call.site.move_mac(node, interface.mac, None)
    if isinstance(node, Machine) and node.boot_interface is interface:
        node.boot_interface = next((other for other in node.interfaces if other.type == "physical"), None)
    return Reply(204)


def _tag(call: Call, add: bool) -> Record:
    nics, interface = editable_interface(call, None)
    interface.tags = retagged(call, interface.tags, add=add)
    return nics.record(interface)


ROUTER.add("POST", ONE, "add_tag")(partial(_tag, add=True))
ROUTER.add("POST", ONE, "remove_tag")(partial(_tag, add=False))
