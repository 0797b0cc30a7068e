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

from benchmarks.bills import Bill, Charge, Rollout, endpoint, price
from benchmarks.fleets import SERIES, TIMEOUT, Box, Fleet
from maasflow.sim import Simulator
from maasflow.sim.machine import Machine
from maasflow.sim.routes.listing import SECONDS_A_RECORD

FORMULA, POLLING = "The formula", "A GET each 10 s"
FORMULA_POLL, POLLING_GAP = 30, 10


def _definition(box: Box) -> dict[str, str]:
    power = {f"power_parameters_{key}": value for key, value in box.power.items()}
    return {"hostname": box.name, "architecture": "amd64/generic", "power_type": "ipmi", **power}


class Desk:
    """The simulator as a baseline uses it. Each call moves `now` on by what it cost."""

    def __init__(self, fleet: Fleet, exact: bool) -> None:
        self.now, self.boxes, self._exact = 0.0, fleet.boxes, exact
        self._sim = Simulator(fleet.scenario, now=lambda: self.now)
        self._unsent = Bill()

    def send(self, action: str, box: Box | None = None, **fields: Any) -> Any:
        """Make a request, which must succeed."""
        path, method, op = endpoint(action)
        if box and (machine := self._sim.machine(box.name)):
            path = path.replace("<system_id>", machine.system_id)
            fields |= {"allocate": {"system_id": machine.system_id}, "deploy": {"distro_series": SERIES}}.get(
                action, {}
            )
        elif box:
            fields |= {"mac_addresses": box.mac, **_definition(box)}
        status, reply = self._sim.call("admin", method, path, op, **fields)
        if status >= 300:
            raise RuntimeError(f"{method} {path} {op}: {status} {reply}")
        self.now += self._sim.log[-1].cost
        return reply

    def _charge(self, kind: str, charge: Charge) -> None:
        self._unsent.kinds[kind] += charge
        self.now += charge.seconds

    def _held(self) -> dict[str, Machine]:
        self._sim.site.catch_up(self.now)
        return self._sim.site.by_hostname

    def read(self, box: Box) -> str:
        """One machine's status, from its own record."""
        if self._exact:
            return str(self.send("read", box)["status_name"])
        status = self._held()[box.name].status_name
        self._charge("GET machines/ID/", Charge(1, 1, price("read")))
        return status

    def list_all(self, *boxes: Box) -> dict[str, str]:
        """The statuses of those boxes that MAAS has, from a list of every machine."""
        if self._exact:
            listed = {record["hostname"]: record["status_name"] for record in self.send("list")}
            return {box.name: listed[box.name] for box in boxes if box.name in listed}
        held = self._held()
        statuses = {name: held[name].status_name for name in (box.name for box in boxes) if name in held}
        self._charge("GET machines/", Charge(1, len(held), price("list") + SECONDS_A_RECORD * len(held)))
        return statuses

    def rewrite(self, boxes: list[Box]) -> None:
        """Send each machine the definition that it has."""
        if self._exact:
            for box in boxes:
                self.send("update", box, **_definition(box))
        else:
            self._charge("PUT machines/ID/", Charge(len(boxes), len(boxes), len(boxes) * price("update")))

    def close(self, tool: str) -> Rollout:
        """The figures, now that the tool has stopped."""
        return Rollout.of(tool, self._sim, 0, self.now, self._unsent)


def formula(fleet: Fleet, *, exact: bool = False) -> Rollout:
    """salt-formula-maas, stage by stage. In its favour, it goes on to deploy even if the wait for Ready timed out."""
    desk = Desk(fleet, exact)
    _process_definitions(desk)
    _wait(desk, "Ready", TIMEOUT["ready"])
    _deploy_ready(desk)
    _wait(desk, "Deployed", TIMEOUT["deployed"])
    return desk.close(FORMULA)


def _process_definitions(desk: Desk) -> None:
    held = desk.list_all(*desk.boxes)
    for box in desk.boxes:
        if box.name not in held:
            desk.send("create", box)
    desk.rewrite([box for box in desk.boxes if box.name in held])


def _deploy_ready(desk: Desk) -> None:
    statuses = desk.list_all(*desk.boxes)
    for box in desk.boxes:
        if statuses[box.name] == "Ready":
            desk.send("allocate", box)
            desk.send("deploy", box)


def _wait(desk: Desk, goal: str, timeout: float) -> None:
    deadline, waiting, spent = desk.now + timeout, {box.name for box in desk.boxes}, Counter[str]()
    while True:
        for box in desk.boxes:
            status = desk.list_all(box)[box.name]
            if status == goal:
                waiting.discard(box.name)
            elif box.name in waiting and spent[box.name] < TIMEOUT["attempts"]:
                spent[box.name] += _recover(desk, box, status, again=spent[box.name] > 0)
        if not waiting or desk.now >= deadline:
            return
        desk.now += FORMULA_POLL


def _recover(desk: Desk, box: Box, status: str, again: bool) -> bool:
    if status in ("New", "Failed commissioning"):
        desk.send("delete", box)
        _process_definitions(desk)
    elif status == "Failed testing":
        desk.send("override_failed_testing", box)
    elif status in ("Allocated", "Failed deployment"):
        desk.send("mark_broken", box)
        desk.now += FORMULA_POLL
        desk.send("mark_fixed", box)
        if again:
            desk.send("commission", box, testing_scripts="fio")
        _deploy_ready(desk)
    else:
        return False
    return True


def polling(fleet: Fleet, *, exact: bool = False) -> Rollout:
    """Every machine by itself, all at once. Writes queue for MAAS; reads are charged, but delay nothing."""
    desk, free_at = Desk(fleet, exact), 0.0

    def write(action: str, box: Box) -> Iterator[float]:
        nonlocal free_at
        turn = max(free_at, desk.now)
        free_at = turn + price(action)
        yield turn
        desk.send(action, box)
        yield desk.now

    def poll(box: Box) -> Generator[float, None, str]:
        moment, status = desk.now, "Deploying"
        while status in ("Commissioning", "Testing", "Deploying"):
            moment += POLLING_GAP
            yield moment
            status = desk.read(box)
        return status

    def road(box: Box) -> Iterator[float]:
        yield from write("create", box)
        if (yield from poll(box)) == "Ready":
            yield from write("allocate", box)
            yield from write("deploy", box)
            yield from poll(box)

    # Each road yields the moment at which it wants to go on.
    roads = [(0.0, box.number, road(box)) for box in fleet.boxes]
    while roads:
        desk.now, number, steps = heapq.heappop(roads)
        if (moment := next(steps, None)) is not None:
            heapq.heappush(roads, (moment, number, steps))
    return desk.close(POLLING)
