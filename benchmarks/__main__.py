"""Every fleet on each version of MAAS, and the goals: make bench"""

from __future__ import annotations

import logging
import os
import platform
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from benchmarks import baselines, goals, plot
from benchmarks.costs import Rollout
from benchmarks.fleets import Fleet, Kind
from benchmarks.goals import LARGE, MEDIUM, SMALL, Key
from benchmarks.prices import VERSIONS
from benchmarks.rollout import summary
from benchmarks.run_maasflow import Measured, measure
from benchmarks.tables import hours, table

# The largest go first, since they take longer than all the rest.
FLEETS = ((LARGE, Kind.PLAIN), (MEDIUM, Kind.PLAIN), (MEDIUM, Kind.DEAD), *((SMALL, kind) for kind in Kind))
KEYS = [(size, version, kind) for size, kind in FLEETS for version in VERSIONS]
POLLED = [(size, version, Kind.PLAIN) for size in (LARGE, SMALL) for version in VERSIONS]


def _ours(key: Key) -> Measured:
    logging.disable(logging.WARNING)  # dead BMCs make requests fail, as they are meant to
    size, _, kind = key
    run = measure(Fleet.of(*key), apart=kind is Kind.PLAIN and size > SMALL)
    click.echo(f"Done: {size:,} machines, {kind.value}, MAAS {run.fleet.version}", err=True)
    return run


def _polling(key: Key) -> Rollout:
    return baselines.polling(Fleet.of(*key))


@click.command()
@click.option("--plot", "picture", type=click.Path(dir_okay=False, path_type=Path), default="build/performance.svg")
def main(picture: Path) -> None:
    """Print the tables of docs/performance.rst, and draw its plot."""
    print(f"Against the simulator. Python {platform.python_version()}, {os.cpu_count()} {platform.machine()} cores.\n")
    with ProcessPoolExecutor(2) as pool:
        ours, polling = pool.map(_ours, KEYS), pool.map(_polling, POLLED)
    results = goals.Results(dict(zip(KEYS, ours, strict=True)), dict(zip(POLLED, polling, strict=True)))
    print(summary(results.ours.values()))

    small = {key: results.ours[key] for key in POLLED if key[0] == SMALL}
    panels = [
        (run.fleet, (run.rollout, baselines.formula(run.fleet), results.polling[key])) for key, run in small.items()
    ]
    rows: list[list[str | float]] = [
        [run.tool, fleet.version, len(run.deployed_at), hours(run.ended), run.costs.reads.seconds]
        for fleet, runs in panels
        for run in runs
    ]
    print(table([f"{SMALL} machines", "MAAS", "Deployed", "Ends at", "Reads, s"], rows))
    print(goals.report(list(goals.goals(results))))
    picture.parent.mkdir(parents=True, exist_ok=True)
    picture.write_text(plot.draw(panels))
    print(f"The plot is in {picture}.")


if __name__ == "__main__":
    main()
