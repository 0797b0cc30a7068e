"""Several regions' results as one. Everything is named REGION/NAME, since hostnames repeat from region to region."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from maasflow.model.plan import Plan
from maasflow.model.result import Result
from maasflow.model.text import counted, printable


def merged_result(results: Mapping[str, Result], started: float, seconds: float) -> Result:
    """One run. What ended a region early becomes an error in that region's name, since the others went on."""
    regions = sorted(results.items())
    errors = [(region, result.error) for region, result in regions if result.error]
    errors += [(f"{region}/{target}", why) for region, result in regions for target, why in result.region_errors]
    return Result(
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
    )


def merged_plan(plans: Mapping[str, Plan]) -> Plan:
    """One plan."""
    regions = sorted(plans.items())
    return Plan(
        tuple(replace(each, target=f"{region}/{each.target}") for region, plan in regions for each in plan.changes),
        tuple(replace(each, target=f"{region}/{each.target}") for region, plan in regions for each in plan.remarks),
    )


def regions_verdict(results: Mapping[str, Result]) -> str:
    """How many regions are ok and which are not, in one sentence."""
    failed = sorted(region for region, result in results.items() if not result.ok)
    words = f"{len(results) - len(failed)} of {counted(len(results), 'region')} ok"
    return printable(f"{words}; failed: {', '.join(failed)}." if failed else f"{words}.")
