"""What reading a pillar gives."""

from dataclasses import dataclass, field

from maasflow.model.errors import Problem
from maasflow.model.spec import Fleet


@dataclass(frozen=True)
class Checked:
    """A pillar as far as it was understood, with everything that is wrong with it."""

    fleet: Fleet
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    #: What a template sees: the id, the grains and the merged data, secrets included. `pillar.minion` has its type.
    minion: object = field(default=None, repr=False, compare=False)

    @property
    def ok(self) -> bool:
        """True if the fleet may be acted on."""
        return not self.errors
