"""The typed calls that a run makes to MAAS."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import nullcontext, suppress

from requests.adapters import BaseAdapter

from maasflow.maas import events, operations, script_results
from maasflow.maas.credentials import Credentials
from maasflow.maas.features import features_of, release_form
from maasflow.maas.network import NetworkWriter
from maasflow.maas.parse import parameter_text, parse_machine, parse_power, text_in
from maasflow.maas.responses import NotFound
from maasflow.maas.storage import StorageWriter, with_cache_modes
from maasflow.maas.transport import Fields, Transport, encode, path
from maasflow.model.actions import BMC_TIMEOUT, Action, Allocate, Create, NetworkChange, Release, StorageChange
from maasflow.model.errors import ApiError, PowerFailed, RequestRejected, TransientError
from maasflow.model.observed import AGENT, Claim, EventType, FailureDetails, Features, MaasEvent, MaasInfo, Machine
from maasflow.model.secret import Secret
from maasflow.model.spec import Power
from maasflow.model.status import BEFORE_READY, Status

_QUERY_BYTES = 3500  # proxies refuse URLs from 4 KB on
_RECORDS = 200  # in one reply, at 23 KB each
_RECENT_EVENTS = 10
_NOBODY = f"{AGENT}-no-such-agent"
#: In these a machine seldom has an agent name.
_UNCLAIMED = BEFORE_READY | {Status.READY, Status.BROKEN}
#: All that a reply says of a failed power command. It may have been a refused login.
_POWER_FAULT = re.compile(
    r"ExitError|exit status \d|activity\b.{0,40}(failed|time)|can access the BMC"
    r"|invalid transition: disk erasing ->",  # MAAS's own rules stop it from undoing an erasure that never started
    re.IGNORECASE,
)
_NO_CLAIMS = "claims cannot be told apart, so a machine that another tool holds would look like ours"

_SELECTORS: dict[str, Callable[[Machine], Iterable[str]]] = {
    "hostname": lambda machine: [machine.hostname],
    "mac_address": lambda machine: machine.macs,
    "id": lambda machine: [machine.system_id],
}


class Maas:
    """One MAAS. Thread-safe. A call that fails raises an ApiError or MaasUnusable."""

    def __init__(self, transport: Transport, auth_tries: int) -> None:
        self.transport = transport
        self.urls = transport.urls
        self._auth_tries = auth_tries
        self._features: Features | None = None  # read once, at first contact
        self._erases: bool | None = None
        self._filters_by_status = True
        self._filters_by_agent = False  # True once MAAS has been seen to apply the filter
        self._last_claims: dict[str, Claim] = {}  # by system id; it only says which filter to try first

    def __enter__(self) -> Maas:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drop the connections. A call that another thread is waiting on raises MaasUnavailable at once."""
        self.transport.close()

    @property
    def requests(self) -> int:
        """HTTP requests sent so far, retries included."""
        return self.transport.requests

    def add_secrets(self, texts: Iterable[str | Secret]) -> None:
        """Redact these texts from every later message, event and script output of MAAS."""
        self.transport.redactor.add(texts)

    def site(self) -> MaasInfo:
        """Make first contact, and learn who we are, what this version does, and whether a release erases disks."""
        user = self.transport.first_contact(self._auth_tries)
        erases = self.erases_on_release()
        self._features = self._features or self._read_features()
        return MaasInfo(str(user["username"]), bool(user.get("is_superuser")), erases, features=self._features)

    def _read_features(self) -> Features:
        try:
            return features_of(text_in(self.transport.get(path("version"), dict), "version"))
        except ApiError:
            return features_of("")

    def erases_on_release(self) -> bool | None:
        """True if MAAS erases every disk on release; None if that setting cannot be read now."""
        try:
            query = {"op": "get_config", "name": "enable_disk_erasing_on_release"}
            self._erases = self.transport.get(path("maas"), object, query) is not False
        except ApiError:
            self._erases = None
        return self._erases

    def find(
        self,
        *,
        hostnames: Iterable[str] = (),
        macs: Iterable[str] = (),
        ids: Iterable[str] = (),
        not_status: Collection[Status] = (),
    ) -> list[Machine]:
        """The machines with any of these hostnames, or MACs, or ids. No selector matches no machine."""
        given = {"hostname": list(hostnames), "mac_address": [mac.lower() for mac in macs], "id": list(ids)}
        chosen = {field: dict.fromkeys(filter(None, values)) for field, values in given.items() if values}
        if len(chosen) > 1:
            raise ValueError("MAAS gives only machines that match every selector: ask for one at a time")
        return list(
            {
                machine.system_id: machine
                for field, wanted in chosen.items()
                for chunk in _chunks(field, wanted)
                for machine in self._list_except({field: chunk}, not_status)
                if machine.status not in not_status and any(value in wanted for value in _SELECTORS[field](machine))
            }.values()
        )

    def everything(self) -> list[Machine]:
        """Every machine that our user may see. On a large site this is MAAS's most expensive read."""
        return self._list({})

    def all_power(self, of: str = "machines") -> dict[str, dict[str, str]]:
        """The power parameters of all "machines" or "rackcontrollers" by system id, with credentials. For admins."""
        reply = self.transport.get(path(of), dict, {"op": "power_parameters"})
        return {
            system_id: {name: parameter_text(value) for name, value in held.items() if value is not None}
            for system_id, held in reply.items()
            if isinstance(held, dict)
        }

    def _list_except(self, query: Fields, statuses: Collection[Status]) -> list[Machine]:
        names = sorted(status.name.lower() for status in statuses if status is not Status.UNKNOWN)
        if not names or not self._filters_by_status:
            return self._list(query)
        try:
            return self._list({**query, "not_status": names})
        except RequestRejected:
            machines = self._list(query)
            self._filters_by_status = False
            return machines

    def _list(self, query: Fields) -> list[Machine]:
        records = self.transport.get(path("machines"), list, query)
        return [self._parse(record) for record in records]

    def _parse(self, record: object) -> Machine:
        machine = parse_machine(record, self.transport.redactor)
        # Storage is compared only in these statuses. In any other, no request may come between a read and its write.
        if machine.status in (Status.READY, Status.DEPLOYED):
            with suppress(NotFound):
                return with_cache_modes(self.transport, machine)
        return machine

    def read(self, system_id: str) -> Machine | None:
        """One machine, or None if it has been deleted."""
        try:
            return self._parse(self.transport.get(path("machines", system_id), dict))
        except NotFound:
            return None

    def read_claim(self, system_id: str, last_seen: Status = Status.ALLOCATED) -> tuple[Machine | None, Claim]:
        """One machine, and which tool allocated it. No record has `agent_name`: it can only be filtered on."""
        # Probe first, so that the probe's retries cannot come between reading the record and a write based on it.
        if not self._filters_by_agent and self._held_by(system_id, _NOBODY):
            raise RequestRejected(f"This MAAS ignores the agent_name filter: {_NO_CLAIMS}")
        likely = Claim.NONE if last_seen in _UNCLAIMED else self._last_claims.get(system_id, Claim.OURS)
        guesses = ((AGENT, Claim.OURS), ("", Claim.NONE))
        for agent, claim in reversed(guesses) if likely is Claim.NONE else guesses:
            if machine := self._held_by(system_id, agent):
                self._filters_by_agent = True  # only a machine that exists can show that
                self._last_claims[system_id] = claim
                return machine, claim
        if machine := self.read(system_id):
            self._filters_by_agent = True
        return machine, Claim.OTHER if machine else Claim.NONE

    def _held_by(self, system_id: str, agent: str) -> Machine | None:
        try:
            machines = self._list({"id": system_id, "agent_name": agent})
        except RequestRejected as refusal:
            raise RequestRejected(f"This MAAS refuses the agent_name filter ({refusal}): {_NO_CLAIMS}") from None
        return next((machine for machine in machines if machine.system_id == system_id), None)

    def log(self, system_id: str, since: int | None = None) -> tuple[MaasEvent, ...]:
        """A machine's events, newest first, back to its last deployment or release, and at least to event `since`."""
        entries, far_enough = [], False
        for entry in events.newest_first(self.transport, system_id):
            entries.append(entry)
            far_enough |= entry.kind in (EventType.DEPLOYED, EventType.RELEASE_ASKED)
            if far_enough and (since is None or entry.id <= since):
                break
        return tuple(entries)

    def evidence(self, machine: Machine) -> FailureDetails:
        """The failed scripts and the events of the machine's latest attempt."""
        return script_results.gather(self.transport, machine)

    def tests_run(self, machine: Machine) -> frozenset[str]:
        """The tests that have come to an end since the machine's last commissioning began."""
        return script_results.tests_run(self.transport, machine.system_id)

    def power(self, machine: Machine) -> Power:
        """A machine's power settings. Its credentials are Secrets, apart from the parameters."""
        parameters = self.transport.get(path("machines", machine.system_id), dict, {"op": "power_parameters"})
        return parse_power(machine.power_type, parameters, self.transport.redactor)

    def has_moved(self, machine: Machine, since: int) -> bool:
        """True if the machine's status or hostname may have changed after the event with id `since`."""
        # A rename leaves no event, but the filter goes by the present hostname.
        latest = events.read_page(
            self.transport, _RECENT_EVENTS, {"id": machine.system_id, "hostname": machine.hostname}
        )
        news = [entry for entry in latest if entry.id > since]
        return not latest or len(news) == _RECENT_EVENTS or any(e.kind is EventType.STATUS_CHANGED for e in news)

    def config_writer(self, machine: Machine) -> Callable[[Action], None]:
        """A function that sends network and storage changes, in order. They must have been planned from `machine`."""
        network, storage = NetworkWriter(self.transport, machine), StorageWriter(self.transport, machine)

        def send(change: Action) -> None:
            if isinstance(change, NetworkChange):
                return network.send(change)
            assert isinstance(change, StorageChange)
            return storage.send(change)

        return send

    def newest_event(self) -> int:
        """The id of the site's latest event; 0 when there is none."""
        return max((entry.id for entry in events.read_page(self.transport, 1, {})), default=0)

    def events_after(self, event_id: int) -> tuple[MaasEvent, ...]:
        """The whole site's events after this one, oldest first."""
        return tuple(events.after(self.transport, event_id))

    def perform(self, action: Action, system_id: str | None) -> Machine | None:
        """Send a write once. Returns the machine's record, or None if the reply has none."""
        if not system_id and not isinstance(action, Create):  # an allocate without one would take any machine
            raise ValueError(f"{action.name} needs a machine's system id")
        if isinstance(action, Allocate):
            self._last_claims.pop(system_id or "", None)
        held = action.waits_for_bmc(self._features or Features())
        try:
            with self.transport.read_timeout(BMC_TIMEOUT) if held else nullcontext():
                return self._send(action, system_id or "")
        except TransientError as error:
            raise (PowerFailed(str(error)) if _POWER_FAULT.search(str(error)) else error) from None

    def _send(self, action: Action, system_id: str) -> Machine | None:
        if isinstance(action, Release):
            form = release_form(action, self._features or Features(), self._erases)
            return operations.operate(self.transport, system_id, "release", form)
        return operations.send(action, self.transport, system_id)


def connect(
    credentials: Credentials,
    *,
    auth_tries: int = 7,
    sleep: Callable[[float], object] = time.sleep,
    now: Callable[[], float] = time.monotonic,
    adapter: BaseAdapter | None = None,
    trust_env: bool = True,
) -> Maas:
    """Make a client, without sending anything. All waits use `sleep`; an `adapter` replaces the network."""
    return Maas(Transport(credentials, sleep, now, adapter, trust_env), auth_tries)


def _chunks(field: str, values: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    size = 0
    for value in values:
        cost = len(encode({field: value})) + 1
        if chunk and (size + cost > _QUERY_BYTES or len(chunk) == _RECORDS):
            yield chunk
            chunk, size = [], 0
        chunk.append(value)
        size += cost
    if chunk:
        yield chunk
