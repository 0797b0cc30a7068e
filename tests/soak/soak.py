"""`make soak`: many histories, on every core. `python -m tests.soak.soak [HISTORIES [FIRST_SEED]]`."""

import sys
import traceback
from concurrent.futures import ProcessPoolExecutor

from tests.soak.histories import live

BATCH = 100


def batch(dice):
    """How many histories kept every promise, and the story of the one that did not."""
    tally = []
    try:
        live(None, BATCH, tally, dice, shrink=False)
    except Exception as error:
        return len(tally), "".join(traceback.format_exception_only(error)).strip()
    return len(tally), None


def main(histories=10_000, first_seed=0):
    ran = failures = 0
    seeds = range(first_seed, first_seed - (-histories // BATCH))
    with ProcessPoolExecutor() as pool:
        for dice, (count, failure) in zip(seeds, pool.map(batch, seeds), strict=True):
            ran, failures = ran + count, failures + bool(failure)
            print(f"seed {dice}: {failure or 'ok'}\n{ran} histories held, {failures} failed", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
