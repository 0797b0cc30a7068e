"""Jinja as Salt offers it to a pillar, in a sandbox."""
