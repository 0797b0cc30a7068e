"""Our models of two other ways to run a rollout. Neither runs those tools' code.

Every write that changes something goes to the simulator. Reads, and rewrites of a record with what it already holds,
run into millions: they get the simulator's state and price without a reply being built. With `exact` they are sent
too, and a test holds the two ways to the same figures.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Generator, Iterator
from typing import Any

from benchmarks.costs import Cost, Costs, Rollout
from benchmarks.fleets import SERIES, TIMEOUT, Fleet, Server
from benchmarks.prices import WRITES, price, read_price, write_name
from benchmarks.region import PROCESSES
from maasflow.sim import Simulator
from maasflow.sim.machine import Machine
from maasflow.sim.routes import ROUTER
from maasflow.sim.routes.listing import SECONDS_A_RECORD
from maasflow.sim.routes.operations import MACHINE

FORMULA, POLLING = "The formula", "A GET each 10 s"
FORMULA_POLL, POLLING_GAP = 30, 10

_ENDPOINTS = {
    "list": ("GET", "machines/", None),
    "create": ("POST", "machines/", None),
    "allocate": ("POST", "machines/", "allocate"),
    "read": ("GET", MACHINE, None),
    "update": ("PUT", MACHINE, None),
    "delete": ("DELETE", MACHINE, None),
}


def _endpoint(action: str) -> tuple[str, str, str | None]:
    return _ENDPOINTS.get(action, ("POST", MACHINE, action))


def _definition(server: Server) -> dict[str, str]:
    power = {f"power_parameters_{key}": value for key, value in server.power.items()}
    return {"hostname": server.name, "architecture": "amd64/generic", "power_type": "ipmi", **power}


class BaselineClient:
    """A baseline's client for the simulator. Each call advances `now` by its cost, and by any wait for a BMC."""

    def __init__(self, fleet: Fleet, exact: bool) -> None:
        self.now, self.servers, self._exact = 0.0, fleet.servers, exact
        self._sim = Simulator(fleet.scenario, now=lambda: self.now)
        self._version, self._unsent = fleet.version, Costs(fleet.version)

    def send(self, action: str, server: Server | None = None, **fields: Any) -> Any:
        """Make a request, which must succeed."""
        method, path, op = _endpoint(action)
        if server and (machine := self._sim.machine(server.name)):
            path = path.replace("<system_id>", machine.system_id)
            fields |= {"allocate": {"system_id": machine.system_id}, "deploy": {"distro_series": SERIES}}.get(
                action, {}
            )
        elif server:
            fields |= {"mac_addresses": server.mac, **_definition(server)}
        status, reply = self._sim.call("admin", method, path, op, **fields)
        if status >= 300:
            raise RuntimeError(f"{method} {path} {op}: {status} {reply}")
        self.now += price(self._version, self._sim.log[-1]) + self._sim.site.reply_delay
        return reply

    def write_price(self, action: str) -> float:
        """What one such write costs."""
        return WRITES[self._version][write_name(*_endpoint(action))]

    def _read_price(self, path: str, listed: int = 0) -> float:
        on_3_4 = ROUTER.paths[path]["GET", None].cost + SECONDS_A_RECORD * listed
        return read_price(self._version, path, listed, on_3_4)

    def _add_cost(self, kind: str, cost: Cost) -> None:
        self._unsent.kinds[kind] += cost
        self.now += cost.seconds

    def _held(self) -> dict[str, Machine]:
        self._sim.site.catch_up(self.now)
        return self._sim.site.by_hostname

    def read(self, server: Server) -> str:
        """One machine's status, from its own record."""
        if self._exact:
            return str(self.send("read", server)["status_name"])
        status = self._held()[server.name].status_name
        self._add_cost("GET machines/ID/", Cost(1, 1, self._read_price(MACHINE)))
        return status

    def list_all(self, *servers: Server) -> dict[str, str]:
        """The statuses of those servers that MAAS has, from a list of every machine."""
        if self._exact:
            listed = {record["hostname"]: record["status_name"] for record in self.send("list")}
            return {server.name: listed[server.name] for server in servers if server.name in listed}
        held = self._held()
        statuses = {name: held[name].status_name for name in (server.name for server in servers) if name in held}
        self._add_cost("GET machines/", Cost(1, len(held), self._read_price("machines/", len(held))))
        return statuses

    def rewrite(self, servers: list[Server]) -> None:
        """Send each machine the definition that it has."""
        if self._exact:
            for server in servers:
                self.send("update", server, **_definition(server))
        else:
            self._add_cost(
                "PUT machines/ID/", Cost(len(servers), len(servers), len(servers) * self.write_price("update"))
            )

    def close(self, tool: str) -> Rollout:
        """The figures, now that the tool has stopped."""
        return Rollout.of(tool, self._sim, 0, self.now, self._unsent)


