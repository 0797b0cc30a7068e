"""DHCP snippets."""

from collections.abc import Iterable
from email.utils import formatdate

from maasflow.sim.http import API, Record, Refusal, bad_choice
from maasflow.sim.interfaces import Node
from maasflow.sim.network import subnet_record
from maasflow.sim.region import RackController, Snippet, Version
from maasflow.sim.routes.forms import REQUIRED, Form, in_path
from maasflow.sim.routing import ROUTER, Call


def _require_printable(call: Call, node: str | None) -> None:
    """MAAS cannot write the record of a snippet whose node has script results."""
    machine = call.site.machines.get(node or "")
    if machine and (machine.probed or machine.results) and not call.site.scenario.machine_snippets:
        raise Refusal(500, "'ScriptSet' object has no attribute 'filters'")


def _record(call: Call, snippet: Snippet) -> Record:
    _require_printable(call, snippet.node)
    return {
        "id": snippet.id,
        "name": snippet.name,
        "description": snippet.description,
        "enabled": snippet.enabled,
        "value": snippet.history[0].text,
        "history": [{"id": old.id, "value": old.text, "created": formatdate(old.created)} for old in snippet.history],
        "subnet": snippet.subnet and subnet_record(snippet.subnet),
        "node": snippet.node and {"system_id": snippet.node, "hostname": _nodes(call).get(snippet.node)},
        "global_snippet": not (snippet.subnet or snippet.node),
        "resource_uri": f"{API}dhcp-snippets/{snippet.id}/",
    }


def _nodes(call: Call) -> dict[str, str]:
    site = call.site
    kinds: tuple[Iterable[Node | RackController], ...] = (
        site.machines.values(),
        site.devices.values(),
        site.region.racks,
    )
    return {node.system_id: node.hostname for nodes in kinds for node in nodes}


def _node(form: Form) -> str | None:
    word = form.call.text("node")
    node = next((pair[0] for pair in _nodes(form.call).items() if word in pair), None) if word else None
    if word and not node:
        form.add_error("node", bad_choice(word))
    return node


def _fill(call: Call, snippet: Snippet) -> None:
    form, site = Form(call), call.site
    name, text = form.text("name", snippet.name, required=True), call.text("value")
    if not text and not snippet.history:
        form.add_error("value", REQUIRED)
    node, subnet = _node(form), form.pick("subnet", site.network.subnets.values(), None)
    if node and subnet:
        form.add_error("__all__", "A DHCP snippet cannot be enabled on a node and subnet at the same time.")
    form.check()
    _require_printable(call, None if subnet or call.flag("global_snippet") else node or snippet.node)
    if call.flag("global_snippet"):
        snippet.node = snippet.subnet = None
    elif node or subnet:
        snippet.node, snippet.subnet = node, subnet
    snippet.name, snippet.description = name, call.text("description", snippet.description).strip()
    snippet.enabled = call.flag("enabled", snippet.enabled)
    if text and not (snippet.history and snippet.history[0].text == text):
        snippet.history.insert(0, Version(site.next_id("version"), text, site.wall))


@ROUTER.add("GET", "dhcp-snippets/")
def list_snippets(call: Call) -> list[Record]:
    """Every snippet, in the order of their last change."""
    snippets = sorted(call.site.region.snippets, key=lambda snippet: snippet.history[0].id)
    return [_record(call, snippet) for snippet in snippets]


@ROUTER.add("POST", "dhcp-snippets/", who="admin", cost=0.2)
def create_snippet(call: Call) -> Record:
    """Add a snippet, even if another has its name."""
    snippets = call.site.region.snippets
    snippet = Snippet(len(snippets) + 1)
    _fill(call, snippet)
    snippets.append(snippet)
    return _record(call, snippet)


@ROUTER.add("PUT", "dhcp-snippets/<id>/", who="admin", cost=0.2)
def update_snippet(call: Call) -> Record:
    """Change the fields that are given."""
    snippet = in_path(call, call.site.region.snippets, "DHCPSnippet")
    _fill(call, snippet)
    return _record(call, snippet)
