"""Finds the formula's own modules on a minion. Salt prefers them to an extension's, and does not say so."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

#: Where Salt syncs each kind to, the option that names more folders of that kind, and the formula's files.
_KINDS = (("modules", "module_dirs", ("maas.py", "maasng.py")), ("states", "states_dirs", ("maasng.py",)))


def leftovers(opts: Mapping[str, Any]) -> list[str]:
    """A warning for each file that hides one of ours."""
    warnings = []
    for kind, option, names in _KINDS:
        synced = [Path(opts["extension_modules"], kind)] if opts.get("extension_modules") else []
        warnings += [
            f"{folder / name} hides maasflow's module of that name. If it is salt-formula-maas's, remove "
            f"_{kind}/{name} from file_roots and run saltutil.sync_all."
            for folder in (*synced, *map(Path, opts.get(option) or ()))
            for name in names
            if (folder / name).is_file()
        ]
    return warnings
