"""What a function or a state knows of the run that calls it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from maasflow.model.checked import Checked
from maasflow.model.errors import MaasflowError
from maasflow.model.events import Listener

_JOURNAL = ("journal", "state_dir")


@dataclass(frozen=True)
class Context:
    """The pillar, the way to MAAS, and whether this is only a test."""

    pillar: Mapping[str, Any] | Checked = field(repr=False)
    connection: Mapping[str, Any] = field(repr=False)  # the API's keywords: url, api_key, clock, journal, state_dir...
    test: bool = False
    on_event: Listener | None = None
    lowstate: Sequence[Mapping[str, Any]] = field(default=(), repr=False)  # Salt's low chunks of this run
    on_error: Callable[[MaasflowError], None] | None = None  # Salt's shapes keep only an error's words

    def caught(self, error: MaasflowError) -> MaasflowError:
        """The error, once `on_error` knows of it. For whoever turns one into a return value."""
        if self.on_error:
            self.on_error(error)
        return error

    @property
    def without_journal(self) -> dict[str, Any]:
        """`connection`, for the API's functions that keep no journal."""
        return {name: value for name, value in self.connection.items() if name not in _JOURNAL}
