"""Merges several regions' results. Names become REGION/NAME, since hostnames repeat between regions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from maasflow.model.plan import Plan
from maasflow.model.result import Result
from maasflow.model.text import counted, printable


@dataclass(frozen=True)
class Merged(Result):
    """The result of several regions. Each in `unfinished` has its cause among `region_errors`, under its bare name."""

    unfinished: tuple[str, ...] = ()


def merged_result(results: Mapping[str, Result], started: float, seconds: float) -> Merged:
    """Merge the results. An error that ended one region's run is listed under that region's name."""
    regions = sorted(results.items())
    errors = [(region, result.error) for region, result in regions if result.error]
    errors += [(f"{region}/{target}", why) for region, result in regions for target, why in result.region_errors]
    return Merged(
        goal="Deployed",
        machines={f"{region}/{name}": each for region, result in regions for name, each in result.machines.items()},
        seconds=seconds,
        requests=sum(result.requests for result in results.values()),
        notes=tuple(f"{region}: {note}" for region, result in regions for note in result.notes),
        started=started,
        region=tuple(
            replace(change, target=f"{region}/{change.target}")
            for region, result in regions
            for change in result.region
        ),
        region_errors=tuple(errors),
        unfinished=tuple(region for region, result in regions if result.error),
    )


def merged_plan(plans: Mapping[str, Plan]) -> Plan:
    """Merge the plans."""
    regions = sorted(plans.items())
    return Plan(
        tuple(replace(each, target=f"{region}/{each.target}") for region, plan in regions for each in plan.changes),
        tuple(replace(each, target=f"{region}/{each.target}") for region, plan in regions for each in plan.remarks),
    )


def region_faults(result: Result) -> str:
    """A count of the errors that concern no machine, or an empty string if there are none."""
    unfinished = len(result.unfinished) if isinstance(result, Merged) else 0
    errors = len(result.region_errors) - unfinished
    faults = [f"{counted(unfinished, 'region')} did not finish"] if unfinished else []
    faults += [f"{counted(errors, 'error')} in {the_region(result)}"] if errors else []
    return "; ".join(faults)


def the_region(result: Result) -> str:
    """ "the region", or "the regions" for a merged result."""
    return "the regions" if isinstance(result, Merged) else "the region"


def regions_verdict(results: Mapping[str, Result]) -> str:
    """How many regions are ok and which are not, in one sentence."""
    failed = sorted(region for region, result in results.items() if not result.ok)
    words = f"{len(results) - len(failed)} of {counted(len(results), 'region')} ok"
    return printable(f"{words}; failed: {', '.join(failed)}." if failed else f"{words}.")
