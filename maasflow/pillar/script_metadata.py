"""Reads what a script says about itself, so that a machine can name it before it has been uploaded."""

import re
from typing import Any

import yaml

from maasflow.model.scripts import Script

_START = re.compile(r"Start MAAS 1\.0 script metadata.*\n", re.IGNORECASE)
_END = re.compile(r"End MAAS 1\.0 script metadata", re.IGNORECASE)


def _metadata(text: str) -> dict[str, Any]:
    """Empty if there is none that can be read. MAAS then says what is wrong with it."""
    start = _START.search(text)
    end = start and _END.search(text, start.end())
    lines = text[start.end() : end.start()].split("\n")[:-1] if start and end else []
    try:
        found = yaml.load("\n".join(line.strip().removeprefix("#") for line in lines), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def described(name: str, text: str, is_test: bool) -> Script:
    """The script as MAAS will list it."""
    metadata = _metadata(text)
    tags, parameters, flag = metadata.get("tags"), metadata.get("parameters"), metadata.get("destructive")
    destructive = isinstance(flag, str) and flag.lower() in ("true", "yes", "on")
    own = tags.split(",") if isinstance(tags, str) else tags if isinstance(tags, list) else []
    words = (*own, metadata.get("hardware_type", "node"), "destructive" if destructive else None)
    entries = parameters.items() if isinstance(parameters, dict) else ()
    types = {key: each["type"] for key, each in entries if isinstance(each, dict) and isinstance(each.get("type"), str)}
    return Script(name, is_test, tuple(word.strip() for word in words if isinstance(word, str)), destructive, types)
