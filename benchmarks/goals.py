"""Each goal, its figures, and whether it is met."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from benchmarks.costs import Rollout
from benchmarks.fleets import Kind
from benchmarks.prices import VERSIONS
from benchmarks.run_maasflow import Measured
from benchmarks.tables import table

SMALL, MEDIUM, LARGE = 100, 1_000, 5_000

#: A fleet: its size, MAAS's version, and its kind.
Key = tuple[int, str, Kind]


@dataclass(frozen=True)
class Results:
    """What the goals are worked out from."""

    ours: Mapping[Key, Measured]
    polling: Mapping[Key, Rollout]

    def pace(self, size: int, kind: Kind = Kind.PLAIN) -> Callable[[str], float]:
        """The time to the last machine, against the bound."""
        return lambda version: self.ours[size, version, kind].pace

    def slowdown(self, size: int, kind: Kind = Kind.DEAD) -> Callable[[str], float]:
        """The time to the last healthy machine, against that of the same machines where no BMC is dead."""

        def ratio(version: str) -> float:
            dead, plain = self.ours[size, version, kind], self.ours[size, version, Kind.PLAIN]
            return dead.rollout.last / max(plain.rollout.deployed_at[server.name] for server in dead.fleet.healthy)

        return ratio

    def longest_wait(self, size: int, kind: Kind) -> Callable[[str], float]:
        """Another client's, in seconds."""
        return lambda version: self.ours[size, version, kind].longest_wait

    def read_saving(self, size: int) -> Callable[[str], float]:
        """How many times as long MAAS spends on a GET each 10 s as on maasflow's reads."""
        return lambda version: (
            self.polling[size, version, Kind.PLAIN].costs.reads.seconds
            / self.ours[size, version, Kind.PLAIN].rollout.costs.reads.seconds
        )

    def megabytes(self, version: str) -> float:
        """The peak of memory in the largest fleet."""
        usage = self.ours[LARGE, version, Kind.PLAIN].usage
        assert usage is not None
        return usage.megabytes

    def cpu_growth(self, version: str) -> float:
        """The real processor time for a machine in the largest fleet, against that in the next."""
        large, medium = (self.ours[size, version, Kind.PLAIN].usage for size in (LARGE, MEDIUM))
        assert large is not None
        assert medium is not None
        return (large.cpu / LARGE) / (medium.cpu / MEDIUM)

    def left(self, version: str) -> int:
        """How many machines with a working BMC were not deployed, in all fleets."""
        runs = (run for run in self.ours.values() if run.fleet.version == version)
        return sum(server.name not in run.rollout.deployed_at for run in runs for server in run.fleet.healthy)


@dataclass(frozen=True)
class Goal:
    """A measure, and its figure on each version of MAAS. Without `meets` it is only reported."""

    measure: str
    figure: Callable[[str], float]
    form: str
    limit: str = ""
    meets: Callable[[float], bool] | None = None
    known_cause: str = "No cause is known: see python -m benchmarks.rollout."

    @property
    def missed_on(self) -> list[str]:
        """The versions on which it is missed."""
        return [version for version in VERSIONS if self.meets and not self.meets(self.figure(version))]

    @property
    def row(self) -> list[str]:
        """For a table."""
        result = f"**missed** on {', '.join(self.missed_on)}" if self.missed_on else "met" if self.meets else ""
        return [self.measure, self.limit, *(self.form.format(self.figure(version)) for version in VERSIONS), result]


def _at_most(measure: str, figure: Callable[[str], float], limit: float, cause: str = Goal.known_cause) -> Goal:
    return Goal(measure, figure, "{:.2f}", f"at most {limit:.2f}", lambda value: value <= limit, cause)


_LATE_START = (
    "The bound lets the slowest machine start first, but nothing shows which that is until it has failed."
    " Some start only when nearly all the others have been created; from 3.5 that is eight at a time,"
    " since each create holds a request slot for its power command."
)
_READ_AGAIN = (
    "Over half of the cost is for the machines that fail: their events and results, and their record and claim again"
    " before the writes of a recipe. The rules of evidence need those reads."
)


def goals(results: Results) -> Iterator[Goal]:
    """The rows of the table."""
    yield _at_most("Time against the bound, 100 machines", results.pace(SMALL), 1.05)
    for size in (MEDIUM, LARGE):
        yield _at_most(f"The same, {size:,}", results.pace(size), 1.15, _LATE_START)
    yield _at_most("The same, 100 with a bond and RAID", results.pace(SMALL, Kind.BONDED), 1.05)
    yield Goal("The same, an upgrade of 100", results.pace(SMALL, Kind.UPGRADE), "{:.2f}")
    yield _at_most("Healthy machines' time, 5% dead BMCs of 100", results.slowdown(SMALL), 1.10)
    yield Goal("The same, 5% of 1,000", results.slowdown(MEDIUM), "{:.2f}")
    yield Goal("The same, the first 24 of 100", results.slowdown(SMALL, Kind.DEAD_RACK), "{:.2f}")
    wait = results.longest_wait(SMALL, Kind.DEAD_RACK)
    yield Goal("Another client's longest wait, 24 dead BMCs", wait, "{:.1f} s", "under 5 s", lambda value: value < 5)
    yield Goal("The same, 5% dead BMCs of 1,000", results.longest_wait(MEDIUM, Kind.DEAD), "{:.1f} s")
    for size, times, cause in ((SMALL, 50.0, Goal.known_cause), (LARGE, 100.0, _READ_AGAIN)):
        measure, limit = f"Reads against a GET each 10 s, {size:,}", f"under 1/{times:.0f}"
        yield Goal(measure, results.read_saving(size), "1/{:.1f}", limit, times.__lt__, cause)
    yield Goal("Peak memory, 5,000", results.megabytes, "{:.0f} MB", "under 200 MB", lambda value: value < 200)
    yield _at_most("CPU a machine, 5,000 against 1,000", results.cpu_growth, 1.25)
    yield Goal("Recoverable machines not deployed", results.left, "{:.0f}", "none", lambda value: value == 0)


def report(rows: list[Goal]) -> str:
    """The table, and the reason for each miss."""
    head = ["Measure, against the simulator", "Goal", *(f"MAAS {version}" for version in VERSIONS), "Result"]
    misses = (f"\nMissed: {goal.measure}. {goal.known_cause}\n" for goal in rows if goal.missed_on)
    return table(head, [goal.row for goal in rows]) + "".join(misses)
