"""Every benchmark, and the goals: make bench"""

from __future__ import annotations

import os
import platform
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from benchmarks import goals, plot, product, startup
from benchmarks.fleets import Fleet
from benchmarks.looks import Quiet
from benchmarks.rollout import Comparison
from benchmarks.tables import table

SIZES = (100, 1_000, 5_000)
LINEAR_FROM = 500
QUIET = ((100, 0), (100, 5_000), (5_000, 0), (5_000, 5_000))


@click.command()
@click.option("--plot", "picture", type=click.Path(dir_okay=False, path_type=Path), default="build/performance.svg")
def main(picture: Path) -> None:
    """Print the tables of docs/performance.rst, and draw its plot."""
    print(f"Against the simulator. Python {platform.python_version()}, {os.cpu_count()} {platform.machine()} cores.\n")
    starts = startup.seconds()
    print(table(["Command", "CPU, ms"], [(f"``{name}``", 1000 * seconds) for name, seconds in starts.items()]))

    # The largest fleet goes first, since it takes longer than all the rest.
    with ProcessPoolExecutor(2) as pool:
        comparing = pool.map(Comparison.of, reversed(SIZES))
        measuring = pool.submit(product.measure, Fleet.of(LINEAR_FROM))
        waiting = pool.map(Quiet.of, *zip(*QUIET, strict=True))
    runs, waits = list(comparing)[::-1], list(waiting)
    for run in runs:
        print(run.side_by_side())
    for run in (runs[0], runs[-1]):
        print(run.by_kind(writes=False))

    usages = {run.size: run.ours.usage for run in runs} | {LINEAR_FROM: measuring.result().usage}
    rows = [(size, f"{use.cpu:.1f}", f"{1000 * use.cpu / size:.1f}", use.megabytes) for size, use in usages.items()]
    print(table(["Machines", "CPU, s", "CPU a machine, ms", "Peak memory, MB"], sorted(rows)))

    head = ["Ours", "Foreign", "Looks", "Requests a look", "Records a look", "All requests", "All records", "All, s"]
    print(table(head, [wait.row for wait in waits]))

    results = [
        *goals.of_rollouts(runs),
        *goals.of_looks(waits),
        *goals.of_process(usages, LINEAR_FROM, SIZES[-1]),
        *goals.of_startup(starts),
    ]
    print(table(["Measure", "Goal", "Measured", "Result"], [goal.row for goal in results]))
    picture.parent.mkdir(parents=True, exist_ok=True)
    picture.write_text(plot.draw(runs))
    print(f"The plot is in {picture}.")


if __name__ == "__main__":
    main()