def formula(fleet: Fleet, *, exact: bool = False) -> Rollout:
    """salt-formula-maas, stage by stage. In its favour, it goes on to deploy even if the wait for Ready timed out."""
    client = BaselineClient(fleet, exact)
    _process_definitions(client)
    _wait(client, "Ready", TIMEOUT["ready"])
    _deploy_ready(client)
    _wait(client, "Deployed", TIMEOUT["deployed"])
    return client.close(FORMULA)


def _process_definitions(client: BaselineClient) -> None:
    held = client.list_all(*client.servers)
    for server in client.servers:
        if server.name not in held:
            client.send("create", server)
    client.rewrite([server for server in client.servers if server.name in held])


def _deploy_ready(client: BaselineClient) -> None:
    statuses = client.list_all(*client.servers)
    for server in client.servers:
        if statuses[server.name] == "Ready":
            client.send("allocate", server)
            client.send("deploy", server)


def _wait(client: BaselineClient, goal: str, timeout: float) -> None:
    deadline, waiting, spent = client.now + timeout, {server.name for server in client.servers}, Counter[str]()
    while True:
        for server in client.servers:
            status = client.list_all(server)[server.name]
            if status == goal:
                waiting.discard(server.name)
            elif server.name in waiting and spent[server.name] < TIMEOUT["attempts"]:
                spent[server.name] += _recover(client, server, status, again=spent[server.name] > 0)
        if not waiting or client.now >= deadline:
            return
        client.now += FORMULA_POLL


def _recover(client: BaselineClient, server: Server, status: str, again: bool) -> bool:
    if status in ("New", "Failed commissioning"):
        client.send("delete", server)
        _process_definitions(client)
    elif status == "Failed testing":
        client.send("override_failed_testing", server)
    elif status in ("Allocated", "Failed deployment"):
        client.send("mark_broken", server)
        client.now += FORMULA_POLL
        client.send("mark_fixed", server)
        if again:
            client.send("commission", server, testing_scripts="fio")
        _deploy_ready(client)
    else:
        return False
    return True


def polling(fleet: Fleet, *, exact: bool = False) -> Rollout:
    """Every machine by itself, all at once. Writes queue for MAAS's processes; reads are charged, but delay nothing."""
    client, free_at = BaselineClient(fleet, exact), 0.0

    def write(action: str, server: Server) -> Iterator[float]:
        nonlocal free_at
        turn = max(free_at, client.now)
        free_at = turn + client.write_price(action) / PROCESSES
        yield turn
        client.send(action, server)
        yield client.now

    def poll(server: Server) -> Generator[float, None, str]:
        moment, status = client.now, "Deploying"
        while status in ("Commissioning", "Testing", "Deploying"):
            moment += POLLING_GAP
            yield moment
            status = client.read(server)
        return status

    def deployment(server: Server) -> Iterator[float]:
        yield from write("create", server)
        if (yield from poll(server)) == "Ready":
            yield from write("allocate", server)
            yield from write("deploy", server)
            yield from poll(server)

    # Each deployment yields the moment at which it wants to go on.
    deployments = [(0.0, server.number, deployment(server)) for server in fleet.servers]
    while deployments:
        client.now, number, steps = heapq.heappop(deployments)
        if (moment := next(steps, None)) is not None:
            heapq.heappush(deployments, (moment, number, steps))
    return client.close(POLLING)
