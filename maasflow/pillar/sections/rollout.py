"""`maas:region:rollout`."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field, PlainValidator

from maasflow.model.spec import Rollout, Share, parse_share
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.values import Count, as_text


def _share(value: object) -> Share:
    return parse_share(value if isinstance(value, bool) else as_text(value).strip())


class RolloutSection(Section):
    """How fast machines may be started."""

    unknown = Unknown.ERROR

    max_in_flight: Count = Field(default=Rollout.max_in_flight, description="Machines under way at once; 0 is all.")
    canary: Count = Field(default=Rollout.canary, description="Machines that must arrive before the rest start.")
    max_failures: Annotated[Share | None, PlainValidator(_share)] = Field(
        default=None, description="Failed machines, such as 3 or 10%, after which nothing new starts."
    )

    def spec(self) -> Rollout:
        """The frozen settings."""
        return Rollout(self.max_in_flight, self.canary, self.max_failures)
