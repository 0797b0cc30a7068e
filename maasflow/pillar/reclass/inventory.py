"""A whole reclass inventory. reclass-rs says which file each name is; we read the files, and so keep their lines."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from maasflow.model.errors import did_you_mean
from maasflow.pillar import limits
from maasflow.pillar.compose import compose
from maasflow.pillar.findings import Findings
from maasflow.pillar.reading import read
from maasflow.pillar.reclass.classes import Reference, merge_class_tables, parameters_of
from maasflow.pillar.reclass.references import Resolver
from maasflow.pillar.tree import Faulty, Items, Place, Scalar, Table, Unreadable, from_data, is_null

_CONFIG = "reclass-config.yml"
_DUMP_IT = 'pipe "salt-call pillar.items --out json" into --pillar -'


def is_inventory(path: str) -> bool:
    """Whether this folder has reclass's `nodes` and `classes`."""
    try:
        return all(Path(path, name).is_dir() for name in ("nodes", "classes"))
    except (OSError, ValueError):
        return False


def node_of(path: str, minion_id: str | None, findings: Findings) -> Table:
    """The parameters of this node and of its classes, merged, with their references still in them."""
    inventory = _open(path)
    nodes: dict[str, Path] = inventory.nodes
    if minion_id not in nodes:
        names = sorted(nodes)
        wrong = f'There is no node "{minion_id}" here.' if minion_id else "This is a reclass inventory."
        hint = did_you_mean(minion_id, names) if minion_id else ""
        raise Unreadable(f"{wrong}{hint} Give --minion-id one of: {', '.join(names[:10])}.", Place(path))
    name = {"full": minion_id, "short": minion_id.partition(".")[0], "path": minion_id, "parts": [minion_id]}
    walk = _Walk(inventory, lambda file: _near(path, Path(inventory.config.classes_path, file)))
    walk.merged = from_data({"_reclass_": {"environment": "base", "name": name}})
    walk.add(_near(path, Path(inventory.config.nodes_path, nodes[minion_id])), (), ())
    findings.has_classes = True
    return walk.merged


def _open(path: str) -> Any:
    try:
        from reclass_rs import Reclass
    except ImportError:
        message = f'A reclass inventory needs the extra "reclass": run "pip install reclass-rs", or {_DUMP_IT}.'
        raise Unreadable(message, Place(path)) from None
    config = Path(path, _CONFIG)
    try:
        inventory: Any = Reclass.from_config_file(path, _CONFIG) if config.is_file() else Reclass(inventory_path=path)
    except (ValueError, OSError) as fault:
        raise Unreadable(f"reclass cannot read this inventory: {fault}", Place(path)) from None
    if inventory.config.class_mappings:
        raise Unreadable(f"class_mappings is not supported: {_DUMP_IT}.", Place(str(config)))
    return inventory


def _near(folder: str, file: Path) -> str:
    """The file's path as the person would write it."""
    root = Path(folder).absolute()
    return str(Path(folder, file.relative_to(root)) if file.is_relative_to(root) else file)


class _Walk:
    """Merges each class once, after the classes that it names."""

    def __init__(self, inventory: Any, locate: Callable[[Path], str]) -> None:
        self._files: dict[str, Path] = inventory.classes
        self._may_lack = inventory.config.ignore_class_notfound
        self._locate = locate
        self._seen: set[str] = set()
        self.merged = Table()

    def add(self, file: str, folder: tuple[str, ...], chain: tuple[str, ...]) -> None:
        for document in compose(read(file)):
            if not isinstance(document, Table):
                raise Unreadable('A class is a mapping, with "classes" and "parameters".', document.place)
            for entry in _classes(document):
                self._include(self._name(entry, folder), entry.place, chain)
            self.merged = merge_class_tables(self.merged, parameters_of(document))

    def _include(self, name: str, place: Place, chain: tuple[str, ...]) -> None:
        if name in chain:
            raise Unreadable(f"These classes include each other: {', '.join((*chain, name))}.", place)
        if len(chain) >= limits.DEPTH:
            raise Unreadable(limits.TOO_DEEP, place)
        if name in self._seen or (name not in self._files and self._may_lack):
            return
        if name not in self._files:
            raise Unreadable(f'There is no class "{name}".{did_you_mean(name[:100], list(self._files))}', place)
        self._seen.add(name)
        self.add(self._locate(self._files[name]), tuple(name.split(".")[:-1]), (*chain, name))

    def _name(self, entry: Scalar, folder: tuple[str, ...]) -> str:
        found = Resolver(self.merged).whole(Reference(entry.place, entry.value))
        if isinstance(found, Faulty):
            raise Unreadable(found.why, found.place)
        if not isinstance(found, Scalar):
            raise Unreadable("This reference must give one class's name.", entry.place)
        name = str(found.value)
        dots = len(name) - len(name.lstrip("."))
        return ".".join((*folder[: max(0, len(folder) - dots + 1)], name[dots:])) if dots else name


def _classes(document: Table) -> Iterator[Scalar]:
    listed = document.entries.get("classes")
    if listed is None or is_null(listed):
        return
    for entry in listed.items if isinstance(listed, Items) else [document]:
        if not isinstance(entry, Scalar):
            raise Unreadable('"classes" must be a list of names.', document.places["classes"])
        yield entry
