"""The region's states. Each changes its own resource, and none that the resource depends on."""

import re
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple

from maasflow import api
from maasflow.api._pillar import read_section
from maasflow.model.errors import BadInput
from maasflow.model.region import cidr_in
from maasflow.model.region_state import Ref, ResourceType
from maasflow.sls.arguments import Data, State, filled, valid_pillar
from maasflow.sls.context import Context
from maasflow.sls.maasng.pillars import siblings, small_pillar
from maasflow.sls.returns import Return, converge, state_return

#: Salt puts the state's ID in place of an empty name, and these are the IDs in the formula's region.sls.
_UNNAMED = re.compile(r"maas_vlan\w+_present_for_.*|maas_create_subnet_.*")


class _Prerequisite(NamedTuple):
    """A resource that must exist first, and the state and the argument that create it."""

    kind: ResourceType
    value: Any
    fun: str
    key: str


def _converge(context: Context, name: str, region: Data, needs: _Prerequisite | None = None) -> Return:
    pillar = small_pillar(context, region)
    if needs:
        # The small pillar has to declare it, and a misspelt name must not create one.
        plan = context.call(api.plan_region, pillar=pillar)
        missing = [
            change for change in plan.changes if change.action == "create" and change.resource == needs.kind.noun
        ]
        coming = any(str(chunk.get(needs.key)) == str(needs.value) for chunk in siblings(context, [needs.fun]))
        if missing and not (context.test and coming):
            raise BadInput(f"MAAS has no {missing[0].target}. Add a maasng.{needs.fun} state, and require it.")
        if context.test:
            return state_return(name, replace(plan, changes=tuple(c for c in plan.changes if c not in missing)))
    return converge(context, name, api.configure_region, api.plan_region, pillar=pillar)


def _keys(given: Data, *keys: str, **renamed: str) -> Data:
    """These arguments, under the pillar's names for them."""
    entry = filled({key: given.get(argument) for key, argument in {**{key: key for key in keys}, **renamed}.items()})
    return {key: value for key, value in entry.items() if not (key == "name" and _UNNAMED.fullmatch(str(value)))}


def _on_fabric(context: Context, name: str, given: Data, region: Data, fabric: Data) -> Return:
    needs = _Prerequisite(ResourceType.FABRIC, given["fabric"], "fabric_present", "name")
    return _converge(context, name, {"fabrics": {str(given["fabric"]): fabric}, **region}, needs)


def _fabric(context: Context, name: str, given: Data) -> Return:
    region = {"fabrics": {str(name): _keys(given, "description")}, "subnets": _subnets_on(context, str(name))}
    return _converge(context, name, region)


def _subnets_on(context: Context, fabric: str) -> Data:
    """The pillar's subnets that are on this fabric already, if under the name that MAAS gave it."""
    region = valid_pillar(context).fleet.region
    subnets = {each.cidr: {"fabric": each.fabric} for each in region.subnets.values() if each.fabric}
    own = [cidr for cidr, subnet in subnets.items() if subnet["fabric"] == fabric]
    if not own:
        return {}
    outline = {"fabrics": {name: {} for name in (*(each.name for each in region.fabrics), fabric)}, "subnets": subnets}
    plan = context.call(api.plan_region, pillar=small_pillar(context, outline))
    elsewhere = {change.target for change in plan.changes}
    return {cidr: subnets[cidr] for cidr in own if str(Ref(ResourceType.SUBNET, cidr)) not in elsewhere}


def _vlan(context: Context, name: str, given: Data) -> Return:
    vlan = _keys({**given, "name": name}, "name", "description", "mtu", "dhcp_on", "primary_rack")
    return _on_fabric(context, name, given, {}, {"vlans": {str(given["vlan"]): vlan}})


def _subnet(context: Context, name: str, given: Data) -> Return:
    region = {
        "subnets": {str(given["cidr"]): _keys({**given, "name": name}, "cidr", "name", "fabric", "vlan", "gateway_ip")}
    }
    return _on_fabric(context, name, given, region, {}) if "fabric" in given else _converge(context, name, region)


def _range(context: Context, name: str, given: Data) -> Return:
    cidr = _subnet_of(context, given)
    subnet = {"iprange": _keys(given, "comment", type="type_range", start="start_ip", end="end_ip")}
    needs = _Prerequisite(ResourceType.SUBNET, cidr, "subnet_present", "cidr")
    return _converge(context, name, {"subnets": {cidr: subnet}}, needs)


def _subnet_of(context: Context, given: Data) -> str:
    """The subnet that a range names, or else that holds its start. MAAS is asked last."""
    named, region = str(given.get("subnet", "")), valid_pillar(context).fleet.region
    if cidr := named and region.cidr_of(named):
        return cidr
    declared = [
        *siblings(context, ["subnet_present"]),
        *({"cidr": each.cidr, "name": each.name} for each in region.subnets.values()),
    ]
    for subnets in (lambda: declared, lambda: context.call(read_section, "subnets").values()):
        for subnet in subnets():
            cidr = cidr_in(str(subnet.get("cidr")))
            with suppress(ValueError):  # not an address, which the last line says
                start = str(given["start_ip"])
                if cidr and (named == subnet.get("name") if named else ip_address(start) in ip_network(cidr)):
                    return cidr
    what = f'is called "{named}"' if named else f'holds "{given["start_ip"]}"'
    raise BadInput(f"No subnet in MAAS {what}. Correct that, or add a maasng.subnet_present state.")


def _source(context: Context, name: str, given: Data) -> Return:
    source = _keys(given, "url", "keyring_file", "keyring_data")
    answer = _converge(context, name, {"boot_sources": {"source": source}})
    if given.get("delete_undefined_sources"):
        answer["comment"] += "\nmaasflow removes nothing, so other boot sources stay. Delete them in MAAS."
    return answer


def _selection(context: Context, name: str, given: Data) -> Return:
    selection = _keys(given, "os", "release", "arches", "subarches", "labels", url="bs_url")
    region = {"boot_sources": {"source": _keys(given, url="bs_url")}, "boot_sources_selections": {"image": selection}}
    needs = _Prerequisite(ResourceType.SOURCE, given["bs_url"], "boot_source_present", "url")
    return _converge(context, name, region, needs)


def _ssh_key(context: Context, name: str, given: Data) -> Return:
    return _converge(context, name, {"sshprefs": [given["sshkey"]]})


_REMOVAL = ("delete_undefined_sources", "delete_undefined_sources_except_urls")
STATES = (
    State("maasng.fabric_present", _fabric, (), ("description",)),
    State(
        "maasng.vlan_present_in_fabric", _vlan, ("fabric", "vlan"), ("primary_rack", "description", "dhcp_on", "mtu")
    ),
    State("maasng.subnet_present", _subnet, ("cidr",), ("fabric", "gateway_ip", "vlan")),
    State("maasng.iprange_present", _range, ("type_range", "start_ip", "end_ip"), ("subnet", "comment")),
    State("maasng.boot_source_present", _source, ("url",), ("keyring_file", "keyring_data", *_REMOVAL)),
    State(
        "maasng.boot_sources_selections_present",
        _selection,
        ("bs_url", "os", "release"),
        ("arches", "subarches", "labels", "wait"),
    ),
    State("maasng.sshkey_present", _ssh_key, ("sshkey",)),
)
