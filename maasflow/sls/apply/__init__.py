"""Runs SLS files without Salt: `loader` calls `render`, `compile` and `order`, and then `run` runs the states."""

from maasflow.sls.apply.loader import Program, load
from maasflow.sls.apply.run import run

__all__ = ["Program", "load", "run"]
