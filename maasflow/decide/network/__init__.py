"""The difference between a machine's interfaces and the pillar's."""

from maasflow.decide.network.counterparts import undescribed
from maasflow.decide.network.steps import changes, outline, require_link

__all__ = ["changes", "outline", "require_link", "undescribed"]
