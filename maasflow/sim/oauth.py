"""Users, their API keys, and MAAS's check of an OAuth 1 PLAINTEXT signature."""

import re
from base64 import b32encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha512
from urllib.parse import unquote

from maasflow.sim.http import HTML, Refusal

CLOCK_THRESHOLD = 300
_UNNAMED = "MAAS consumer"
_REQUIRED = ("consumer_key", "token", "signature", "signature_method", "timestamp", "nonce")


@dataclass(frozen=True)
class User:
    """An account, with one of its keys as `consumer:token:secret`, and the name of that key."""

    name: str
    admin: bool
    key: str = field(repr=False)
    consumer: str = _UNNAMED


def oauth_fields(header: str) -> dict[str, str]:
    """The fields of an Authorization header, without their `oauth_` prefix."""
    if not header.startswith("OAuth "):
        return {}
    return {name: unquote(value) for name, value in re.findall(r'oauth_(\w+)="?([^",]*)', header)}


def _unauthorised(why: str) -> Refusal:
    return Refusal(401, f"Authorization Error: {why}", HTML)


class Users:
    """The accounts of the site. `admin` is always one."""

    def __init__(self, admins: Mapping[str, bool]) -> None:
        self._admins = {"admin": True, **admins}
        self._by_name: dict[str, User] = {}
        self._by_consumer: dict[str, User] = {}
        self._nonces: set[tuple[str, str]] = set()
        self._issued = 0
        for name in self._admins:
            self.named(name)

    def named(self, name: str) -> User:
        """The user of that name; one that the scenario does not list is no admin."""
        if name not in self._by_name:
            # Made from the name, so that a key still works after the simulator is started again.
            self._by_name[name] = self._add_key(name, name, _UNNAMED)
        return self._by_name[name]

    def _add_key(self, name: str, seed: str, consumer: str) -> User:
        letters = b32encode(sha512(seed.encode()).digest()).decode()
        key = f"{letters[:18]}:{letters[18:36]}:{letters[36:68]}"
        user = self._by_consumer[letters[:18]] = User(name, self._admins.get(name, False), key, consumer)
        return user

    def issue(self, name: str, consumer: str | None) -> User:
        """Create another API key, and return the user with that key."""
        self._issued += 1
        return self._add_key(name, f"{name} {self._issued}", consumer or _UNNAMED)

    def keys_of(self, name: str) -> list[User]:
        """The user with each of their keys, oldest first."""
        self.named(name)
        return [user for user in self._by_consumer.values() if user.name == name]

    def revoke(self, user: User) -> None:
        """Refuse this key from now on."""
        del self._by_consumer[user.key.partition(":")[0]]

    def claimed(self, oauth: Mapping[str, str]) -> User | None:
        """The user that a request names, before its signature is checked. None if the key is unknown."""
        return self._by_consumer.get(oauth.get("consumer_key", ""))

    def verify(self, oauth: Mapping[str, str], wall: float) -> User | None:
        """The user who signed a request, or None if it is unsigned. A bad signature is a 401."""
        if not all(name in oauth for name in _REQUIRED):
            return None
        user = self.claimed(oauth)
        if user is None:
            raise _unauthorised("Invalid API key.")
        _, token, secret = user.key.split(":")
        if oauth["token"] != token:
            raise _unauthorised(f"'Invalid access token: {oauth['token']}'")
        given = oauth["timestamp"]
        if not re.fullmatch(r"[0-9]{1,15}", given) or int(wall) - int(given) > CLOCK_THRESHOLD:
            gap = f"given {given} and now {int(wall)} has a greater difference than threshold {CLOCK_THRESHOLD}"
            raise _unauthorised(f"'Expired timestamp: {gap}'")
        if (token, oauth["nonce"]) in self._nonces:
            raise _unauthorised(f"'Nonce already used: {oauth['nonce']}'")
        self._nonces.add((token, oauth["nonce"]))
        if oauth["signature_method"] != "PLAINTEXT":
            raise _unauthorised(f"'Signature method {oauth['signature_method']} not supported'")
        if oauth["signature"] != f"&{secret}":
            # MAAS's reply includes the correct secret here, so a client must not print it.
            raise _unauthorised(f"'Invalid signature. Expected signature base string: &{secret}'")
        return user
