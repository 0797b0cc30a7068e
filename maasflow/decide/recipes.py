"""Chooses the recipe for a failure, and continues it."""

import functools
import re
from dataclasses import replace

from maasflow.decide import causes, safety, steps
from maasflow.decide.context import MachineContext
from maasflow.decide.diagnosis import disks_suspected, until_failure
from maasflow.decide.reasons import cause_of, failed, maas_says
from maasflow.model.decision import Act, Done, Wait
from maasflow.model.history import History
from maasflow.model.observed import AGENT, FailureDetails, Machine
from maasflow.model.patterns import Pattern
from maasflow.model.policy import Mode
from maasflow.model.recipe import BUILT_IN, MARKS, MESSAGE_SECONDS, Recipe, Step
from maasflow.model.result import Outcome
from maasflow.model.spec import FioWhen, MachineSpec
from maasflow.model.status import FAILED, IN_PROGRESS, Status

_EVENTS_SEARCHED = 40
#: How many tries in a row may end with a cause that fits a refused login. One that fits any power fault gets one more.
_LOGIN_TRIES = {
    causes.BMC_PASSWORD: 2,
    causes.UNREACHABLE_OR_PASSWORD: 2,
    causes.POWER_OR_PASSWORD: 3,
    causes.POWER_OR_NO_PXE: 3,
}


def without_owner(sequence: tuple[Step, ...], machine: Machine) -> tuple[Step, ...]:
    """The steps, with a release for the two marks if the machine has lost its owner: only an owner may mark it."""
    if machine.owner is None and sequence[:2] == MARKS:
        return (Step.RELEASE, *sequence[2:])
    return sequence


def _said(context: MachineContext) -> str:
    details = context.observed.details or FailureDetails()
    logs = (lines for script in details.scripts for lines in (script.error_lines, script.last_lines) if lines)
    events = (f"{entry.title} {entry.text}" for entry in until_failure(details.events)[-_EVENTS_SEARCHED:])
    return "\n".join((maas_says(context), *logs, *events))


@functools.lru_cache(maxsize=1024)  # a machine is decided many times, and must get one answer and one delay
def _found(message: str, said: str) -> bool | None:
    """None if the search ran out of time."""
    try:
        return bool(Pattern(message, re.IGNORECASE | re.MULTILINE, MESSAGE_SECONDS).search(said))
    except TimeoutError:
        return None


def _too_slow(context: MachineContext, machine: Machine) -> str:
    """Says which recipes were passed over because the search for their message ran out of time; empty if none."""
    said, recipes = _said(context), context.recipes_for(machine.status)
    names = ", ".join(each.name for each in recipes if each.message and _found(each.message, said) is None)
    return names and f"the message of {names} ran out of time ({MESSAGE_SECONDS} s), so it does not match: simplify it"


def _matching(context: MachineContext, machine: Machine) -> list[Recipe]:
    said = _said(context)
    return [
        replace(recipe, steps=without_owner(recipe.steps, machine))
        for recipe in context.recipes_for(machine.status)
        if recipe.message is None or _found(recipe.message, said)
        if machine.status not in IN_PROGRESS or context.now >= context.history.timers.since + recipe.stuck_for
        if not _fio_cannot_help(context, recipe)
    ]


def _is_default(recipe: Recipe) -> bool:
    """True for a built-in recipe, unless the pillar says with `message` which failures it is for."""
    return recipe.message is None and any(recipe.name == known.name for known in BUILT_IN)


def _fio_cannot_help(context: MachineContext, recipe: Recipe) -> bool:
    if Step.FIO not in recipe.steps or not _is_default(recipe) or context.spec.recovery.fio_when is FioWhen.ALWAYS:
        return False
    # Where the pillar has put fio into another built-in recipe, it has asked for it.
    built_with_fio = any(recipe.name == known.name and Step.FIO in known.steps for known in BUILT_IN)
    return built_with_fio and not disks_suspected(cause_of(context), context.observed.details or FailureDetails())


def _too_many_logins(context: MachineContext) -> bool:
    """True if the BMC may have refused the login in so many tries in a row that another could lock its user."""
    history, cause = context.history, cause_of(context)
    if cause not in _LOGIN_TRIES:
        return False
    suspect = {failure.attempt for failure in history.failures if failure.cause in _LOGIN_TRIES}
    return all(len(history.attempts) - back in suspect for back in range(1, _LOGIN_TRIES[cause]))


def recover_stuck(context: MachineContext, machine: Machine) -> Act | Wait:
    """Start the recipe for a machine that MAAS has worked on for too long. If there is none, keep waiting."""
    matching = _matching(context, machine)
    start = _first_safe(context, machine, matching) if matching else None
    if isinstance(start, Act):
        return replace(start, warning=_too_slow(context, machine))
    times = (context.history.timers.since + recipe.stuck_for for recipe in context.recipes_for(machine.status))
    return Wait(_too_slow(context, machine), min((time for time in times if time > context.now), default=None))


