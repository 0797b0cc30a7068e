"""Fabrics, their VLANs with DHCP and its relay, and spaces."""

import re

from maasflow.sim.http import API, Record, Refusal, Reply, bad_choice, invalid, not_found
from maasflow.sim.network import Fabric, Vlan, vlan_record
from maasflow.sim.routes.forms import REQUIRED, Form, in_path
from maasflow.sim.routing import ROUTER, Call

_BY_VID, _BY_ID = "fabrics/<fabric>/vlans/<vid>/", "vlans/<id>/"


def _fabric(call: Call) -> Fabric:
    return in_path(call, call.site.network.fabrics.values(), "Fabric", "fabric")


def vlans_of(call: Call, fabric: Fabric) -> dict[int, Vlan]:
    """A fabric's VLANs, by VID."""
    return {vlan.vid: vlan for vlan in call.site.network.vlans.values() if vlan.fabric is fabric}


def _record(call: Call, fabric: Fabric) -> Record:
    vlans = [vlan_record(vlan) for vlan in vlans_of(call, fabric).values()]
    return {**vars(fabric), "vlans": vlans, "resource_uri": f"{API}fabrics/{fabric.id}/"}


def _fabric_name(call: Call, old: Fabric | None) -> str:
    name = call.text("name").strip()
    if not re.fullmatch(r"[\w-]*", name):
        raise invalid("name", f"Invalid fabric name: {name}.")
    if re.fullmatch(r"fabric-\d+", name) and not (old and name in (old.name, f"fabric-{old.id}")):
        raise invalid("name", "Reserved fabric name.")
    if any(fabric.name == name and fabric is not old for fabric in call.site.network.fabrics.values()):
        raise invalid("name", "Fabric with this Name already exists.")
    return name


def _class_type(call: Call, old: str | None) -> str | None:
    text = call.text("class_type", old or "").strip()
    if text and not re.fullmatch(r"\w[ \w-]*", text):
        raise invalid("class_type", "Enter a valid value.")
    return text or None


@ROUTER.add("GET", "fabrics/")
def list_fabrics(call: Call) -> list[Record]:
    """Every fabric with its VLANs. MAAS shows the description of neither."""
    return [_record(call, fabric) for fabric in call.site.network.fabrics.values()]


@ROUTER.add("POST", "fabrics/", who="admin", cost=0.05)
def create_fabric(call: Call) -> Record:
    """Add a fabric, with its untagged VLAN."""
    class_type = _class_type(call, None)
    fabric = call.site.network.add_fabric(_fabric_name(call, None)).fabric
    fabric.class_type = class_type
    return _record(call, fabric)


@ROUTER.add("GET", "fabrics/<fabric>/")
def read_fabric(call: Call) -> Record:
    """One fabric, by id or name."""
    return _record(call, _fabric(call))


@ROUTER.add("PUT", "fabrics/<fabric>/", who="admin", cost=0.05)
def update_fabric(call: Call) -> Record:
    """Change a fabric's name or class."""
    fabric = _fabric(call)
    fabric.name, fabric.class_type = _fabric_name(call, fabric) or fabric.name, _class_type(call, fabric.class_type)
    return _record(call, fabric)


@ROUTER.add("DELETE", "fabrics/<fabric>/", who="admin", cost=0.05)
def delete_fabric(call: Call) -> Reply:
    """Delete a fabric that nothing uses, with its VLANs."""
    fabric, network = _fabric(call), call.site.network
    network.remove_if_unused(fabric)
    if fabric.id in network.fabrics:
        raise Refusal(400, "Can't delete fabric; it still has subnets or interfaces.")
    return Reply(204)


def _vlan(call: Call) -> Vlan:
    if "id" in call.args:
        return in_path(call, call.site.network.vlans.values(), "VLAN")
    for vlan in vlans_of(call, _fabric(call)).values():
        if call.args["vid"] in (str(vlan.vid), vlan.name):
            return vlan
    raise not_found("VLAN")


def _rack(form: Form, name: str, vlan: Vlan) -> str | None:
    word = form.call.text(name, getattr(vlan, name) or "")
    rack = form.call.site.region.rack(word)
    if rack and rack.reaches(vlan.vid):
        return rack.system_id
    if word:
        form.add_error(name, bad_choice(word))
    return None


