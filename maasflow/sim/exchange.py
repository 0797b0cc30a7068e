"""The log entry for a request, and the instructions for delivering its reply."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from werkzeug.datastructures import MultiDict

from maasflow.sim.http import Reply

_SECRET = re.compile(r"pass|secret|token|key|k_g|certificate|^user_data$|^power_parameters$")
DEFAULT_ACTIONS = {"GET": "read", "POST": "create", "PUT": "update", "DELETE": "delete"}


@dataclass(frozen=True, slots=True)
class Exchange:
    """One request. `status` is 0 if no reply was made, and `cost` is the seconds that a real MAAS would spend."""

    at: float
    user: str | None
    method: str
    path: str
    op: str | None
    hostname: str | None
    params: Mapping[str, str | list[str]]
    status: int = 0
    records: int = 0
    cost: float = 0
    fault: str | None = None

    @property
    def is_write(self) -> bool:
        """True if the request asked for a change, even if it was refused."""
        return self.method not in ("GET", "HEAD")

    @property
    def action(self) -> str:
        """The op, or for a request without one: read, create, update or delete."""
        return self.op or DEFAULT_ACTIONS.get(self.method, self.method)


def masked(fields: MultiDict[str, str]) -> Mapping[str, str | list[str]]:
    """A request's fields for the log, with secrets masked and repeated fields as lists."""
    return MappingProxyType(
        {
            name: "***" if _SECRET.search(name) else values[0] if len(values) == 1 else values
            for name, values in fields.lists()
            if name != "op"
        }
    )


@dataclass(frozen=True)
class Delivery:
    """What a transport does with a request: wait, then send the reply whole, in part or not at all.

    While the request waits for a slot there is no reply yet, and `resume` gives the instructions after `delay`.
    """

    reply: Reply
    delay: float
    fault: str | None
    date: str
    resume: "Callable[[], Delivery] | None" = None


# Takes the method, the path with its query, the headers by lower-case name, and the body.
Answer = Callable[[str, str, Mapping[str, str], bytes], Delivery]
