"""Boot sources, their selections, and the images that are imported from them."""

import base64
import re
from dataclasses import replace
from datetime import datetime, timezone

from maasflow.sim.config import kernels
from maasflow.sim.http import API, Record, Reply, Upload, invalid, not_found
from maasflow.sim.images import Selection, Source
from maasflow.sim.routes.forms import Form, in_path
from maasflow.sim.routing import ROUTER, Call

_SOURCE = "boot-sources/<source>/"
_SELECTIONS = f"{_SOURCE}selections/"
_LABELS = ("stable", "candidate", "release", "daily")


def _source(call: Call) -> Source:
    return in_path(call, call.site.images.sources, "BootSource", "source")


def _source_record(source: Source) -> Record:
    created = datetime.fromtimestamp(source.created, timezone.utc).replace(tzinfo=None)
    return {
        "id": source.id,
        "url": source.url,
        "keyring_filename": source.keyring_filename,
        "keyring_data": base64.b64encode(source.keyring_data).decode(),
        **dict.fromkeys(("created", "updated"), created.isoformat(timespec="milliseconds")),
        "resource_uri": f"{API}boot-sources/{source.id}/",
    }


def _fill_source(call: Call, source: Source) -> None:
    form, site = Form(call), call.site
    url = form.unique("url", source.url, (other.url for other in site.images.sources), "Boot source")
    if url and not re.fullmatch(r"(ht|f)tps?://\S+", url):
        form.add_error("url", "Enter a valid URL.")
    filename = call.text("keyring_filename", source.keyring_filename)
    upload = call.text("keyring_data")
    data = upload.content if isinstance(upload, Upload) else source.keyring_data
    if bool(filename) == bool(data):
        both = "Only one of keyring_filename or keyring_data can be specified."
        form.add_error("__all__", both if data else "One of keyring_data or keyring_filename must be specified.")
    form.check()
    if url != source.url:
        source.indexed_at = site.now + site.scenario.seconds.index
    source.url, source.keyring_filename, source.keyring_data = url, filename, data


@ROUTER.add("GET", "boot-sources/", who="admin")
def list_sources(call: Call) -> list[Record]:
    """Every boot source."""
    return [_source_record(source) for source in call.site.images.sources]


@ROUTER.add("POST", "boot-sources/", who="admin", cost=0.05)
def create_source(call: Call) -> Reply:
    """Add a source. Nothing can be selected from it until MAAS has fetched its index."""
    source = Source(0, call.site.wall)
    _fill_source(call, source)
    source.id = call.site.next_id("boot source")
    call.site.images.sources.append(source)
    return Reply.json(_source_record(source), 201)


@ROUTER.add("PUT", _SOURCE, who="admin", cost=0.05)
def update_source(call: Call) -> Record:
    """Change a source's URL or keyring."""
    source = _source(call)
    _fill_source(call, source)
    return _source_record(source)


def _selection_record(source: Source, selection: Selection) -> Record:
    path = f"{API}boot-sources/{source.id}/selections/{selection.id}/"
    return {**vars(selection), "boot_source_id": source.id, "resource_uri": path}


def _read_selection(call: Call, source: Source, old: Selection) -> Selection:
    form = Form(call)
    new = replace(old, os=call.text("os", old.os), release=call.text("release", old.release))
    cpus = call.site.images.offered.get(f"{new.os}/{new.release}")
    if not cpus or source.indexed_at > call.site.now:
        raise invalid("os", f"OS {new.os} with release {new.release} has no available images for download")
    for name, offered in (("arches", cpus), ("subarches", ("generic", *kernels(new.release))), ("labels", _LABELS)):
        # These lists come as repeated fields: MAAS does not split at commas.
        wanted = form.words(name, getattr(old, name), "\n")
        if "*" not in wanted and not set(wanted) <= set(offered):
            form.add_error(name, f"No available images to download for {wanted}")
        setattr(new, name, wanted)
    if any(other is not old and (other.os, other.release) == (new.os, new.release) for other in source.selections):
        form.add_error("__all__", "Boot source selection with this Boot source, Os and Release already exists.")
    form.check()
    return new


@ROUTER.add("GET", _SELECTIONS, who="admin")
def list_selections(call: Call) -> list[Record]:
    """What is selected from a source."""
    source = _source(call)
    return [_selection_record(source, selection) for selection in source.selections]


@ROUTER.add("POST", _SELECTIONS, who="admin", cost=0.05)
def create_selection(call: Call) -> Record:
    """Select an image. The next import downloads it."""
    source = _source(call)
    selection = _read_selection(call, source, Selection(0, "", ""))
    selection.id = call.site.next_id("selection")
    source.selections.append(selection)
    return _selection_record(source, selection)


@ROUTER.add("PUT", f"{_SELECTIONS}<id>/", who="admin", cost=0.05)
def update_selection(call: Call) -> Record:
    """Change a selection."""
    source = _source(call)
    selection = in_path(call, source.selections, "BootSourceSelection")
    vars(selection).update(vars(_read_selection(call, source, selection)))
    return _selection_record(source, selection)


def _resources(call: Call) -> dict[int, tuple[str, str, str]]:
    return call.site.images.resources(with_failed=call.site.version >= (3, 5))


def _resource_record(number: int, image: str, cpu: str, kernel: str) -> Record:
    return {
        "id": number,
        "type": "Uploaded" if image.startswith("custom/") else "Synced",
        "name": image.removeprefix("custom/"),
        "architecture": f"{cpu}/{kernel}",
        "resource_uri": f"{API}boot-resources/{number}/",
        "last_deployed": None,
        "platform": "generic",
        "subarches": ",".join(dict.fromkeys(("generic", kernel))),
        "supported_platforms": "generic",
    }


@ROUTER.add("GET", "boot-resources/")
def boot_resources(call: Call) -> list[Record]:
    """One record for each image, architecture and kernel, complete or not. A custom image's name has no prefix."""
    return [_resource_record(number, *resource) for number, resource in _resources(call).items()]


@ROUTER.add("GET", "boot-resources/<int:id>/")
def read_boot_resource(call: Call) -> Record:
    """One record with its set of files, which alone says whether it is complete."""
    number = call.args["id"]
    if not (resource := _resources(call).get(number)):
        raise not_found("BootResource")
    image, cpu, _ = resource
    files = {"version": "20260101", "label": "stable", "complete": cpu in call.site.images.held.get(image, ())}
    return _resource_record(number, *resource) | {"sets": {"20260101": files}}


@ROUTER.add("POST", "boot-resources/", "import", who="admin")
def start_import(call: Call) -> Reply:
    """Start to import what is selected."""
    call.site.images.start_import(call.site.now)
    return Reply(200, b"Import of boot resources started")


@ROUTER.add("POST", "boot-resources/", "stop_import", who="admin")
def stop_import(call: Call) -> Reply:
    """Cancel the import."""
    call.site.images.stop_import()
    return Reply(200, b"Import of boot resources is being stopped")


@ROUTER.add("GET", "boot-resources/", "is_importing")
def is_importing(call: Call) -> bool:
    """True while an import is running."""
    return call.site.images.importing
