"""The URL and the key inside a python-libmaas object. That library is never imported here."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlsplit

from maasflow.maas.profiles import Profile
from maasflow.model.errors import BadInput
from maasflow.model.secret import Secret


def profile_of(client: Any) -> Profile:
    """The login of a client, of its origin, or of the origin's session."""
    origin = getattr(client, "_origin", client)  # a client has no public way to it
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
