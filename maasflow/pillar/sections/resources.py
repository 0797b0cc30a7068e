"""The region's domains, zones, pools, tags, SSH keys, repositories, snippets, scripts and images."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from maasflow.pillar.sections.section import Section
from maasflow.pillar.sections.values import Count, Flag, Name, Names, Text, Url, as_list, as_names, as_text

_PUBLIC_KEY = re.compile(r"(?:ssh|ecdsa|sk)-[\w@.-]+ \S+")


def _names_or_mapping(value: object) -> object:
    return value if isinstance(value, dict) else dict.fromkeys(as_names(value))


def _file_or_mapping(value: object) -> object:
    return value if value is None or isinstance(value, dict) else {"file": as_text(value)}


def _ssh_key(value: object) -> str:
    text = " ".join(as_text(value).split())
    if not _PUBLIC_KEY.match(text):
        raise ValueError('This is not a public SSH key: paste the line from a .pub file, as in "ssh-ed25519 AAAA…".')
    return text


#: Accepts a list of names as short for a mapping whose entries have no settings.
OR_NAMES = BeforeValidator(_names_or_mapping)
SshKeys = Annotated[tuple[Annotated[str, BeforeValidator(_ssh_key)], ...], BeforeValidator(as_list)]


class DomainSection(Section):
    """A DNS domain."""

    authoritative: Flag | None = Field(default=None, description="Whether MAAS answers for it.")
    ttl: Count | None = Field(default=None, description="Seconds for which its records may be cached.")


class GroupSection(Section):
    """An availability zone, or a resource pool."""

    description: Text = Field(default=None, description="A note that MAAS shows.")


class TagSection(Section):
    """A tag."""

    comment: Text = Field(default=None, description="A note that MAAS shows.")
    definition: Text = Field(default=None, description="An XPath expression that picks the machines that get it.")
    kernel_opts: Text = Field(default=None, description="Kernel options for the machines that have it.")


class RepositorySection(Section):
    """A package repository. Its key is its name."""

    accepted = frozenset({"name"})

    url: Url = Field(default=None, description="Where it is. MAAS needs this to create one.")
    distributions: Names | None = Field(default=None, description="Such as noble.")
    components: Names | None = Field(default=None, description="Such as main.")
    arches: Names | None = Field(default=None, description="Such as amd64.")
    key: Text = Field(default=None, description="The public key that signs it.")
    enabled: Flag | None = Field(default=None, description="Whether machines use it.")
    disabled_pockets: Names | None = Field(default=None, description="Such as backports.")
    disable_pockets: Names | None = Field(default=None, description="Another spelling of disabled_pockets.")
    disabled_components: Names | None = Field(default=None, description="Such as multiverse, in Ubuntu's archives.")


class SnippetSection(Section):
    """A DHCP snippet. Its key is its name. With neither subnet nor node, it is for the whole site."""

    value: Text = Field(default=None, description="Its text, as in dhcpd.conf. Required.", repr=False)
    description: Text = Field(default=None, description="A note that MAAS shows.")
    enabled: Flag | None = Field(default=None, description="Whether it is in use.")
    subnet: Name = Field(default=None, description="The subnet that it is for.")
    node: Name = Field(default=None, description="The hostname that it is for.")


class ScriptSection(Section):
    """A commissioning or testing script. Its key is its name, and a path alone is short for ``file``."""

    file: Name = Field(default=None, description="A local file, relative to the pillar file that names it.")
    content: Text = Field(default=None, description="The script itself, instead of a file.", repr=False)


ScriptEntry = Annotated[ScriptSection, BeforeValidator(_file_or_mapping)]


def _choices(value: object) -> tuple[str, ...]:
    # The formula pastes these into a template, so its users write the wildcard as '"*"'.
    return tuple(name.strip("\"'") for name in as_names(value))


Choices = Annotated[tuple[str, ...] | None, BeforeValidator(_choices)]


class BootSourceSection(Section):
    """Where MAAS fetches images."""

    url: Url = Field(default=None, description="The address of the stream. Required.")
    keyring_file: Name = Field(default=None, description="The keyring that signs it: a path on the MAAS host.")
    keyring_data: Text = Field(default=None, description="The keyring itself, in base64.")


class SelectionSection(Section):
    """An image to import. A wildcard is ``"*"`` or, as the formula needs it, ``'"*"'``."""

    url: Url = Field(default=None, description="Its source. Optional if there is only one.")
    os: Name = Field(default=None, description="ubuntu by default.")
    release: Name = Field(default=None, description="Such as noble. Required.")
    arches: Choices = Field(default=None, description="Such as amd64.")
    subarches: Choices = Field(default=None, description="Such as generic.")
    labels: Choices = Field(default=None, description="Such as stable.")


class BootResourceSection(Section):
    """A custom image. It is read, and not uploaded."""

    title: Text = Field(default=None, description="What MAAS shows for it.")
    architecture: Name = Field(default=None, description="Such as amd64/generic.")
    filetype: Name = Field(default=None, description="Such as tgz.")
    content: Name = Field(default=None, description="The path of the image.")
