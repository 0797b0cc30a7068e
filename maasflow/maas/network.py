"""Turns each change to a machine's interfaces into its API request."""

from contextlib import suppress

from maasflow.maas.responses import NotFound
from maasflow.maas.transport import Fields, Transport, path
from maasflow.model import network_actions as changes
from maasflow.model.actions import NetworkChange
from maasflow.model.errors import MaasUnavailable
from maasflow.model.network import InterfaceType
from maasflow.model.observed import Machine


class NetworkWriter:
    """Sends, in order, the changes that were planned from one machine record, and tracks interface ids by name."""

    def __init__(self, transport: Transport, machine: Machine) -> None:
        self._transport = transport
        self._system_id = machine.system_id
        self._ids = {interface.name: interface.id for interface in machine.network}

    def send(self, change: NetworkChange) -> None:
        """Send exactly one write."""
        match change:
            case changes.CreateInterface():
                self._create(change)
            case changes.RemoveInterface():
                with suppress(NotFound):
                    self._write("DELETE", change)
            case changes.RenameInterface():
                self._write("PUT", change, {"name": change.to})
                self._ids[change.to] = self._ids[change.interface]
            case changes.UpdateInterface():
                self._write("PUT", change, _settings_form(change.settings))
            case changes.AddLink():
                self._write("POST", change, _link_form(change), "link_subnet")
            case changes.RemoveLink():
                self._write("POST", change, {"id": change.link.id}, "unlink_subnet")
            case changes.SetGateway():
                self._write("POST", change, {"link_id": change.link.id}, "set_default_gateway")
            case _:
                raise TypeError(f"MAAS has no call for {type(change).__name__}")

    def _write(
        self, method: str, change: changes.InterfaceChange, form: Fields | None = None, op: str | None = None
    ) -> None:
        where = path("nodes", self._system_id, "interfaces", self._ids[change.interface])
        self._transport.write(method, where, object if method == "DELETE" else dict, form, op)

    def _create(self, change: changes.CreateInterface) -> None:
        parents = [str(self._ids[parent]) for parent in change.parents]
        field = "parents" if change.type is InterfaceType.BOND else "parent"
        form = {"name": change.interface, field: parents, **_settings_form(change.settings)}
        where = path("nodes", self._system_id, "interfaces")
        reply = self._transport.write("POST", where, dict, form, f"create_{change.type.value}")
        if not isinstance(reply.get("id"), int):
            raise MaasUnavailable("the reply is not an interface's record")
        self._ids[change.interface] = reply["id"]


def _settings_form(settings: changes.InterfaceSettings) -> Fields:
    return {
        "vlan": settings.vlan.id if settings.vlan else None,
        "mac_address": settings.mac,
        "mtu": settings.mtu,
        "tags": ",".join(settings.tags) if settings.tags else None,
        "enabled": "true" if settings.enabled else None,
        **settings.options,
    }


def _link_form(change: changes.AddLink) -> Fields:
    return {
        "mode": change.mode.name,
        "subnet": change.subnet.id if change.subnet else None,
        "ip_address": change.ip,
        "default_gateway": "true" if change.is_gateway else None,
    }
