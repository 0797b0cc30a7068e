"""Outputters, which Salt loads by file name."""
