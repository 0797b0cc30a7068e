"""What a look costs while nothing changes."""

from __future__ import annotations

import contextlib
from dataclasses import astuple, dataclass
from itertools import pairwise

import maasflow
from benchmarks.bills import Bill, Charge
from benchmarks.fleets import Fleet
from benchmarks.product import START, connection_to
from maasflow.api import VirtualClock
from maasflow.model.events import Event, Looked
from maasflow.sim import Simulator

WAIT = 3600
#: A sweep may come at every tenth look at most, so that many of the dearest looks are counted apart.
LOOKS_PER_SWEEP = 10


@dataclass(frozen=True)
class Quiet:
    """An hour's wait for machines that stay Deploying, without the first look and the one at the timeout."""

    ours: int
    foreign: int
    looks: list[Charge]

    @classmethod
    def of(cls, ours: int, foreign: int = 0) -> Quiet:
        """Wait for `ours`, in a MAAS that also holds `foreign` machines of another user."""
        fleet, clock = Fleet.of(ours), VirtualClock(start=START)
        held = {box.name: {"mac": box.mac, "status": "Deploying"} for box in fleet.boxes}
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
        return cls(ours, foreign, [Bill().add(sim.log[start:end]).total for start, end in pairwise(marks)])

    @property
    def worst(self) -> Charge:
        """The most that any look cost, the sweeps aside."""
        sweeps = len(self.looks) // LOOKS_PER_SWEEP
        ordinary = sorted(self.looks, key=lambda look: look.seconds)[: len(self.looks) - sweeps]
        return Charge(
            max(look.requests for look in ordinary), max(look.records for look in ordinary), ordinary[-1].seconds
        )

    @property
    def total(self) -> Charge:
        """The whole hour, sweeps included."""
        return sum(self.looks, Charge())

    @property
    def row(self) -> tuple[float, ...]:
        """For a table."""
        return self.ours, self.foreign, len(self.looks), self.worst.requests, self.worst.records, *astuple(self.total)
