"""Whom to trust for TLS, and which proxy to use, on the way to MAAS."""

from __future__ import annotations

import re
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InsecureRequestWarning

from maasflow.maas.address import is_loopback


def send_options(
    urls: Sequence[str], certificates: str | None, insecure: bool, trust_env: bool, resources: ExitStack
) -> dict[str, dict[str, Any]]:
    """For each URL, the keywords of an adapter's `send`. They hold until `resources` is closed."""
    verify: bool | str = not insecure
    if insecure:
        for url in urls:
            warnings.filterwarnings("ignore", f".*'{re.escape(urlsplit(url).hostname or '')}'", InsecureRequestWarning)
    elif certificates:
        bundle = resources.enter_context(tempfile.NamedTemporaryFile("w", suffix=".pem"))  # noqa: SIM115
        bundle.write(certificates)
        bundle.flush()
        verify = bundle.name
    return {url: _route(url, verify, trust_env) for url in urls}


def _route(url: str, verify: bool | str, trust_env: bool) -> dict[str, Any]:
    with requests.Session() as session:
        session.trust_env = trust_env
        found = session.merge_environment_settings(url, {}, None, verify, None)
    return {"verify": found["verify"], "proxies": {} if is_loopback(url) else found["proxies"]}
