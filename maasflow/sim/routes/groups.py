"""Zones, pools, domains and tags."""

import re

from maasflow.sim.http import Record, Refusal, invalid, not_found
from maasflow.sim.records import group_record
from maasflow.sim.routes.forms import REQUIRED
from maasflow.sim.routes.listing import listed
from maasflow.sim.routing import ROUTER, Call
from maasflow.sim.site import Group

# For each kind: its name in a 400, its name in a 404, and what one may be called.
_KINDS = {
    "zone": ("Physical zone", "Zone", r"\w[ \w-]*"),
    "pool": ("Resource pool", "ResourcePool", r"\w[ \w-]*"),
    "domain": ("Domain", "Domain", r"[a-zA-Z0-9][a-zA-Z0-9.-]*"),
    "tag": ("Tag", "Tag", r"[a-zA-Z0-9_-]+"),
}


def _named(call: Call, kind: str) -> Group:
    name, by_id = call.args["name"], kind in ("pool", "domain")
    for group in call.site.groups[kind].values():
        if name == group.name or (by_id and name == str(group.id)):
            return group
    raise not_found(_KINDS[kind][1])


def _new_name(call: Call, kind: str) -> str:
    name, (title, _, pattern) = call.text("name"), _KINDS[kind]
    if not name:
        raise invalid("name", REQUIRED)
    if not re.fullmatch(pattern, name):
        in_domain = ["Domain name contains invalid characters.", f"Label contains disallowed characters: '{name}'."]
        raise Refusal(400, {"name": in_domain if kind == "domain" else ["Enter a valid value."]})
    if name in call.site.groups[kind]:
        raise invalid("name", f"{title} with this Name already exists.")
    return name


def _check(call: Call) -> None:
    if not re.fullmatch(r"[0-9]{0,9}", call.text("ttl")):
        raise invalid("ttl", "Enter a whole number.")
    bare = re.sub(r"'[^']*'|\"[^\"]*\"", "", call.text("definition"))
    if re.search("['\"]", bare) or bare.count("[") != bare.count("]") or bare.count("(") != bare.count(")"):
        raise invalid("definition", "Invalid XPath expression: Invalid expression")


def _rename(call: Call, kind: str, group: Group) -> None:
    site, old, new = call.site, group.name, _new_name(call, kind)
    group.name = new
    site.groups[kind] = {other.name: other for other in site.groups[kind].values()}
    for machine in site.machines.values() if kind == "tag" else ():
        machine.tags = [new if tag == old else tag for tag in machine.tags]
    for node in (*site.machines.values(), *site.devices.values()):
        if getattr(node, kind, None) == old:
            setattr(node, kind, new)


def _fill(call: Call, kind: str, group: Group) -> Record:
    group.authoritative = call.flag("authoritative", group.authoritative)
    group.description = call.text("comment" if kind == "tag" else "description", group.description)
    group.definition = call.text("definition", group.definition)
    group.kernel_opts = call.text("kernel_opts", group.kernel_opts)
    if "ttl" in call.fields:
        group.ttl = int(call.text("ttl")) if call.text("ttl") else None
    return group_record(kind, group)


def _serve(kind: str, every: str, one: str) -> None:
    @ROUTER.add("GET", every)
    def list_groups(call: Call) -> list[Record]:
        groups = list(call.site.groups[kind].values())
        if kind in ("zone", "pool"):
            groups.sort(key=lambda group: group.name)
        return [group_record(kind, group) for group in groups]

    @ROUTER.add("POST", every, who="admin", cost=0.05)
    def create_group(call: Call) -> Record:
        _check(call)
        return _fill(call, kind, call.site.group(kind, _new_name(call, kind)))

    @ROUTER.add("GET", one)
    def read_group(call: Call) -> Record:
        return group_record(kind, _named(call, kind))

    @ROUTER.add("PUT", one, who="admin", cost=0.05)
    def update_group(call: Call) -> Record:
        group = _named(call, kind)
        _check(call)
        if call.text("name", group.name) != group.name:
            if kind in ("zone", "pool") and group.name == "default":
                raise invalid("name", f"The default {kind} cannot be renamed in the simulator.")
            _rename(call, kind, group)
        return _fill(call, kind, group)


_serve("zone", "zones/", "zones/<name>/")
_serve("pool", "resourcepools/", "resourcepool/<name>/")
_serve("domain", "domains/", "domains/<name>/")
_serve("tag", "tags/", "tags/<name>/")


@ROUTER.add("POST", "domains/<name>/", "set_default", who="admin", cost=0.05)
def set_default_domain(call: Call) -> Record:
    """Make a domain the one that new nodes get."""
    chosen = _named(call, "domain")
    for domain in call.site.groups["domain"].values():
        domain.is_default = domain is chosen
    return group_record("domain", chosen)


@ROUTER.add("GET", "tags/<name>/", "machines", cost=0.15)
def tagged_machines(call: Call) -> list[Record]:
    """The machines with a tag."""
    return listed(call, {"tags": [_named(call, "tag").name]})


@ROUTER.add("POST", "tags/<name>/", "update_nodes", who="admin", cost=0.1)
def update_nodes(call: Call) -> Record:
    """Add a tag to some machines and remove it from others. Unknown ids are ignored."""
    tag, machines = _named(call, "tag").name, call.site.machines
    added, removed = (
        {machines[system_id] for system_id in call.fields.getlist(field) if system_id in machines}
        for field in ("add", "remove")
    )
    for machine in added:
        machine.tags = list(dict.fromkeys([*machine.tags, tag]))
    for machine in removed:
        machine.tags = [name for name in machine.tags if name != tag]
    return {"added": len(added), "removed": len(removed)}
