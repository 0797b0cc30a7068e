"""An interface's links to subnets, and the default gateway."""

from ipaddress import ip_address, ip_network

from maasflow.sim.http import Record, Refusal, invalid, not_one_of
from maasflow.sim.interfaces import NodeInterfaces, family
from maasflow.sim.machine import Machine
from maasflow.sim.network import Interface, Subnet
from maasflow.sim.routes.forms import REQUIRED, Form
from maasflow.sim.routes.interfaces import ONE, editable_interface
from maasflow.sim.routing import ROUTER, Call

_MODES = ("auto", "dhcp", "static", "link_up")


def _label(subnet: Subnet) -> str:
    return f"{subnet.name}:{subnet.cidr}(vid={subnet.vlan.vid})"


def _mode(form: Form, nics: NodeInterfaces) -> str:
    modes = _MODES if isinstance(nics.node, Machine) else ("static",)
    mode = form.text("mode", required=True).lower()
    if mode and mode not in modes:
        form.add_error("mode", not_one_of(mode, "mode", modes))
    return mode if mode in modes else ""


def _subnet(form: Form, interface: Interface, force: bool) -> Subnet | None:
    given = form.text("subnet")
    if not given:
        return None
    for subnet in form.call.site.network.subnets.values():
        names = (str(subnet.id), subnet.cidr, subnet.name)
        typed = (f"{kind}:{name}" for kind, name in zip(("id", "cidr", "name"), names, strict=True))
        if given in (*names, *typed) and (force or interface.vlan in (None, subnet.vlan)):
            return subnet
    form.add_error("subnet", f"None found with id={given}." if given.isdigit() else f"Invalid subnet: {given}.")
    return None


def _address(form: Form, subnet: Subnet | None) -> str | None:
    given = form.text("ip_address")
    try:
        address = ip_address(given) if given else None
    except ValueError:
        form.add_error("ip_address", "Enter a valid IPv4 or IPv6 address.")
        return None
    if not (address and subnet):
        return None
    if address not in ip_network(subnet.cidr):
        form.add_error("ip_address", f"IP address is not in the given subnet '{_label(subnet)}'.")
    for span in subnet.ranges:
        if span.type == "dynamic" and str(address) in span:
            form.add_error("ip_address", f"IP address is inside a dynamic range {span.start} to {span.end}.")
    return str(address)


def _check_mode(form: Form, interface: Interface, mode: str, subnet: Subnet | None, force: bool) -> None:
    if mode in ("auto", "static") and not subnet:
        form.add_error("subnet", REQUIRED)
    # Even `force` does not let DHCP replace DHCP.
    for link in interface.links:
        if link.mode == mode == "dhcp":
            source = f" from '{_label(link.subnet)}'" if link.subnet else ""
            form.add_error("mode", f"Interface is already set to DHCP{source}.")
    if mode == "link_up" and not force and any(link.mode != mode for link in interface.links):
        form.add_error(
            "mode",
            "Cannot configure interface to link up (with no IP address) while other links are already configured. "
            "Specify force=True to override this behavior and delete all links.",
        )


def _check_gateway(form: Form, mode: str, subnet: Subnet | None) -> None:
    if mode not in ("auto", "static"):
        form.add_error("default_gateway", f"Cannot use in mode '{mode}'.")
    elif not subnet:
        form.add_error("default_gateway", "Subnet is required when default_gateway is True.")
    elif not subnet.gateway_ip:
        lack = f"subnet {_label(subnet)} doesn't provide a gateway IP address"
        form.add_error("default_gateway", f"Cannot set as default gateway because {lack}.")


def _claim(subnet: Subnet, address: str | None, leaving: Interface | None) -> str:
    """Take a static address, which may be one of those that an interface is `leaving`."""
    own = [link.ip_address for link in leaving.links if link.subnet is subnet] if leaving else []
    if address in subnet.used and address not in own:
        raise Refusal(404, "IP address is already in use.")
    address = address or next(filter(None, own), None) or subnet.take_address()
    if address is None:
        raise Refusal(503, f"No more IPs available in subnet: {subnet.cidr}.")
    return address


@ROUTER.add("POST", ONE, "link_subnet", cost=0.1)
def _link(call: Call) -> Record:
    nics, interface = editable_interface(call, "link subnet")
    form, force = Form(call), call.flag("force")
    mode, subnet = _mode(form, nics), _subnet(form, interface, force)
    address = _address(form, subnet if mode == "static" else None)
    for bond in nics.children(interface, ["bond"]):
        form.add_error("bond", f"Cannot link interface({interface.name}) when interface is in a bond({bond.name}).")
    _check_mode(form, interface, mode, subnet, force)
    if mode and call.flag("default_gateway"):
        _check_gateway(form, mode, subnet)
    form.check()
    if subnet and mode == "static":
        address = _claim(subnet, address, interface if force else None)
    if force or mode == "link_up":
        interface.unlink()
    if subnet and (force or not interface.vlan):
        nics.connect(interface, subnet.vlan)
    link = nics.network.link(interface, mode, subnet)
    if subnet and address:
        link.ip_address = address
        subnet.used.add(address)
    # Any new link ends DHCP in its family.
    ended = (None, family(link))
    interface.links = [old for old in interface.links if old is link or old.mode != "dhcp" or family(old) not in ended]
    nics.ensure_link_up(interface)
    if call.flag("default_gateway"):
        nics.set_default_gateway(link)
    return nics.record(interface)


@ROUTER.add("POST", ONE, "unlink_subnet", cost=0.1)
def _unlink(call: Call) -> Record:
    nics, interface = editable_interface(call, "unlink subnet")
    form, links = Form(call), {str(link.id): link for link in interface.links}
    chosen = form.choice("id", links, required=True, listed=True)
    form.check()
    links[chosen].free()
    interface.links.remove(links[chosen])
    nics.ensure_link_up(interface)
    return nics.record(interface)


@ROUTER.add("POST", ONE, "disconnect", cost=0.1)
def _disconnect(call: Call) -> Record:
    nics, interface = editable_interface(call, "disconnect")
    interface.unlink()
    nics.connect(interface, None)
    return nics.record(interface)


@ROUTER.add("POST", ONE, "set_default_gateway", cost=0.1)
def _set_default_gateway(call: Call) -> Record:
    nics, interface = editable_interface(call, "set default gateway")
    gateways = {link: link.subnet.gateway_ip for link in interface.links if link.subnet and link.subnet.gateway_ip}
    if not gateways:
        raise invalid("__all__", "This interface has no usable gateways.")
    form = Form(call)
    chosen = form.choice("link_id", [link.id for link in gateways], listed=True)
    links = [link for link in gateways if chosen in ("", str(link.id))]
    unclear = [f"IPv{v}" for v in (4, 6) if len({gateways[link] for link in links if family(link) == v}) > 1]
    if unclear:
        what = f"{' and '.join(unclear)} gateway{'s' if len(unclear) > 1 else ''}"
        form.add_error("link_id", f"This field is required; Interface has more than one usable {what}.")
    form.check()
    for link in reversed(links):
        nics.set_default_gateway(link)
    return nics.record(interface)
