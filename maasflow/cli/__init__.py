"""The command line."""

from maasflow.cli.program import main

__all__ = ["main"]
