"""Logging in: a password for an API key, which is stored as a profile."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from maasflow.api._options import switch
from maasflow.maas.credentials import find_login_site
from maasflow.maas.login import create_token
from maasflow.maas.profiles import Profile, save_profile
from maasflow.model.errors import BadInput
from maasflow.model.secret import Secret

LONGEST_TEXT = 4096


@dataclass(frozen=True)
class Login:
    """A stored login, without its key."""

    profile: str
    url: str
    username: str
    store: Path


def login(
    *,
    username: str,
    password: str | Callable[[str], str],
    url: str | None = None,
    profile: str | None = None,
    ca_cert: str | os.PathLike[str] | None = None,
    insecure: bool = False,
) -> Login:
    """Get an API key, and store it as the default profile. `password` may be a function that is given the URL."""
    insecure = switch().parsed("insecure", insecure)
    username = _name(username, "username (--username)")
    name = None if profile is None else _name(profile, "profile (--profile)")
    url, certificates, insecure = find_login_site(url, name, ca_cert, insecure)
    secret = Secret(_text(password(url) if callable(password) else password, "The password"))
    grant = create_token(url, username, secret, certificates, insecure)
    # With the host, so that admin's login to one MAAS does not replace that to another.
    name = name or f"{username}@{urlsplit(url).netloc}"
    store = save_profile(Profile(name, url, grant.key, certificates, insecure), grant.description)
    return Login(name, url, username, store)


def _name(given: object, what: str) -> str:
    name = _text(given.strip() if isinstance(given, str) else given, what)
    if not name.isprintable():
        raise BadInput(f"{what} has a control character in it: type it again.")
    return name


def _text(given: object, what: str) -> str:
    if not isinstance(given, str) or not given:
        raise BadInput(f"{what} is empty, or is not text. Nothing was sent.")
    if len(given) > LONGEST_TEXT:
        raise BadInput(f"{what} is longer than {LONGEST_TEXT} characters. Nothing was sent.")
    try:
        given.encode()
    except UnicodeError:
        raise BadInput(f"{what} is not UTF-8 text. Nothing was sent.") from None
    return given
