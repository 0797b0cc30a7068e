"""Compares a machine's interfaces with the pillar's, and plans the writes that make them match."""

from maasflow.decide.network.diff import changes, outline, require_link
from maasflow.decide.network.match import undescribed

__all__ = ["changes", "outline", "require_link", "undescribed"]
