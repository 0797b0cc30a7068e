"""Values from the command line: `--set KEY:PATH=VALUE` and `--grain KEY=VALUE`."""

from __future__ import annotations

from maasflow.pillar import limits
from maasflow.pillar.tree import Bare, Node, Place, Scalar, Table, Unreadable

SET = Place("--set")


def assignment(text: str, place: Place = SET) -> Table:
    """`a:b=c` as a tree. The value is text as typed. No error repeats the text, which may hold a password."""
    path, equals, value = text.partition("=")
    keys = [key.strip() for key in path.split(":")]
    if not equals or not all(keys):
        example = "maas:region:timeout:attempts=3" if place == SET else "site:rack=r1"
        raise Unreadable(f"Write keys with colons between them, then = and the value: {example}.", place)
    if len(keys) > limits.DEPTH:
        raise Unreadable(limits.TOO_DEEP, place)
    node: Node = Scalar(place, Bare(value))
    for key in reversed(keys[1:]):
        node = Table(place, {key: node}, {key: place})
    return Table(place, {keys[0]: node}, {keys[0]: place})
