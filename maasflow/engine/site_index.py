"""Finds the servers that have a serial number or a BMC. MAAS can filter by neither, so a run keeps an index."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from maasflow.engine.clock import Clock
from maasflow.maas import Maas
from maasflow.model.identity import bmc_key, serial_key
from maasflow.model.observed import Machine, ServerMatches
from maasflow.model.spec import MachineSpec

#: For how many seconds one list of MAAS's BMCs serves. Machines that are created together share it.
MAX_AGE = 60.0


class SiteIndex:
    """The system ids by BMC and by serial number, shared by a run's workers. The records are always read anew."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._read_at = -math.inf
        self._ids: set[str] = set()
        self._by_bmc: dict[str | None, list[str]] = {}
        self._by_serial: dict[str | None, set[str]] = defaultdict(set)
        self._racks: dict[str | None, str] = {}
        self._serials_read: set[str] = set()

    def matches(self, maas: Maas, clock: Clock, spec: MachineSpec, own: Machine | None) -> ServerMatches:
        """The machines with the spec's BMC or serial. For one that has its `own` record, only others with its BMC."""
        serial = None if own else serial_key(spec.serial)
        with self._locked(clock):
            if clock.now() - self._read_at > MAX_AGE:
                self._read_bmcs(maas, clock.now())
            if serial:
                self._read_serials(maas)
            with_bmc = set(self._by_bmc.get(spec.bmc, ()) if spec.bmc else ()) - {own.system_id if own else ""}
            ids = with_bmc | (self._by_serial[serial] if serial else set())
        found = maas.find(ids=sorted(ids))
        return ServerMatches(
            tuple(machine for machine in found if machine.system_id in with_bmc),
            tuple(machine for machine in found if serial and serial_key(machine.hardware.serial) == serial),
            self._racks.get(spec.bmc) if spec.bmc else None,
        )

    @contextmanager
    def _locked(self, clock: Clock) -> Iterator[None]:
        while not self._lock.acquire(blocking=False):  # a virtual clock stands still while a thread blocks
            clock.sleep(0.1)
        try:
            yield
        finally:
            self._lock.release()

    def _read_bmcs(self, maas: Maas, now: float) -> None:
        power, racks = maas.all_power(), maas.all_power("rackcontrollers")
        self._racks = {bmc_key(held.get("power_address", "")): system_id for system_id, held in racks.items()}
        self._by_bmc = defaultdict(list)
        for system_id, parameters in power.items():
            self._by_bmc[bmc_key(parameters.get("power_address", ""))].append(system_id)
        self._ids, self._read_at = set(power), now

    def _read_serials(self, maas: Maas) -> None:
        """Each record is read once. One that has no serial yet is still found by its BMC."""
        for machine in maas.find(ids=sorted(self._ids - self._serials_read)):
            self._by_serial[serial_key(machine.hardware.serial)].add(machine.system_id)
        self._serials_read |= self._ids
