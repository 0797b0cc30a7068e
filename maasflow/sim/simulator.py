"""The simulator's public class: one site, its request log, and its transports."""

import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from email.utils import formatdate
from math import inf
from typing import Any

from maasflow.sim.adapter import Adapter
from maasflow.sim.exchange import Delivery, Exchange, masked
from maasflow.sim.http import API, HTML, Refusal, Reply, Request, as_form, parse_body
from maasflow.sim.machine import Box, Machine
from maasflow.sim.oauth import User, oauth_fields
from maasflow.sim.routes import ROUTER
from maasflow.sim.routing import ANONYMOUS, Call
from maasflow.sim.scenario import Scenario
from maasflow.sim.scenario_check import check
from maasflow.sim.seed import seed_machine
from maasflow.sim.server import Server
from maasflow.sim.site import Site
from maasflow.sim.slots import Slots


class Simulator:
    """A simulated MAAS. Nothing runs in the background: each call first applies the changes due by `now()`."""

    def __init__(
        self,
        scenario: Mapping[str, Any] | None = None,
        *,
        now: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self._now, self._sleep = now, sleep
        self._lock = threading.RLock()
        self.log: list[Exchange] = []
        self.before_request: Callable[[Exchange], object] | None = None
        self._slots = Slots()
        self.site = Site(check(Scenario, scenario), now())
        for hostname, initial in self.site.scenario.machines.items():
            seed_machine(self.site, hostname, initial)

    @contextmanager
    def _current_site(self) -> Iterator[Site]:
        with self._lock:
            now = self._now()
            self._slots.catch_up(now, self.site.catch_up)
            self.site.catch_up(now)
            yield self.site

    @property
    def api_key(self) -> str:
        """The key of the user `admin`."""
        return self.key_for("admin")

    def key_for(self, user: str) -> str:
        """A user's API key. A user that the scenario does not list is created, and is not an admin."""
        with self._lock:
            return self.site.users.named(user).key

    @property
    def writes(self) -> list[Exchange]:
        """The logged requests that asked for a change."""
        return [exchange for exchange in self.log if exchange.is_write]

    @property
    def peak_slots(self) -> int:
        """The most request slots, of 16, that replies waiting for a BMC have held at once."""
        with self._current_site():
            return self._slots.peak

    @property
    def longest_wait(self) -> float:
        """The most seconds that a request has waited for a free slot."""
        with self._current_site() as site:
            return self._slots.longest_wait(site.now)

    def machine(self, hostname: str) -> Machine | None:
        """The live state of a machine, or None if MAAS has none of that name."""
        with self._current_site() as site:
            return site.by_hostname.get(hostname)

    def machines(self) -> list[Machine]:
        """Every machine, oldest first."""
        with self._current_site() as site:
            return list(site.machines.values())

    def box(self, hostname: str) -> Box:
        """The hardware behind a hostname, whether or not MAAS holds a machine for it now."""
        with self._current_site() as site:
            return site.hardware.named(hostname)

    def set_api(self, **faults: Any) -> None:
        """Replace keys of the scenario's `api` section. Windows and `nth` count from now; None resets a key."""
        with self._current_site() as site:
            site.faults.change(faults, site.now)

    def prune_events(self, hostname: str | None = None, keep: int = 0) -> None:
        """Delete all but the newest `keep` events of one machine, or of each, as a site's cleanup job does in SQL."""
        with self._current_site() as site:
            for machine in site.machines.values() if hostname is None else [site.by_hostname[hostname]]:
                for event in machine.events[: -keep or None]:
                    event.visible_from = inf  # an event's id is its place in the site's list

    def adapter(self) -> Adapter:
        """A transport for `requests` that reaches the simulator without a socket."""
        return Adapter(self._answer, self._sleep)

    def serve(self, port: int = 0, *, ssl_context: ssl.SSLContext | None = None) -> Server:
        """A server on loopback, to be used in a `with` block. Raises OSError if the port is taken."""
        return Server(self._answer, self._sleep, port, ssl_context)

    def call(self, user: str, method: str, path: str, op: str | None = None, **fields: Any) -> tuple[int, Any]:
        """Make a request as a user, bypassing the faults and the hook. Returns the status and the parsed body.

        It takes no slot, and returns at once a reply that MAAS would hold for a BMC.
        """
        form = as_form(fields)
        request = Request.parse(method.upper(), path if path.startswith(API) else path.lstrip("/"), form)
        if request.fields is not form:
            request.fields.update(form)
        request = replace(request, op=op or request.op)
        with self._current_site() as site:
            caller = site.users.named(user)
            reply, exchange = self._handle(request, self._describe(request, caller), lambda: caller)
            self.log.append(exchange)
        return reply.status, reply.parsed()

    def _describe(self, request: Request, user: User | None) -> Exchange:
        parts = request.path.split("/")
        system_id = parts[1] if len(parts) > 2 else request.fields.get("system_id", "")
        machine = self.site.machines.get(system_id)
        creating = request.method == "POST" and request.path == "machines/"
        hostname = machine.hostname if machine else request.fields.get("hostname") if creating else None
        name = user.name if user else None
        return Exchange(self.site.now, name, request.method, request.path, request.op, hostname, masked(request.fields))

    def _handle(
        self, request: Request, exchange: Exchange, identify: Callable[[], User | None]
    ) -> tuple[Reply, Exchange]:
        self.site.reply_delay = 0
        rule, args = ROUTER.match(request.path)
        call = Call(self.site, ANONYMOUS, args, request.fields, cost=0.005, origin=request.origin)
        if rule is None and request.path.startswith("/"):
            reply = Reply(404, b"<html><body><h1>Not Found</h1></body></html>\n", HTML)
        elif rule is None:
            reply = Reply(404, f"Unknown API endpoint: {API}{request.path}.".encode())
        else:
            try:
                call.user = identify() or ANONYMOUS
                reply = ROUTER.run(rule, request.method, request.op, call)
            except Refusal as refusal:
                reply = refusal.reply
        return reply, replace(exchange, status=reply.status, records=call.records, cost=call.cost)

    def _answer(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Delivery:
        request = Request.parse(method, target, parse_body(headers.get("content-type", ""), body))
        if "host" in headers:
            request = replace(request, origin=f"{headers.get('x-forwarded-proto', 'http')}://{headers['host']}")
        oauth = oauth_fields(headers.get("authorization", ""))
        if hook := self.before_request:
            with self._current_site() as site:
                coming = self._describe(request, site.users.claimed(oauth))
            hook(coming)
        with self._current_site() as site:
            exchange = self._describe(request, site.users.claimed(oauth))
            fault, reaches_maas = site.faults.pick(exchange, len(target))
            if not reaches_maas:
                return self._deliver(Reply(0), exchange, fault, 0)
            return self._take_slot(request, exchange, oauth, fault)

    @property
    def _date(self) -> float:
        # A client signs with the real time, whatever clock the simulator runs on.
        return time.time() + self.site.faults.api.clock_skew

    def _take_slot(self, request: Request, exchange: Exchange, oauth: dict[str, str], fault: str | None) -> Delivery:
        """Handle a request as soon as a slot is free, even if its client has given up by then."""
        site, date = self.site, self._date
        handled: list[tuple[float, Delivery]] = []

        def handle() -> None:
            reply, done = self._handle(request, replace(exchange, at=site.now), lambda: site.users.verify(oauth, date))
            if site.reply_delay:
                self._slots.hold(site.now + site.reply_delay)
            handled.append((site.now, self._deliver(reply, done, fault, site.reply_delay)))

        def progress() -> Delivery:
            if not handled:
                return Delivery(Reply(0), self._slots.next_free - site.now, None, "", resume)
            at, delivery = handled[0]
            return replace(delivery, delay=max(delivery.delay - (site.now - at), 0))

        def resume() -> Delivery:
            with self._current_site():
                return progress()

        self._slots.run(site.now, handle)
        return progress()

    def _deliver(self, reply: Reply, exchange: Exchange, fault: str | None, held: float) -> Delivery:
        api = self.site.faults.api
        if fault and fault.isdigit():
            reply = self.site.faults.error_page(int(fault))
        self.log.append(replace(exchange, status=reply.status, fault=fault) if fault else exchange)
        delay = held + api.latency + (exchange.cost if api.charge else 0)
        return Delivery(reply, delay, fault, formatdate(self._date, usegmt=True))
