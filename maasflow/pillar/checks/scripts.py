"""Checks that the timeouts leave room for a machine's tests."""

from maasflow.model.spec import DEFAULT_DEPLOYED, DEFAULT_READY, Fleet, MachineSpec
from maasflow.model.text import duration
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.region import REGION, RegionSection

_HOUR = 3600
#: How long MAAS's long tests can take. Those of stress-ng have that limit; the others grow with the disks.
_LONG_TESTS = {
    **dict.fromkeys(("stress-ng-cpu-long", "stress-ng-memory-long"), 14 * _HOUR),
    **dict.fromkeys(("badblocks", "badblocks-destructive", "smartctl-long"), 4 * _HOUR),
}
#: The tags that select them.
_TAGS = {
    "cpu": ("stress-ng-cpu-long",),
    "memory": ("stress-ng-memory-long",),
    "storage": ("badblocks", "badblocks-destructive", "smartctl-long"),
    "destructive": ("badblocks-destructive",),
}


def _budget(spec: MachineSpec, test: str) -> str:
    """A test that is held back until the machine is Ready counts against the second timeout."""
    given = dict(spec.scripts.parameters)
    chosen_disk = test in _TAGS["storage"] and given.get(f"{test}_storage", given.get("storage", "all")) != "all"
    return "deployed" if chosen_disk or (spec.serial and test in _TAGS["destructive"]) else "ready"


def _timeouts_leave_room_for_tests(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    limits = {"ready": fleet.timeouts.ready or DEFAULT_READY, "deployed": fleet.timeouts.deployed or DEFAULT_DEPLOYED}
    for key, limit in limits.items():
        slowest: dict[str, int] = {}
        for spec in fleet.machines.values():
            tests = (test for word in spec.scripts.tests or () for test in _TAGS.get(word, (word,)))
            long = {test: _LONG_TESTS[test] for test in tests if test in _LONG_TESTS and _budget(spec, test) == key}
            slowest = max(slowest, long, key=lambda each: sum(each.values()))
        path, seconds = (*REGION, "timeout", key), sum(slowest.values())
        if seconds >= limit and not problems.has_error(path):
            message = f"The timeout is {duration(limit)}, but {' and '.join(slowest)} can take {duration(seconds)}."
            problems.warn(path, f"{message} Set {duration(seconds + 2 * _HOUR)} or more.")


CHECKS = (_timeouts_leave_room_for_tests,)
