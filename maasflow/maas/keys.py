"""API keys and CA certificates, from files as people save them."""

from __future__ import annotations

import codecs
import os
import re
import ssl
from pathlib import Path

from maasflow.model.errors import BadInput
from maasflow.model.secret import Secret

_KEY = re.compile(r"[\w.~+=-]+:[\w.~+=-]+:[\w.~+=-]+", re.ASCII)
_ASSIGNMENT = re.compile(r"^(export\s+)?MAAS_API_KEY\s*=\s*")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----", re.ASCII)
_LARGEST_FILE = 1 << 20


def parse_key(text: str, source: str) -> Secret:
    """The key in the text. Of several lines the last counts, since `maas apikey` prints all of a user's keys."""
    lines = [line.strip() for line in text.lstrip("\ufeff").splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    key = _ASSIGNMENT.sub("", lines[-1]).strip("\"'\u2018\u2019\u201c\u201d \t") if lines else ""
    if _KEY.fullmatch(key):
        return Secret(key)
    if not key:
        flaw = "it is empty"
    elif key.count(":") != 2:
        flaw = "it does not have three parts"
    else:
        flaw = "a part is empty, or has a blank or a stray character in it"
    raise BadInput(
        f"{source} does not hold a MAAS API key: {flaw}. A key is consumer:token:secret; "
        '"sudo maas apikey --username NAME" prints it.'
    )


def read_key(file: str | os.PathLike[str]) -> Secret:
    """The key in a file."""
    if _KEY.fullmatch(str(file).strip()) and not Path(file).exists():
        raise BadInput(
            "api_key_file (--api-key-file) takes the name of a file, not the key. Save the key, or set MAAS_API_KEY."
        )
    source = f"The key file {file}"
    return parse_key(_decode(_read(file, source)), source)


def parse_certificates(text: str, source: str) -> str:
    """The certificates in the text, as clean PEM."""
    pem = "".join("\n".join(block.splitlines()) + "\n" for block in _CERTIFICATE.findall(text))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError):
        raise BadInput(
            f"{source} holds no usable certificate: give a PEM file, with a BEGIN CERTIFICATE line."
        ) from None
    return pem


def read_certificates(file: str | os.PathLike[str]) -> str:
    """The certificates in a PEM or DER file, as PEM."""
    source = f"The CA file {file}"
    data = _read(file, source)
    return parse_certificates(ssl.DER_cert_to_PEM_cert(data) if data[:2] == b"\x30\x82" else _decode(data), source)


def _read(file: str | os.PathLike[str], source: str) -> bytes:
    try:
        with Path(file).expanduser().open("rb") as stream:
            data = stream.read(_LARGEST_FILE + 1)
    except (OSError, ValueError, RuntimeError) as error:
        raise BadInput(f"{source} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if len(data) > _LARGEST_FILE:
        raise BadInput(f"{source} is larger than 1 MB: check that it is the right file.")
    return data


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    # Keys and PEM are ASCII, so dropping NULs reads UTF-16 that has no mark.
    return data.replace(b"\0", b"").decode("utf-8-sig", "replace")
