"""What can go wrong between a run and MAAS, and the transport that makes it so."""

from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from requests.adapters import BaseAdapter

from tests.soak.people import DEEDS

CRASHES = ("kill-after", "kill-before", "ctrl-c-after", "ctrl-c-before")
API_FAULTS = {
    **{fault: {"fault": fault} for fault in ("lost", "truncated", "stall", "reset", "refused")},
    **{str(status): {"fault": status} for status in (409, 429, 500, 502, 503)},
    **{f"{status}-applied": {"fault": status, "applied": True} for status in (500, 504)},
}
MOST_REQUESTS = 3000


class Killed(BaseException):
    """The process is gone. Unlike Ctrl-C, nothing in the product catches this."""


class Endless(BaseException):
    """The run goes round in circles."""


@dataclass(frozen=True)
class Trouble:
    """A crash, an API fault or somebody's deed, at the `nth` request of a kind.

    The kind is "read", "write" or a call's name; with "after " in front, it is the request that follows one.
    """

    what: str
    on: str = "write"
    nth: int = 1
    box: int | None = None  # which box a deed is done to, counted round; None for the one that we last wrote to


def call_name(request):
    """The op, or else what the request does."""
    url = urlsplit(request.url)
    if op := parse_qs(url.query).get("op"):
        return op[0]
    if request.method == "GET":
        return "results" if "/results/" in url.path else "read"
    return {"POST": "create", "PUT": "update", "DELETE": "delete"}[request.method]


def leaves_room(request):
    """Whether somebody may act just before this request. MAAS has no conditional write but allocate and create."""
    if "/tags/" in request.url or "no-such-agent" in request.url:
        return False  # these come between the last read of a machine and the write to it
    return request.method == "GET" or call_name(request) in ("allocate", "create")


class Wire(BaseAdapter):
    """The way from one run to the simulator. The oracle sees every request that goes over it."""

    def __init__(self, night, troubles):
        super().__init__()
        self.night, self.sim, self.inner = night, night.sim, night.sim.adapter()
        self.countdown = [[trouble.nth, trouble] for trouble in troubles]
        self.requests, self.dead, self.results_unreadable = 0, False, False
        self.previous = ()

    def close(self):
        self.inner.close()

    def send(self, request, **options):
        self.requests += 1
        if self.dead or self.night.oracle.breaches:
            raise Killed
        if self.requests > MOST_REQUESTS:
            raise Endless
        due = self._due(request)
        self._crash(due, "before")
        self._arm(due, request)
        self.night.leak_secrets()
        site = self.sim.site
        site.catch_up(self.night.clock.now())
        logged, before = len(self.sim.log), (len(site.events), len(site.machines))
        try:
            return self.inner.send(request, **options)
        finally:
            exchange = self.sim.log[logged]
            # An error page hides MAAS's own reply. A power-on that it refused leaves events too.
            moved = before != (len(site.events), len(site.machines))
            reverted = any("reverting" in event.description for event in site.events[before[0] :])
            self.night.oracle.answered(exchange, applied=bool(exchange.fault) and moved and not reverted)
            if site.faults.api.script:
                self.sim.set_api(script=None)
            self._crash(due, "after")

    def _due(self, request):
        kinds = ("read" if request.method == "GET" else "write", call_name(request))
        kinds, self.previous = (*kinds, *(f"after {kind}" for kind in self.previous)), kinds
        due = []
        for entry in list(self.countdown):
            trouble = entry[1]
            entry[0] -= trouble.on in kinds
            if entry[0] <= 0 and (trouble.what not in DEEDS or leaves_room(request)):
                self.countdown.remove(entry)
                due.append(trouble)
        return due

    def _crash(self, due, when):
        names = {trouble.what for trouble in due}
        if f"kill-{when}" in names:
            self.dead = True
            raise Killed
        if f"ctrl-c-{when}" in names:
            raise KeyboardInterrupt

    def _arm(self, due, request):
        for trouble in due:
            if trouble.what in DEEDS:
                self.night.somebody(trouble.what, trouble.box)
            elif trouble.what in API_FAULTS:
                self.sim.set_api(script=[API_FAULTS[trouble.what]])
            elif trouble.what == "outage":
                self.sim.set_api(outages=[{"start": 0, "end": 45, "fault": "reset"}])
            elif trouble.what == "unreadable":
                self.results_unreadable = True
        if self.results_unreadable and call_name(request) == "results":
            self.sim.set_api(script=[API_FAULTS["500"]])
