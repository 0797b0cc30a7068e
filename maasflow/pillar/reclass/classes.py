"""reclass class files, and reclass's rules for merging them."""

from dataclasses import dataclass

from maasflow.pillar.nodes import ErrorNode, MappingNode, Node, Rendered, Scalar, SequenceNode, SourceError, is_null


@dataclass(slots=True)
class ClassMapping(MappingNode):
    """A mapping from a class file, with the keys that were written as `~key` and as `=key`."""

    replacing: frozenset[str] = frozenset()
    constant: frozenset[str] = frozenset()


@dataclass(slots=True)
class Reference(Scalar):
    """Text with `${…}` in it. In a class file each of those is a reference; elsewhere some are a shell's."""

    in_class: bool = True


@dataclass(slots=True)
class Layers(Scalar):
    """Values to merge once a reference among them is resolved. Each has True if reclass's merge rules apply."""

    layers: tuple[tuple[Node, bool], ...] = ()


def is_class(document: MappingNode) -> bool:
    """Whether this is a reclass class or node file."""
    return "maas" not in document.entries and not document.entries.keys().isdisjoint(("parameters", "classes"))


def parameters_of(document: MappingNode) -> ClassMapping:
    """What a class file adds to the pillar."""
    if repeats := [repeat for repeat in document.repeats if repeat.key == "parameters"]:
        raise SourceError(f'"parameters" is here and at {repeats[0].first}: join the two.', repeats[0].again)
    parameters = document.entries.get("parameters")
    if parameters is None or is_null(parameters):
        return ClassMapping(document.place)
    if not isinstance(parameters, MappingNode):
        raise SourceError('"parameters" must be a mapping: indent "key: value" lines under it.', parameters.place)
    return _class_table(parameters)


def may_refer(node: Node) -> bool:
    """True if this may become a mapping or a list once references are resolved."""
    return isinstance(node, Scalar) and not isinstance(node, Rendered) and str(node.value).startswith("${")


def deferred(earlier: Node, later: Node, *, by_class: bool) -> Layers:
    """Defer the merge of two values until references are resolved."""
    below = earlier.layers if isinstance(earlier, Layers) else ((earlier, by_class),)
    return Layers(later.place, "${…}", layers=(*below, (later, by_class)))


def merge_class(earlier: Node, later: Node) -> Node:
    """Mappings merge deeply and lists are appended; anything else, or a `~key`, is replaced."""
    if isinstance(earlier, MappingNode) and isinstance(later, MappingNode):
        return merge_class_mappings(earlier, later)
    if isinstance(earlier, SequenceNode) and isinstance(later, SequenceNode):
        return SequenceNode(later.place, earlier.items + later.items)
    if all(may_refer(node) or not isinstance(node, Scalar) for node in (earlier, later)) and (
        may_refer(earlier) or may_refer(later)
    ):
        return deferred(earlier, later, by_class=True)
    return later


def merge_class_mappings(earlier: MappingNode, later: MappingNode) -> MappingNode:
    """`merge_class`, for two mappings."""
    replacing, fixing = (later.replacing, later.constant) if isinstance(later, ClassMapping) else ((), ())
    fixed = earlier.constant if isinstance(earlier, ClassMapping) else frozenset()
    entries = dict(earlier.entries)
    for key, node in later.entries.items():
        if key in fixed:
            why = f'This is a constant ("=" at {earlier.places[key]}), and cannot be set again.'
            entries[key] = ErrorNode(later.places[key], None, why=why)
        else:
            entries[key] = merge_class(entries[key], node) if key in entries and key not in replacing else node
    places, repeats = earlier.places | later.places, earlier.repeats + later.repeats
    return ClassMapping(later.place, entries, places, repeats, constant=fixed.union(fixing))


def _class_table(table: MappingNode) -> ClassMapping:
    marked = ClassMapping(table.place)
    for written, node in table.entries.items():
        key = _key(written)
        if key != written and written[0] == "~":
            marked.replacing |= {key}
        elif key != written:
            marked.constant |= {key}
        marked.entries[key], marked.places[key] = _marked(node), table.places[written]
    marked.repeats = tuple(repeat._replace(key=_key(repeat.key)) for repeat in table.repeats)
    return marked


def _key(written: str) -> str:
    return written[1:] if len(written) > 1 and written[0] in "~=" else written


def _marked(node: Node) -> Node:
    if isinstance(node, MappingNode):
        return _class_table(node)
    if isinstance(node, SequenceNode):
        return SequenceNode(node.place, [_marked(item) for item in node.items])
    text = str(node.value)
    if text.startswith("$[") and text.endswith("]"):
        why = 'An inventory query is not supported: pipe "salt-call pillar.items --out json" into --pillar -.'
        return ErrorNode(node.place, None, why=why)
    return Reference(node.place, node.value) if "${" in text else node
