"""One entry of `recovery:recipes`."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, Field

from maasflow.model.errors import BadInput
from maasflow.model.recipe import RECOVERABLE, Recipe, Step
from maasflow.model.status import Status, parse_statuses
from maasflow.pillar import limits
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.values import Flag, Name, PositiveSeconds, as_flag, as_names, as_text, one_of

_DEPLOY = "deploy"
_STEP = one_of(*(step.value for step in Step), _DEPLOY)


def plain(word: str) -> str:
    """The one spelling of a recipe's name, or a step's."""
    return word.lower().replace("_", "-")


def _statuses(value: object) -> frozenset[Status]:
    try:
        statuses = parse_statuses([as_text(item) for item in (value if isinstance(value, list) else [value])])
    except BadInput as fault:
        raise ValueError(str(fault)) from None
    for status in Status:
        if status in statuses - RECOVERABLE:
            known = ", ".join(each.value for each in Status if each in RECOVERABLE)
            raise ValueError(f"No recipe may touch a machine that is {status.value}. Write one of: {known}.")
    return statuses


def _steps(value: object) -> tuple[Step, ...]:
    names = as_names(value)
    if len(names) > limits.RECIPE_STEPS:
        raise ValueError(f"This has more than {limits.RECIPE_STEPS} steps, which is the limit.")
    words = [_STEP(plain(name).replace("override-failed-testing", Step.OVERRIDE_TESTING.value)) for name in names]
    if words[-1:] == [_DEPLOY]:
        words.pop()
    if _DEPLOY in words:
        raise ValueError("Only the last step can be deploy. Remove it: after its steps a machine is always carried on.")
    if not words:
        raise ValueError("A recipe needs a step other than deploy, such as: [mark_broken, mark_fixed].")
    return tuple(map(Step, words))


def _pattern(value: object) -> str | None:
    text = as_text(value).strip()
    if len(text) > limits.PATTERN:
        raise ValueError(f"This is longer than {limits.PATTERN:,} characters, which is the limit.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # Python only warns of [[:digit:]], and then reads it as something else
            re.compile(text, re.IGNORECASE)
    except (re.error, OverflowError, RecursionError, Warning) as fault:
        hint = r"For a sign such as ( or [ itself, put \ before it, inside single quotes."
        raise ValueError(f"This is not a regular expression that Python reads: {fault}. {hint}") from None
    return text or None


class RecipeSection(Section):
    """A recipe of one's own, or changes to one that is known."""

    unknown = Unknown.ERROR

    status: Annotated[frozenset[Status], BeforeValidator(_statuses)] = Field(
        default=frozenset(), description="The statuses that it answers: one, a list, or A|B."
    )
    steps: Annotated[tuple[Step, ...], BeforeValidator(_steps)] = Field(default=(), description="Its writes, in order.")
    message: Annotated[str | None, BeforeValidator(_pattern)] = Field(
        default=None, description="Only if this regular expression is found in what MAAS said or logged."
    )
    after: Name = Field(default=None, description="Only once this other recipe has been tried.")
    stuck_for: PositiveSeconds = Field(
        default=Recipe.stuck_for, description="How long a status that MAAS leaves by itself must last to be answered."
    )
    enabled: Flag = Field(default=True, description="Whether it may run.")

    def over(self, base: Recipe) -> Recipe:
        """The base with the keys that this section sets, and switched on unless it says otherwise."""
        changes = {"on" if key == "status" else key: getattr(self, key) for key in self.model_fields_set}
        if self.after:
            changes["after"] = plain(self.after)
        changes["enabled"] = self.enabled
        return replace(base, **changes)


def _switch_or_mapping(value: object) -> object:
    if value is None or isinstance(value, dict):
        return value
    try:
        return {"enabled": as_flag(value)}
    except ValueError:
        raise ValueError(
            'A recipe is true, false, or a mapping with "status:" and "steps:" indented under it.'
        ) from None


RecipeEntry = Annotated[RecipeSection | None, BeforeValidator(_switch_or_mapping)]
