"""Clashes between machines, and machines that cannot be found or switched on."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from maasflow.model.spec import Fleet
from maasflow.pillar.findings import Findings
from maasflow.pillar.sections.machine import split_name
from maasflow.pillar.sections.region import RegionSection
from maasflow.pillar.tree import KeyPath, Scalar, Table, is_null

MACHINES = ("maas", "region", "machines")


def each_once(what: str, uses: Iterable[tuple[Hashable, str, KeyPath]], findings: Findings) -> None:
    """Report each value that a second machine uses. A use is the value, the machine, and the path under it."""
    first: dict[Hashable, tuple[str, KeyPath]] = {}
    for value, name, path in uses:
        owner, owner_path = first.setdefault(value, (name, path))
        if owner != name:
            place = findings.place_of((*MACHINES, owner, *owner_path))
            other = f"{owner} ({place})" if place.file else owner
            shown = f": {value}" if isinstance(value, str) else ""  # power parameters may hold a password
            message = f"{name} has the same {what} as {other}{shown}. Each machine needs its own."
            findings.error((*MACHINES, name, *path), message)


def _macs_differ(region: RegionSection, fleet: Fleet, findings: Findings) -> None:
    uses = ((mac, name, path) for name, machine in region.machines.items() for mac, path in machine.macs().items())
    each_once("MAC address", uses, findings)


def _hostnames_differ(region: RegionSection, fleet: Fleet, findings: Findings) -> None:
    each_once("hostname", ((spec.hostname.lower(), name, ()) for name, spec in fleet.machines.items()), findings)


def _static_ips_differ(region: RegionSection, fleet: Fleet, findings: Findings) -> None:
    uses = []
    for name, machine in region.machines.items():
        first: dict[tuple[str | int, str], KeyPath] = {}
        for path, ip in machine.static_links():
            uses.append((ip, name, (*path, "ip")))
            # The two forms may repeat each other, since only one is applied.
            if (other := first.setdefault((path[0], ip), path)) != path:
                message = f"{ip} is used twice: {other[1]} has it already. Each link needs its own."
                findings.error((*MACHINES, name, *path, "ip"), message)
    each_once("static IP address", uses, findings)


def _machines_can_be_found(region: RegionSection, fleet: Fleet, findings: Findings) -> None:
    for name, spec in fleet.machines.items():
        path = (*MACHINES, name)
        domain = split_name(name)[1]
        if domain and spec.domain and domain.lower() != spec.domain.lower():
            findings.error((*path, "domain"), f"The machine's name puts it in {domain}. Keep one of the two domains.")
        if not spec.macs and not findings.has_error(path):
            message = "This machine has no MAC address, so MAAS must have it already, under this hostname."
            findings.warn(path, f"{message} Set pxe_interface_mac to have it created.")


def _power_has_a_type(region: RegionSection, fleet: Fleet, findings: Findings) -> None:
    for name, machine in region.machines.items():
        typed = machine.power_type or machine.power_parameters.power_type
        if fleet.machines[name].power and not typed and not findings.has_error((*MACHINES, name)):
            message = 'There is no power_type, so it is "manual" and MAAS cannot switch the machine on.'
            findings.warn((*MACHINES, name, "power_parameters"), f"{message} Set one, such as ipmi.")


def _passwords_are_whole(region: RegionSection, fleet: Fleet, findings: Findings) -> None:
    for name in region.machines:
        for key in ("power_pass", "power_password"):
            path = (*MACHINES, name, "power_parameters", key)
            if (node := findings.tree.find(path)) and is_null(node):
                findings.warn(path, 'This is empty. A password that starts with "#" or "&" must stand in quotes.')
            elif isinstance(node, Scalar) and "\n" in str(node.value):
                findings.warn(path, 'This holds a line break, which is sent as part of it. After "|" or ">", put "-".')


def _nones(table: Table, path: KeyPath) -> Iterator[KeyPath]:
    for key, node in table.entries.items():
        if isinstance(node, Table) and key != "user_data":
            yield from _nones(node, (*path, key))
        elif isinstance(node, Scalar) and node.value == "None" and key != "description":
            yield (*path, key)


def _no_value_is_a_printed_none(region: RegionSection, fleet: Fleet, findings: Findings) -> None:
    machines = findings.tree.find(MACHINES)
    for path in _nones(machines, MACHINES) if isinstance(machines, Table) else ():
        if not findings.has_error(path):
            message = "This is the word that a template prints for a value that is missing, and it is used as text."
            findings.warn(path, f"{message} Give the lookup a value, or write null.")


CHECKS = (
    _macs_differ,
    _hostnames_differ,
    _static_ips_differ,
    _machines_can_be_found,
    _power_has_a_type,
    _passwords_are_whole,
    _no_value_is_a_printed_none,
)
