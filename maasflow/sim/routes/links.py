"""An interface's links to subnets, and the default gateway."""

from __future__ import annotations

from ipaddress import ip_address, ip_network

from maasflow.sim.machine import Machine
from maasflow.sim.network import Interface, Subnet
from maasflow.sim.routes.interfaces import ONE, editing
from maasflow.sim.routes.node_form import REQUIRED, NodeForm
from maasflow.sim.routing import Call, Routes
from maasflow.sim.wire import Record, Refusal, invalid, not_one_of
from maasflow.sim.wiring import Wiring, family

routes = Routes()
_MODES = ("auto", "dhcp", "static", "link_up")


def _label(subnet: Subnet) -> str:
    return f"{subnet.name}:{subnet.cidr}(vid={subnet.vlan.vid})"


def _mode(form: NodeForm, wiring: Wiring) -> str:
    modes = _MODES if isinstance(wiring.node, Machine) else ("static",)
    mode = form.text("mode", required=True).lower()
    if mode and mode not in modes:
        form.complain("mode", not_one_of(mode, "mode", modes))
    return mode if mode in modes else ""


def _subnet(form: NodeForm, interface: Interface, force: bool) -> Subnet | None:
    given = form.text("subnet")
    if not given:
        return None
    for subnet in form.call.site.network.subnets.values():
        names = (str(subnet.id), subnet.cidr, subnet.name)
        typed = (f"{kind}:{name}" for kind, name in zip(("id", "cidr", "name"), names, strict=True))
        if given in (*names, *typed) and (force or interface.vlan in (None, subnet.vlan)):
            return subnet
    form.complain("subnet", f"None found with id={given}." if given.isdigit() else f"Invalid subnet: {given}.")
    return None


def _address(form: NodeForm, subnet: Subnet | None) -> str | None:
    given = form.text("ip_address")
    try:
        address = ip_address(given) if given else None
    except ValueError:
        form.complain("ip_address", "Enter a valid IPv4 or IPv6 address.")
        return None
    if not (address and subnet):
        return None
    if address not in ip_network(subnet.cidr):
        form.complain("ip_address", f"IP address is not in the given subnet '{_label(subnet)}'.")
    for span in subnet.ranges:
        if span.type == "dynamic" and str(address) in span:
            form.complain("ip_address", f"IP address is inside a dynamic range {span.start} to {span.end}.")
    return str(address)


def _check_mode(form: NodeForm, interface: Interface, mode: str, subnet: Subnet | None, force: bool) -> None:
    if mode in ("auto", "static") and not subnet:
        form.complain("subnet", REQUIRED)
    # Even `force` does not let DHCP replace DHCP.
    for link in interface.links:
        if link.mode == mode == "dhcp":
            source = f" from '{_label(link.subnet)}'" if link.subnet else ""
            form.complain("mode", f"Interface is already set to DHCP{source}.")
    if mode == "link_up" and not force and any(link.mode != mode for link in interface.links):
        form.complain(
            "mode",
            "Cannot configure interface to link up (with no IP address) while other links are already configured. "
            "Specify force=True to override this behavior and delete all links.",
        )


def _check_gateway(form: NodeForm, mode: str, subnet: Subnet | None) -> None:
    if mode not in ("auto", "static"):
        form.complain("default_gateway", f"Cannot use in mode '{mode}'.")
    elif not subnet:
        form.complain("default_gateway", "Subnet is required when default_gateway is True.")
    elif not subnet.gateway_ip:
        lack = f"subnet {_label(subnet)} doesn't provide a gateway IP address"
        form.complain("default_gateway", f"Cannot set as default gateway because {lack}.")


def _claim(subnet: Subnet, address: str | None, leaving: Interface | None) -> str:
    """Take a static address, which may be one of those that an interface is `leaving`."""
    own = [link.ip_address for link in leaving.links if link.subnet is subnet] if leaving else []
    if address in subnet.used and address not in own:
        raise Refusal(404, "IP address is already in use.")
    address = address or next(filter(None, own), None) or subnet.take_address()
    if address is None:
        raise Refusal(503, f"No more IPs available in subnet: {subnet.cidr}.")
    return address


@routes.add("POST", ONE, "link_subnet", cost=0.1)
def _link(call: Call) -> Record:
    wiring, interface = editing(call, "link subnet")
    form, force = NodeForm(call), call.flag("force")
    mode, subnet = _mode(form, wiring), _subnet(form, interface, force)
    address = _address(form, subnet if mode == "static" else None)
    for bond in wiring.children(interface, ["bond"]):
        form.complain("bond", f"Cannot link interface({interface.name}) when interface is in a bond({bond.name}).")
    _check_mode(form, interface, mode, subnet, force)
    if mode and call.flag("default_gateway"):
        _check_gateway(form, mode, subnet)
    form.check()
    if subnet and mode == "static":
        address = _claim(subnet, address, interface if force else None)
    if force or mode == "link_up":
        interface.unlink()
    if subnet and (force or not interface.vlan):
        wiring.connect(interface, subnet.vlan)
    link = wiring.network.link(interface, mode, subnet)
    if subnet and address:
        link.ip_address = address
        subnet.used.add(address)
    # Any new link ends DHCP in its family.
    ended = (None, family(link))
    interface.links = [old for old in interface.links if old is link or old.mode != "dhcp" or family(old) not in ended]
    wiring.keep_up(interface)
    if call.flag("default_gateway"):
        wiring.route_through(link)
    return wiring.record(interface)


@routes.add("POST", ONE, "unlink_subnet", cost=0.1)
def _unlink(call: Call) -> Record:
    wiring, interface = editing(call, "unlink subnet")
    form, links = NodeForm(call), {str(link.id): link for link in interface.links}
    chosen = form.choice("id", links, required=True, listed=True)
    form.check()
    links[chosen].free()
    interface.links.remove(links[chosen])
    wiring.keep_up(interface)
    return wiring.record(interface)


@routes.add("POST", ONE, "disconnect", cost=0.1)
def _disconnect(call: Call) -> Record:
    wiring, interface = editing(call, "disconnect")
    interface.unlink()
    wiring.connect(interface, None)
    return wiring.record(interface)


@routes.add("POST", ONE, "set_default_gateway", cost=0.1)
def _set_default_gateway(call: Call) -> Record:
    wiring, interface = editing(call, "set default gateway")
    gateways = {link: link.subnet.gateway_ip for link in interface.links if link.subnet and link.subnet.gateway_ip}
    if not gateways:
        raise invalid("__all__", "This interface has no usable gateways.")
    form = NodeForm(call)
    chosen = form.choice("link_id", [link.id for link in gateways], listed=True)
    links = [link for link in gateways if chosen in ("", str(link.id))]
    unclear = [f"IPv{v}" for v in (4, 6) if len({gateways[link] for link in links if family(link) == v}) > 1]
    if unclear:
        what = f"{' and '.join(unclear)} gateway{'s' if len(unclear) > 1 else ''}"
        form.complain("link_id", f"This field is required; Interface has more than one usable {what}.")
    form.check()
    for link in reversed(links):
        wiring.route_through(link)
    return wiring.record(interface)
