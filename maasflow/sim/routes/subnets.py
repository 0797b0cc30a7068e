"""Subnets and their IP ranges."""

import re
from dataclasses import replace
from ipaddress import ip_address, ip_network

from maasflow.sim.http import API, Record, Refusal, Reply, bad_choice, invalid
from maasflow.sim.network import IpRange, Subnet, Vlan, subnet_record
from maasflow.sim.routes.accounts import user_record
from maasflow.sim.routes.fabrics import vlans_of
from maasflow.sim.routes.forms import REQUIRED, Form, in_path, is_address
from maasflow.sim.routing import ROUTER, Call

_SUBNET = "subnets/<path:id>/"
_BOTH = ("start_ip", "end_ip")


def _subnet(call: Call) -> Subnet:
    return in_path(call, call.site.network.subnets.values(), "Subnet")


def _cidr(form: Form, old: str) -> str:
    text = form.text("cidr", old, required=True)
    form.check()
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        raise invalid("cidr", "Required format: <network>/<prefixlen>.") from None
    if not network.prefixlen:
        form.add_error("cidr", "Prefix length must be greater than 0.")
    elif str(network) != old and any(other.cidr == str(network) for other in form.call.site.network.subnets.values()):
        form.add_error("cidr", "Subnet with this Cidr already exists.")
    return str(network)


def _settings(form: Form, subnet: Subnet) -> Record:
    call, cidr = form.call, _cidr(form, subnet.cidr)
    name = call.text("name", subnet.name).strip() or call.text("cidr", cidr)
    if not re.fullmatch(r"[.: \w/-]+", name):
        form.add_error("name", "Enter a valid value.")
    gateway = form.address("gateway_ip", subnet.gateway_ip or "")
    if gateway and ip_address(gateway) not in ip_network(cidr) and not gateway.startswith("fe80:"):
        form.add_error("gateway_ip", "Gateway IP must be within CIDR range.")
    servers = form.words("dns_servers", subnet.dns_servers, r"[,\s]")
    for server in servers:
        if not is_address(server):
            form.add_error(
                "dns_servers", f"Invalid IP address: {server}; provide a list of space-separated IP addresses"
            )
    if "space" in call.fields:
        form.add_error("space", "Spaces may no longer be set on subnets. Set the space on the underlying VLAN.")
    # Of the list that it has, MAAS keeps only the last unless the request repeats them.
    disabled = call.text("disabled_boot_architectures", "".join(subnet.disabled_boot_architectures[-1:]))
    form.check()
    return {
        "cidr": cidr,
        "name": name,
        "gateway_ip": gateway,
        "dns_servers": servers,
        "description": form.text("description", subnet.description),
        "disabled_boot_architectures": disabled.replace(",", " ").split(),
        **{key: call.flag(key, getattr(subnet, key)) for key in ("allow_dns", "allow_proxy", "managed")},
    }


def _first_vlan(form: Form) -> Vlan:
    network = form.call.site.network
    fabric = form.pick("fabric", network.fabrics.values(), None, by_id=True)
    vlan, vid = form.pick("vlan", network.vlans.values(), None, by_id=True), form.whole("vid", 0)
    form.check()
    if vlan and fabric and vlan.fabric is not fabric:
        raise invalid("vlan", f"VLAN {vlan.fabric.name}.{vlan.name} is not in fabric {fabric.name}.")
    vlan = vlan or vlans_of(form.call, fabric or network.fabrics[0]).get(vid)
    if vlan is None:
        raise invalid("vid", f"No VLAN with vid {vid} in {f'fabric {fabric.name}' if fabric else 'default fabric'}.")
    return vlan


@ROUTER.add("GET", "subnets/")
def list_subnets(call: Call) -> list[Record]:
    """Every subnet, whatever filter is given."""
    return [subnet_record(subnet) for subnet in call.site.network.subnets.values()]


@ROUTER.add("POST", "subnets/", who="admin", cost=0.1)
def create_subnet(call: Call) -> Record:
    """Add a subnet, which may overlap another and share its name."""
    form = Form(call)
    vlan = _first_vlan(form)
    settings = _settings(form, Subnet(0, "", "", vlan))
    subnet = call.site.network.add_subnet(settings["cidr"], vlan)
    vars(subnet).update(settings)
    return subnet_record(subnet)


@ROUTER.add("GET", _SUBNET)
def read_subnet(call: Call) -> Record:
    """One subnet, by id, name or CIDR."""
    return subnet_record(_subnet(call))


@ROUTER.add("PUT", _SUBNET, who="admin", cost=0.1)
def update_subnet(call: Call) -> Record:
    """Change the fields that are given. Only `vlan` moves a subnet: `fabric` and `vid` are ignored here."""
    form, subnet = Form(call), _subnet(call)
    vlan = form.pick("vlan", call.site.network.vlans.values(), subnet.vlan, by_id=True) or subnet.vlan
    settings = _settings(form, subnet)
    if subnet.gateway_ip and subnet.gateway_ip not in {settings["gateway_ip"], *subnet.used}:
        subnet.give_back(subnet.gateway_ip)
    vars(subnet).update(settings, vlan=vlan)
    # MAAS lists subnets in no order, and one that has changed comes last.
    call.site.network.subnets[subnet.id] = call.site.network.subnets.pop(subnet.id)
    return subnet_record(subnet)


