"""Warns where a key that is left empty removes what a role says. An explicit `null` does so in silence."""

from collections.abc import Iterator, Mapping, Sequence

from maasflow.pillar.nodes import Blank, KeyPath, MappingNode, Node, SourceLocation, is_null
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.roles.expand import Lineage
from maasflow.pillar.sections.region import MACHINES, ROLES

_NO_ROLE = "This is empty, so no role is applied here. Name one, or write null."


def warn_of_blanks(lineages: Mapping[str, Lineage], problems: ProblemCollector) -> None:
    """One warning for each such key, in a machine or in a role, however many machines an anchor or a loop gives it."""
    written = problems.written
    if written.find(ROLES) is None:
        return
    stacks = dict.fromkeys(lineage.layers for lineage in lineages.values())
    owners = [((*ROLES, role), layers[:index]) for layers in stacks for index, role in enumerate(layers)]
    if isinstance(machines := written.find(MACHINES), MappingNode):
        owners += [((*MACHINES, name), lineages.get(name, Lineage()).layers) for name in machines.entries]
    seen: set[tuple[KeyPath, SourceLocation]] = set()
    for owner, weaker in owners:
        for path, place in _blanks(written.find(owner), ()):
            if (path, place) not in seen and (message := _effect(written, weaker, path)):
                seen.add((path, place))
                problems.warn((*owner, *path), message, place)


def _blanks(node: Node | None, path: KeyPath) -> Iterator[tuple[KeyPath, SourceLocation]]:
    if isinstance(node, MappingNode):
        for key, child in node.entries.items():
            if isinstance(child, Blank):
                yield (*path, key), node.places[key]
            elif isinstance(child, MappingNode):
                yield from _blanks(child, (*path, key))


def _effect(written: MappingNode, weaker: Sequence[str], path: KeyPath) -> str | None:
    """What is lost by the empty key at this path, given the roles under it. None if nothing."""
    if path == ("role",):
        return _NO_ROLE
    for role in reversed(weaker):
        nodes = [node for _, node, _ in written.trail((*ROLES, role, *path))][len(ROLES) + 1 :]
        if any(map(is_null, nodes)):
            return None
        if len(nodes) == len(path):
            return (
                f"This is empty, so it removes the {path[-1]} of the role {role}. "
                "Delete the key to keep that, or write null to remove it."
            )
    return None
