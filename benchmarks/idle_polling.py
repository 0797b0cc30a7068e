"""The cost of a poll while nothing changes."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from itertools import pairwise

import maasflow
from benchmarks.costs import Cost, Costs
from benchmarks.fleets import Fleet
from benchmarks.run_maasflow import START, connection_to
from maasflow.api import VirtualClock
from maasflow.model.events import Event, Looked
from maasflow.sim import Simulator

WAIT = 3600
#: At most every tenth poll may be a resync, so `worst` leaves out the most expensive tenth.
POLLS_PER_RESYNC = 10


@dataclass(frozen=True)
class IdleWait:
    """An hour's wait for machines that stay Deploying, without the first poll and the one at the timeout."""

    ours: int
    foreign: int
    polls: list[Cost]

    @classmethod
    def of(cls, ours: int, foreign: int = 0) -> IdleWait:
        """Wait for `ours`, in a MAAS that also holds `foreign` machines of another user."""
        fleet, clock = Fleet.of(ours), VirtualClock(start=START)
        held = {server.name: {"mac": server.mac, "status": "Deploying"} for server in fleet.servers}
        held |= {f"other{number}": {"status": "Deployed", "owner": "others"} for number in range(foreign)}
        sim = Simulator({"machines": held, "api": {"charge": True}}, now=clock.now, sleep=clock.sleep)
        marks: list[int] = []

        def mark(event: Event) -> None:
            if isinstance(event, Looked) and event.at < START + WAIT:
                marks.append(len(sim.log))

        connection = connection_to(sim.adapter(), sim.api_key, clock)
        with contextlib.suppress(maasflow.WaitFailed):
            maasflow.wait_for_machine_status(
                pillar=fleet.pillar, req_status="Deployed", timeout=WAIT, journal=False, on_event=mark, **connection
            )
        return cls(
            ours, foreign, [Costs(fleet.version).add(sim.log[start:end]).total for start, end in pairwise(marks)]
        )

    @property
    def worst(self) -> Cost:
        """The highest cost of a poll up to the 90th percentile, which leaves out resyncs."""
        resyncs = len(self.polls) // POLLS_PER_RESYNC
        ordinary = sorted(self.polls, key=lambda poll: poll.seconds)[: len(self.polls) - resyncs]
        return Cost(
            max(poll.requests for poll in ordinary), max(poll.records for poll in ordinary), ordinary[-1].seconds
        )

    @property
    def total(self) -> Cost:
        """The whole hour, resyncs included."""
        return sum(self.polls, Cost())
