"""Runners, which Salt loads by file name on the master."""
