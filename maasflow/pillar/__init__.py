"""Pillar files to a validated `Fleet`.

`loading` runs the stages in turn: `reading`, `rendering` (with `jinja` and `compose`), `salt_tree` or `reclass`,
`merge`, `validate` (against `sections`), `specs` and `checks`. `export` and `spreadsheet` make pillars, with `writing`.
"""

from maasflow.pillar.loader import Source, load

__all__ = ["Source", "load"]
