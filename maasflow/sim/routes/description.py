"""The `describe/` endpoint, from which MAAS's clients build their API."""

import hashlib
import re
from collections.abc import Mapping
from operator import itemgetter

from pydantic_core import to_json

from maasflow.sim.exchange import DEFAULT_ACTIONS
from maasflow.sim.http import API, Record, Reply
from maasflow.sim.routing import ROUTER, Call, Endpoint

_Endpoints = Mapping[tuple[str, str | None], Endpoint]

#: A handler is named after the last noun in its path, except for these.
_NAMES = {
    "blockdevices": "BlockDevices",
    "dhcp-snippets": "DHCPSnippets",
    "ipranges": "IPRanges",
    "rackcontrollers": "RackControllers",
    "resourcepool": "ResourcePool",
    "resourcepools": "ResourcePools",
    "results": "NodeScriptResults",
    "scripts": "NodeScripts",
    "selections": "BootSourceSelections",
    "sshkeys": "SSHKeys",
}
#: What the argument after a noun is called, where that is not `id`: at the end of a path, and before it.
_LAST_ARGUMENTS = {"scripts": "name", "tags": "name", "vlans": "vid", "zones": "name"}
_INNER_ARGUMENTS = {"blockdevices": "device_id", "boot-sources": "boot_source_id", "fabrics": "fabric_id"}
#: MAAS serves these and does not describe them: paths outside the API, `describe/`, and aliases of a handler.
_UNDESCRIBED = re.compile(r"^/|^describe/|^vlans/<|/partitions/<")
_ARGUMENT = re.compile(r"([\w-]+)/<(?:\w+:)?(\w+)>(?=(/?$)?)")


@ROUTER.add("GET", "describe/", who="anyone", cost=0.2)
def describe(call: Call) -> Reply:
    """The description of every other endpoint."""
    resources = _resources(call.origin)
    handlers = [resource[kind] for kind in ("anon", "auth") for resource in resources if resource[kind]]
    digest = hashlib.sha1(to_json(_resources("")), usedforsecurity=False).hexdigest()
    description = {"doc": "MAAS API", "hash": digest, "handlers": handlers, "resources": resources}
    # MAAS's CLI refuses a content type that has a charset.
    return Reply(200, to_json(description), "application/json")


def _resources(origin: str) -> list[Record]:
    rules = [rule for rule in ROUTER.paths if not _UNDESCRIBED.search(rule)]
    return sorted((_resource(rule, ROUTER.paths[rule], origin) for rule in rules), key=itemgetter("name"))


def _resource(rule: str, endpoints: _Endpoints, origin: str) -> Record:
    name, path = _name(rule), API + _ARGUMENT.sub(_argument, rule)
    public = {key: endpoint for key, endpoint in endpoints.items() if endpoint.who == "anyone"}

    def handler(title: str, offered: _Endpoints) -> Record:
        actions = [
            {
                "name": op or DEFAULT_ACTIONS[method],
                "method": method,
                "op": op,
                "restful": op is None,
                "doc": _doc(endpoint),
            }
            for (method, op), endpoint in offered.items()
        ]
        place = {"path": path, "uri": origin + path, "params": re.findall(r"{(\w+)}", path)}
        return {"name": title, "doc": "", **place, "actions": actions}

    auth = handler(name, endpoints) if len(public) < len(endpoints) else None
    return {"name": name, "auth": auth, "anon": handler(f"Anon{name}" if auth else name, public) if public else None}


def _doc(endpoint: Endpoint) -> str:
    """MAAS's CLI takes key=value arguments only for an action that has `:param` below its first paragraph."""
    handler = getattr(endpoint.handler, "func", endpoint.handler)
    return f"{handler.__doc__ or 'As in MAAS.'}\n\n:param key: Any field that MAAS takes here."


def _name(rule: str) -> str:
    segments = rule.strip("/").split("/")
    noun = next(segment for segment in reversed(segments) if not segment.startswith("<"))
    name = _NAMES.get(noun) or noun.title().replace("-", "")
    if segments[-1].startswith("<"):
        name = re.sub(r"ies$", "y", name).removesuffix("s")
    return f"{name}Handler"


def _argument(found: re.Match[str]) -> str:
    noun, ours, end = found.groups()
    names = _INNER_ARGUMENTS if end is None else _LAST_ARGUMENTS
    return f"{noun}/{{{ours if ours == 'system_id' else names.get(noun, 'id')}}}"
