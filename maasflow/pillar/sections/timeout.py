"""`maas:region:timeout`."""

from __future__ import annotations

from pydantic import Field

from maasflow.model.spec import Timeouts
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.values import Count, PositiveSeconds, Seconds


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
        default=Timeouts.attempts, description="Recoveries for each machine in each wait; 0 is off."
    )
    poll: PositiveSeconds = Field(default=Timeouts.poll, description="The longest gap between two looks at MAAS.")
    grace: Seconds = Field(default=Timeouts.grace, description="How long New or Allocated must last to count as stuck.")

    def spec(self) -> Timeouts:
        """The frozen settings."""
        return Timeouts(self.ready, self.deployed, self.attempts, self.poll, self.grace)
