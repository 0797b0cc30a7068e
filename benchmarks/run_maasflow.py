"""Runs maasflow in a process of its own, so that its memory and CPU are apart from the simulator's."""

from __future__ import annotations

import contextlib
import cProfile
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
from benchmarks.fleets import NO_FAULT, Fleet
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
    """maasflow's rollout. `fault_free_records` is how often MAAS served each machine that has no fault."""

    rollout: Rollout
    usage: Usage
    fault_free_records: list[int]


def connection_to(adapter: Adapter, api_key: str, clock: VirtualClock) -> dict[str, Any]:
    """The arguments that connect maasflow to a simulator, without a socket."""
    return {"url": "http://127.0.0.1:5240/MAAS", "api_key": api_key, "clock": clock, "adapter": adapter}


def _deploy(pipe: Connection, folder: str, api_key: str, profile: str | None) -> None:
    clock = VirtualClock(start=START)

    def ask(*request: Any) -> Delivery:
        pipe.send((clock.now(), request))
        delivery: Delivery = pipe.recv()
        return delivery

    connection = connection_to(Adapter(ask, clock.sleep), api_key, clock)
    profiler, began = cProfile.Profile(), time.process_time()
    with profiler if profile else contextlib.nullcontext(), contextlib.suppress(maasflow.WaitFailed):
        maasflow.deploy(pillar=Path(folder, "maas.sls"), state_dir=Path(folder, "state"), **connection)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    usage = Usage(time.process_time() - began, peak / 1e6)
    if profile:
        profiler.dump_stats(profile)
    pipe.send((clock.now(), usage))


def measure(fleet: Fleet, profile: str | None = None) -> Measured:
    """`maasflow.deploy` with its defaults and its journal, from a pillar file. The simulator stays in this process."""
    now: float = START
    sim = Simulator(fleet.scenario, now=lambda: now)
    served = Counter[bytes]()
    # A process that is forked or spawned from this one would inherit its peak of memory.
    processes = multiprocessing.get_context("forkserver")
    ours, theirs = processes.Pipe()
    with tempfile.TemporaryDirectory() as folder, ours:
        Path(folder, "maas.sls").write_text(yaml.safe_dump(fleet.pillar))
        child = processes.Process(target=_deploy, args=(theirs, folder, sim.api_key, profile))
        child.start()
        theirs.close()
        now, message = ours.recv()
        while not isinstance(message, Usage):
            delivery = sim._answer(*message)
            ours.send(delivery)
            if sim.log[-1].records:
                served.update(_RECORD.findall(delivery.reply.body))
            now, message = ours.recv()
        child.join()
    rollout = Rollout.of(MAASFLOW, sim, START, now, Costs())
    if served.total() != rollout.costs.total.records:
        raise RuntimeError(f"{served.total()} records were found in the replies, of {rollout.costs.total.records}")
    return Measured(
        rollout, message, [served[server.name.encode()] for server in fleet.servers if server.fault is NO_FAULT]
    )
