"""The region's boot sources, selections and resources."""

from __future__ import annotations

from typing import Annotated

from pydantic import BeforeValidator, Field

from maasflow.pillar.sections.section import Section
from maasflow.pillar.sections.values import Name, Text, Url, as_names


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

    url: Url = Field(default=None, description="Its source. It need not be said where there is only one.")
    os: Name = Field(default=None, description="ubuntu by default.")
    release: Name = Field(default=None, description="Such as noble. Required.")
    arches: Choices = Field(default=None, description="Such as amd64.")
    subarches: Choices = Field(default=None, description="Such as generic.")
    labels: Choices = Field(default=None, description="Such as stable.")


class BootResourceSection(Section):
    """An image of one's own. It is read, and not uploaded."""

    title: Text = Field(default=None, description="What MAAS shows for it.")
    architecture: Name = Field(default=None, description="Such as amd64/generic.")
    filetype: Name = Field(default=None, description="Such as tgz.")
    content: Name = Field(default=None, description="The path of the image.")
