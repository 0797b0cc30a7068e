"""Finds MAAS's URL, the API key and the CA certificates: in arguments, the environment, profiles and files."""

import logging
import os
import re
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from maasflow.maas.profiles import Profile, libmaas_profile, read_profiles
from maasflow.maas.urls import parse_url, parse_urls, same_server
from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.secret import Secret
from maasflow.model.text import decode_text

log = logging.getLogger("maasflow.credentials")

# Each setting as Salt and Python call it, and as the command line does.
_URL = "url (--url)"
_KEY_FILE = "api_key_file (--api-key-file)"
_PROFILE = "profile (--profile)"

#: Where salt-formula-maas leaves the admin's key on a region controller, and the MAAS that it belongs to.
FORMULA_FILE = Path("/var/lib/maas/.maas_credentials")
FORMULA_URL = "http://localhost:5240/MAAS"

_KEY = re.compile(r"[\w.~+=-]+:[\w.~+=-]+:[\w.~+=-]+", re.ASCII)
_ASSIGNMENT = re.compile(r"^(export\s+)?MAAS_API_KEY\s*=\s*")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----", re.ASCII)
_LARGEST_FILE = 1 << 20


@dataclass(frozen=True)
class Credentials:
    """One region's validated URLs, its API key, and the TLS settings. Made by `find_credentials`."""

    urls: tuple[str, ...]
    key: Secret
    source: str = "the API key"  # where the key came from, for messages
    certificates: str | None = field(default=None, repr=False)  # PEM
    insecure: bool = False


def find_credentials(
    url: str | Sequence[str] | None = None,
    api_key: str | None = None,
    api_key_file: str | os.PathLike[str] | None = None,
    profile: str | None = None,
    ca_cert: str | os.PathLike[str] | None = None,
    insecure: bool = False,
    client: object = None,
) -> Credentials:
    """Look in the arguments, the environment, the stored profiles, then the formula's file."""
    certificates = _certificates(ca_cert, insecure)
    if client is None:
        found = _search(url, api_key, api_key_file, profile)
    elif any(given is not None for given in (url, api_key, api_key_file, profile)):
        raise BadInput("client has a URL and a key of its own: leave out url, api_key, api_key_file and profile.")
    else:
        found = _from_profile(libmaas_profile(client), "python-libmaas client")
    if certificates or insecure:
        return replace(found, certificates=certificates, insecure=insecure)
    return found


def find_login_site(
    url: str | None, profile: str | None, ca_cert: str | os.PathLike[str] | None, insecure: bool
) -> tuple[str, str | None, bool]:
    """The URL, CA certificates and `insecure` flag for a login. An existing profile supplies all three."""
    certificates = _certificates(ca_cert, insecure)
    if url is None and profile and (known := read_profiles()[0].get(profile)):
        stored = _from_profile(known)
        trust = (certificates, insecure) if certificates or insecure else (stored.certificates, stored.insecure)
        return stored.urls[0], *trust
    urls = _given_urls(url, os.environ.get("MAAS_API_URL", "").strip() or None)
    if len(urls) != 1:
        raise BadInput(f"A login is for one URL: give it as {_URL}, or in MAAS_API_URL.")
    return urls[0], certificates, insecure


def _certificates(ca_cert: str | os.PathLike[str] | None, insecure: bool) -> str | None:
    if ca_cert is not None and insecure:
        raise BadInput("ca_cert (--ca-cert) and insecure (--insecure) contradict each other: give one of them.")
    return None if ca_cert is None else read_certificates(ca_cert)


def _search(
    url: str | Sequence[str] | None,
    api_key: str | None,
    api_key_file: str | os.PathLike[str] | None,
    profile: str | None,
) -> Credentials:
    environment = {} if profile else {name: value for name, value in os.environ.items() if value.strip()}
    urls = _given_urls(url, environment.get("MAAS_API_URL"))
    key, source = _given_key(api_key, api_key_file, environment.get("MAAS_API_KEY"))
    if profile:
        return _named_profile(profile, urls, key, source)
    if key is None:
        return _stored(urls)
    if not urls:
        raise BadInput(f"There is a key ({source}) but no URL: give {_URL}, or set MAAS_API_URL.")
    return Credentials(urls, key, source)


def _given_urls(url: str | Sequence[str] | None, from_environment: str | None) -> tuple[str, ...]:
    if url is not None:
        return parse_urls(url, _URL)
    return () if from_environment is None else parse_urls(from_environment, "MAAS_API_URL")


