"""What belongs to the whole site: version, users, rack controllers and SSH keys."""

from __future__ import annotations

import base64

from maasflow.sim.network import vlan_record
from maasflow.sim.oauth import User
from maasflow.sim.region import SshKey
from maasflow.sim.routing import Call, Routes
from maasflow.sim.wire import API, Record, Reply, invalid

routes = Routes()
_CAPABILITIES = (
    "networks-management",
    "static-ipaddresses",
    "ipv6-deployment-ubuntu",
    "devices-management",
    "storage-deployment-ubuntu",
    "network-deployment-ubuntu",
    "bridging-interface-ubuntu",
    "bridging-automatic-ubuntu",
    "authenticate-api",
)


@routes.add("GET", "version/", who="anyone", cost=0.005)
def version(call: Call) -> Record:
    """The version of MAAS that the simulator follows."""
    return {"capabilities": _CAPABILITIES, "version": "3.4.10", "subversion": ""}


def user_record(user: User) -> Record:
    """A user as the API shows one."""
    name = user.name
    return {
        "is_superuser": user.admin,
        "username": name,
        "email": f"{name}@example.com",
        "is_local": True,
        "resource_uri": f"{API}users/{name}/",
    }


@routes.add("GET", "users/", "whoami", cost=0.005)
def whoami(call: Call) -> Record:
    """The owner of the key."""
    return user_record(call.user)


@routes.add("GET", "rackcontrollers/", cost=0.1)
def rack_controllers(call: Call) -> list[Record]:
    """The rack controllers, each with an interface on every VLAN that it reaches. Only an admin sees them."""
    site = call.site
    return [
        {
            "system_id": rack.system_id,
            "hostname": rack.hostname,
            "fqdn": f"{rack.hostname}.{site.default_domain}",
            "node_type": 4,
            "node_type_name": "Region and rack controller",
            "interface_set": [
                {"name": f"eth{vlan.fabric.id}" + (f".{vlan.vid}" if vlan.vid else ""), "vlan": vlan_record(vlan)}
                for vlan in site.network.vlans.values()
                if rack.reaches(vlan.vid)
            ],
            "resource_uri": f"{API}rackcontrollers/{rack.system_id}/",
        }
        for rack in site.region.racks
        if call.user.admin
    ]


@routes.add("GET", "account/prefs/sshkeys/")
def ssh_keys(call: Call) -> list[Record]:
    """The caller's keys."""
    return [
        {"key": key.text, "keysource": "", "id": key.id, "resource_uri": f"{API}account/prefs/sshkeys/{key.id}/"}
        for key in call.site.region.ssh_keys
        if key.user == call.user.name
    ]


def _key_problem(text: str) -> str | None:
    parts = text.split()
    if len(parts) < 2:
        wanted = "2 or more space separated parts (key type, base64-encoded key, optional comments)"
        return f"Key should contain {wanted}, not {len(parts)}: {' '.join(parts)}"
    try:
        # A key's bytes begin with the length of its type's name, and the name.
        if base64.b64decode(parts[1], validate=True)[4:].startswith(parts[0].encode()):
            return None
    except ValueError:
        pass
    return "Key could not be converted to RFC4716 form."


@routes.add("POST", "account/prefs/sshkeys/", cost=0.05)
def add_ssh_key(call: Call) -> Reply:
    """Add a key. Only the very same text counts as a duplicate."""
    text, keys = call.text("key"), call.site.region.ssh_keys
    if problem := _key_problem(text):
        raise invalid("key", f"Invalid SSH public key: {problem}")
    if any((key.user, key.text) == (call.user.name, text) for key in keys):
        raise invalid("__all__", "This key has already been added for this user.")
    keys.append(SshKey(call.site.next_id("ssh key"), call.user.name, text))
    return Reply.json({"key": text, "keysource": None, "id": keys[-1].id}, 201)