@ROUTER.add("DELETE", _SUBNET, who="admin", cost=0.1)
def delete_subnet(call: Call) -> Reply:
    """Delete a subnet, unless it serves DHCP."""
    subnet = _subnet(call)
    if subnet.vlan.dhcp_on and any(span.type == "dynamic" for span in subnet.ranges):
        advice = "(Delete the dynamic range or disable DHCP first.)"
        raise Refusal(400, f"Cannot delete a subnet that is actively servicing a dynamic IP range. {advice}")
    del call.site.network.subnets[subnet.id]
    return Reply(204)


def _ranges(call: Call) -> dict[IpRange, Subnet]:
    return {span: subnet for subnet in call.site.network.subnets.values() for span in subnet.ranges}


def _range_record(call: Call, span: IpRange, subnet: Subnet) -> Record:
    return {
        "id": span.id,
        "type": span.type,
        "start_ip": span.start,
        "end_ip": span.end,
        "comment": span.comment,
        "user": span.user and user_record(call.site.users.named(span.user)),
        "subnet": subnet_record(subnet),
        "resource_uri": f"{API}ipranges/{span.id}/",
    }


def _range_errors(span: IpRange, subnet: Subnet) -> tuple[tuple[str, ...], str] | None:
    """The invalid fields and MAAS's message, or None if the subnet can have this range."""
    network, start, end = ip_network(subnet.cidr), ip_address(span.start), ip_address(span.end)
    within, dynamic = f"must be within subnet: {network}.", span.type == "dynamic"
    if start.version != end.version:
        return _BOTH, "Start IP address and end IP address must be in the same address family."
    others = [other for other in subnet.all_ranges if other.id != span.id]
    addresses = filter(None, (*subnet.used, subnet.gateway_ip, *subnet.dns_servers)) if dynamic else ()
    overlaps = any(other.start in span or span.start in other for other in others) or any(a in span for a in addresses)
    existing = "IP address or range" if dynamic else "range"
    faults = (
        (int(end) < int(start), _BOTH[1:], "End IP address must not be less than Start IP address."),
        (start not in network and end not in network, _BOTH, f"IP addresses {within}"),
        (start not in network, _BOTH[:1], f"Start IP address {within}"),
        (end not in network, _BOTH[1:], f"End IP address {within}"),
        (start == network[0], _BOTH[:1], "Reserved network address cannot be included in IP range."),
        (end.version == 4 and end == network[-1], _BOTH[1:], "Broadcast address cannot be included in IP range."),
        (
            end.version == 6 and dynamic and int(end) - int(start) < 255,
            _BOTH,
            "IPv6 dynamic range must be at least 256 addresses in size.",
        ),
        (overlaps, _BOTH, f"Requested {span.type} range conflicts with an existing {existing}."),
    )
    return next(((fields, message) for found, fields, message in faults if found), None)


def _read_range(call: Call, old: IpRange, subnet: Subnet | None) -> tuple[IpRange, Subnet]:
    form, subnets = Form(call), call.site.network.subnets.values()
    kind = form.text("type", old.type, required=True)
    if kind not in ("", "dynamic", "reserved"):
        form.add_error("type", bad_choice(kind))
    if kind == "dynamic" and not call.user.admin:
        raise Refusal(403, "Unable to create dynamic IP range. You don't have the required privileges.")
    start = form.text("start_ip", old.start, required=True) and form.address("start_ip", old.start)
    end = form.text("end_ip", old.end, required=True) and form.address("end_ip", old.end)
    subnet = subnet or form.pick("subnet", subnets, None, by_id=True)
    if (length := len(form.text("comment"))) > 255:
        form.add_error("comment", f"Ensure this value has at most 255 characters (it has {length}).")
    form.check()
    around = [other for other in subnets if ip_address(start) in ip_network(other.cidr)]
    subnet = subnet or max(around, key=lambda other: ip_network(other.cidr).prefixlen, default=None)
    if subnet is None:
        raise invalid("subnet", REQUIRED)
    span = replace(old, type=kind, start=start, end=end, comment=call.text("comment", old.comment).strip())
    if misfit := _range_errors(span, subnet):
        raise Refusal(400, {name: [misfit[1]] for name in misfit[0]})
    return span, subnet


@ROUTER.add("GET", "ipranges/")
def list_ranges(call: Call) -> list[Record]:
    """Every range of every subnet."""
    return [_range_record(call, span, subnet) for span, subnet in _ranges(call).items()]


@ROUTER.add("POST", "ipranges/", cost=0.1)
def create_range(call: Call) -> Record:
    """Add a range to the subnet that is named, or else to the smallest that holds it."""
    span, subnet = _read_range(call, IpRange(0, "", "", "", user=call.user.name), None)
    span.id = call.site.next_id("range")
    subnet.ranges.append(span)
    return _range_record(call, span, subnet)


@ROUTER.add("PUT", "ipranges/<id>/", who="admin", cost=0.1)
def update_range(call: Call) -> Record:
    """Change a range's ends, type or comment."""
    ranges = _ranges(call)
    span = in_path(call, ranges, "IPRange")
    vars(span).update(vars(_read_range(call, span, ranges[span])[0]))
    return _range_record(call, span, ranges[span])


@ROUTER.add("DELETE", "ipranges/<id>/", who="admin", cost=0.1)
def delete_range(call: Call) -> Reply:
    """Delete a range."""
    ranges = _ranges(call)
    span = in_path(call, ranges, "IPRange")
    ranges[span].ranges.remove(span)
    return Reply(204)
