"""Lays each machine over its roles. It works on the tree of nodes, so that every value keeps its file and line."""

import difflib
import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from maasflow.model.errors import did_you_mean
from maasflow.pillar import limits
from maasflow.pillar.nodes import ErrorNode, KeyPath, MappingNode, Node, Scalar, SequenceNode, children, is_null
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.region import MACHINES, REGION, ROLES
from maasflow.pillar.sections.values import as_names

_NAME = re.compile(r"[\w.-]+", re.ASCII)
#: A null in these is kept unless it removes something: it is cloud-init's data, or a password that YAML swallowed.
_KEEP_NULLS = frozenset({"user_data", "power_parameters"})
TYPO_OF_ROLE = 'This key is not known, and the role would be left out. Did you mean "role"?'
_HINTS = 10  # each is a search through every name


@dataclass(frozen=True)
class Lineage:
    """The roles of a machine."""

    named: tuple[str, ...] = ()  # by the machine itself, in its order
    layers: tuple[str, ...] = ()  # those and the ones that they inherit, the weakest first
    broken: bool = False  # one is unknown, unreadable or in a cycle, and that has been reported

    @property
    def inherited(self) -> tuple[str, ...]:
        """The roles that the machine has only through others, the strongest first."""
        return tuple(dict.fromkeys(role for role in reversed(self.layers) if role not in self.named))


def expand_roles(problems: ProblemCollector) -> dict[str, Lineage]:
    """Replace each machine in `problems.tree` with the result of its roles, and return the roles that each has."""
    problems.written = problems.tree
    roles, machines = problems.tree.find(ROLES), problems.tree.find(MACHINES)
    if not isinstance(machines, MappingNode):
        machines = MappingNode()
    written = {name: node for name, node in machines.entries.items() if isinstance(node, MappingNode)}
    lineages: dict[str, Lineage] = {}
    if roles is None:
        changed: dict[str, Node] = dict(_without_role(written, problems))
        _refuse_stray_roles(written, problems)
    else:
        known = _Roles(roles, problems)
        lineages = {name: found for name, node in written.items() if (found := known.lineage_of(name, node))}
        known.report_unknown()
        changed = known.expanded(written, lineages)
    if changed:
        problems.tree = _with(problems.tree, MACHINES, replace(machines, entries=machines.entries | changed))
    return lineages


def _without_role(machines: Mapping[str, MappingNode], problems: ProblemCollector) -> Iterator[tuple[str, MappingNode]]:
    """Pillars that are older than roles use the key `role` for their own ends."""
    for name, machine in machines.items():
        if "role" in machine.entries:
            message = "This key is not known, and has no effect. It names a role once there is a maas:region:roles."
            problems.warn((*MACHINES, name, "role"), message, machine.places["role"])
            yield name, _without(machine, "role")


def _refuse_stray_roles(machines: Mapping[str, MappingNode], problems: ProblemCollector) -> None:
    """A misspelt or misplaced `roles` would have machines deployed without the disk layouts that it holds."""
    nodes = (machine.entries["role"] for machine in machines.values() if "role" in machine.entries)
    items = (item for node in nodes for item in (node.items if isinstance(node, SequenceNode) else [node]))
    named = {item.value for item in items if isinstance(item, Scalar)}
    for path in (REGION[:1], REGION, MACHINES) if named else ():
        if isinstance(table := problems.tree.find(path), MappingNode):
            for key, node in table.entries.items():
                defines = isinstance(node, MappingNode) and not named.isdisjoint(node.entries)
                if defines and (key == "role" or _is_typo_of_role(key)):
                    message = f"Machines name these roles, but roles are read only from {':'.join(ROLES)}."
                    problems.error((*path, key), f"{message} Check the spelling and the indentation.")


