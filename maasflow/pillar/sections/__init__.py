"""The pillar's keys, as pydantic models."""
