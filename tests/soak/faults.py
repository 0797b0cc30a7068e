"""What can go wrong between a run and MAAS, and the transport that makes it so."""

from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from requests.adapters import BaseAdapter

from tests.soak.other_users import USER_ACTIONS

CRASHES = ("kill-after", "kill-before", "ctrl-c-after", "ctrl-c-before")
API_FAULTS = {
    **{fault: {"fault": fault} for fault in ("lost", "truncated", "stall", "reset", "refused")},
    **{str(status): {"fault": status} for status in (409, 429, 500, 502, 503)},
    **{f"{status}-applied": {"fault": status, "applied": True} for status in (500, 504)},
}
HOOK_FAULTS = ("hook-fails", "hook-hangs", "hook-keeps-failing")
MOST_REQUESTS = 3000


class Killed(BaseException):
    """The process is gone. Unlike Ctrl-C, nothing in the product catches this."""


class Endless(BaseException):
    """The run goes round in circles."""


@dataclass(frozen=True)
class Fault:
    """A crash, an API fault, a pause or another user's action, at the `nth` request of a kind.

    The kind is "read", "write" or a call's name; with "after " in front, it is the request that follows one.
    "after confirm" is the request that follows the confirmation of a release. A pause can also be on "journal".
    A hook's name is a kind too, and there a crash comes before or after the hook has had its effect.
    """

    what: str
    on: str = "write"
    nth: int = 1
    target: int | None = None  # the index of the machine that a user acts on; None for the one last written to
    delay: int = 0  # the seconds for which the request is held up before that user acts, or that an outage lasts
    pause: int = 0  # the seconds for which the process is suspended before it has the reply. The user acts meanwhile


def call_name(request):
    """The op, or else what the request does."""
    url = urlsplit(request.url)
    if op := parse_qs(url.query).get("op"):
        return op[0]
    if request.method == "GET":
        return "results" if "/results/" in url.path else "record" if "/machines/" in url.path else "get"
    return {"POST": "create", "PUT": "update", "DELETE": "delete"}[request.method]


def others_may_act_before(request):
    """True if another user may act just before this request. Only allocate and create are conditional writes."""
    if "/tags/" in request.url or "no-such-agent" in request.url:
        return False  # these come between the last read of a machine and the write to it
    return request.method == "GET" or call_name(request) in ("allocate", "create")


class FaultyAdapter(BaseAdapter):
    """One run's connection to the simulator. It injects the faults."""

    def __init__(self, world, job, faults):
        super().__init__()
        self.world, self.job, self.sim, self.inner = world, job, world.sim, world.sim.adapter()
        self.countdown = [[fault.nth, fault] for fault in faults]
        self.requests, self.dead, self.results_unreadable = 0, False, False
        self.previous = ()
        self.failing_hooks = set()

    def close(self):
        self.inner.close()

    def send(self, request, **options):
        try:
            return self._send(request, **options)
        except (Killed, KeyboardInterrupt):
            if request.method != "GET":  # its intent is in the journal
                self.job.started.add(self._named_in(request))
            raise

    def _named_in(self, request):
        text = f"{request.url} {request.body!r}"
        named = (machine for machine in self.sim.site.machines.values() if machine.system_id in text)
        return next(map(self.world.oracle.pillar_name, named), None)

    def _send(self, request, **options):
        self.requests += 1
        if self.dead or self.world.oracle.breaches:
            raise Killed
        if self.requests > MOST_REQUESTS:
            raise Endless
        kinds = ("read" if request.method == "GET" else "write", call_name(request))
        kinds, self.previous = (*kinds, *(f"after {kind}" for kind in self.previous)), kinds
        due = self._due(kinds, others_may_act_before(request))
        self._crash(due, "before")
        self._arm([fault for fault in due if not fault.pause], request)
        self.world.leak_secrets()
        self.sim.job = self.job
        if any(fault.what == "cut-short" for fault in due):  # the connection ends while MAAS waits for the BMC
            options["timeout"] = 1
        try:
            return self.inner.send(request, **options)
        finally:
            self._crash(due, "after")
            self._pause(due, self._named_in(request))

    def journals(self, name):
        """The run is about to store its intent to write to this machine."""
        self._pause(self._due(("journal",), others_may_act=True), name)

    @contextmanager
    def in_hook(self, kind, name):
        """Around one try of a hook. Gives the faults that it has."""
        if self.dead or self.world.oracle.breaches:
            raise Killed
        due = self._due((kind,), others_may_act=True)
        self._crash(due, "before")
        trouble = {fault.what for fault in due if fault.what in HOOK_FAULTS}
        self.failing_hooks.update([(kind, name)] * ("hook-keeps-failing" in trouble))
        yield trouble | {"hook-keeps-failing"} if (kind, name) in self.failing_hooks else trouble
        for fault in due:
            if fault.what in USER_ACTIONS:
                self.world.somebody(fault.what, name if fault.target is None else fault.target)
        self._crash(due, "after")

    def _due(self, kinds, others_may_act):
        due = []
        for entry in list(self.countdown):
            fault = entry[1]
            entry[0] -= fault.on in kinds
            in_time = fault.on in kinds if fault.pause else fault.what not in USER_ACTIONS or others_may_act
            if entry[0] <= 0 and in_time:
                self.countdown.remove(entry)
                due.append(fault)
        return due

    def _crash(self, due, when):
        names = {fault.what for fault in due}
        if f"kill-{when}" in names:
            self.dead = True
            raise Killed
        if f"ctrl-c-{when}" in names:
            raise KeyboardInterrupt

    def _pause(self, due, name):
        for fault in due:
            if fault.pause and fault.what in USER_ACTIONS:
                self.world.somebody(fault.what, name if fault.target is None else fault.target)
            self.world.clock.suspend(fault.pause)

    def _arm(self, due, request):
        once = None
        for fault in due:
            if fault.what in USER_ACTIONS:
                self.world.clock.sleep(fault.delay)
                self.world.somebody(fault.what, fault.target)
            elif fault.what in API_FAULTS:
                once = API_FAULTS[fault.what]
            elif fault.what == "outage":
                self.sim.set_api(outages=[{"start": 0, "end": fault.delay or 45, "fault": "reset"}])
            elif fault.what == "unreadable":
                self.results_unreadable = True
        if self.results_unreadable and call_name(request) == "results":
            once = API_FAULTS["500"]
        if once:
            self.sim.set_api(script=[once | {"nth": 1}])
