"""What a rollout achieved, and what it cost MAAS."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.prices import price
from maasflow.sim import Simulator
from maasflow.sim.exchange import Exchange


@dataclass
class Cost:
    """The totals of some requests."""

    requests: int = 0
    records: int = 0
    seconds: float = 0

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.requests + other.requests, self.records + other.records, self.seconds + other.seconds)


def _kind(exchange: Exchange) -> str:
    path = re.sub(r"^(machines|nodes)/[^/]+/|/\d+/", lambda found: f"{found[1] or ''}/ID/", exchange.path)
    names = [] if exchange.is_write else sorted(exchange.params)
    query = "&".join(filter(None, [exchange.op, *names]))
    return f"{exchange.method} {path}{'?' if query else ''}{query}"


class Costs:
    """Costs by kind of request, such as "GET machines/?id"."""

    def __init__(self, version: str) -> None:
        self._version = version
        self.kinds: defaultdict[str, Cost] = defaultdict(Cost)

    def add(self, log: Iterable[Exchange]) -> Costs:
        """Add requests from the simulator's log."""
        for exchange in log:
            self.kinds[_kind(exchange)] += Cost(1, exchange.records, price(self._version, exchange))
        return self

    @property
    def reads(self) -> Cost:
        """Every GET."""
        return sum((cost for kind, cost in self.kinds.items() if kind.startswith("GET")), Cost())

    @property
    def writes(self) -> Cost:
        """Everything else."""
        return sum((cost for kind, cost in self.kinds.items() if not kind.startswith("GET")), Cost())

    @property
    def total(self) -> Cost:
        """Reads and writes."""
        return self.reads + self.writes


@dataclass(frozen=True)
class Rollout:
    """One tool on one fleet. Times are seconds from the start; `deployed_at` is by hostname, earliest first."""

    tool: str
    deployed_at: dict[str, float]
    ended: float
    costs: Costs

    @classmethod
    def of(cls, tool: str, sim: Simulator, began: float, ended: float, costs: Costs) -> Rollout:
        """Take the times from the simulator, not from the tool. Deployments still in progress are left to finish."""
        sim.site.catch_up(ended + 24 * 3600)
        deployed = (event for event in sim.site.events if event.type == "Deployed" and event.visible_from > began)
        deployed_at = {event.machine.hostname: event.visible_from - began for event in deployed}
        return cls(tool, deployed_at, ended - began, costs.add(sim.log))

    @property
    def last(self) -> float:
        """When the last machine became Deployed."""
        return max(self.deployed_at.values(), default=0)
