"""How a route module declares endpoints, and how a request finds one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map, Rule

from maasflow.sim.http import HTML, Record, Refusal, Reply, not_found
from maasflow.sim.machine import Machine
from maasflow.sim.oauth import User
from maasflow.sim.records import machine_record
from maasflow.sim.site import Site

ANONYMOUS = User("", admin=False, key="")


@dataclass
class Call:
    """A request as a handler sees it. `fields` is the query of a read, or the form of a write."""

    site: Site
    user: User
    args: Mapping[str, Any]
    fields: MultiDict[str, str]
    records: int = 0
    cost: float = 0
    origin: str = ""  # the scheme and the host that the client asked for

    def text(self, name: str, default: str = "") -> str:
        """A field's value. If the field is repeated, the last value counts."""
        values = self.fields.getlist(name)
        return values[-1] if values else default

    def flag(self, name: str, default: bool = False) -> bool:
        """A Django checkbox: True for any value but "", "false" and "0"."""
        return self.text(name).lower() not in ("", "false", "0") if name in self.fields else default

    def can_see(self, machine: Machine) -> bool:
        """True if the caller is an admin, or the machine is unowned or their own."""
        return self.user.admin or machine.owner in (None, self.user.name)

    def machine(self, *, edit: bool = False, kind: str = "Machine") -> Machine:
        """The machine in the path, if the caller may see it and, for `edit`, it is not locked."""
        machine = self.site.machines.get(self.args["system_id"])
        if machine is None:
            raise not_found(kind)
        if not self.can_see(machine) or (edit and machine.locked):
            raise Refusal(403)
        return machine

    def record(self, machine: Machine) -> Record:
        """A machine's record, counted for the log."""
        self.records += 1
        return machine_record(self.site, machine)


# Returns a Reply, or data to send as JSON with a 200. Raises Refusal, before it changes anything.
Handler = Callable[[Call], object]
H = TypeVar("H", bound=Handler)


@dataclass(frozen=True)
class Endpoint:
    """One operation: who may call it (anyone, user or admin), and the seconds that it costs a real MAAS."""

    handler: Handler
    who: str
    cost: float


class Router:
    """The endpoints, by path and then by method and op."""

    def __init__(self) -> None:
        self.paths: dict[str, dict[tuple[str, str | None], Endpoint]] = {}
        self._urls = Map(merge_slashes=False).bind("maas")

    def add(
        self, method: str, path: str, op: str | None = None, *, who: str = "user", cost: float = 0.02
    ) -> Callable[[H], H]:
        """A decorator that serves a handler at a werkzeug rule below /MAAS/api/2.0/, or at a path from the root."""
        if path not in self.paths and not path.startswith("/"):
            self._urls.map.add(Rule(f"/{path}", endpoint=path))
        endpoints = self.paths.setdefault(path, {})

        def register(handler: H) -> H:
            endpoints[method, op] = Endpoint(handler, who, cost)
            return handler

        return register

    def match(self, path: str) -> tuple[str | None, Mapping[str, Any]]:
        """The matching rule (None if there is none) and its arguments. MAAS never redirects to add a slash."""
        if path.startswith("/"):
            return path if path in self.paths else None, {}
        try:
            return self._urls.match(f"/{path}")
        except HTTPException:
            return None, {}

    def run(self, rule: str, method: str, op: str | None, call: Call) -> Reply:
        """Check that the caller may use the endpoint, and call it."""
        endpoints = self.paths[rule]
        endpoint = endpoints.get((method, op))
        if all(method != offered for offered, _ in endpoints):
            raise Refusal(405, "", HTML)
        if call.user is ANONYMOUS and (endpoint is None or endpoint.who != "anyone"):
            if all(other.who != "anyone" for other in endpoints.values()):
                raise Refusal(401, "Forbidden")
            endpoint = None
        if endpoint is None:
            raise Refusal(400, f"Unrecognised signature: method={method} op={op}")
        if endpoint.who == "admin" and not call.user.admin:
            raise Refusal(403)
        call.cost = endpoint.cost
        result = endpoint.handler(call)
        return result if isinstance(result, Reply) else Reply.json(result)


ROUTER = Router()
