"""Runs SLS files without Salt.

The stages, each in its own file: `render`, `compile` (with `module_run`), `trial` and `order`, which `program` takes
in turn; then `run`.
"""

from maasflow.sls.apply.loader import Program, load
from maasflow.sls.apply.run import run

__all__ = ["Program", "load", "run"]
