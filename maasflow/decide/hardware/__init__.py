"""Compares what commissioning found with the pillar's `expect` and `serial`, and like machines with each other."""