def recover(context: MachineContext, machine: Machine) -> Act | Done:
    """Start the recipe for this failure, or say why there is none."""
    if context.policy.mode is Mode.RELEASE and machine.status in FAILED:  # whatever the pillar says
        return failed(context, machine, "`release` starts no recipe")
    decision, slow = _recover(context, machine), _too_slow(context, machine)
    if isinstance(decision, Act):
        return replace(decision, warning=slow)
    return replace(decision, reason=f"{decision.reason}; {slow}") if slow else decision


def _recover(context: MachineContext, machine: Machine) -> Act | Done:
    tried, budget, matching = context.history.recipes_tried, context.policy.attempts, _matching(context, machine)
    if not matching:
        off = [
            recipe.name
            for recipe in context.spec.recovery.recipes
            if machine.status in recipe.on and not recipe.enabled
        ]
        why = f"{', '.join(off)} is turned off" if off else f"no recipe answers {machine.status_name}"
        return failed(context, machine, why)
    if not context.may_recover:
        return failed(
            context, machine, "recovery is off" if budget else "recovery is off (attempts is 0; 2 is a good start)"
        )
    if len(tried) >= budget:
        end = failed(context, machine, f"{len(tried)} of {budget} attempts spent")
        untried = matching[0].after and matching[0].name not in tried
        return replace(end, advice=f"{end.advice} One more attempt would try {matching[0].name}.") if untried else end
    if _too_many_logins(context):
        matching = [recipe for recipe in matching if not _is_default(recipe)]
        if not matching:
            return failed(context, machine, "not tried again, since a BMC may lock its user after failed logins")
    return _first_safe(context, machine, matching)


def finish_broken(context: MachineContext, machine: Machine) -> Act | Done:
    """Finish a recipe that is known only from our comment on the Broken machine."""
    if not context.may_recover or len(context.history.recipes_tried) >= context.policy.attempts:
        reason = "Broken: an earlier run stopped halfway through a recipe, and no attempt is left to finish it"
        return Done(Outcome.FAILED, reason, "Run again with --attempts 1 or more, or mark it fixed in MAAS.")
    name = (safety.broken_comment(context.observed.log or ()) or "").removeprefix(f"{AGENT}:").strip()
    rests = [
        replace(recipe, steps=recipe.steps[recipe.steps.index(Step.MARK_BROKEN) + 1 :])
        for recipe in context.spec.recovery.recipes
        if recipe.name == name and recipe.enabled and Step.MARK_BROKEN in recipe.steps
    ]
    # Where this pillar lacks that recipe, or forbids the rest of it, the machine is just taken out of Broken.
    rests.append(Recipe("redeploy", frozenset({Status.BROKEN}), (Step.MARK_FIXED,)))
    return _first_safe(context, machine, rests)


def _first_safe(context: MachineContext, machine: Machine, recipes: list[Recipe]) -> Act | Done:
    objection = None
    for recipe in recipes:
        objection = steps.recipe_objection(recipe.steps, context, machine)
        if objection is None:
            return Act(steps.write_for(recipe.steps[0], recipe.name, context, machine), recipe.steps[0], recipe)
    # A test that may not be overridden is the machine's own failure; any other objection blocks it.
    final_test = machine.status is Status.FAILED_TESTING and context.policy.maas.is_admin
    return failed(context, machine, f"not recovered: {objection}", Outcome.FAILED if final_test else Outcome.BLOCKED)


def without_withdrawn_steps(history: History, spec: MachineSpec) -> History:
    """A resumed recipe that today's pillar turns off, or has changed, goes only as far as restoring the machine."""
    withdrawn = history.remaining_steps and not history.pending and _is_withdrawn(history, spec)
    return replace(history, remaining_steps=()) if withdrawn else history


def _is_withdrawn(history: History, spec: MachineSpec) -> bool:
    name, step = history.attempts[-1].recipe, history.remaining_steps[0]
    allowed = {
        each for recipe in spec.recovery.recipes if recipe.name == name and recipe.enabled for each in recipe.steps
    }
    if Step.MARK_BROKEN in allowed:
        allowed.add(Step.RELEASE)  # see `without_owner`
    return step not in (*allowed, Step.MARK_FIXED, Step.CREATE)


def next_step(context: MachineContext, machine: Machine) -> Act | Done:
    """Go on with the recipe under way."""
    step, name = context.history.remaining_steps[0], context.history.attempts[-1].recipe
    if _is_withdrawn(context.history, context.spec):
        return failed(context, machine, f"{name} stopped: the pillar has changed it, or turned it off")
    if objection := steps.objection(step.action, context, machine):
        return failed(context, machine, f"{name} stopped: {objection}", Outcome.BLOCKED)
    return Act(steps.write_for(step, name, context, machine), step)