def _given_key(
    text: str | None, file: str | os.PathLike[str] | None, from_environment: str | None
) -> tuple[Secret | None, str]:
    if text is not None:
        return parse_key(str(text), "api_key"), "api_key"
    if file is not None:
        return read_key(file), str(file)
    if from_environment is not None:
        return parse_key(from_environment, "MAAS_API_KEY"), "MAAS_API_KEY"
    return None, ""


def _named_profile(name: str, urls: tuple[str, ...], key: Secret | None, source: str) -> Credentials:
    profiles, places = read_profiles()
    if name not in profiles:
        raise BadInput(
            f'There is no profile "{name}" with a key.{did_you_mean(name, profiles)} '
            f'Looked in {" and ".join(places)}. "maasflow login" makes one.'
        )
    stored = _from_profile(profiles[name])
    others = [url for url in urls if not same_server(url, stored.urls[0])]
    if not others:
        return replace(stored, urls=urls or stored.urls, key=key or stored.key, source=source or stored.source)
    if key is None:
        raise BadInput(
            f'The profile "{name}" is for {stored.urls[0]}, so its key is not sent to {others[0]}. '
            f"Leave out {_URL}, or give that MAAS's key in {_KEY_FILE}."
        )
    return Credentials(urls, key, source)


def _from_profile(profile: Profile, source: str = "") -> Credentials:
    source = source or f'profile "{profile.name}"'
    url = parse_url(profile.url, f"The URL of the {source}")
    certificates = parse_certificates(str(profile.certificates), f"The {source}") if profile.certificates else None
    return Credentials((url,), parse_key(profile.key.text, f"The {source}"), source, certificates, profile.insecure)


def _stored(urls: tuple[str, ...]) -> Credentials:
    profiles, places = read_profiles()
    fitting = [profile for profile in profiles.values() if all(_serves(profile, url) for url in urls)]
    if fitting:
        stored = _from_profile(_choose(fitting))
        return replace(stored, urls=urls or stored.urls)

    if not all(same_server(url, FORMULA_URL) for url in urls):
        note = f"only for {FORMULA_URL}"
    else:
        try:
            FORMULA_FILE.stat()
        except OSError as error:
            note = "absent" if isinstance(error, FileNotFoundError) else f"cannot be read: {error.strerror}"
        else:
            return Credentials(urls or (FORMULA_URL,), read_key(FORMULA_FILE), str(FORMULA_FILE))
    wanted = f"No API key was found for {' and '.join(urls)}" if urls else "No MAAS URL or API key was found"
    raise BadInput(
        f"{wanted}. Give {_URL} and {_KEY_FILE}, or set MAAS_API_URL and MAAS_API_KEY, "
        'or run "maasflow login". '
        f"Also looked in {', '.join(places)} and {FORMULA_FILE} ({note})."
    )


def _choose(fitting: Sequence[Profile]) -> Profile:
    default = next((profile for profile in fitting if profile.default), None)
    if len({(profile.url, profile.key) for profile in fitting}) == 1:
        return default or fitting[0]
    names = ", ".join(profile.name for profile in fitting)
    if default is None:
        raise BadInput(f"There are several profiles ({names}): choose one with {_PROFILE}.")
    # Logged, since the next step may wipe disks.
    url = _from_profile(default).urls[0]
    log.warning('Using the default profile "%s", for %s, out of several (%s)', default.name, url, names)
    return default


def _serves(profile: Profile, url: str) -> bool:
    try:
        return same_server(parse_url(profile.url, profile.name), url)
    except BadInput:
        return False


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
        flaw = "a part is empty, or has a space or a stray character in it"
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
    return parse_key(decode_text(_read_file(file, source), "replace"), source)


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
    data = _read_file(file, source)
    is_der = data[:2] == b"\x30\x82"
    return parse_certificates(ssl.DER_cert_to_PEM_cert(data) if is_der else decode_text(data, "replace"), source)


def _read_file(file: str | os.PathLike[str], source: str) -> bytes:
    try:
        with Path(file).expanduser().open("rb") as stream:
            data = stream.read(_LARGEST_FILE + 1)
    except (OSError, ValueError, RuntimeError) as error:
        raise BadInput(f"{source} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if len(data) > _LARGEST_FILE:
        raise BadInput(f"{source} is larger than 1 MB: check that it is the right file.")
    return data
