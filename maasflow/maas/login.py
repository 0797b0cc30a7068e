"""Trades a user name and a password for an API key."""

from __future__ import annotations

import socket
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any

import requests
from urllib3.exceptions import HTTPError

from maasflow.maas.http import BoundedAdapter, explain, send_options
from maasflow.maas.keys import parse_key
from maasflow.maas.redact import Secrets
from maasflow.maas.responses import Fault, fault_of, value_of
from maasflow.maas.transport import FIRST_TIMEOUT, HEADERS
from maasflow.model.errors import BadInput, MaasUnusable
from maasflow.model.secret import Secret

_FOREIGN = "the reply is not what MAAS would send"
_USE_A_KEY = 'Use an API key instead: "sudo maas apikey --username NAME" prints one'


@dataclass(frozen=True)
class Grant:
    """A key, and MAAS's description of its API."""

    key: Secret
    description: Mapping[str, Any] = field(repr=False)


def trade(url: str, username: str, password: Secret, certificates: str | None, insecure: bool) -> Grant:
    """Log in, with one try: a directory behind MAAS may lock an account after a few. It fails with MaasUnusable."""
    with ExitStack() as resources:
        options = send_options([url], certificates, insecure, True, resources)[url]
        desk = _Desk(url, resources.enter_context(closing(BoundedAdapter())), options)
        # The password goes only to something that has answered as MAAS does.
        description = desk.description()
        return Grant(desk.key(username, password), description)


@dataclass(frozen=True)
class _Desk:
    """The calls that need no key. Without a session, so that no redirect is followed."""

    url: str
    adapter: BoundedAdapter
    options: Mapping[str, Any]
    secrets: Secrets = field(default_factory=Secrets)

    def description(self) -> dict[str, Any]:
        capabilities = self._value(self._send("GET", "api/2.0/version/")).get("capabilities")
        if not isinstance(capabilities, list):
            raise self._failure(_FOREIGN)
        if "authenticate-api" not in capabilities:
            raise self._failure(f"it does not give keys for passwords. {_USE_A_KEY}")
        description = self._value(self._send("GET", "api/2.0/describe/"))
        if not isinstance(description.get("resources"), list):
            raise self._failure(_FOREIGN)
        return description

    def key(self, username: str, password: Secret) -> Secret:
        self.secrets.keep([password])
        # MAAS gives a consumer the same key each time, so logging in again leaves no unused key behind.
        form = {"username": username, "password": password.text, "consumer": f"maasflow@{socket.gethostname()}"}
        response = self._send("POST", "accounts/authenticate/", form)
        if response.status_code == 403 and not response.content.strip():
            raise self._failure(
                f"it refused the user name or the password. Does the site use single sign-on? {_USE_A_KEY}"
            )
        token = self._value(response)
        try:
            return parse_key(":".join(token[part] for part in ("consumer_key", "token_key", "token_secret")), "MAAS")
        except (KeyError, TypeError, BadInput):
            raise self._failure(_FOREIGN) from None

    def _send(self, method: str, path: str, form: Mapping[str, str] | None = None) -> requests.Response:
        request = requests.Request(method, f"{self.url}/{path}", HEADERS, data=form).prepare()
        try:
            return self.adapter.send(request, timeout=FIRST_TIMEOUT, **self.options)
        except (OSError, HTTPError) as error:
            raise self._failure(explain(error).cause) from None

    def _value(self, response: requests.Response) -> dict[str, Any]:
        if response.status_code == 401:
            raise self._failure("something in front of it asks for a login of its own (HTTP 401)")
        value = value_of(response, dict) if response.status_code < 300 else fault_of(response, self.secrets)
        if isinstance(value, Fault):
            raise self._failure(value.text)
        return dict(value)

    def _failure(self, cause: str) -> MaasUnusable:
        return MaasUnusable(f"Cannot log in to MAAS at {self.url}: {cause.rstrip('.')}.")
