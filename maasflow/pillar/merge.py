"""Merges pillars, and parses `--set` and `--grain` assignments into pillars to merge."""

from maasflow.pillar import limits
from maasflow.pillar.nodes import MappingNode, Node, Scalar, SourceError, SourceLocation, Unquoted, is_null
from maasflow.pillar.reclass.classes import ClassMapping, deferred, may_refer, merge_class_mappings

SET = SourceLocation("--set")


def merge(earlier: MappingNode, later: MappingNode, *, null_erases: bool = False) -> MappingNode:
    """Mappings merge deeply, and anything else is replaced. An empty section leaves an earlier one as it is."""
    if isinstance(later, ClassMapping):
        return merge_class_mappings(earlier, later)
    entries, places = dict(earlier.entries), dict(earlier.places)
    for key, node in later.entries.items():
        before = entries.get(key)
        if isinstance(before, MappingNode) and is_null(node) and not null_erases:
            continue
        if isinstance(before, MappingNode) and isinstance(node, MappingNode):
            entries[key] = merge(before, node, null_erases=null_erases)
        elif before is not None and isinstance(node, MappingNode) and may_refer(before):
            entries[key] = deferred(before, node, by_class=False)
        else:
            entries[key] = node
        places[key] = later.places[key]
    return MappingNode(later.place, entries, places, earlier.repeats + later.repeats)


def merge_as_salt(earlier: MappingNode, later: MappingNode) -> MappingNode:
    """Merge as Salt does within a tree: an empty section erases an earlier one."""
    return merge(earlier, later, null_erases=True)


def assignment(text: str, place: SourceLocation = SET) -> MappingNode:
    """Parse `a:b=c` into nested mappings. The value stays text. Errors never quote it, since it may be a password."""
    path, equals, value = text.partition("=")
    keys = [key.strip() for key in path.split(":")]
    if not equals or not all(keys):
        example = "maas:region:timeout:attempts=3" if place == SET else "site:rack=r1"
        raise SourceError(f"Write keys with colons between them, then = and the value: {example}.", place)
    if len(keys) > limits.DEPTH:
        raise SourceError(limits.TOO_DEEP, place)
    node: Node = Scalar(place, Unquoted(value))
    for key in reversed(keys[1:]):
        node = MappingNode(place, {key: node}, {key: place})
    return MappingNode(place, {keys[0]: node}, {keys[0]: place})
