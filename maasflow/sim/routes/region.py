"""What belongs to the whole site: version, users, settings, images, zones, pools, domains and tags."""

from __future__ import annotations

import re
from typing import Any

from maasflow.sim.config import DEFAULTS, kernels
from maasflow.sim.records import group_record
from maasflow.sim.routes.listing import listed
from maasflow.sim.routing import Call, Routes
from maasflow.sim.wire import API, Record, Refusal, Reply, invalid, not_found, not_one_of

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


@routes.add("GET", "users/", "whoami", cost=0.005)
def whoami(call: Call) -> Record:
    """The owner of the key."""
    name = call.user.name
    return {
        "is_superuser": call.user.admin,
        "username": name,
        "email": f"{name}@example.com",
        "is_local": True,
        "resource_uri": f"{API}users/{name}/",
    }


def _setting(call: Call) -> str:
    name = call.text("name")
    if not name:
        raise Refusal(400, "No provided name!")
    if name not in DEFAULTS:
        raise invalid(name, f"{name} is not a valid config setting (valid settings are: {', '.join(DEFAULTS)}).")
    return name


@routes.add("GET", "maas/", "get_config", cost=0.008)
def get_config(call: Call) -> Any:
    """One setting."""
    return call.site.config[_setting(call)]


@routes.add("POST", "maas/", "set_config", who="admin", cost=0.05)
def set_config(call: Call) -> Reply:
    """Change one setting."""
    name, text = _setting(call), call.text("value")
    value: Any = text
    if isinstance(DEFAULTS[name], bool):
        # "no" and "0" are true to MAAS.
        value = text.lower() not in ("false", "")
    elif isinstance(DEFAULTS[name], int):
        if not re.fullmatch(r"[0-9]{1,9}", text):
            raise invalid(name, "Enter a whole number.")
        value = int(text)
    elif name.endswith("_distro_series") and text not in call.site.ubuntu_series:
        raise invalid(name, not_one_of(text, "release", call.site.ubuntu_series))
    elif name in ("upstream_dns", "ntp_servers"):
        value = " ".join(text.replace(",", " ").split())
    call.site.config[name] = value
    return Reply(200, b"OK")


@routes.add("GET", "boot-resources/")
def boot_resources(call: Call) -> list[Record]:
    """One record for each image, architecture and kernel. A custom image's name has no prefix."""
    found = [
        (image, architecture.partition("/")[0], kernel)
        for image in call.site.images
        for architecture in call.site.scenario.architectures
        for kernel in kernels(image.removeprefix("ubuntu/"))
    ]
    return [
        {
            "id": number,
            "type": "Uploaded" if image.startswith("custom/") else "Synced",
            "name": image.removeprefix("custom/"),
            "architecture": f"{cpu}/{kernel}",
            "resource_uri": f"{API}boot-resources/{number}/",
            "last_deployed": None,
            "platform": "generic",
            "subarches": ",".join(dict.fromkeys(("generic", kernel))),
            "supported_platforms": "generic",
        }
        for number, (image, cpu, kernel) in enumerate(found, start=1)
    ]


@routes.add("GET", "boot-resources/", "is_importing")
def is_importing(call: Call) -> bool:
    """Images are always in place."""
    return False


def _serve_groups(kind: str, path: str, title: str, pattern: str, complaint: str = "Enter a valid value.") -> None:
    @routes.add("GET", path)
    def list_groups(call: Call) -> list[Record]:
        groups = list(call.site.groups[kind].values())
        if kind in ("zone", "pool"):
            groups.sort(key=lambda group: group.name)
        return [group_record(kind, group) for group in groups]

    @routes.add("POST", path, who="admin", cost=0.05)
    def create_group(call: Call) -> Record:
        name = call.text("name")
        if not re.fullmatch(pattern, name):
            raise invalid("name", complaint if name else "This field is required.")
        if name in call.site.groups[kind]:
            raise invalid("name", f"{title} with this Name already exists.")
        group = call.site.group(kind, name)
        group.description = call.text("comment" if kind == "tag" else "description")
        group.definition, group.kernel_opts = call.text("definition"), call.text("kernel_opts")
        return group_record(kind, group)


_serve_groups("zone", "zones/", "Physical zone", r"\w[ \w-]*")
_serve_groups("pool", "resourcepools/", "Resource pool", r"\w[ \w-]*")
_serve_groups("domain", "domains/", "Domain", r"[a-zA-Z0-9][a-zA-Z0-9.-]*", "Domain name contains invalid characters.")
_serve_groups("tag", "tags/", "Tag", r"[a-zA-Z0-9_-]+")


def _tag(call: Call) -> str:
    name: str = call.args["name"]
    if name not in call.site.groups["tag"]:
        raise not_found("Tag")
    return name


@routes.add("GET", "tags/<name>/", "machines", cost=0.15)
def tagged_machines(call: Call) -> list[Record]:
    """The machines with a tag."""
    return listed(call, {"tags": [_tag(call)]})


@routes.add("POST", "tags/<name>/", "update_nodes", who="admin", cost=0.1)
def update_nodes(call: Call) -> Record:
    """Put a tag on some machines and take it off others. Unknown ids are passed over."""
    tag, machines = _tag(call), call.site.machines
    added, removed = (
        {machines[system_id] for system_id in call.fields.getlist(field) if system_id in machines}
        for field in ("add", "remove")
    )
    for machine in added:
        machine.tags = list(dict.fromkeys([*machine.tags, tag]))
    for machine in removed:
        machine.tags = [name for name in machine.tags if name != tag]
    return {"added": len(added), "removed": len(removed)}