def _dhcp(form: Form, vlan: Vlan) -> Record:
    network, on = form.call.site.network, form.call.flag("dhcp_on", vlan.dhcp_on)
    ranges = [span.type for subnet in network.subnets.values() if subnet.vlan is vlan for span in subnet.ranges]
    if on and not vlan.dhcp_on and "dynamic" not in ranges:
        form.add_error("dhcp_on", "dhcp can only be turned on when a dynamic IP range is defined.")
    primary, secondary = _rack(form, "primary_rack", vlan), _rack(form, "secondary_rack", vlan)
    if vlan.secondary_rack and primary in (None, vlan.secondary_rack):
        primary, secondary = vlan.secondary_rack, None
    if secondary and secondary == vlan.primary_rack:
        form.add_error("__all__", f"{secondary} is already set as the primary rack controller")
    elif secondary and secondary == primary:
        form.add_error("__all__", "The primary and secondary rack must be different")
    elif on and not (primary or vlan.primary_rack or "dhcp_on" in form.errors):
        form.add_error("__all__", "dhcp can only be turned on when a primary rack controller is set.")
    # A VLAN that serves DHCP can be given no relay, even by the request that turns DHCP off.
    targets = [other for other in network.vlans.values() if not (other is vlan or other.relay or vlan.dhcp_on)]
    relay = form.pick("relay_vlan", targets, vlan.relay, by_id=True)
    return {"dhcp_on": on, "primary_rack": primary, "secondary_rack": secondary, "relay": None if on else relay}


def _vlan_settings(call: Call, vlan: Vlan) -> Record:
    form = Form(call)
    vid, mtu = form.whole("vid", vlan.vid), form.whole("mtu", vlan.mtu)
    if not 0 <= vid <= 4094:
        form.add_error("vid", "VID must be between 0 and 4094.")
    elif vlans_of(call, vlan.fabric).get(vid, vlan) is not vlan:
        form.add_error("__all__", "A VLAN with the specified VID already exists in the destination fabric.")
    if mtu < 552:
        form.add_error("mtu", "Ensure this value is greater than or equal to 552.")
    elif mtu > 65535:
        form.add_error("mtu", "MTU must be between 552 and 65535.")
    space = call.text("space", vlan.space) or "undefined"
    if space not in ("undefined", *call.site.region.spaces):
        form.add_error("space", bad_choice("That choice"))
    unnamed = str(vid) if call.site.version < (3, 5) else ""
    name = (form.text("name", vlan.name) or unnamed) if vid else "untagged"
    if not re.fullmatch(r"[ \w-]*", form.text("name")):
        form.add_error("name", "Enter a valid value.")
    settings = {"vid": vid, "mtu": mtu, "space": space, "name": name, **_dhcp(form, vlan)}
    form.check()
    return settings


@ROUTER.add("GET", "fabrics/<fabric>/vlans/")
def list_vlans(call: Call) -> list[Record]:
    """A fabric's VLANs."""
    return [vlan_record(vlan) for vlan in vlans_of(call, _fabric(call)).values()]


@ROUTER.add("POST", "fabrics/<fabric>/vlans/", who="admin", cost=0.05)
def create_vlan(call: Call) -> Record:
    """Add a VLAN. It has no subnet yet, so DHCP cannot be on."""
    fabric = _fabric(call)
    if not call.text("vid"):
        raise invalid("vid", REQUIRED)
    settings = _vlan_settings(call, Vlan(0, fabric, name=""))
    vlan = call.site.network.add_vlan(fabric, settings["vid"], settings["name"])
    vars(vlan).update(settings)
    return vlan_record(vlan)


@ROUTER.add("GET", _BY_VID)
@ROUTER.add("GET", _BY_ID)
def read_vlan(call: Call) -> Record:
    """One VLAN."""
    return vlan_record(_vlan(call))


@ROUTER.add("PUT", _BY_VID, who="admin", cost=0.1)
@ROUTER.add("PUT", _BY_ID, who="admin", cost=0.1)
def update_vlan(call: Call) -> Record:
    """Change the fields that are given."""
    vlan = _vlan(call)
    vars(vlan).update(_vlan_settings(call, vlan))
    return vlan_record(vlan)


@ROUTER.add("POST", "spaces/", who="admin", cost=0.05)
def create_space(call: Call) -> Record:
    """Add a space."""
    form, spaces = Form(call), call.site.region.spaces
    name = form.unique("name", "", spaces, "Space")
    form.check()
    spaces.append(name)
    record = {"id": len(spaces), "name": name, "description": call.text("description"), "vlans": [], "subnets": []}
    return record | {"resource_uri": f"{API}spaces/{len(spaces)}/"}
