"""What applying SLS files gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class StateResult:
    """How one state ended. As in Salt, `result` is None for a state that a test run would have changed."""

    id: str
    sls: str
    function: str
    name: str
    result: bool | None
    comment: str
    changes: Mapping[str, Any]
    seconds: float


@dataclass(frozen=True)
class Applied:
    """The states in the order in which they ran. `error` says why the run ended before its last state."""

    states: tuple[StateResult, ...]
    test: bool
    exit_code: int
    error: str | None = None
    not_run: tuple[str, ...] = ()
