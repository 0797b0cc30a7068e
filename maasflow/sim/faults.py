"""Injects API faults, as set in the scenario's `api` section."""

import random
from collections import Counter
from collections.abc import Mapping
from fnmatch import fnmatchcase
from http import HTTPStatus
from typing import Any

from maasflow.sim.exchange import Exchange
from maasflow.sim.http import HTML, TEXT, Reply, conflict
from maasflow.sim.scenario import Api, ScriptedFault, Window
from maasflow.sim.scenario_check import check

# With these faults the request takes effect, and only the reply is lost.
_TAKES_EFFECT = ("lost", "truncated", "stall")


class Faults:
    """Chooses the fault for each request and event. The same seed and requests give the same faults."""

    def __init__(self, api: Api, now: float) -> None:
        self.api = api
        self._since = {"outages": now, "no_rack": now}
        self._matches: Counter[int] = Counter()
        self._seed()

    def _seed(self) -> None:
        self._request_random = random.Random(f"requests {self.api.seed}")
        self._event_random = random.Random(f"events {self.api.seed}")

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

    def no_rack_connected(self, now: float) -> bool:
        """True during a `no_rack` window."""
        return any(self._is_open("no_rack", window, now) for window in self.api.no_rack)

    def event_delay_and_loss(self) -> tuple[float, bool]:
        """The seconds until the next event is visible, and True if a query with `after` never returns it."""
        api, generator = self.api, self._event_random
        late = api.late_events > 0 and generator.random() < api.late_events
        return api.late_by if late else 0, api.lost_events > 0 and generator.random() < api.lost_events

    def pick(self, request: Exchange, url_length: int) -> tuple[str | None, bool]:
        """The fault for a request (None for no fault), and True if the request still takes effect."""
        for outage in self.api.outages:
            if self._is_open("outages", outage, request.at):
                return outage.fault, outage.fault in _TAKES_EFFECT
        if url_length > self.api.max_url:
            return "414", False
        due = [rule for index, rule in enumerate(self.api.script) if self._is_due(index, rule, request)]
        if due:
            return due[0].fault, due[0].applied or due[0].fault in _TAKES_EFFECT
        sample = self._request_random.random()
        for fault, rate in self.api.rates.items():
            sample -= rate
            if sample < 0:
                return fault, fault in _TAKES_EFFECT
        return None, True

    def _is_due(self, index: int, rule: ScriptedFault, request: Exchange) -> bool:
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
