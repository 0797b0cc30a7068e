"""The logins that the official `maas` command has stored."""

from __future__ import annotations

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from maasflow.model.secret import Secret

#: Where the command keeps them when it comes from a package, and from the snap.
STORES = ("~/.maascli.db", "~/snap/maas/current/.maascli.db")


@dataclass(frozen=True)
class Profile:
    """One stored login, not yet checked."""

    name: str
    url: str
    key: Secret
    certificates: str | None


def read_profiles() -> tuple[dict[str, Profile], list[str]]:
    """Every profile that has a key, by name, and a note on each place that was looked at."""
    profiles: dict[str, Profile] = {}
    notes = []
    for store in STORES:
        try:
            path = Path(store).expanduser()
            found = _read(path) if path.exists() else None
        except (OSError, RuntimeError, sqlite3.Error) as error:
            notes.append(f"{store} (cannot be read: {error})")
            continue
        names = ", ".join(found or ()) or "none"
        notes.append(f"{store} ({'absent' if found is None else f'profiles: {names}'})")
        profiles = (found or {}) | profiles
    return profiles, notes


def _read(path: Path) -> dict[str, Profile]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as store:
        rows = store.execute("SELECT name, data FROM profiles ORDER BY name").fetchall()
    profiles = {}
    for name, data in rows:
        try:
            login = json.loads(data)
            key = Secret(":".join(login["credentials"]))
            profiles[str(name)] = Profile(str(name), str(login["url"]), key, login.get("cacerts"))
        except (ValueError, TypeError, KeyError):
            continue  # an anonymous login, or a damaged one
    return profiles
