"""MAAS's event log. Status changes are logged at DEBUG only, so everything is read at that level."""

import re
from collections.abc import Iterator

from maasflow.maas.parse import Record, records_in, text_in
from maasflow.maas.redact import Redactor
from maasflow.maas.transport import Fields, Transport, path
from maasflow.model.errors import MaasUnavailable, RequestRejected
from maasflow.model.observed import AGENT, EventType, MaasEvent
from maasflow.model.status import status_named

PAGE = 1000  # the most that MAAS gives

_KINDS = {
    "Node changed status": EventType.STATUS_CHANGED,
    "Deployed": EventType.DEPLOYED,
    "User releasing node": EventType.RELEASE_ASKED,
    "Disks erased": EventType.ERASED,
    "Release scripts executed successfully.": EventType.ERASED,
    "User marking node broken": EventType.MARKED_BROKEN,
}
_CHANGE = re.compile(r"From '(.*)' to '(.*)'")
_AUTHOR = re.compile(r"^\([^)]*\)( - |$)")
_NO_PAGING = "MAAS sent the same page of events twice, so its log cannot be read in full"


def parse_event(record: Record, redactor: Redactor) -> MaasEvent:
    """One event. Its meaning is read before secrets are redacted, since a password may be any word."""
    if not isinstance(record.get("id"), int):
        raise MaasUnavailable("the reply is not a list of events")
    title, text = text_in(record, "type"), text_in(record, "description")
    kind = _KINDS.get(title, EventType.OTHER)
    change = _CHANGE.match(text) if kind is EventType.STATUS_CHANGED else None
    mark = ""
    if kind is EventType.MARKED_BROKEN:
        text = _AUTHOR.sub("", text)
        mark = AGENT if text.startswith(AGENT) else ""
    return MaasEvent(
        id=record["id"],
        system_id=text_in(record, "node"),
        kind=kind,
        title=title,
        text=mark + redactor.redact(text.removeprefix(mark)),
        before=status_named(change[1]) if change else None,
        after=status_named(change[2]) if change else None,
        created=text_in(record, "created"),
    )


def read_page(transport: Transport, limit: int, query: Fields) -> list[MaasEvent]:
    """Up to `limit` matching events, oldest first: the latest ones, unless the query has `after`."""
    reply = transport.get(path("events"), dict, {"op": "query", "level": "DEBUG", "limit": limit, **query})
    if not isinstance(reply.get("events"), list):
        raise MaasUnavailable("the reply is not a list of events")
    entries = (parse_event(record, transport.redactor) for record in records_in(reply, "events"))
    return sorted(entries, key=lambda entry: entry.id)


def newest_first(transport: Transport, system_id: str) -> Iterator[MaasEvent]:
    """One machine's events, back to its first. A page is fetched only when it is reached."""
    before = None
    while True:
        page = read_page(transport, PAGE, {"id": system_id, "before": before})
        if page and before is not None and page[-1].id >= before:
            raise RequestRejected(_NO_PAGING)
        yield from (entry for entry in reversed(page) if entry.system_id == system_id)
        if len(page) < PAGE:
            return
        before = page[0].id


def after(transport: Transport, event_id: int) -> Iterator[MaasEvent]:
    """The whole site's events after this one, oldest first."""
    # The cursor is our own: MAAS's `next_uri` loses its place on an empty page.
    while True:
        page = read_page(transport, PAGE, {"after": event_id})
        yield from (entry for entry in page if entry.id > event_id)
        if len(page) < PAGE:
            return
        if page[-1].id <= event_id:
            raise RequestRejected(_NO_PAGING)
        event_id = page[-1].id
