"""What must be written to give a region what the pillar asks for. It creates and updates, and removes nothing."""

from maasflow.decide.region.plan import plan_region, types_to_read

__all__ = ["plan_region", "types_to_read"]
