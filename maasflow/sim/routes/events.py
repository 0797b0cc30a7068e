"""Events and script results."""

import heapq
import re
import time
from collections.abc import Iterator
from itertools import islice
from urllib.parse import urlencode

from maasflow.sim.http import API, Record, Refusal, Reply, not_found
from maasflow.sim.machine import Event
from maasflow.sim.routes.listing import select
from maasflow.sim.routing import ROUTER, Call
from maasflow.sim.scripts import Kind, ResultSet, result_set_record

MAX_EVENTS = 1000
_LEVELS = {"AUDIT": 0, "DEBUG": 10, "INFO": 20, "WARNING": 30, "ERROR": 40, "CRITICAL": 50}
_KINDS = {word: kind for kind in Kind for word in (kind.name.lower(), str(kind.value))}
_MACHINE_FILTERS = ("id", "hostname", "mac_address", "zone", "agent_name")


def _number(call: Call, name: str) -> int | None:
    if name not in call.fields:
        return None
    if not re.fullmatch(r"-?[0-9]{1,18}", call.text(name)):
        raise Refusal(400, f"Invalid {name}: Please enter an integer value")
    return int(call.text(name))


def _walk(call: Call, after: int | None, before: int | None) -> Iterator[Event]:
    """Events starting at the cursor: oldest first for `after`, otherwise newest first."""
    feed = call.site.events
    low, high = max(after or 0, 0), len(feed) if before is None else min(before - 1, len(feed))
    filters = {name: call.fields.getlist(name) for name in _MACHINE_FILTERS if name in call.fields}
    if filters:
        lists = [machine.events if after is not None else reversed(machine.events) for machine in select(call, filters)]
        merged = heapq.merge(*lists, key=lambda event: event.id, reverse=after is None)
        return (event for event in merged if low < event.id <= high)
    # An event's id is its place in the feed, counted from 1.
    places = range(low, high) if after is not None else range(high - 1, -1, -1)
    return (feed[place] for place in places)


def _event_record(event: Event) -> Record:
    return {
        "username": event.username,
        "node": event.machine.system_id,
        "hostname": event.machine.hostname,
        "id": event.id,
        "level": event.level,
        "created": time.strftime("%a, %d %b. %Y %H:%M:%S", time.gmtime(event.created)),
        "type": event.type,
        "description": event.description,
    }


@ROUTER.add("GET", "events/", "query", cost=0.008)
def query_events(call: Call) -> Record:
    """A page of events, newest first."""
    site, level = call.site, call.text("level", "INFO")
    after, before, limit = (_number(call, name) for name in ("after", "before", "limit"))
    limit = 100 if limit is None else max(limit, 1)
    if limit > MAX_EVENTS:
        raise Refusal(400, f"Requested number of events {limit} is greater than limit: {MAX_EVENTS}")
    if level not in _LEVELS:
        raise Refusal(400, f"Unrecognised log level: {level}")
    if after is not None and before is not None:
        raise Refusal(400, "There is undetermined behaviour when both `after` and `before` are specified.")
    shown = (
        event
        for event in _walk(call, after, before)
        if (event.level == level if level == "AUDIT" else _LEVELS[event.level] >= _LEVELS[level])
        and event.machine.system_id in site.machines
        and call.can_see(event.machine)
        and event.visible_from <= site.now
        and not (event.missed_by_cursors and after is not None)
    )
    events = sorted(islice(shown, limit), key=lambda event: -event.id)
    call.cost += 0.0001 * len(events)
    kept = [(name, value) for name, value in call.fields.items(multi=True) if name not in ("op", "after", "before")]
    base = f"{API}events/?{urlencode([('op', 'query'), *kept])}"
    if events:
        onwards, back = f"{base}&after={events[0].id}", f"{base}&before={events[-1].id}"
        return {"count": len(events), "events": [*map(_event_record, events)], "next_uri": onwards, "prev_uri": back}
    # As in MAAS, the next link of an empty page has no cursor.
    return {
        "count": 0,
        "events": [],
        "next_uri": base,
        "prev_uri": None if after is None else f"{base}&before={after + 1}",
    }


def _results_record(call: Call, results: ResultSet) -> Record:
    only = [word for word in call.text("filters").split(",") if word]
    # Any value asks for the output, even "false".
    return result_set_record(results, call.args["system_id"], only, bool(call.text("include_output")))


@ROUTER.add("GET", "nodes/<system_id>/results/", cost=0.05)
def list_results(call: Call) -> list[Record]:
    """Every set of results, those of earlier tries too."""
    machine, word = call.machine(kind="Node"), call.text("type").lower()
    if word and word not in _KINDS:
        raise Refusal(400, "Result type must be commissioning, testing, or installation.")
    return [_results_record(call, results) for results in machine.results if not word or results.kind is _KINDS[word]]


def _named_results(call: Call) -> ResultSet:
    machine, name = call.machine(kind="Node"), call.args["name"]
    named = {f"current-{kind.name.lower()}": results for kind, results in machine.current.items()}
    named |= {str(results.id): results for results in machine.results}
    if name in named:
        return named[name]
    if name.isdigit():
        raise not_found("ScriptSet")
    if call.site.version >= (3, 6) and name in (f"current-{kind.name.lower()}" for kind in Kind):
        raise Refusal(400, f"No {name.replace('-', ' ')} script set exists for this node.")
    choices = "current-commissioning, current-testing, current-installation, or the id number of a specific result"
    raise Refusal(400, f'Unknown id "{name}" must be {choices}.')


@ROUTER.add("GET", "nodes/<system_id>/results/<name>/", cost=0.03)
def read_results(call: Call) -> Record:
    """One set of results."""
    return _results_record(call, _named_results(call))


@ROUTER.add("GET", "nodes/<system_id>/results/<name>/", "download", cost=0.03)
def download_results(call: Call) -> Reply:
    """The output of one set, as text."""
    return Reply(200, "".join(result.output for result in _named_results(call).results).encode())
