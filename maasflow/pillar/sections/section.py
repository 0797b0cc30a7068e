"""The base class of the pillar's sections."""

from enum import Enum, auto
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator


class Unknown(Enum):
    """How a section treats an unknown key."""

    WARNING = auto()
    ERROR = auto()
    IGNORED = auto()
    PASSED_ON = auto()  # to MAAS, with a warning


class CoercionWarning(ValueError):
    """Raised by a parser for an ambiguous value. `value` is used instead, and the message becomes a warning."""

    def __init__(self, message: str, value: str) -> None:
        super().__init__(message)
        self.value = value


class Section(BaseModel):
    """A mapping in the pillar. Null is the same as absent, and no field is required: a wrong one is left out."""

    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)

    unknown: ClassVar[Unknown] = Unknown.WARNING
    #: Keys that are known, but have no field.
    accepted: ClassVar[frozenset[str]] = frozenset()
    #: Keys that are dangerous to ignore, so that a likely typo of one is an error.
    critical: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def known_keys(cls) -> frozenset[str]:
        """Every key that this section accepts."""
        return cls.accepted.union(cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return {} if data is None else data
