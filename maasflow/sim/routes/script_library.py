"""The scripts that MAAS keeps: its own, and those that are uploaded."""

import base64
import re
from email.utils import formatdate

import yaml

from maasflow.sim.http import API, Record, Refusal, Reply, invalid
from maasflow.sim.region import Script, Version
from maasflow.sim.routes.forms import REQUIRED, Form, in_path
from maasflow.sim.routing import ROUTER, Call
from maasflow.sim.scripts import Kind

_SCRIPT = "scripts/<id>"
_KINDS = {
    **dict.fromkeys(("0", "commission", "commissioning"), Kind.COMMISSIONING),
    **dict.fromkeys(("2", "test", "testing"), Kind.TESTING),
}
_METADATA = re.compile(r"Start MAAS 1\.0 script metadata(.*?)(?:End MAAS 1\.0|\Z)", re.DOTALL | re.IGNORECASE)
_CONSTANT: Record = {
    "hardware_type": 0,
    "hardware_type_name": "Node",
    "parallel": 0,
    "parallel_name": "Disabled",
    "timeout": "0:00:00",
    "for_hardware": [],
    **{name: {} for name in ("results", "packages")},
    **dict.fromkeys(("may_reboot", "recommission", "apply_configured_networking"), False),
}


def _script(call: Call) -> Script:
    return in_path(call, call.site.region.scripts, "Script")


def _record(call: Call, script: Script) -> Record:
    history = [
        {"id": version.id, "comment": version.comment, "created": formatdate(version.created)}
        | ({"data": base64.b64encode(version.text.encode()).decode()} if call.flag("include_script") else {})
        for version in script.history
    ]
    return {
        "id": script.id,
        "name": script.name,
        "title": script.title,
        "description": script.description,
        "tags": script.tags or ["node"],
        "type": script.kind.value,
        "type_name": f"{script.kind.name.capitalize()} script",
        "default": script.built_in,
        "destructive": "destructive" in script.tags,
        "parameters": {name: {"type": kind} for name, kind in script.parameters.items()},
        "history": history,
        **_CONSTANT,
        "resource_uri": f"{API}scripts/{script.name}",
    }


def _embedded(text: str) -> Record:
    """The YAML in a script's opening comment."""
    found = _METADATA.search(text)
    lines = (line.strip().removeprefix("#") for line in found[1].split("\n")[1:-1]) if found else ()
    try:
        metadata = yaml.safe_load("\n".join(lines))
    except yaml.YAMLError as error:
        raise invalid("script", f"Invalid YAML: {error}") from None
    return metadata if isinstance(metadata, dict) else {}


def _describe(script: Script, metadata: Record) -> None:
    """MAAS adds a tag for the script's hardware type, and one if it is destructive."""
    tags = metadata.get("tags") or []
    added = [metadata.get("hardware_type", "node"), *(["destructive"] if metadata.get("destructive") else [])]
    script.tags = tuple(str(tag).strip() for tag in (*(tags.split(",") if isinstance(tags, str) else tags), *added))
    script.parameters = {name: each["type"] for name, each in (metadata.get("parameters") or {}).items()}


def _fill(call: Call, script: Script) -> None:
    form, site, text = Form(call), call.site, call.text("script")
    if text and script.built_in:
        raise invalid("script", "Not allowed to change on default scripts.")
    if not text.startswith("#!/") and (text or not script.history):
        form.add_error("script", "Must start with shebang." if text else REQUIRED)
    metadata = _embedded(text)
    name = str(metadata.get("name", "")) or form.text("name", script.name, required=True)
    if call.text("name", name).strip() != name:
        form.add_error("name", "May not override values defined in embedded YAML.")
    elif name.isdecimal() or name == "none" or re.search(r"[\s`~!#$&*()\\|\[\]{};'\"<>?]", name):
        form.add_error(
            "name", "Name may not be a number or 'none', nor contain whitespace or a shell's special characters."
        )
    elif any(other.name == name and other is not script for other in site.region.scripts):
        form.add_error("name", "Script with this Name already exists.")
    given, embedded = call.text("type") or call.text("script_type"), str(metadata.get("script_type", ""))
    kind = _KINDS.get(embedded or given or str(script.kind.value))
    if kind is None:
        raise invalid("script_type", "Script type must be testing or commissioning")
    if given and _KINDS.get(given) is not kind:
        form.add_error("script_type", "May not override values defined in embedded YAML.")
    form.check()
    script.name, script.kind = name, kind
    script.title, script.description = call.text("title", script.title), call.text("description", script.description)
    if text:
        _describe(script, metadata)
    if text and not (script.history and script.history[0].text == text):
        script.history.insert(0, Version(site.next_id("version"), text, site.wall, call.text("comment") or None))


@ROUTER.add("GET", "scripts/", who="admin", cost=0.1)
def list_scripts(call: Call) -> list[Record]:
    """The scripts of a type, or with certain names or tags."""
    kind, words = _KINDS.get(call.text("type")), set(Form(call).words("filters", []))
    return [
        _record(call, script)
        for script in call.site.region.scripts
        if kind in (None, script.kind) and (not words or words & {script.name, *script.tags})
    ]


@ROUTER.add("POST", "scripts/", who="admin", cost=0.05)
def create_script(call: Call) -> Record:
    """Add a script. With no type it is a test."""
    scripts = call.site.region.scripts
    script = Script(max(other.id for other in scripts) + 1)
    _fill(call, script)
    scripts.append(script)
    return _record(call, script)


@ROUTER.add("GET", _SCRIPT, who="admin")
def read_script(call: Call) -> Record:
    """One script."""
    return _record(call, _script(call))


@ROUTER.add("GET", _SCRIPT, "download", who="admin")
def download(call: Call) -> Reply:
    """A script's newest text."""
    return Reply(200, _script(call).history[0].text.encode(), "application/binary")


@ROUTER.add("PUT", _SCRIPT, who="admin", cost=0.05)
def update_script(call: Call) -> Record:
    """Change a script. The same text makes no new version."""
    script = _script(call)
    _fill(call, script)
    return _record(call, script)


@ROUTER.add("DELETE", _SCRIPT, who="admin", cost=0.05)
def delete_script(call: Call) -> Reply:
    """Delete an uploaded script."""
    script = _script(call)
    if script.built_in:
        raise Refusal(400, "Unable to delete default script")
    call.site.region.scripts.remove(script)
    return Reply(204)
