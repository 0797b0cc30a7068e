"""`make mutants`: the short soak must fail without any one safety rule. `python -m tests.soak.mutate [NAME ...]`."""

import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

from tests.soak.histories import HISTORIES_PER_SCENARIO, BrokenPromise, run_histories
from tests.soak.mutants import MUTANTS


def broken_promise(name):
    """The promise that the mutant breaks in its scenario, or None. Any other error is no kill, and is raised."""
    mutant = MUTANTS[name]
    with pytest.MonkeyPatch.context() as monkeypatch:
        mutant.apply(monkeypatch)
        try:
            run_histories(mutant.scenario, HISTORIES_PER_SCENARIO, [], shrink=False)
        except BrokenPromise as broken:
            return str(broken).splitlines()[0][:120]
    return None


def main(names):
    survivors = 0
    with ProcessPoolExecutor() as pool:
        for name, broken in zip(names, pool.map(broken_promise, names), strict=True):
            also = f" (and {MUTANTS[name].also})" if MUTANTS[name].also else ""
            print(f"{name}{also}: " + (f"killed: {broken}" if broken else "SURVIVED"), flush=True)
            survivors += broken is None
    print(f"{len(names) - survivors} of {len(names)} mutants killed")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(MUTANTS)))
