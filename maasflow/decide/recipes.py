"""Which recipe answers a failure, and the write that each step stands for."""

from __future__ import annotations

import re
from dataclasses import replace

from maasflow.decide import configure, safety
from maasflow.decide.context import MachineContext
from maasflow.decide.reasons import failed, maas_says
from maasflow.model import actions
from maasflow.model.decision import Act, Done, Wait
from maasflow.model.observed import AGENT, FailureDetails, Machine
from maasflow.model.recipe import Recipe, Step
from maasflow.model.result import Outcome
from maasflow.model.status import IN_PROGRESS, Status

_MARKS = (Step.MARK_BROKEN, Step.MARK_FIXED)


def without_owner(steps: tuple[Step, ...], machine: Machine) -> tuple[Step, ...]:
    """The steps, with a release for the two marks if the machine has lost its owner: only an owner may mark it."""
    if machine.owner is None and steps[:2] == _MARKS:
        return (Step.RELEASE, *steps[2:])
    return steps


def _answers(case: MachineContext, machine: Machine) -> list[Recipe]:
    evidence = case.observed.evidence or FailureDetails()
    logs = (*(script.last_lines for script in evidence.scripts), *(f"{e.title} {e.text}" for e in evidence.events))
    said = "\n".join((maas_says(case), *logs))
    return [
        replace(recipe, steps=without_owner(recipe.steps, machine))
        for recipe in case.recipes_for(machine.status)
        if recipe.message is None or re.search(recipe.message, said, re.IGNORECASE | re.MULTILINE)
        if machine.status not in IN_PROGRESS or case.now >= case.history.timers.since + recipe.stuck_for
    ]


def unhang(case: MachineContext, machine: Machine) -> Act | Wait:
    """Start the recipe for a machine that has been moving for too long. Without one, it may yet arrive."""
    answers = _answers(case, machine)
    start = _first_safe(case, machine, answers) if answers else None
    if isinstance(start, Act):
        return start
    times = (case.history.timers.since + recipe.stuck_for for recipe in case.recipes_for(machine.status))
    return Wait("", min((time for time in times if time > case.now), default=None))


def recover(case: MachineContext, machine: Machine) -> Act | Done:
    """Start the recipe for this failure, or say why there is none."""
    spent, budget, answers = case.history.spent, case.policy.attempts, _answers(case, machine)
    if not answers:
        off = [
            recipe.name for recipe in case.spec.recovery.recipes if machine.status in recipe.on and not recipe.enabled
        ]
        why = f"{', '.join(off)} is turned off" if off else f"no recipe answers {machine.status_name}"
        return failed(case, machine, why)
    if not case.may_recover:
        return failed(
            case, machine, "recovery is off" if budget else "recovery is off (attempts is 0; 2 is a good start)"
        )
    if len(spent) >= budget:
        end = failed(case, machine, f"{len(spent)} of {budget} attempts spent")
        untried = answers[0].after and answers[0].name not in spent
        return replace(end, advice=f"{end.advice} One more attempt would try {answers[0].name}.") if untried else end
    return _first_safe(case, machine, answers)


def finish_broken(case: MachineContext, machine: Machine) -> Act | Done:
    """Take up a recipe of which only our comment on the Broken machine is left."""
    if not case.may_recover or len(case.history.spent) >= case.policy.attempts:
        reason = "Broken: an earlier run stopped halfway through a recipe, and no attempt is left to finish it"
        return Done(Outcome.FAILED, reason, "Run again with --attempts 1 or more, or mark it fixed in MAAS.")
    name = (safety.broken_comment(case.observed.log or ()) or "").removeprefix(f"{AGENT}:").strip()
    rests = [
        replace(recipe, steps=recipe.steps[recipe.steps.index(Step.MARK_BROKEN) + 1 :])
        for recipe in case.spec.recovery.recipes
        if recipe.name == name and recipe.enabled and Step.MARK_BROKEN in recipe.steps
    ]
    # Where this pillar lacks that recipe, or forbids the rest of it, the machine is just taken out of Broken.
    rests.append(Recipe("redeploy", frozenset({Status.BROKEN}), (Step.MARK_FIXED,)))
    return _first_safe(case, machine, rests)


def _first_safe(case: MachineContext, machine: Machine, recipes: list[Recipe]) -> Act | Done:
    objection = None
    for recipe in recipes:
        objection = next(filter(None, (safety.unsafe_step(step, case, machine) for step in recipe.steps)), None)
        if objection is None:
            return Act(_write(recipe.steps[0], recipe.name, case, machine), recipe.steps[0], recipe)
    # A test that may not be overridden is the machine's own failure; any other objection is a promise of ours.
    final_test = machine.status is Status.FAILED_TESTING and case.policy.site.is_admin
    return failed(case, machine, f"not recovered: {objection}", Outcome.FAILED if final_test else Outcome.BLOCKED)


def next_step(case: MachineContext, machine: Machine) -> Act | Done:
    """Go on with the recipe under way."""
    step, name = case.history.todo[0], case.history.attempts[-1].recipe
    if objection := safety.unsafe_step(step, case, machine):
        return failed(case, machine, f"{name} stopped: {objection}", Outcome.BLOCKED)
    return Act(_write(step, name, case, machine), step)


def _write(step: Step, recipe: str, case: MachineContext, machine: Machine) -> actions.Action:
    spec = case.spec
    writes: dict[Step, actions.Action] = {
        Step.DELETE: actions.Delete(),
        Step.CREATE: configure.creation(case),
        Step.COMMISSION: configure.commissioning(spec, machine),
        Step.FIO: actions.RunFio(True, True, spec.skip_bmc_config, safety.fio_disks(spec, machine)),
        Step.OVERRIDE_TESTING: actions.OverrideTesting(),
        Step.MARK_BROKEN: actions.MarkBroken(f"{AGENT}: {recipe}"),
        Step.MARK_FIXED: actions.MarkFixed(),
        Step.RELEASE: actions.Release(),
        Step.ABORT: actions.Abort(),
    }
    return writes[step]
