"""What reading a pillar gives."""

from __future__ import annotations

from dataclasses import dataclass

from maasflow.model.errors import Problem
from maasflow.model.spec import Fleet


@dataclass(frozen=True)
class Checked:
    """A pillar as far as it was understood, with everything that is wrong with it."""

    fleet: Fleet
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the fleet may be acted on."""
        return not self.errors
