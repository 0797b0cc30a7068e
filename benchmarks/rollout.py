"""Every tool on one fleet: python -m benchmarks.rollout --machines 100"""

from __future__ import annotations

from dataclasses import dataclass
from statistics import mean

import click

from benchmarks import baselines, product
from benchmarks.bills import Rollout
from benchmarks.fleets import Fleet
from benchmarks.tables import hours, table


@dataclass(frozen=True)
class Comparison:
    """The three tools on the same fleet."""

    fleet: Fleet
    ours: product.Measured
    formula: Rollout
    polling: Rollout

    @classmethod
    def of(cls, size: int, profile: str | None = None) -> Comparison:
        """Run them, each against a fresh simulator."""
        fleet = Fleet.of(size)
        return cls(fleet, product.measure(fleet, profile), baselines.formula(fleet), baselines.polling(fleet))

    @property
    def size(self) -> int:
        """The number of machines."""
        return len(self.fleet.boxes)

    @property
    def rollouts(self) -> tuple[Rollout, ...]:
        """maasflow's first."""
        return self.ours.rollout, self.formula, self.polling

    @property
    def read_share(self) -> float:
        """MAAS's seconds on maasflow's reads, as a share of those on per-machine polling."""
        return self.ours.rollout.bill.reads.seconds / self.polling.bill.reads.seconds

    def side_by_side(self) -> str:
        """A row for each tool, and the two bounds."""
        size, blanks = self.size, [""] * 5
        rows: list[list[str | float]] = []
        for run in self.rollouts:
            bill = run.bill
            load = [bill.total.requests, bill.total.records, bill.reads.seconds, bill.writes.seconds]
            rows.append([run.tool, len(run.arrivals), hours(run.last), hours(run.ended), *load])
        rows.append(["The ideal", size, hours(self.fleet.ideal), *blanks])
        rows.append(["MAAS's write limit", size, hours(self.fleet.write_limit), *blanks])
        head = [f"{size:,} machines", "Deployed", "Last at", "Ends at", "Requests", "Records", "Reads, s", "Writes, s"]
        return table(head, rows)

    def by_kind(self, *, writes: bool) -> str:
        """maasflow's requests, the dearest first."""
        kinds = sorted(self.ours.rollout.bill.kinds.items(), key=lambda item: -item[1].seconds)
        rows = [
            (kind, charge.requests, charge.records, f"{charge.seconds:,.1f}")
            for kind, charge in kinds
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
    print(f"Records of a machine without a fault: {mean(ours.sound_records):.1f}, at most {max(ours.sound_records)}")
    print(f"maasflow's process: {ours.usage.cpu:.1f} s of CPU, {ours.usage.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
