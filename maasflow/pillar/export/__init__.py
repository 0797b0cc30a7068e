"""Exports an existing MAAS as pillar data."""