class _Roles:
    """The `roles` section, and what each role inherits."""

    def __init__(self, section: Node, problems: ProblemCollector) -> None:
        self._problems = problems
        self._readable = isinstance(section, MappingNode) or is_null(section)
        self._nodes = section.entries if isinstance(section, MappingNode) else {}
        self._unknown: dict[str, list[KeyPath]] = {}
        self._broken: set[str] = set()
        self._parents: dict[str, tuple[str, ...]] = {}
        self._heights: dict[str, int] = {}
        self._lineages: dict[tuple[str, ...], Lineage] = {}
        for name, node in self._nodes.items():
            if not _NAME.fullmatch(name):
                problems.error((*ROLES, name), "Name a role with letters, digits, dashes, underscores and dots only.")
            if name == MACHINES[-1]:
                problems.error((*ROLES, name), "This is read as a role. Indent it as far as roles, and no further.")
            parents = self._named_by((*ROLES, name), node)
            self._parents[name] = parents or ()
            if parents is None:
                self._broken.add(name)
        for name in self._nodes:
            self._check_ancestors([name])

    def lineage_of(self, name: str, machine: MappingNode) -> Lineage | None:
        """None if the machine names no role."""
        named = self._named_by((*MACHINES, name), machine)
        if named is None or self._broken.intersection(named):
            return Lineage(broken=True)
        if named and named not in self._lineages:
            self._lineages[named] = Lineage(named, tuple(self._layers(named, [])))
        return self._lineages.get(named)

    def report_unknown(self) -> None:
        """One error for each name that is no role, at its first use."""
        for count, (role, (first, *others)) in enumerate(self._unknown.items() if self._readable else ()):
            hint = did_you_mean(role[:100], self._nodes) if count < _HINTS else ""
            more = f" It is named {len(others) + 1} times in all." if others else ""
            message = f'There is no role "{role[:100]}" under {":".join(ROLES)}.{hint}{more}'
            self._problems.error((*first, "role"), message)

    def expanded(self, machines: Mapping[str, MappingNode], lineages: dict[str, Lineage]) -> dict[str, Node]:
        """Each machine that has roles, with their keys. Past the size limit none is, and each lineage is broken."""
        bases: dict[tuple[str, ...], tuple[MappingNode, int]] = {}
        expanded: dict[str, Node] = {}
        values = 0
        for name, lineage in lineages.items():
            if lineage.layers not in bases:
                nodes = (self._nodes[role] for role in lineage.layers)
                layers = (_without(node, "role") for node in nodes if isinstance(node, MappingNode))
                base = functools.reduce(_overlay, layers, MappingNode())
                bases[lineage.layers] = base, _count(base)
            base, size = bases[lineage.layers]
            if (values := values + size) > limits.VALUES:
                self._problems.error(ROLES, limits.TOO_MANY_FROM_ROLES)
                lineages.update(dict.fromkeys(lineages, Lineage(broken=True)))
                return {}
            expanded[name] = _overlay(base, machines[name])
        return expanded

    def _named_by(self, path: KeyPath, owner: Node) -> tuple[str, ...] | None:
        """The roles that a machine or a role names. None if one is unknown, or the value cannot be read."""
        if not isinstance(owner, MappingNode):
            return () if is_null(owner) else None
        for key in filter(_is_typo_of_role, owner.entries):
            self._problems.error((*path, key), TYPO_OF_ROLE, owner.places[key])
            return None
        if (node := owner.entries.get("role")) is None:
            return ()
        try:
            names = as_names(node.data())
        except ValueError:  # validation reports it
            return None
        unknown = [name for name in dict.fromkeys(names) if name not in self._nodes]
        for name in unknown:
            self._unknown.setdefault(name, []).append(path)
        # Of a name that is given twice, the later place counts.
        return None if unknown or isinstance(node, ErrorNode) else tuple(dict.fromkeys(reversed(names)))[::-1]

    def _check_ancestors(self, chain: list[str]) -> None:
        """Report a cycle or too long a chain above the last of these roles, and mark what inherits from it."""
        role = chain[-1]
        if role in self._heights:
            return
        for parent in self._parents[role]:
            if parent in chain:
                cycle = " > ".join([role, *chain[chain.index(parent) :]])
                self._refuse(role, f"These roles inherit from each other: {cycle}. Remove one role.")
            elif len(chain) > limits.DEPTH:
                self._refuse(role, limits.TOO_DEEP)
            else:
                self._check_ancestors([*chain, parent])
        self._heights[role] = 1 + max((self._heights.get(parent, 0) for parent in self._parents[role]), default=0)
        if self._broken.intersection(self._parents[role]):
            self._broken.add(role)
        elif self._heights[role] > limits.DEPTH:
            self._refuse(role, limits.TOO_DEEP)

    def _refuse(self, role: str, message: str) -> None:
        if role not in self._broken:
            self._problems.error((*ROLES, role, "role"), message)
        self._broken.add(role)

    def _layers(self, names: tuple[str, ...], order: list[str]) -> list[str]:
        """Add the roles to `order`, each after what it inherits. A shared parent does not undo an earlier role."""
        placed = set(order)
        for name in names:
            if name not in placed:
                self._layers(self._parents[name], order).append(name)
        return order


@functools.lru_cache(maxsize=256)
def _is_typo_of_role(key: str) -> bool:
    return key != "role" and bool(difflib.get_close_matches(key[:100].lower(), ["role"], cutoff=0.75))


def _overlay(under: MappingNode, over: MappingNode, *, keep_nulls: bool = False) -> MappingNode:
    """Mappings merge deeply, null removes a key, and anything else replaces it."""
    entries, places = dict(under.entries), under.places | over.places
    for key, node in over.entries.items():
        if isinstance(node, MappingNode):
            before = entries.get(key)
            base = before if isinstance(before, MappingNode) else MappingNode()
            entries[key] = _overlay(base, node, keep_nulls=keep_nulls or key in _KEEP_NULLS)
        # A key that is no name is a slip such as `{zone:a}`, and stays to be reported.
        elif is_null(node) and (key in entries or (not keep_nulls and _NAME.fullmatch(key))):
            entries.pop(key, None)
        else:
            entries[key] = node
    repeats = tuple(repeat for repeat in (*under.repeats, *over.repeats) if repeat.key in entries)
    return MappingNode(over.place, entries, places, repeats, via=over.via)


def _without(table: MappingNode, key: str) -> MappingNode:
    entries = {name: node for name, node in table.entries.items() if name != key}
    return replace(table, entries=entries, repeats=tuple(each for each in table.repeats if each.key != key))


def _count(node: Node) -> int:
    return 1 + sum(_count(child) for _, child in children(node))


def _with(table: MappingNode, path: tuple[str, ...], node: MappingNode) -> MappingNode:
    key, *rest = path
    inner = table.entries[key]
    changed = _with(inner, tuple(rest), node) if rest and isinstance(inner, MappingNode) else node
    return replace(table, entries=table.entries | {key: changed})
