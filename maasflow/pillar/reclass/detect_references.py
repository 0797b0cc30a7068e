"""Tells which `${…}` in a plain pillar are reclass references, and which are a shell's, iPXE's or a password's."""

import re
from collections.abc import Container
from dataclasses import replace

from maasflow.model.secret import MASK
from maasflow.pillar.nodes import ErrorNode, KeyPath, MappingNode, Node, Rendered, Scalar, SequenceNode
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.reclass.classes import Layers, Reference
from maasflow.pillar.redact import MASKED, is_masked, may_hold_secret

_START = re.compile(r"\$\{([\w.-]+):(?=\w|\$\{)")
_WHOLE = re.compile(r"\$\{[\w.-]+(?::\w[\w./-]*)+\}")
_PROSE = frozenset({"user_data", "dhcp_snippets", "commissioning_scripts", "description", "comment", "kernel_opts"})


def starts_reference(text: str, position: int, roots: Container[str]) -> bool:
    """True if a reference starts here whose first key is `_param` or a top-level key of the pillar."""
    start = _START.match(text, position)
    return bool(start and (start[1] == "_param" or start[1] in roots))


class ReferenceMarker:
    """Marks the references in the parts of a pillar that came from plain files."""

    def __init__(self, problems: ProblemCollector) -> None:
        self._problems = problems
        self._roots = problems.tree.entries
        self._has_reclass = problems.has_classes or "_param" in self._roots
        #: Whether the pillar has any reference at all.
        self.found = False

    def mark(self, node: Node, path: KeyPath = ()) -> Node:
        """The node, with a `Reference` for each text that has one."""
        if isinstance(node, MappingNode):
            changed = {
                key: new
                for key, old in node.entries.items()
                if _may_change(old) and (new := self.mark(old, (*path, key))) is not old
            }
            return replace(node, entries=node.entries | changed) if changed else node
        if isinstance(node, SequenceNode):
            return SequenceNode(node.place, [self.mark(item, (*path, index)) for index, item in enumerate(node.items)])
        if isinstance(node, Layers):
            self.found = True
            return replace(node, layers=tuple((self.mark(layer, path), rules) for layer, rules in node.layers))
        if type(node) is Scalar and isinstance(node.value, str) and _may_change(node):
            node = self._text(node, node.value, path)
        self.found |= isinstance(node, Reference)
        return node

    def _text(self, node: Scalar, text: str, path: KeyPath) -> Scalar:
        secret = may_hold_secret(str(path[-1]))
        if is_masked(text):
            return ErrorNode(node.place, None, why=MASKED) if secret else node
        if any(starts_reference(text, start.start(), self._roots) for start in _START.finditer(text)):
            return Reference(node.place, text, in_class=False)
        whole = _WHOLE.fullmatch(text)
        if whole and (self._has_reclass or not secret):
            return Reference(node.place, text)
        if not secret and _PROSE.isdisjoint(path[2:]) and _WHOLE.search(text):
            return Reference(node.place, text)
        if path[0] == "maas" and (whole or (self._has_reclass and text[2:-1] in self._roots)):
            message = (
                f"This looks like a reclass reference, ${{{MASK if secret else text[2:-1]}}}, but it is outside "
                'a class file and is taken as text. If it is a reference, put the file under "parameters:".'
            )
            self._problems.warn(path, message, node.place)
        return Rendered(node.place, text)


def _may_change(node: Node) -> bool:
    return type(node) is not Scalar or (isinstance(node.value, str) and ("${" in node.value or "**" in node.value))
