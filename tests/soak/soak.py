"""`make soak`: many histories, each drawn from its seed. `python -m tests.soak.soak --help`."""

import argparse
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor

from tests.soak.histories import BrokenPromise, drawn, plain
from tests.soak.world import World

REPORT_EVERY = 500


def failure(seed):
    """What went wrong in the history of this seed; None if every promise held."""
    try:
        drawn(seed).play()
    except BrokenPromise as broken:
        return str(broken)
    except Exception:
        return f"{traceback.format_exc()}{drawn(seed)}"
    return None


def soak(seeds, processes):
    failed = 0
    with ProcessPoolExecutor(processes) as pool:
        for count, (seed, text) in enumerate(zip(seeds, pool.map(failure, seeds, chunksize=10), strict=True), 1):
            if text:
                failed += 1
                print(f"seed {seed}: {text}\nTo see it again: python -m tests.soak.soak --replay {seed}\n", flush=True)
            if count % REPORT_EVERY == 0 or count == len(seeds):
                print(f"{count - failed} histories held, {failed} failed", flush=True)
    return 1 if failed else 0


def replay(which):
    """Play one history, and print its writes among MAAS's changes of status."""
    name, _, seed = which.rpartition(":")
    history = drawn(int(seed), name or None) if seed.isdigit() else plain(which)
    world = World(history)
    site, began = world.sim.site, world.clock.now()
    try:
        history.play(world)
    except BrokenPromise as broken:
        verdict = str(broken)
    else:
        verdict = None
    lines = [
        (each.at, f"{each.hostname}: {each.user} sends {each.action} {each.path}: {each.status} {each.fault or ''}")
        for each in world.sim.writes
    ]
    moves = (event for event in site.events if event.type == "Node changed status")
    lines += [(e.created - site.wall + site.now + 1e-3, f"{e.machine.hostname}:     {e.description}") for e in moves]
    for at, text in sorted([*world.diary, *lines], key=lambda line: line[0]):
        print(f"{at - began:8.2f} {text}")
    print(verdict or f"Every promise held.\n{history}")
    return 1 if verdict else 0


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.soak.soak")
    parser.add_argument("histories", type=int, nargs="?", default=10_000)
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    parser.add_argument("-j", "--processes", type=int, help="default: one for each core")
    parser.add_argument("--replay", metavar="SEED", help="play one history: a seed, SCENARIO or SCENARIO:SEED")
    given = parser.parse_args(arguments)
    if given.replay:
        return replay(given.replay)
    return soak(range(given.first_seed, given.first_seed + given.histories), given.processes)


if __name__ == "__main__":
    sys.exit(main())
