"""Parses and compares MAAS URLs."""

import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from maasflow.model.errors import BadInput

_PORTS = {"http": 80, "https": 443}


def parse_urls(given: object, source: str) -> tuple[str, ...]:
    """One region's URLs, in order and without duplicates, from a list or from text split at commas and spaces."""
    texts = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    # Only before a scheme: a comma may also be part of a password, or of a page's query.
    pieces = re.split(r"""(?i)[\s,](?=["']?https?://)""", ",".join(map(str, texts)))
    urls = [url for piece in pieces if (url := piece.strip(", \t\r\n"))]
    if len(urls) <= 1:
        return (parse_url("".join(urls), source),)
    return tuple(dict.fromkeys(parse_url(url, f"Entry {n} of {source}") for n, url in enumerate(urls, 1)))


def parse_url(text: str, source: str) -> str:
    """The URL as `http://host:5240/MAAS`, with no user, password, query or trailing slash."""
    # The text is never repeated: it may hold a password, or be a key typed in the wrong place.
    wrong = BadInput(f"{source} is not a MAAS URL: write it like http://maas.example.com:5240/MAAS, or with https://.")
    text = text.strip().strip("\"'")
    try:
        parts = urlsplit(text)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise wrong from None
    if parts.scheme not in _PORTS or port == 0 or not re.fullmatch(r"\w[\w.-]*|[0-9a-f.]*:[0-9a-f:.]+", host):
        raise wrong
    if re.search(r"\s", text) or not re.fullmatch(r"[\w./~%+-]*", parts.path) or "@" in parts.query + parts.fragment:
        raise wrong
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}{f':{port}' if port else ''}{_root(parts.path)}"


def _root(path: str) -> str:
    segments = [segment for segment in path.split("/") if segment]
    if "MAAS" in segments:  # what follows is the API, or a page copied from the browser
        segments = segments[: segments.index("MAAS")]
    else:
        segments = segments[:-2] if segments[-2:] == ["api", "2.0"] else segments
        segments = segments[:-1] if segments[-1:] == ["maas"] else segments
    return "/".join(["", *segments, "MAAS"])


def is_loopback(url: str) -> bool:
    """Whether the URL names this computer."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def same_server(one: str, other: str) -> bool:
    """Whether two URLs have the same host and port, so that a key stored for one may go to the other."""
    return _server(one) == _server(other)


def _server(url: str) -> tuple[str | None, int]:
    parts = urlsplit(url)
    return "localhost" if is_loopback(url) else parts.hostname, parts.port or _PORTS[parts.scheme]
