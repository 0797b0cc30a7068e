"""The Comment of a Salt state's return."""

from dataclasses import replace

from maasflow.model.errors import MaasflowError
from maasflow.model.plan import Plan
from maasflow.model.result import Result, WaitFailed
from maasflow.model.text import printable
from maasflow.report.plan import plan_listing
from maasflow.report.regions import region_faults
from maasflow.report.summary import summary


def comment(outcome: Result | Plan | MaasflowError) -> str:
    """The outcome in words, with each machine's cause."""
    if isinstance(outcome, WaitFailed):
        return comment(outcome.result)
    if isinstance(outcome, MaasflowError):
        return printable(str(outcome))
    lines = plan_listing(outcome) if isinstance(outcome, Plan) else summary(outcome)
    if isinstance(outcome, Result) and not outcome.machines and not outcome.error:
        verdict = "MAAS is as the pillar says." if outcome.ok else f"{region_faults(outcome)}."
        lines[-1] = replace(lines[-1], text=verdict)  # in place of "0 of 0 machines"
    return printable("\n".join(row for line in lines for row in line.rows()).strip())
