"""Reads which images MAAS can deploy."""

from __future__ import annotations

from maasflow.maas.client import Maas
from maasflow.maas.parse import Record, text_in
from maasflow.maas.region.fields import get_config, listed, number_in, record_in
from maasflow.maas.responses import NotFound
from maasflow.maas.transport import path
from maasflow.model.errors import RequestRejected
from maasflow.model.observed import Images


def read_images(maas: Maas) -> Images:
    """The images that are whole, and the default one."""
    return Images(held_images(maas), _default(maas))


def held_images(maas: Maas) -> frozenset[tuple[str, str]]:
    """Each whole image with its architecture."""
    # Asked first: an import that ends in between must not leave a short list looking final.
    importing = is_importing(maas)
    held: set[tuple[str, str]] = set()
    for record in listed(maas, "boot-resources"):
        name = text_in(record, "name")
        image = (name if "/" in name else f"custom/{name}", text_in(record, "architecture").partition("/")[0])
        if image in held or record.get("bootloader-type"):
            continue
        # MAAS lists an image from the start of its download or upload.
        if not (importing or record.get("type") == "Uploaded") or _is_whole(maas, record):
            held.add(image)
    return frozenset(held)


def is_importing(maas: Maas) -> bool:
    """Whether MAAS is fetching images now."""
    return maas.transport.get(path("boot-resources"), bool, {"op": "is_importing"})


def _is_whole(maas: Maas, record: Record) -> bool:
    try:
        sets = record_in(maas.transport.get(path("boot-resources", number_in(record)), dict), "sets")
    except NotFound:
        return False
    except RequestRejected:  # MAAS itself will judge the deployment
        return True
    return any(record_in(sets, version).get("complete") for version in sets)


def _default(maas: Maas) -> str | None:
    try:
        system, series = get_config(maas, "default_osystem"), get_config(maas, "default_distro_series")
    except RequestRejected:  # only an admin may read settings
        return None
    return f"{system}/{series}" if system and series else None
