"""The fields that machines and devices share: hostname, zone, pool, domain and MACs."""

from __future__ import annotations

import re

from maasflow.sim.routes.node_form import NodeForm
from maasflow.sim.routing import Call
from maasflow.sim.wire import bad_choice, parse_mac
from maasflow.sim.wiring import Node


class Naming(NodeForm):
    """What a request calls a node, and the groups that it puts it in, which are in `settings`."""

    def __init__(self, call: Call, node: Node | None) -> None:
        super().__init__(call)
        self.site = call.site
        self.settings: dict[str, str] = {}
        self._groups()
        self.hostname = self._hostname(node)

    def _groups(self) -> None:
        for kind in ("zone", "pool", "domain"):
            name, groups = self.call.text(kind), self.site.groups[kind]
            if name in groups:
                self.settings[kind] = name
            elif name and kind == "domain":
                self.errors[kind] = [f"Unable to find domain {name}"]
            elif name:
                self.errors[kind] = [bad_choice("That choice")]

    def _hostname(self, node: Node | None) -> str:
        hostname, dot, domain = self.call.text("hostname").partition(".")
        if "_" in hostname:
            self.errors["hostname"] = [f"Host label cannot contain underscore: '{hostname}'."]
        elif hostname and not re.fullmatch(r"(?!-)[a-zA-Z0-9-]{1,63}(?<!-)", hostname):
            self.errors["hostname"] = [f"Label contains disallowed characters: '{hostname}'."]
        elif dot and domain not in self.site.groups["domain"]:
            self.errors["hostname"] = ["Nonexistant domain."]
        elif self.site.node_named(hostname) not in (None, node):
            self.errors["hostname"] = ["Node with this Hostname already exists."]
        elif dot:
            self.settings["domain"] = domain
        return hostname

    def macs(self) -> list[str]:
        """The MACs of a new node, which no other may have."""
        macs = []
        for text in filter(None, self.call.fields.getlist("mac_addresses")):
            mac = parse_mac(text)
            if mac is None:
                self.complain("mac_addresses", f"'{text}' is not a valid MAC address.")
            elif holder := self.site.node_with(mac):
                self.complain("mac_addresses", f"MAC address {mac} already in use on {holder.hostname}.")
            elif mac not in macs:
                macs.append(mac)
        return macs
