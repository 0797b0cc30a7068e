"""What belongs to the whole site: version, users, settings and images."""

from __future__ import annotations

import re
from typing import Any

from maasflow.sim.config import DEFAULTS, kernels
from maasflow.sim.routing import Call, Routes
from maasflow.sim.wire import API, Record, Refusal, Reply, invalid, not_one_of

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
