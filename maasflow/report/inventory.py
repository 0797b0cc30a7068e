"""Writes machines as an Ansible inventory, a Salt roster or an SSH configuration.

Each tool finds templates, patterns or commands in some text, so only words of a few safe characters are ever written.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import yaml

from maasflow.model.inventory import Inventory
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec

_WORD = re.compile(r"\w[\w.-]*", re.ASCII)
_ADDRESS = re.compile(r"[0-9a-fA-F:][0-9a-fA-F:.]*")


@dataclass(frozen=True)
class _Host:
    name: str
    address: str
    user: str | None
    groups: tuple[str, ...]  # such as "zone_East 1"


def parse_format(value: object) -> str:
    """A key of FORMATS, in any letter case."""
    if (name := str(value).strip().lower()) not in FORMATS:
        raise ValueError(f'"{value}" is not a format: write ansible, roster or ssh.')
    return name


def parse_user(value: object) -> str:
    """A user name that means the same to all three tools."""
    if not _WORD.fullmatch(name := str(value).strip()):
        raise ValueError(f'"{value}" is not a user name: use letters, digits, and _ . - after the first.')
    return name


def inventory_of(deployed: Sequence[tuple[MachineSpec, Machine]], format: str, user: str | None) -> Inventory:
    """The machines in this format. One that has no address is given by its FQDN."""
    hosts, machines, warnings = [], {}, []
    for spec, machine in deployed:
        address = machine.address or machine.fqdn
        if not (_WORD.fullmatch(spec.name) and (_ADDRESS if machine.address else _WORD).fullmatch(address)):
            warnings.append(f"{spec.name} is left out: its name or its address, {address!r}, is not a plain one.")
            continue
        if not machine.address:
            warnings.append(f"MAAS knows no address of {spec.name}, so it is given as {address}.")
        groups = {"role": spec.roles, "zone": [machine.zone], "pool": [machine.pool], "tag": machine.tags}
        labels = tuple(f"{kind}_{name}" for kind, names in groups.items() for name in names if name)
        hosts.append(_Host(spec.name, address, user, labels))
        machines[spec.name] = machine
    warnings += _merged_groups(hosts) if format == "ansible" else ()
    return Inventory(FORMATS[format](hosts), machines, tuple(warnings))


def _group_name(label: str) -> str:
    return re.sub(r"\W", "_", label)  # as Ansible itself would


def _merged_groups(hosts: Sequence[_Host]) -> Iterator[str]:
    labels = defaultdict(set)
    for label in (label for host in hosts for label in host.groups):
        labels[_group_name(label)].add(label.partition("_")[2])
    for group, names in labels.items():
        if len(names) > 1:
            yield f"The group {group} stands for each of: {', '.join(map(repr, sorted(names)))}."


def _login(host: _Host, address_key: str, user_key: str) -> dict[str, str]:
    return {address_key: host.address} | ({user_key: host.user} if host.user else {})


def _ansible(hosts: Sequence[_Host]) -> str:
    groups: dict[str, dict[str, object]] = defaultdict(dict)
    for host in hosts:
        for label in host.groups:
            groups[_group_name(label)][host.name] = {}
    members = {host.name: _login(host, "ansible_host", "ansible_user") for host in hosts}
    children = {group: {"hosts": groups[group]} for group in sorted(groups)}
    return yaml.safe_dump({"all": {"hosts": members, "children": children}}, sort_keys=False)


def _roster(hosts: Sequence[_Host]) -> str:
    return yaml.safe_dump({host.name: _login(host, "host", "user") for host in hosts}, sort_keys=False)


def _ssh(hosts: Sequence[_Host]) -> str:
    return "\n".join(
        f"Host {host.name}\n" + "".join(f"  {key} {text}\n" for key, text in _login(host, "HostName", "User").items())
        for host in hosts
    )


FORMATS: Mapping[str, Callable[[Sequence[_Host]], str]] = {"ansible": _ansible, "roster": _roster, "ssh": _ssh}
