"""Loads pillar files into a validated `Fleet`.

`loader` runs the stages in order: `files`, `rendering` (with `jinja` and `yaml_parser`), `salt_tree` or `reclass`,
`merge`, `roles`, `validate` (against `sections`), `specs` and `checks`. `export` and `spreadsheet` create pillars, and
`yaml_writer` prints them.
"""

from maasflow.pillar.loader import Source, load

__all__ = ["Source", "load"]
