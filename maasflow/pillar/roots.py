"""The folders in which a pillar's includes and imports are found."""

from __future__ import annotations

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

TOP = "top.sls"


def is_file(path: Path) -> bool:
    """Like `Path.is_file`, but a name that is too long or a closed folder is just no file."""
    return os.path.isfile(path)  # noqa: PTH113


@dataclass(frozen=True)
class Roots:
    """Like Salt's `pillar_roots`: the first folder that has a file wins. Standard input has none."""

    folders: tuple[Path, ...] = ()

    @classmethod
    def around(cls, file: str, given: str) -> Roots:
        """For a file that no top.sls named: the tree that it lies in, the folder that was given, and its own."""
        own = Path(file).parent
        above = [own, *Path(os.path.abspath(own)).parents]  # noqa: PTH100 - a link's own place counts
        trees = [folder for folder in above if is_file(folder / TOP)][:1]
        shown = [tree if own.is_absolute() else Path(os.path.relpath(tree)) for tree in trees]
        return cls(tuple(dict.fromkeys([*shown, *([] if file == given else [Path(given)]), own])))

    def __str__(self) -> str:
        return " or ".join(map(str, self.folders)) or "a folder, since standard input has none"

    def template(self, name: str) -> str | None:
        """The file for an import, unless its name or a link leads out of the roots."""
        for folder in self.folders:
            if is_file(path := folder / name) and path.resolve().is_relative_to(folder.resolve()):
                return os.path.normpath(path)
        return None

    def name_of(self, file: str) -> str:
        """The file's path from its root."""
        names = (Path(os.path.relpath(file, folder)) for folder in self.folders)
        return next((name.as_posix() for name in names if name.parts[:1] != ("..",)), Path(file).name)

    def sls(self, pattern: str) -> list[str]:
        """The files for a name such as `site.racks`, or for a glob of such names."""
        if any(wildcard in pattern for wildcard in "*?["):
            return [file for name in self._names if fnmatchcase(name, pattern) for file in self._named(name)]
        return self._named(pattern)

    def _named(self, name: str) -> list[str]:
        stem = name.replace(".", "/").strip("/")
        paths = (folder / f"{stem}{end}" for end in (".sls", "/init.sls") for folder in self.folders if stem)
        return [str(path) for path in paths if is_file(path)][:1]

    @cached_property
    def _names(self) -> list[str]:
        paths = (
            Path(inner, name).relative_to(folder)
            for folder in self.folders
            for inner, _, names in os.walk(folder)
            for name in names
            if name.endswith(".sls")
        )
        return sorted({sls_name(path.as_posix()) for path in paths if not path.name.startswith(".")})


def sls_name(path: str) -> str:
    """What Salt calls the file at this path from the root."""
    return path.removesuffix(".sls").removesuffix("/init").replace("/", ".")
