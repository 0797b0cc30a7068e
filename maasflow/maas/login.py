"""Gets an API key for a user name and a password."""

import socket
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import requests

from maasflow.maas.credentials import parse_key
from maasflow.maas.http import HttpClient
from maasflow.maas.redact import Redactor
from maasflow.maas.responses import UNEXPECTED_REPLY, FailedRequest, parse_reply
from maasflow.maas.transport import FIRST_TIMEOUT
from maasflow.model.errors import BadInput, MaasUnusable
from maasflow.model.secret import Secret

_USE_A_KEY = 'Use an API key instead: "sudo maas apikey --username NAME" prints one'


@dataclass(frozen=True)
class LoginResult:
    """The API key, and MAAS's description of its API."""

    key: Secret
    description: Mapping[str, Any] = field(repr=False)


def create_token(url: str, username: str, password: Secret, certificates: str | None, insecure: bool) -> LoginResult:
    """Log in, or raise MaasUnusable. There is no retry: a directory behind MAAS may lock the account."""
    redactor = Redactor()
    http = HttpClient([url], certificates, insecure)

    def call(path: str, form: Mapping[str, str] | None = None) -> dict[str, Any]:
        response = http.send(
            url, requests.Request("POST" if form else "GET", f"{url}/{path}", data=form), FIRST_TIMEOUT
        )
        if response.status_code == 401:
            raise FailedRequest("something in front of it asks for a login of its own (HTTP 401)")
        if form and response.status_code == 403 and not response.content.strip():
            raise FailedRequest(
                f"it refused the user name or the password. Does the site use single sign-on? {_USE_A_KEY}"
            )
        return parse_reply(response, dict, redactor)

    try:
        with closing(http):
            # The password is sent only to a server that has answered as MAAS does.
            if "authenticate-api" not in _required_list(call("api/2.0/version/"), "capabilities"):
                raise FailedRequest(f"it does not give keys for passwords. {_USE_A_KEY}")
            description = call("api/2.0/describe/")
            _required_list(description, "resources")
            redactor.add([password])
            # MAAS gives a consumer the same key each time, so logging in again leaves no unused key behind.
            form = {"username": username, "password": password.text, "consumer": f"maasflow@{socket.gethostname()}"}
            return LoginResult(_key_in(call("accounts/authenticate/", form)), description)
    except FailedRequest as failure:
        raise MaasUnusable(f"Cannot log in to MAAS at {url}: {failure.text.rstrip('.')}.") from None


def _required_list(reply: Mapping[str, Any], name: str) -> list[object]:
    if not isinstance(value := reply.get(name), list):
        raise FailedRequest(UNEXPECTED_REPLY)
    return value


def _key_in(token: Mapping[str, Any]) -> Secret:
    try:
        return parse_key(":".join(token[part] for part in ("consumer_key", "token_key", "token_secret")), "MAAS")
    except (KeyError, TypeError, BadInput):
        raise FailedRequest(UNEXPECTED_REPLY) from None
