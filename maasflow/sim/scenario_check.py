"""How a scenario is checked, and how its problems are worded."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

Place = tuple[str | int, ...]


class ScenarioError(ValueError):
    """A scenario that cannot be used. The text names the place and the fix."""


class Misfit(ValueError):
    """A problem at a key below the value that is being checked."""

    def __init__(self, message: str, *below: str) -> None:
        super().__init__(message)
        self.below = below


def unknown(kind: str, word: object, known: Iterable[str]) -> str:
    """The complaint about a word that is not among these, with the nearest that is."""
    names = list(known)
    near = difflib.get_close_matches(str(word), names, n=1)
    fix = f'Did you mean "{near[0]}"?' if near else f"Use one of: {', '.join(names)}."
    return f"{str(word)[:60]!r} is not a known {kind}. {fix}"


def check_keys(value: Any, known: Iterable[str], kind: str = "key") -> None:
    """Refuse anything but a mapping whose keys are all known."""
    if not isinstance(value, Mapping):
        raise ValueError("Write keys and values here, as in {key: value}.")
    for key in value:
        if key not in known:
            raise Misfit(unknown(kind, key, known), str(key))


class Section(BaseModel):
    """A mapping in a scenario. A key with no value counts as left out, unless None is a value for it."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, value: Any) -> Any:
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        given = {} if value is None else value
        check_keys(given, fields)
        return {key: item for key, item in given.items() if item is not None or fields[key].default is None}


S = TypeVar("S", bound=Section)


def check(section: type[S], data: object, where: Callable[[Place], str] = lambda _: "scenario") -> S:
    """The data as a section, or a ScenarioError with every problem; `where` names the file and line of a key."""
    try:
        return section.model_validate(data)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:20]:
            cause = problem.get("ctx", {}).get("error")
            place = (*(part for part in problem["loc"] if part != "[key]"), *getattr(cause, "below", ()))
            message = str(cause) if cause else problem["msg"].replace("Input", "This").replace("tuple", "list") + "."
            problems.append(f"{where(place)}: {':'.join(map(str, place)) or 'the top level'}\n  {message}")
        raise ScenarioError("\n".join(problems)) from None
