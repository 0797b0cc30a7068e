"""Every tool on one fleet: python -m benchmarks.rollout --machines 100"""

from __future__ import annotations

from dataclasses import dataclass
from statistics import mean

import click

from benchmarks import baselines, run_maasflow
from benchmarks.costs import Rollout
from benchmarks.fleets import Fleet
from benchmarks.tables import hours, table


@dataclass(frozen=True)
class Comparison:
    """The three tools on the same fleet."""

    fleet: Fleet
    ours: run_maasflow.Measured
    formula: Rollout
    polling: Rollout

    @classmethod
    def of(cls, size: int, profile: str | None = None) -> Comparison:
        """Run them, each against a fresh simulator."""
        fleet = Fleet.of(size)
        return cls(fleet, run_maasflow.measure(fleet, profile), baselines.formula(fleet), baselines.polling(fleet))

    @property
    def size(self) -> int:
        """The number of machines."""
        return len(self.fleet.servers)

    @property
    def rollouts(self) -> tuple[Rollout, ...]:
        """maasflow's first."""
        return self.ours.rollout, self.formula, self.polling

    @property
    def read_share(self) -> float:
        """MAAS's seconds on maasflow's reads, as a share of those on per-machine polling."""
        return self.ours.rollout.costs.reads.seconds / self.polling.costs.reads.seconds

    def side_by_side(self) -> str:
        """A row for each tool, and the two bounds."""
        size, blanks = self.size, [""] * 5
        rows: list[list[str | float]] = []
        for run in self.rollouts:
            costs = run.costs
            load = [costs.total.requests, costs.total.records, costs.reads.seconds, costs.writes.seconds]
            rows.append([run.tool, len(run.deployed_at), hours(run.last), hours(run.ended), *load])
        rows.append(["The ideal", size, hours(self.fleet.ideal), *blanks])
        rows.append(["MAAS's write limit", size, hours(self.fleet.write_limit), *blanks])
        head = [f"{size:,} machines", "Deployed", "Last at", "Ends at", "Requests", "Records", "Reads, s", "Writes, s"]
        return table(head, rows)

    def by_kind(self, *, writes: bool) -> str:
        """maasflow's requests, the most expensive first."""
        kinds = sorted(self.ours.rollout.costs.kinds.items(), key=lambda item: -item[1].seconds)
        rows = [
            (kind, cost.requests, cost.records, f"{cost.seconds:,.1f}")
            for kind, cost in kinds
            if kind.startswith("GET") != writes
        ]
        return table(
            [f"maasflow's {'writes' if writes else 'reads'}, {self.size:,} machines", "Requests", "Records", "Seconds"],
            rows,
        )


@click.command()
@click.option("--machines", type=click.IntRange(1, 50_000), default=100, help="The size of the fleet.")
@click.option("--profile", type=click.Path(dir_okay=False), help="Write cProfile's data on maasflow to this file.")
def main(machines: int, profile: str | None) -> None:
    """Compare the tools on one fleet, and break down maasflow's requests."""
    run = Comparison.of(machines, profile)
    ours, last = run.ours, run.ours.rollout.last
    print(run.side_by_side(), run.by_kind(writes=False), run.by_kind(writes=True), sep="\n")
    print(f"Time: {last / run.fleet.ideal:.3f} times the ideal, {last / run.fleet.write_limit:.3f} the write limit")
    print(f"Reads: 1/{1 / run.read_share:.1f} of per-machine polling")
    records = ours.fault_free_records
    print(f"Records of a machine without a fault: {mean(records):.1f}, at most {max(records)}")
    print(f"maasflow's process: {ours.usage.cpu:.1f} s of CPU, {ours.usage.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
