"""Lays the pillar's recipes over those that are known, and refuses one that could not run to its end."""

import re
from collections.abc import Mapping

from maasflow.model.errors import did_you_mean
from maasflow.model.recipe import Recipe, Step
from maasflow.model.status import Status
from maasflow.pillar import limits
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.run_settings import RecipeSection, normalize_name

# The name goes into a comment in MAAS, from which another host may have to read it back.
_NAME = re.compile(r"[a-z][a-z0-9-]{0,39}")


def recipes_of(
    entries: Mapping[str, RecipeSection | None], known: tuple[Recipe, ...], path: KeyPath, problems: ProblemCollector
) -> tuple[Recipe, ...]:
    """The new recipes, then the known ones with their changes. One that is wrong is reported, and has no effect."""
    if len(entries) > limits.RECIPES:
        problems.error(path, f"There are more than {limits.RECIPES} recipes here, which is the limit.")
        return known
    before = {recipe.name: recipe for recipe in known}
    written: dict[str, Recipe] = {}
    paths: dict[str, KeyPath] = {}
    for key, section in entries.items():
        name, where = normalize_name(key), (*path, key)
        if section is None:
            continue
        if not _NAME.fullmatch(name):
            problems.error(where, "A recipe's name is a letter, then up to 39 letters, digits or dashes: wipe-first.")
        elif name in written:
            problems.error(where, f'This is the same name as "{paths[name][-1]}". Remove or rename one.')
        else:
            written[name], paths[name] = section.over(before.get(name, Recipe(name, frozenset(), ()))), where
            if not problems.has_error(where):
                _check_steps(written[name], before, where, problems)
    every = {name: recipe for name, recipe in written.items() if name not in before} | before | written
    for name, where in paths.items():
        if problems.tree.find((*where, "after")):
            _check_after(every[name], every, (*where, "after"), problems)
    wrong = {name for name, where in paths.items() if problems.has_error(where)}
    # A wrong one stays, switched off, so that a machine which names it gets no second error.
    return tuple(before.get(name, _disabled(name)) if name in wrong else recipe for name, recipe in every.items())


def _disabled(name: str) -> Recipe:
    return Recipe(name, frozenset(), (), enabled=False)


def _check_steps(recipe: Recipe, known: Mapping[str, Recipe], path: KeyPath, problems: ProblemCollector) -> None:
    if not recipe.on and not recipe.steps:
        if recipe.name not in known:
            hint = did_you_mean(recipe.name, known) or f" The recipes are: {', '.join(known)}."
            problems.error(path, f'No recipe has this name.{hint} One of your own needs "status:" and "steps:".')
    elif not recipe.on or not recipe.steps:
        if recipe.name not in known:
            missing = "steps: [mark_broken, mark_fixed]" if recipe.on else "status: Failed deployment"
            problems.error(path, f'A recipe of your own needs a status and steps. Add a line such as "{missing}".')
    elif refusal := next(filter(None, (_walk(status, recipe.steps) for status in Status if status in recipe.on)), None):
        problems.error((*path, "steps") if problems.tree.find((*path, "steps")) else path, refusal)


def _walk(start: Status, steps: tuple[Step, ...]) -> str | None:
    """Why these steps cannot be taken from this status, if so."""
    places: frozenset[Status | None] = frozenset({start})
    for number, step in enumerate(steps, 1):
        if refused := places - step.action.accepted_in:
            which = f"Step {number}, {step.value},"
            if None in refused:
                return f"{which} finds the machine deleted: create must directly follow delete."
            if step is Step.CREATE:
                return f"{which} finds that the machine exists: create must directly follow delete."
            return (
                f"{which} would be refused: from {start.value}, the machine is then {_either(refused)}, "
                f"and this step needs {_either(step.action.accepted_in)}."
            )
        places = _after(step, places)
    if None in places:
        return "This would leave the machine deleted: add create after delete."
    return "This would leave the machine Broken: add mark_fixed." if Status.BROKEN in places else None


def _after(step: Step, places: frozenset[Status | None]) -> frozenset[Status | None]:
    if step is Step.ABORT:  # an aborted deployment gives Allocated, and nothing else does
        allocated: frozenset[Status | None] = frozenset({Status.ALLOCATED})
        return allocated if Status.DEPLOYING in places else step.action.ends_in - allocated
    return step.action.ends_in


def _either(statuses: frozenset[Status | None]) -> str:
    *most, last = (status.value for status in Status if status in statuses)
    return f"{', '.join(most)} or {last}" if most else last


def _check_after(recipe: Recipe, every: Mapping[str, Recipe], path: KeyPath, problems: ProblemCollector) -> None:
    if recipe.after is None:
        return
    if recipe.after not in every:
        hint = did_you_mean(recipe.after[:100], every) or f" The recipes are: {', '.join(every)}."
        problems.error(path, f"No recipe has this name.{hint}")
        return
    chain, earlier = [recipe.name], every.get(recipe.after)
    while earlier and earlier.name not in chain:
        chain.append(earlier.name)
        earlier = every.get(earlier.after or "")
    if earlier is recipe:
        problems.error(
            path, f"This recipe waits for itself: {' after '.join([*chain, recipe.name])}. Remove one after."
        )
    elif recipe.enabled and not every[recipe.after].enabled and every[recipe.after].steps:
        problems.warn(path, f"{recipe.after} is off, so this recipe will never run. Turn it on, or remove this line.")
