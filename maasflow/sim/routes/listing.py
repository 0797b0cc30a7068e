"""Lists of machines, and their filters."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from maasflow.sim.http import Record, Refusal, bad_choice, parse_mac
from maasflow.sim.machine import Machine
from maasflow.sim.routing import ROUTER, Call
from maasflow.sim.site import Site
from maasflow.sim.status import Status

SECONDS_A_RECORD = 0.019
_STATUSES = {status.name.lower(): status for status in Status}
# For each filter: the values of a machine that it is compared with.
_FILTERS: dict[str, Callable[[Machine], Iterable[str | None]]] = {
    "id": lambda machine: [machine.system_id],
    "system_id": lambda machine: [machine.system_id],
    "hostname": lambda machine: [machine.hostname],
    "mac_address": lambda machine: machine.macs,
    "status": lambda machine: [machine.status.name.lower()],
    "agent_name": lambda machine: [machine.agent_name],
    "owner": lambda machine: [machine.owner],
    "zone": lambda machine: [machine.zone],
    "in_zone": lambda machine: [machine.zone],
    "pool": lambda machine: [machine.pool],
    "in_pool": lambda machine: [machine.pool],
    "domain": lambda machine: [machine.domain],
    "tags": lambda machine: machine.tags,
    "pod": lambda machine: [machine.pod],
    "arch": lambda machine: [machine.architecture, machine.architecture.partition("/")[0]],
    "osystem": lambda machine: [machine.osystem],
    "distro_series": lambda machine: [machine.distro_series],
    "power_state": lambda machine: [machine.power_state],
}


def _problem(site: Site, name: str, values: list[str]) -> str | None:
    key = name.removeprefix("not_")
    if key not in _FILTERS or name in site.faults.api.refused_filters:
        return "No such constraint."
    for value in values:
        if key == "status" and value not in _STATUSES:
            return bad_choice(value)
        if key == "mac_address" and not parse_mac(value):
            return f"'{value}' is not a valid MAC address."
        if key in ("zone", "pool") and value not in site.groups[key]:
            return f"No such {key}(s): {value}."
        if key == "tags" and value not in site.groups["tag"]:
            return f"No such tag(s): '{value}'."
    return None


def _candidates(site: Site, filters: dict[str, set[str]]) -> Iterable[Machine]:
    indexes = {
        "id": site.machines,
        "system_id": site.machines,
        "hostname": site.by_hostname,
        "mac_address": site.by_mac,
    }
    for name, index in indexes.items():
        if name in filters:
            return {index[value] for value in filters[name] if value in index}
    names = filters.get("status", _STATUSES.keys()) - filters.get("not_status", set())
    return [machine for name in names for machine in site.by_status[_STATUSES[name]]]


def _narrow(machines: Iterable[Machine], name: str, values: set[str]) -> list[Machine]:
    own, negated = _FILTERS[name.removeprefix("not_")], name.startswith("not_")
    if name == "tags":
        return [machine for machine in machines if values.issubset(own(machine))]
    return [machine for machine in machines if values.isdisjoint(own(machine)) == negated]


def select(call: Call, given: dict[str, list[str]]) -> list[Machine]:
    """The machines that the caller can see and that pass every filter, oldest first."""
    site = call.site
    given = {name: values for name, values in given.items() if name not in site.faults.api.ignored_filters}
    if problems := {name: [problem] for name, values in given.items() if (problem := _problem(site, name, values))}:
        raise Refusal(400, problems)
    filters = {name: set(values) for name, values in given.items()}
    found = _candidates(site, filters)
    # Filter by status last: the status index has usually applied it already.
    for name in sorted(filters, key=lambda name: name.endswith("status")):
        found = _narrow(found, name, filters[name])
    return sorted(filter(call.can_see, found), key=attrgetter("number"))


def listed(call: Call, filters: dict[str, list[str]]) -> list[Record]:
    """The records of the matching machines. Each adds to the cost of the request."""
    machines = select(call, filters)
    call.cost += SECONDS_A_RECORD * len(machines)
    return [call.record(machine) for machine in machines]


@ROUTER.add("GET", "machines/", cost=0.15)
def list_machines(call: Call) -> list[Record]:
    """Every machine that passes the filters; there is no paging."""
    return listed(call, dict(call.fields.lists()))


@ROUTER.add("GET", "machines/", "list_allocated", cost=0.15)
def list_allocated(call: Call) -> list[Record]:
    """The machines that are allocated to the caller."""
    return listed(call, {"status": ["allocated"], "owner": [call.user.name]})


@ROUTER.add("GET", "machines/", "is_registered", who="anyone")
def is_registered(call: Call) -> bool:
    """True if a machine has this MAC."""
    return call.text("mac_address") in call.site.by_mac


@ROUTER.add("GET", "machines/", "power_parameters", who="admin")
def power_parameters(call: Call) -> Record:
    """The power parameters of the machines named, or of all."""
    ids = call.fields.getlist("id")
    return {machine.system_id: machine.power_parameters for machine in select(call, {"id": ids} if ids else {})}
