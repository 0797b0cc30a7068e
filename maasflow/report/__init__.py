"""Events and results, turned into text for people and JSON for scripts."""
