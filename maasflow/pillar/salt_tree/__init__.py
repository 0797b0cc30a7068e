"""A pillar tree as Salt reads it: top.sls, its targets, and includes."""
