"""Pillar files to a validated `Fleet`.

The stages, each in its own file: `reading`, `template`, `compose`, `salt_tree`, `merge`,
`validate` (against `sections`), `fleet` (with `recipes` and `order`) and `checks`. `loading` runs them in turn.
"""

from maasflow.pillar.loading import Source, load

__all__ = ["Source", "load"]
