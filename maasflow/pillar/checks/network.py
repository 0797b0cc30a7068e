"""Checks of fabrics, VLANs, subnets and ranges, and of the addresses of machines, BMCs and devices."""

import bisect
import functools
import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from maasflow.model.network import LinkMode, LinkSpec
from maasflow.model.region import SubnetSpec, VlanPlace, VlanSpec
from maasflow.model.spec import Fleet
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.machine import split_name
from maasflow.pillar.sections.region import REGION, RegionSection
from maasflow.pillar.specs.region import Topology

_DEVICES = (*REGION, "devices")
_NUMERIC_HOST = re.compile(r"(?:[\w+]+://)?(\d+\.[\d.]*)(?:[:/]|$)")
# A resolver reads a leading zero as octal, which gives another address.
_IPV4 = re.compile(r"\.".join([r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"] * 4))


class AddressRange(NamedTuple):
    """A range, in a form that sorts by its start."""

    start: tuple[int, int]
    end: tuple[int, int]
    type: str
    words: str
    path: KeyPath


def sort_key(ip: str) -> tuple[int, int]:
    """An address in a form that sorts, IPv4 before IPv6."""
    address = ip_address(ip)
    return address.version, int(address)


def address_ranges(region: RegionSection) -> Iterator[AddressRange]:
    """Every range that has both its ends."""
    for key, subnet in region.subnets.items():
        for path, each in subnet.ranges().items():
            if each.start and each.end:
                words = f"{each.start} to {each.end}"
                yield AddressRange(
                    sort_key(each.start), sort_key(each.end), each.type, words, (*REGION, "subnets", key, *path)
                )


def _fabric_names_differ(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    first: dict[str, str] = {}
    for key, fabric in region.fabrics.items():
        if (other := first.setdefault(fabric.name or key, key)) != key:
            message = f"{key} has the same name as {other}, so they are one fabric, and {key} wins."
            problems.warn((*REGION, "fabrics", key), message)


def _subnets_differ(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    first: dict[tuple[str, str], str] = {}
    for key, subnet in fleet.region.subnets.items():
        for what, value in (("cidr", subnet.cidr), ("name", subnet.name)):
            if value and (other := first.setdefault((what, value), key)) != key:
                message = f"{value} is also the {what} of the subnet {other}. Declare each subnet once."
                problems.error((*REGION, "subnets", key, what), message)
                break


def _subnets_hold_their_addresses(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for key, spec in fleet.region.subnets.items():
        network = ip_network(spec.cidr)
        addresses: dict[KeyPath, str | None] = {}
        # An IPv6 router is usually known by its link-local address.
        if spec.gateway_ip and not (network.version == 6 and ip_address(spec.gateway_ip).is_link_local):
            addresses["gateway_ip",] = spec.gateway_ip
        for path, each in region.subnets[key].ranges().items():
            addresses |= {(*path, "start"): each.start, (*path, "end"): each.end}
            if each.subnet and fleet.region.cidr_of(each.subnet) not in (None, spec.cidr):
                message = f"This range is under {spec.cidr}. Move it to the subnet that it names."
                problems.error((*REGION, "subnets", key, *path, "subnet"), message)
        for path, ip in addresses.items():
            if ip and ip_address(ip) not in network:
                problems.error((*REGION, "subnets", key, *path), f"{ip} is outside this subnet, {spec.cidr}.")


def _ranges_do_not_overlap(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    furthest: AddressRange | None = None
    for span in sorted(span for span in address_ranges(region) if not problems.has_error(span.path)):
        if span.start > span.end:
            problems.error(span.path, f"{span.words} runs backwards. Swap start and end.")
            continue
        # Merged classes may give one range as both iprange and ipranges.
        if furthest and span.start <= furthest.end and span[:3] != furthest[:3]:
            problems.error(span.path, f"{span.words} overlaps the range {furthest.words}. Shorten one.")
        if not furthest or span.end > furthest.end:
            furthest = span


def _vlans_are_possible(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for path, vlan, _ in Topology(region).vlan_sections():
        try:
            vlan.number(str(path[-1]))
        except ValueError as error:
            if not problems.has_error(path):
                problems.error(path, str(error))
        if vlan.mtu is not None and not 552 <= vlan.mtu <= 65535:
            problems.error((*path, "mtu"), "MAAS takes an MTU from 552 to 65535.")
        if {vlan.dhcp, vlan.dhcp_on} == {True, False}:
            problems.error((*path, "dhcp_on"), "This contradicts dhcp. Keep one.")
        elif vlan.relay and (vlan.dhcp or vlan.dhcp_on):
            problems.error((*path, "relay"), "A VLAN either serves DHCP or relays it. Keep one.")


def _places(subnet: SubnetSpec, vid: int | None) -> set[tuple[str | None, str | None, int | None]]:
    return {(subnet.fabric, None, vid), (None, subnet.cidr, vid)}


def _dhcp_has_a_range(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    declared: set[object] = set()
    leasing: set[object] = set()
    for key, subnet in fleet.region.subnets.items():
        declared |= _places(subnet, subnet.vid or 0)
        if any(each.type == "dynamic" for each in subnet.ranges) or problems.has_error((*REGION, "subnets", key)):
            leasing |= _places(subnet, subnet.vid)
    for path, vlan in Topology(region).vlans():
        if vlan.dhcp_on and leasing.isdisjoint(_might_be_on(vlan)):
            message = "MAAS serves DHCP only on a VLAN that has a subnet with a dynamic range"
            if _as_key(vlan.place) in declared:
                problems.error(path, f"{message}. Add one under the subnet's ipranges.")
            else:
                problems.warn(path, f"{message}. The pillar puts none on this one, so MAAS must have it already.")


def _as_key(place: VlanPlace) -> tuple[str | None, str | None, int]:
    return place.fabric, place.cidr, place.vid


def _might_be_on(vlan: VlanSpec) -> set[object]:
    """The keys under which a subnet could serve this VLAN. A subnet with no fabric or VLAN could be on any."""
    fabric, cidr, vid = _as_key(vlan.place)
    return {(name, cidr, number) for name in (fabric, None) for number in (vid, None)}


def _static_ips(region: RegionSection) -> Iterator[tuple[KeyPath, str, str | None]]:
    """The path of each static address, the address, and what its link calls the subnet."""
    for name, machine in region.machines.items():
        links = dict(machine.links())
        for path, ip in machine.static_links():
            yield (*REGION, "machines", name, *path, "ip"), ip, links[path].subnet
    for name, device in region.devices.items():
        if address := device.interface.static_ip():
            yield (*_DEVICES, name, "interface", "ip_address"), address, device.interface.subnet


def _addresses_fit_their_subnets(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    dynamic = sorted(
        span for span in address_ranges(region) if span.type == "dynamic" and not problems.has_error(span.path)
    )
    starts = [span.start for span in dynamic]
    gateways = {subnet.gateway_ip for subnet in fleet.region.subnets.values()}
    network = functools.cache(ip_network)
    for path, ip, subnet in _static_ips(region):
        cidr = subnet and fleet.region.cidr_of(subnet)
        if cidr and ip_address(ip) not in network(cidr):
            problems.error(path, f"{ip} is outside its subnet, {cidr}. Correct the address, or the subnet.")
        elif starts and (after := bisect.bisect(starts, sort_key(ip))) and sort_key(ip) <= dynamic[after - 1].end:
            words = dynamic[after - 1].words
            problems.error(path, f"{ip} is inside the dynamic range {words}, which is for DHCP. Pick one outside it.")
        elif ip in gateways:
            problems.warn(path, f"{ip} is the gateway of its subnet. Pick another, unless this is the router.")


def _auto_links(fleet: Fleet) -> dict[str, str]:
    """For each declared subnet that MAAS will pick an address from, the first machine that gets one."""
    takers: dict[str | None, str] = {}
    for name, spec in fleet.machines.items():
        # Commissioning gives the NIC that boots an auto link, on the subnet that it was leased an address from.
        links = [link for each in spec.interfaces for link in each.links] if spec.interfaces else [LinkSpec()]
        for link in links:
            if link.mode is LinkMode.AUTO:
                takers.setdefault(link.subnet and (fleet.region.cidr_of(link.subnet) or link.subnet), name)
    found = {}
    for subnet in fleet.region.subnets.values():
        leases = any(each.type == "dynamic" for each in subnet.ranges)
        if taker := takers.get(subnet.cidr) or (takers.get(None) if leases else None):
            found[subnet.cidr] = taker
    return found


def _static_addresses_are_kept_free(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    auto_subnets = {ip_network(cidr): taker for cidr, taker in _auto_links(fleet).items()}
    reserved = [span for span in address_ranges(region) if span.type == "reserved"]
    for path, ip, _ in _static_ips(region) if auto_subnets else ():
        address, place = ip_address(ip), sort_key(ip)
        network = next((each for each in auto_subnets if address in each), None)
        # A device is made with the region, before any machine is deployed.
        if network is None or path[: len(_DEVICES)] == _DEVICES or problems.has_error(path):
            continue
        if not any(span.start <= place <= span.end for span in reserved):
            danger = f"MAAS may give {ip} to {auto_subnets.pop(network)} first, which has an auto link on {network}."
            problems.warn(path, f"{danger} Put this subnet's static addresses in a range of type reserved.")


def _bmc_addresses_are_addresses(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, spec in fleet.machines.items():
        path = (*REGION, "machines", name, "power_parameters", "power_address")
        address = spec.power and spec.power.parameters.get("power_address")
        if not spec.power or not isinstance(address, str) or problems.has_error(path):
            continue
        if (numeric := _NUMERIC_HOST.match(address.strip())) and not _IPV4.fullmatch(numeric[1]):
            problems.error(path, "This is not an IP address: write four numbers up to 255, without leading zeros.")
        elif spec.power.type == "ipmi" and "/" in address:
            problems.warn(path, 'IPMI takes a bare host or address: leave out "https://", a path or a prefix length.')


def _devices_clash_with_nothing(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    if not region.devices:
        return
    owners = {
        (what, value): f"the machine {name}"
        for name, spec in fleet.machines.items()
        for what, values in (("hostname", [spec.hostname.lower()]), ("MAC", spec.macs), ("address", spec.static_ips))
        for value in values
    }
    for name, device in region.devices.items():
        uses: list[tuple[str, str | None, KeyPath]] = [
            ("hostname", split_name(name)[0].lower(), ()),
            ("address", device.interface.static_ip(), ("interface", "ip_address")),
            *(("MAC", mac, ("mac", position)) for position, mac in enumerate(device.mac)),
        ]
        me = f"the device {name}"
        for what, value, path in uses:
            if value and (owner := owners.setdefault((what, value), me)) != me:
                problems.error((*_DEVICES, name, *path), f"{value} is also the {what} of {owner}. Each needs its own.")


CHECKS = (
    _fabric_names_differ,
    _subnets_differ,
    _subnets_hold_their_addresses,
    _ranges_do_not_overlap,
    _vlans_are_possible,
    _dhcp_has_a_range,
    _addresses_fit_their_subnets,
    _static_addresses_are_kept_free,
    _bmc_addresses_are_addresses,
    _devices_clash_with_nothing,
)
