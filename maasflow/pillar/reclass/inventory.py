"""Loads a node from a reclass inventory. reclass-rs maps names to files; we parse those, to keep line numbers."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from maasflow.model.errors import did_you_mean
from maasflow.pillar import limits
from maasflow.pillar.files import read
from maasflow.pillar.nodes import (
    ErrorNode,
    MappingNode,
    Scalar,
    SequenceNode,
    SourceError,
    SourceLocation,
    from_data,
    is_null,
)
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.reclass.classes import Reference, merge_class_mappings, parameters_of
from maasflow.pillar.reclass.references import Resolver
from maasflow.pillar.yaml_parser import parse_yaml

_CONFIG = "reclass-config.yml"
_DUMP_IT = 'pipe "salt-call pillar.items --out json" into --pillar -'


def is_inventory(path: str) -> bool:
    """Whether this folder has reclass's `nodes` and `classes`."""
    try:
        return all(Path(path, name).is_dir() for name in ("nodes", "classes"))
    except (OSError, ValueError):
        return False


def node_of(path: str, minion_id: str | None, problems: ProblemCollector) -> MappingNode:
    """The parameters of this node and of its classes, merged, with their references still in them."""
    inventory = _open(path)
    nodes: dict[str, Path] = inventory.nodes
    if minion_id not in nodes:
        names = sorted(nodes)
        wrong = f'There is no node "{minion_id}" here.' if minion_id else "This is a reclass inventory."
        hint = did_you_mean(minion_id, names) if minion_id else ""
        raise SourceError(f"{wrong}{hint} Give --minion-id one of: {', '.join(names[:10])}.", SourceLocation(path))
    name = {"full": minion_id, "short": minion_id.partition(".")[0], "path": minion_id, "parts": [minion_id]}
    merger = _ClassMerger(inventory, lambda file: _display_path(path, Path(inventory.config.classes_path, file)))
    merger.merged = from_data({"_reclass_": {"environment": "base", "name": name}})
    merger.add(_display_path(path, Path(inventory.config.nodes_path, nodes[minion_id])), (), ())
    problems.has_classes = True
    return merger.merged


def _open(path: str) -> Any:
    try:
        from reclass_rs import Reclass
    except ImportError:
        message = f'A reclass inventory needs the extra "reclass": run "pip install reclass-rs", or {_DUMP_IT}.'
        raise SourceError(message, SourceLocation(path)) from None
    config = Path(path, _CONFIG)
    try:
        inventory: Any = Reclass.from_config_file(path, _CONFIG) if config.is_file() else Reclass(inventory_path=path)
    except (ValueError, OSError) as error:
        raise SourceError(f"reclass cannot read this inventory: {error}", SourceLocation(path)) from None
    if inventory.config.class_mappings:
        raise SourceError(f"class_mappings is not supported: {_DUMP_IT}.", SourceLocation(str(config)))
    return inventory


def _display_path(folder: str, file: Path) -> str:
    """The file's path for messages, starting with the folder as the user gave it."""
    root = Path(folder).absolute()
    return str(Path(folder, file.relative_to(root)) if file.is_relative_to(root) else file)


class _ClassMerger:
    """Merges each class once, after the classes that it names."""

    def __init__(self, inventory: Any, locate: Callable[[Path], str]) -> None:
        self._files: dict[str, Path] = inventory.classes
        self._ignore_missing = inventory.config.ignore_class_notfound
        self._locate = locate
        self._seen: set[str] = set()
        self.merged = MappingNode()

    def add(self, file: str, folder: tuple[str, ...], chain: tuple[str, ...]) -> None:
        for document in parse_yaml(read(file)):
            if not isinstance(document, MappingNode):
                raise SourceError('A class is a mapping, with "classes" and "parameters".', document.place)
            for entry in _classes(document):
                self._include(self._name(entry, folder), entry.place, chain)
            self.merged = merge_class_mappings(self.merged, parameters_of(document))

    def _include(self, name: str, place: SourceLocation, chain: tuple[str, ...]) -> None:
        if name in chain:
            raise SourceError(f"These classes include each other: {', '.join((*chain, name))}.", place)
        if len(chain) >= limits.DEPTH:
            raise SourceError(limits.TOO_DEEP, place)
        if name in self._seen or (name not in self._files and self._ignore_missing):
            return
        if name not in self._files:
            raise SourceError(f'There is no class "{name}".{did_you_mean(name[:100], list(self._files))}', place)
        self._seen.add(name)
        self.add(self._locate(self._files[name]), tuple(name.split(".")[:-1]), (*chain, name))

    def _name(self, entry: Scalar, folder: tuple[str, ...]) -> str:
        found = Resolver(self.merged).resolve(Reference(entry.place, entry.value))
        if isinstance(found, ErrorNode):
            raise SourceError(found.why, found.place)
        if not isinstance(found, Scalar):
            raise SourceError("This reference must give one class's name.", entry.place)
        name = str(found.value)
        dots = len(name) - len(name.lstrip("."))
        return ".".join((*folder[: max(0, len(folder) - dots + 1)], name[dots:])) if dots else name


def _classes(document: MappingNode) -> Iterator[Scalar]:
    listed = document.entries.get("classes")
    if listed is None or is_null(listed):
        return
    for entry in listed.items if isinstance(listed, SequenceNode) else [document]:
        if not isinstance(entry, Scalar):
            raise SourceError('"classes" must be a list of names.', document.places["classes"])
        yield entry
