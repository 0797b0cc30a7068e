"""Static addresses against their subnets, BMCs' addresses, and devices against machines and each other."""

from __future__ import annotations

import bisect
import functools
import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from maasflow.model.network import LinkMode, LinkSpec
from maasflow.model.spec import Fleet
from maasflow.pillar.checks.subnets import address_ranges, sort_key
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.machine import split_name
from maasflow.pillar.sections.region import REGION, RegionSection

_DEVICES = (*REGION, "devices")
_NUMERIC_HOST = re.compile(r"(?:[\w+]+://)?(\d+\.[\d.]*)(?:[:/]|$)")
# To a resolver, a leading zero means octal, and so another box.
_IPV4 = re.compile(r"\.".join([r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"] * 4))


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
            problems.warn(path, f"{ip} is the gateway of its subnet. Pick another, unless this box is the router.")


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
    _addresses_fit_their_subnets,
    _static_addresses_are_kept_free,
    _bmc_addresses_are_addresses,
    _devices_clash_with_nothing,
)
