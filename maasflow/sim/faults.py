"""Decides what goes wrong between a client and MAAS, from the scenario's `api` section."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Mapping
from fnmatch import fnmatchcase
from http import HTTPStatus
from typing import Any

from maasflow.sim.exchange import Exchange
from maasflow.sim.scenario import Api, Scripted, Window
from maasflow.sim.scenario_check import check
from maasflow.sim.wire import HTML, TEXT, Reply, conflict

# With these, MAAS has done the work by the time that the reply goes astray.
_AFTER_THE_WORK = ("lost", "truncated", "stall")


class Faults:
    """The `api` section at work. The same seed and the same requests give the same faults."""

    def __init__(self, api: Api, now: float) -> None:
        self.api = api
        self._since = {"outages": now, "no_rack": now}
        self._matches: Counter[int] = Counter()
        self._seed()

    def _seed(self) -> None:
        self._request_dice = random.Random(f"requests {self.api.seed}")
        self._event_dice = random.Random(f"events {self.api.seed}")

    def change(self, changes: Mapping[str, Any], now: float) -> None:
        """Replace some keys. Their windows and counts start from now."""
        given = check(Api, changes, lambda _: "api")
        self.api = self.api.model_copy(update={key: getattr(given, key) for key in changes})
        self._since |= dict.fromkeys(changes, now)
        if "script" in changes:
            self._matches.clear()
        if "seed" in changes:
            self._seed()

    def _is_open(self, key: str, window: Window, now: float) -> bool:
        return window.start <= now - self._since[key] < window.end

    def rack_is_away(self, now: float) -> bool:
        """Whether no rack controller is connected."""
        return any(self._is_open("no_rack", window, now) for window in self.api.no_rack)

    def event_fate(self) -> tuple[float, bool]:
        """How late the next event shows, and whether a cursor misses it for good."""
        api, dice = self.api, self._event_dice
        late = api.late_events > 0 and dice.random() < api.late_events
        return api.late_by if late else 0, api.lost_events > 0 and dice.random() < api.lost_events

    def pick(self, request: Exchange, url_length: int) -> tuple[str | None, bool]:
        """The fault that a request meets, if any, and whether MAAS still does the work."""
        for outage in self.api.outages:
            if self._is_open("outages", outage, request.at):
                return outage.fault, outage.fault in _AFTER_THE_WORK
        if url_length > self.api.max_url:
            return "414", False
        due = [rule for index, rule in enumerate(self.api.script) if self._is_due(index, rule, request)]
        if due:
            return due[0].fault, due[0].applied or due[0].fault in _AFTER_THE_WORK
        throw = self._request_dice.random()
        for fault, rate in self.api.rates.items():
            throw -= rate
            if throw < 0:
                return fault, fault in _AFTER_THE_WORK
        return None, True

    def _is_due(self, index: int, rule: Scripted, request: Exchange) -> bool:
        wanted = (
            (rule.method and rule.method.upper(), request.method),
            (rule.path, request.path),
            (rule.op, request.action),
            (rule.hostname, request.hostname),
        )
        if not all(glob is None or fnmatchcase(value or "", glob) for glob, value in wanted):
            return False
        self._matches[index] += 1
        return not rule.nth or self._matches[index] in rule.nth

    def error_page(self, status: int) -> Reply:
        """The reply for a fault that is an HTTP status."""
        if status == 409:
            return conflict()
        title = f"{status} {HTTPStatus(status).phrase}"
        headers = {"Retry-After": "1"} if status in (429, 503) else {}
        if self.api.errors_from == "maas" and status != 414:
            return Reply(status, HTTPStatus(status).phrase.encode(), TEXT, headers)
        page = f"<html>\r\n<head><title>{title}</title></head>\r\n<body><h1>{title}</h1><hr>nginx</body>\r\n</html>\r\n"
        return Reply(status, page.encode(), HTML, headers)
