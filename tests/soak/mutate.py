"""`make mutants`: the short run must fail without any one safety rule. `python -m tests.soak.mutate [NAME ...]`.

Each mutant lives in a process of its own, and is made as its modules are imported. No file is changed.
"""

import multiprocessing
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path

from tests.soak.mutants import MUTANTS

ROOT = Path(__file__).resolve().parents[2]


def mutated(mutant):
    """The changed source of each module that the mutant touches."""
    sources = {}
    for cut in mutant.cuts:
        source = sources.get(cut.module) or (ROOT / f"{cut.module.replace('.', '/')}.py").read_text()
        if source.count(cut.old) != 1:
            raise LookupError(f"{cut.module} has {cut.old!r} {source.count(cut.old)} times: correct mutants.py")
        sources[cut.module] = source.replace(cut.old, cut.new)
    return sources


class Mutator:
    """Finds the mutant's modules before Python's own finder does."""

    def __init__(self, sources):
        self.sources = sources

    def find_spec(self, name, path, target=None):
        if name not in self.sources:
            return None
        spec = PathFinder.find_spec(name, path)
        spec.loader = SourceFileLoader(name, spec.origin)
        spec.loader.get_code = lambda _: compile(self.sources[name], spec.origin, "exec")
        return spec


def hunt(name):
    """The broken promise that gives the mutant away, or None. Any other error is no kill, and is raised."""
    mutant = MUTANTS[name]
    sys.meta_path.insert(0, Mutator(mutated(mutant)))
    from tests.soak.histories import HISCENARIOS_PER_SCENARIO, BrokenPromise, run_histories
    from tests.soak.scenarios import SCENARIOS

    for scenario in sorted(SCENARIOS, key=lambda scenario: scenario != mutant.scenario):
        try:
            run_histories(scenario, HISCENARIOS_PER_SCENARIO, [], shrink=False)
        except BrokenPromise as broken:
            return f"{scenario}: {str(broken).splitlines()[0][:120]}"
    return None


def main(names):
    survivors = 0
    with multiprocessing.get_context("spawn").Pool(maxtasksperchild=1) as pool:
        for name, killer in zip(names, pool.imap(hunt, names), strict=True):
            also = f" (and {MUTANTS[name].also})" if MUTANTS[name].also else ""
            print(f"{name}{also}: " + (f"killed by {killer}" if killer else "SURVIVED"), flush=True)
            survivors += killer is None
    print(f"{len(names) - survivors} of {len(names)} mutants killed")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(MUTANTS)))
