"""The sections that control a run: `timeout`, `rollout`, `recovery` and its `recipes`."""

import re
import warnings
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainValidator

from maasflow.model.errors import BadInput
from maasflow.model.patterns import Pattern
from maasflow.model.recipe import MESSAGE_SECONDS, Recipe, Step
from maasflow.model.spec import Fio, FioWhen, Recovery, Rollout, Share, Timeouts, parse_canary, parse_share
from maasflow.model.status import RECOVERABLE, Status, parse_statuses
from maasflow.pillar import limits
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.values import (
    Count,
    Flag,
    Name,
    Names,
    OneOf,
    PositiveSeconds,
    Seconds,
    as_flag,
    as_names,
    as_text,
    from_text,
)

_DEPLOY = "deploy"
_STEP = OneOf(*(step.value for step in Step), _DEPLOY)


class TimeoutSection(Section):
    """How long to wait, and how often to recover."""

    unknown = Unknown.ERROR

    ready: PositiveSeconds | None = Field(
        default=None, description="Time for a machine to be Ready, recoveries included."
    )
    deployed: PositiveSeconds | None = Field(
        default=None, description="Time for it to be Deployed, recoveries included."
    )
    attempts: Count = Field(
        default=Timeouts.attempts, description="Recoveries for each machine in each phase; 0 is off."
    )
    poll: PositiveSeconds = Field(default=Timeouts.poll, description="The longest interval between two polls of MAAS.")
    grace: Seconds = Field(default=Timeouts.grace, description="How long New or Allocated must last to count as stuck.")

    def spec(self) -> Timeouts:
        """The frozen settings."""
        return Timeouts(self.ready, self.deployed, self.attempts, self.poll, self.grace)


class RolloutSection(Section):
    """How fast machines may be started."""

    unknown = Unknown.ERROR

    max_in_flight: Count = Field(default=Rollout.max_in_flight, description="Machines in progress at once; 0 is all.")
    canary: Annotated[int | tuple[str, ...], PlainValidator(parse_canary)] = Field(
        default=Rollout.canary, description="Machines that go first: a number, their names, or per-role."
    )
    max_failures: Annotated[Share | None, PlainValidator(from_text(parse_share))] = Field(
        default=None, description="Failed machines, such as 3 or 10%, after which nothing new starts."
    )

    def spec(self) -> Rollout:
        """The frozen settings."""
        return Rollout(self.max_in_flight, max_failures=self.max_failures).with_canary(self.canary)


def normalize_name(word: str) -> str:
    """Normalize the name of a recipe or a step to lower case with dashes."""
    return word.lower().replace("_", "-")


def _statuses(value: object) -> frozenset[Status]:
    try:
        statuses = parse_statuses([as_text(item) for item in (value if isinstance(value, list) else [value])])
    except BadInput as error:
        raise ValueError(str(error)) from None
    for status in Status:
        if status in statuses - RECOVERABLE:
            known = ", ".join(each.value for each in Status if each in RECOVERABLE)
            raise ValueError(f"No recipe may touch a machine that is {status.value}. Write one of: {known}.")
    return statuses


def _steps(value: object) -> tuple[Step, ...]:
    names = as_names(value)
    if len(names) > limits.RECIPE_STEPS:
        raise ValueError(f"This has more than {limits.RECIPE_STEPS} steps, which is the limit.")
    words = [
        _STEP(normalize_name(name).replace("override-failed-testing", Step.OVERRIDE_TESTING.value)) for name in names
    ]
    if words[-1:] == [_DEPLOY]:
        words.pop()
    if _DEPLOY in words:
        raise ValueError(
            "Only the last step can be deploy. Remove it: after a recipe, the machine always continues to its goal."
        )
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
            Pattern(text, re.IGNORECASE | re.MULTILINE, MESSAGE_SECONDS)
    except (re.error, OverflowError, RecursionError, Warning) as error:
        hint = r"For a sign such as ( or [ itself, put \ before it, inside single quotes."
        raise ValueError(f"This is not a regular expression that Python reads: {error}. {hint}") from None
    return text or None


class RecipeSection(Section):
    """A custom recipe, or changes to an existing one."""

    unknown = Unknown.ERROR

    status: Annotated[frozenset[Status], BeforeValidator(_statuses)] = Field(
        default=frozenset(), description="The statuses that it applies to: one, a list, or A|B."
    )
    steps: Annotated[tuple[Step, ...], BeforeValidator(_steps)] = Field(default=(), description="Its writes, in order.")
    message: Annotated[str | None, BeforeValidator(_pattern)] = Field(
        default=None, description="Only if this regular expression is found in what MAAS said or logged."
    )
    after: Name = Field(default=None, description="Only once this other recipe has been tried.")
    stuck_for: PositiveSeconds = Field(
        default=Recipe.stuck_for, description="How long an in-progress status must last to count as stuck."
    )
    enabled: Flag = Field(default=True, description="Whether it may run.")

    def over(self, base: Recipe) -> Recipe:
        """A copy of `base` with this section's keys applied. It is enabled unless the section disables it."""
        changes = {"on" if key == "status" else key: getattr(self, key) for key in self.model_fields_set}
        if self.after:
            changes["after"] = normalize_name(self.after)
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


class RecoverySection(Section):
    """Which recipes may run, and what they may do."""

    unknown = Unknown.ERROR

    fio: Annotated[Fio, BeforeValidator(OneOf(*(fio.value for fio in Fio)))] = Field(
        default=Recovery.fio, description="Which disks the fio step overwrites: used, all or none."
    )
    fio_when: Annotated[FioWhen, BeforeValidator(OneOf(*(when.value for when in FioWhen)))] = Field(
        default=Recovery.fio_when,
        description="When redeploy-after-fio runs: useful, if the disks can be the cause, or always.",
    )
    never_override: Names = Field(default=(), description="Tests whose failure is final, such as smartctl-validate.")
    breaker: Flag = Field(
        default=Recovery.breaker, description="Hold back from deleting and fio when most machines fail."
    )
    recipes: dict[str, RecipeEntry] = Field(
        default_factory=dict, description="Custom recipes, and switches or changes for existing ones."
    )

    def over(self, base: Recovery) -> Recovery:
        """A copy of `base` with this section's keys applied, except `recipes`."""
        return replace(base, **{key: getattr(self, key) for key in self.model_fields_set - {"recipes"}})
