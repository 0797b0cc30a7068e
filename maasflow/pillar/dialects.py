"""Tells reclass classes and salt-call dumps from plain pillars, and takes the pillar out of each."""

from __future__ import annotations

import re

from maasflow.pillar.compose import compose
from maasflow.pillar.dumps import from_dump, is_dump
from maasflow.pillar.findings import Findings
from maasflow.pillar.reading import Text
from maasflow.pillar.reclass.classes import is_class, parameters_of
from maasflow.pillar.tree import Node, Table, Unreadable

_TEMPLATES = (".sls", ".j2", ".jinja")


def pillar_in(document: Table, minion_id: str | None, findings: Findings) -> Table:
    """What this document adds to the pillar."""
    if is_dump(document):
        return from_dump(document, minion_id, findings)
    if not is_class(document):
        return document
    findings.has_classes = True
    return parameters_of(document)


def without_jinja(text: Text) -> list[Node] | None:
    """The documents of a dump or a class file, in which `{{` is text, as in a cloud-init template. Else None."""
    if text.file.endswith(_TEMPLATES) or not re.search(r"\{[{%#]", text.content):
        return None
    if re.search(r"^maas:", text.content, re.M):
        return None
    try:
        documents = list(compose(text))
    except Unreadable:
        return None
    tables = [document for document in documents if isinstance(document, Table)]
    return documents if any(is_dump(table) or is_class(table) for table in tables) else None
