"""The difference between a machine's interfaces and the pillar's."""

from maasflow.decide.network.diff import changes, outline, require_link
from maasflow.decide.network.match import undescribed

__all__ = ["changes", "outline", "require_link", "undescribed"]
