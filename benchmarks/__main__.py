"""Every benchmark, and the goals: make bench"""

from __future__ import annotations

import os
import platform
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from benchmarks import goals, plot, run_maasflow
from benchmarks.fleets import Fleet
from benchmarks.idle_polling import IdleWait
from benchmarks.rollout import Comparison
from benchmarks.tables import table

SIZES = (100, 1_000, 5_000)
LINEAR_FROM = 500
IDLE_WAITS = ((100, 0), (100, 5_000), (5_000, 0), (5_000, 5_000))


@click.command()
@click.option("--plot", "picture", type=click.Path(dir_okay=False, path_type=Path), default="build/performance.svg")
def main(picture: Path) -> None:
    """Print the tables of docs/performance.rst, and draw its plot."""
    print(f"Against the simulator. Python {platform.python_version()}, {os.cpu_count()} {platform.machine()} cores.\n")

    # The largest fleet goes first, since it takes longer than all the rest.
    with ProcessPoolExecutor(2) as pool:
        comparing = pool.map(Comparison.of, reversed(SIZES))
        measuring = pool.submit(run_maasflow.measure, Fleet.of(LINEAR_FROM))
        waiting = pool.map(IdleWait.of, *zip(*IDLE_WAITS, strict=True))
    runs, waits = list(comparing)[::-1], list(waiting)
    for run in runs:
        print(run.side_by_side())

    usages = {run.size: run.ours.usage for run in runs} | {LINEAR_FROM: measuring.result().usage}
    rows = [(size, f"{use.cpu:.1f}", f"{1000 * use.cpu / size:.1f}", use.megabytes) for size, use in usages.items()]
    print(table(["Machines", "CPU, s", "CPU a machine, ms", "Peak memory, MB"], sorted(rows)))

    head = ["Ours", "Foreign", "Polls", "Requests a poll", "Records a poll", "All requests", "All records", "All, s"]
    print(table(head, [wait.row for wait in waits]))

    results = [
        *goals.of_rollouts(runs),
        *goals.of_idle_polls(waits),
        *goals.of_process(usages, LINEAR_FROM, SIZES[-1]),
    ]
    print(table(["Measure", "Goal", "Measured", "Result"], [goal.row for goal in results]))
    picture.parent.mkdir(parents=True, exist_ok=True)
    picture.write_text(plot.draw(runs))
    print(f"The plot is in {picture}.")


if __name__ == "__main__":
    main()
