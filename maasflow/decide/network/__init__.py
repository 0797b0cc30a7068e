"""Compares a machine's interfaces with the pillar's, and plans the writes that make them match."""

from maasflow.decide.network.diff import changes, outline, require_link
from maasflow.decide.network.match import not_in_pillar

__all__ = ["changes", "not_in_pillar", "outline", "require_link"]
