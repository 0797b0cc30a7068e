"""Each goal, its figure, and whether it is met."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.idle_polling import IdleWait
from benchmarks.rollout import Comparison
from benchmarks.run_maasflow import Usage

#: Growth counts as linear while a machine costs at most this many times the CPU in the larger fleet.
LINEAR = 1.25


@dataclass(frozen=True)
class Goal:
    """`met` is None for a figure that is only reported."""

    measure: str
    limit: str
    figure: str
    met: bool | None

    @property
    def row(self) -> tuple[str, ...]:
        """For a table."""
        return self.measure, self.limit, self.figure, {True: "met", False: "**missed**", None: ""}[self.met]


def of_rollouts(runs: Sequence[Comparison]) -> Iterator[Goal]:
    """From the comparisons, smallest fleet first."""
    deployed, servers = sum(len(run.ours.rollout.deployed_at) for run in runs), sum(run.size for run in runs)
    yield Goal("Recoverable machines deployed", "all", f"{deployed:,} of {servers:,}", deployed == servers)
    small, large = runs[0], runs[-1]
    pace = small.ours.rollout.last / small.fleet.ideal
    yield Goal(f"Time against the ideal, {small.size:,} machines", "at most 1.05", f"{pace:.3f}", pace <= 1.05)
    pace = large.ours.rollout.last / large.fleet.write_limit
    yield Goal(f"Time against the write limit, {large.size:,}", "", f"{pace:.3f}", None)
    most = max(max(run.ours.fault_free_records) for run in runs)
    yield Goal("Records of any machine without a fault", "at most 10", str(most), most <= 10)
    for run in runs:
        share = run.read_share
        yield Goal(f"Reads against polling, {run.size:,}", "under 1/50", f"1/{1 / share:.1f}", share < 1 / 50)


def of_idle_polls(waits: Sequence[IdleWait]) -> Iterator[Goal]:
    """From the idle waits."""
    requests, records = max(wait.worst.requests for wait in waits), max(wait.worst.records for wait in waits)
    yield Goal("Requests in an idle poll", "at most 2", str(requests), requests <= 2)
    yield Goal("Records in an idle poll", "none", str(records), records == 0)


def of_process(usages: Mapping[int, Usage], small: int, large: int) -> Iterator[Goal]:
    """From the usage at two sizes."""
    peak = usages[large].megabytes
    yield Goal(f"Peak memory, {large:,}", "under 300 MB", f"{peak:.0f} MB", peak < 300)
    growth = (usages[large].cpu / large) / (usages[small].cpu / small)
    yield Goal(f"CPU a machine, {large:,} against {small:,}", f"at most {LINEAR}", f"{growth:.2f}", growth <= LINEAR)
