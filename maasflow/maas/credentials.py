"""Which MAAS to talk to, and with which key."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from maasflow.maas.address import parse_url, parse_urls, same_server
from maasflow.maas.keys import parse_certificates, parse_key, read_certificates, read_key
from maasflow.maas.profiles import Profile, read_profiles
from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.secret import Secret

#: Where salt-formula-maas leaves the admin's key on a region controller, and the MAAS that it belongs to.
FORMULA_FILE = Path("/var/lib/maas/.maas_credentials")
FORMULA_URL = "http://localhost:5240/MAAS"


@dataclass(frozen=True)
class Credentials:
    """Checked URLs of one region, its key, and whom to trust for TLS. `find_credentials` makes them."""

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
) -> Credentials:
    """Look in the arguments, the environment, the `maas` command's profiles, then the formula's file."""
    if ca_cert is not None and insecure:
        raise BadInput("--ca-cert and --insecure contradict each other: give one of them.")
    certificates = None if ca_cert is None else read_certificates(ca_cert)
    environment = {} if profile else {name: value for name, value in os.environ.items() if value.strip()}
    urls: tuple[str, ...] = ()
    if url is not None:
        urls = parse_urls(url, "--url")
    elif "MAAS_API_URL" in environment:
        urls = parse_urls(environment["MAAS_API_URL"], "MAAS_API_URL")
    key, source = _given_key(api_key, api_key_file, environment.get("MAAS_API_KEY"))

    if profile:
        found = _named_profile(profile, urls, key, source)
    elif key is None:
        found = _stored(urls)
    elif not urls:
        raise BadInput(f"There is a key ({source}) but no URL: give --url, or set MAAS_API_URL.")
    else:
        found = Credentials(urls, key, source)
    return replace(found, certificates=None if insecure else certificates or found.certificates, insecure=insecure)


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
            f'The maas command has no profile "{name}" with a key.{did_you_mean(name, profiles)} '
            f'Looked in {" and ".join(places)}. "maas login" makes one.'
        )
    stored = _from_profile(profiles[name])
    others = [url for url in urls if not same_server(url, stored.urls[0])]
    if not others:
        return Credentials(urls or stored.urls, key or stored.key, source or stored.source, stored.certificates)
    if key is None:
        raise BadInput(
            f'The profile "{name}" is for {stored.urls[0]}, so its key is not sent to {others[0]}. '
            "Leave out --url, or give that MAAS's key with --api-key-file."
        )
    return Credentials(urls, key, source)


def _from_profile(profile: Profile) -> Credentials:
    source = f'profile "{profile.name}"'
    url = parse_url(profile.url, f"The URL of the {source}")
    certificates = parse_certificates(str(profile.certificates), f"The {source}") if profile.certificates else None
    return Credentials((url,), parse_key(profile.key.text, f"The {source}"), source, certificates)


def _stored(urls: tuple[str, ...]) -> Credentials:
    profiles, places = read_profiles()
    fitting = [profile for profile in profiles.values() if all(_serves(profile, url) for url in urls)]
    if len({(profile.url, profile.key) for profile in fitting}) > 1:
        names = ", ".join(profile.name for profile in fitting)
        raise BadInput(f"The maas command has several profiles ({names}): choose one with --profile.")
    if fitting:
        stored = _from_profile(fitting[0])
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
        f"{wanted}. Give --url and --api-key-file, or set MAAS_API_URL and MAAS_API_KEY. "
        f"Also looked in {', '.join(places)} and {FORMULA_FILE} ({note})."
    )


def _serves(profile: Profile, url: str) -> bool:
    try:
        return same_server(parse_url(profile.url, profile.name), url)
    except BadInput:
        return False
