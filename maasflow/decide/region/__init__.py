"""Plans the writes that make a region match the pillar. Resources are created and updated, never deleted."""

from maasflow.decide.region.plan import plan_region, types_to_read

__all__ = ["plan_region", "types_to_read"]
