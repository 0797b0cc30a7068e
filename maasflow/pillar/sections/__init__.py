"""The pillar's keys as pydantic models, one file for each section."""
