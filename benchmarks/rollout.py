"""maasflow on one fleet, with its requests by kind: python -m benchmarks.rollout --machines 100"""

from __future__ import annotations

from collections.abc import Iterable
from statistics import mean

import click

from benchmarks.fleets import Fleet, Kind
from benchmarks.prices import VERSIONS
from benchmarks.run_maasflow import Measured, measure
from benchmarks.tables import hours, table


def summary(runs: Iterable[Measured]) -> str:
    """A row for each run."""
    rows: list[list[str | float]] = []
    for run in runs:
        fleet, rollout, costs = run.fleet, run.rollout, run.rollout.costs
        times = (fleet.bound, rollout.last, mean(rollout.deployed_at.values()))
        name = f"{len(fleet.servers):,}, {fleet.kind.value}"
        load = (costs.reads.seconds, costs.writes.seconds, f"{run.longest_wait:.1f}")
        rows.append([name, fleet.version, len(rollout.deployed_at), *map(hours, times), *load])
    return table(["Fleet", "MAAS", "Deployed", "Bound", "Last at", "Mean", "Reads, s", "Writes, s", "Wait, s"], rows)


@click.command()
@click.option("--machines", type=click.IntRange(1, 50_000), default=100, help="The size of the fleet.")
@click.option("--maas", "version", type=click.Choice(VERSIONS), default=VERSIONS[-1], help="The version of MAAS.")
@click.option("--fleet", "kind", type=click.Choice([kind.name.lower() for kind in Kind]), default="plain")
def main(machines: int, version: str, kind: str) -> None:
    """Run maasflow on one fleet, and break down its requests."""
    fleet = Fleet.of(machines, version, Kind[kind.upper()])
    if not fleet.healthy:
        raise click.BadParameter("every BMC of so small a fleet is dead.", param_hint="--machines")
    run = measure(fleet)
    kinds = sorted(run.rollout.costs.kinds.items(), key=lambda item: -item[1].seconds)
    rows = [(name, cost.requests, cost.records, f"{cost.seconds:,.1f}") for name, cost in kinds]
    print(summary([run]), table(["Request", "Number", "Records", "Seconds"], rows), sep="\n")
    print(f"Against the simulator, the last machine took {run.pace:.3f} times the bound.")


if __name__ == "__main__":
    main()
