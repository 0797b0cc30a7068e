"""Runs maasflow on a fleet, through the model of a region's queues."""

from __future__ import annotations

import contextlib
import multiprocessing
import re
import resource
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import yaml

import maasflow
from benchmarks.costs import Costs, Rollout
from benchmarks.fleets import MAX_UNAVAILABLE, NO_FAULT, Fleet, Kind
from benchmarks.prices import price
from benchmarks.region import RawRequest, Region, Serve
from maasflow.api import VirtualClock
from maasflow.sim import Simulator
from maasflow.sim.adapter import Adapter
from maasflow.sim.exchange import Delivery

MAASFLOW = "maasflow"
START = 1_800_000_000
_RECORD = re.compile(rb'"fqdn": ?"(\w+)\.')


@dataclass(frozen=True)
class Usage:
    """What maasflow's process used: processor seconds from loading the pillar on, and its peak of resident memory."""

    cpu: float
    megabytes: float


@dataclass(frozen=True)
class Measured:
    """maasflow on one fleet."""

    fleet: Fleet
    rollout: Rollout
    longest_wait: float  # of another client, for MAAS
    most_records: int  # how often MAAS served any one machine that has no fault
    usage: Usage | None  # None unless it had a process of its own

    @property
    def pace(self) -> float:
        """The time to the last machine, against the bound."""
        return self.rollout.last / self.fleet.bound


def connection_to(adapter: Adapter, api_key: str, clock: VirtualClock) -> dict[str, Any]:
    """The arguments that connect maasflow to a simulator, without a socket."""
    return {"url": "http://127.0.0.1:5240/MAAS", "api_key": api_key, "clock": clock, "adapter": adapter}


@dataclass(frozen=True)
class _Command:
    folder: Path
    api_key: str
    version: str
    upgrades: bool

    def run(self, serve: Serve) -> tuple[float, float]:
        """Returns when it ended, and the other client's longest wait."""
        clock = VirtualClock(start=START)
        region = Region(self.version, serve, clock.now)
        options = connection_to(Adapter(region.answer, clock.sleep), self.api_key, clock)
        options |= {"pillar": self.folder / "maas.sls", "state_dir": self.folder / "state"}
        with contextlib.suppress(maasflow.WaitFailed):
            if self.upgrades:
                maasflow.upgrade(max_unavailable=MAX_UNAVAILABLE, confirm=lambda _: True, **options)
            else:
                maasflow.deploy(**options)
        return clock.now(), region.longest_wait

    def run_as_child(self, pipe: Connection) -> None:
        def ask(at: float, request: RawRequest) -> Any:
            pipe.send((at, request))
            return pipe.recv()

        began = time.process_time()
        end = self.run(ask)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        pipe.send((end, Usage(time.process_time() - began, peak / 1e6)))

    def run_apart(self, serve: Serve) -> tuple[tuple[float, float], Usage]:
        # A process that is forked or spawned from this one would inherit its peak of memory.
        processes = multiprocessing.get_context("forkserver")
        ours, theirs = processes.Pipe()
        with ours:
            child = processes.Process(target=self.run_as_child, args=(theirs,))
            child.start()
            theirs.close()
            while not isinstance((message := ours.recv())[1], Usage):
                ours.send(serve(*message))
            child.join()
        return message[0], message[1]


def measure(fleet: Fleet, apart: bool = False) -> Measured:
    """With its defaults and its journal, from a pillar file. `apart` gives it a process, to measure its usage."""
    now: float = START
    sim = Simulator(fleet.scenario, now=lambda: now)
    served = Counter[bytes]()

    def serve(at: float, request: RawRequest) -> tuple[Delivery, float]:
        nonlocal now
        now = at
        delivery = sim._answer(*request)
        if sim.log[-1].records:
            served.update(_RECORD.findall(delivery.reply.body))
        return delivery, price(fleet.version, sim.log[-1])

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "maas.sls").write_text(yaml.safe_dump(fleet.pillar))
        command = _Command(Path(folder), sim.api_key, fleet.version, fleet.kind is Kind.UPGRADE)
        (ended, longest_wait), usage = command.run_apart(serve) if apart else (command.run(serve), None)
    rollout = Rollout.of(MAASFLOW, sim, START, ended, Costs(fleet.version))
    if served.total() != rollout.costs.total.records:
        raise RuntimeError(f"{served.total()} records were found in the replies, of {rollout.costs.total.records}")
    most = max((served[server.name.encode()] for server in fleet.servers if server.fault == NO_FAULT), default=0)
    return Measured(fleet, rollout, longest_wait, most, usage)
