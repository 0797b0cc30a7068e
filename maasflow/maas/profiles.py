"""Stored logins: those of the official `maas` command, of python-libmaas, and our own."""

import json
import os
import sqlite3
import stat
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from maasflow.model.errors import BadInput
from maasflow.model.secret import Secret

#: python-libmaas's store. Our logins go there too, so that its scripts can use them.
OWN_STORE = "~/.maas.db"
#: The official command's, from a package and from the snap, come first: python-libmaas starts its store with a copy of
#: theirs, which goes stale.
STORES = ("~/.maascli.db", "~/snap/maas/current/.maascli.db", OWN_STORE)

_TABLE = """CREATE TABLE IF NOT EXISTS profiles (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, data BLOB NOT NULL, selected BOOLEAN NOT NULL DEFAULT 0)"""
_AUTHOR = "maasflow"


@dataclass(frozen=True)
class Profile:
    """One stored login. Its URL and key are not validated yet."""

    name: str
    url: str
    key: Secret
    certificates: str | None
    insecure: bool = False
    default: bool = False
    ours: bool = False  # `maasflow login` made it


def read_profiles() -> tuple[dict[str, Profile], list[str]]:
    """Every profile that has a key, by name, and a note on each place that was looked at."""
    profiles: dict[str, Profile] = {}
    notes = []
    for store in STORES:
        try:
            path = Path(store).expanduser()
            found = _read(path) if path.is_file() else None
        except (OSError, RuntimeError, sqlite3.Error) as error:
            notes.append(f"{store} (cannot be read: {error})")
            continue
        names = ", ".join(found or ()) or "none"
        notes.append(f"{store} ({'absent' if found is None else f'profiles: {names}'})")
        profiles |= {name: one for name, one in (found or {}).items() if one.ours or name not in profiles}
    return profiles, notes


def _read(path: Path) -> dict[str, Profile]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as store:
        store.row_factory = sqlite3.Row
        rows = [dict(row) for row in store.execute("SELECT * FROM profiles ORDER BY name")]
    profiles = {}
    for row in rows:
        try:
            name, login = str(row["name"]), json.loads(row["data"])
            profiles[name] = Profile(
                name,
                str(login["url"]),
                Secret(":".join(login["credentials"])),
                login.get("cacerts"),
                insecure=login.get("insecure") is True,
                default=bool(row.get("selected")),
                ours=login.get("made_by") == _AUTHOR,
            )
        except (ValueError, TypeError, KeyError):
            continue  # an anonymous login, or a damaged one
    return profiles


def save_profile(profile: Profile, description: Mapping[str, Any]) -> Path:
    """Store a login as the default, readable by its owner only. python-libmaas needs the API's `description`."""
    login = {
        "name": profile.name,
        "url": f"{profile.url}/api/2.0/",
        "credentials": profile.key.text.split(":"),
        "description": description,
        "cacerts": profile.certificates,
        "insecure": profile.insecure,
        "made_by": _AUTHOR,
    }
    try:
        path = Path(OWN_STORE).expanduser()
        _make_private(path)
        with closing(sqlite3.connect(path)) as store, store:
            store.execute(_TABLE)
            store.execute("UPDATE profiles SET selected = 0")
            store.execute(
                "INSERT OR REPLACE INTO profiles (name, data, selected) VALUES (?, ?, 1)",
                (profile.name, json.dumps(login)),
            )
    except (OSError, RuntimeError, sqlite3.Error) as error:
        raise BadInput(
            f"The key cannot be stored in {OWN_STORE}: {getattr(error, 'strerror', None) or error}. "
            "Repair that file or move it away, and log in again."
        ) from None
    return path


def _make_private(path: Path) -> None:
    # Before any key is in it. SQLite gives its journal the same mode.
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NONBLOCK, 0o600)
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode):
            raise OSError("it is not a plain file")
        if found.st_uid != os.geteuid():
            raise OSError("it belongs to another user")
        os.fchmod(descriptor, 0o600)
    finally:
        os.close(descriptor)


def libmaas_profile(client: Any) -> Profile:
    """The login inside a python-libmaas client, origin or session. That library is never imported."""
    origin = getattr(client, "_origin", client)  # a client has no public attribute for it
    session = getattr(origin, "session", origin)
    try:
        # A session keeps no URL. Its own requests go to the addresses in MAAS's description, with this scheme.
        _, handler = next(iter(session.handlers))
        url = urlsplit(handler.uri.partition("/api/2.0/")[0])._replace(scheme=session.scheme).geturl()
        parts, insecure = session.credentials, bool(session.insecure)
    except (AttributeError, TypeError, ValueError, StopIteration):
        raise BadInput(
            f"client takes a python-libmaas client or origin, not this {type(client).__name__}. "
            "In a coroutine, await connect() or login() first."
        ) from None
    if parts is None:
        raise BadInput("client is anonymous: give python-libmaas an API key, or a user name and a password.")
    return Profile("client", url, Secret(parts if isinstance(parts, str) else ":".join(parts)), None, insecure)
