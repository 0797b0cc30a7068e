"""Limits the writes that MAAS holds until a BMC answers. Each takes up one of the region's request slots."""

import threading
from collections import deque

from maasflow.engine.machine_run import MachineRun

#: Half of the 16 that a default region has, and shares with the machines that it is installing.
MOST_SLOTS = 8
#: For machines whose BMC has failed before, so that the others always find a slot soon.
MOST_FOR_FAILED_BMCS = 4


class BmcSlots:
    """Which machines have such a write under way, and which wait to send one. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: dict[MachineRun, bool] = {}  # True if its BMC had failed before
        self._waiting = deque[MachineRun](), deque[MachineRun](), deque[MachineRun]()  # by `_rank`

    def __len__(self) -> int:
        return len(self._held)

    def __contains__(self, run: MachineRun) -> bool:
        return run in self._held

    def take(self, run: MachineRun) -> bool:
        """True if the machine has a slot now. It gets none ahead of those of its rank that wait."""
        with self._lock:
            failed = run.bmc_has_failed
            if run not in self._held and self._has_room(failed) and not any(self._waiting[: _rank(run) + 1]):
                self._held[run] = failed
            return run in self._held

    def enqueue(self, run: MachineRun) -> None:
        """Have `next_in_queue` give the machine a slot when its turn comes."""
        with self._lock:
            self._waiting[_rank(run)].append(run)

    def next_in_queue(self) -> MachineRun | None:
        """Give a free slot to the first machine that waits, and return that one."""
        with self._lock:
            for failed, queue in zip((False, False, True), self._waiting, strict=True):
                if queue and self._has_room(failed):
                    self._held[queue[0]] = failed
                    return queue.popleft()
        return None

    def update(self, run: MachineRun, now: float) -> None:
        """Free the machine's slot, unless MAAS may still be working on a write whose reply was lost."""
        with self._lock:
            if run.may_hold_slot(now):
                self._held.setdefault(run, run.bmc_has_failed)
            else:
                self._held.pop(run, None)

    def _has_room(self, failed: bool) -> bool:
        return len(self._held) < MOST_SLOTS and not (failed and sum(self._held.values()) >= MOST_FOR_FAILED_BMCS)


def _rank(run: MachineRun) -> int:
    """Machines in recovery go first, and those whose BMC has failed go last."""
    return 2 if run.bmc_has_failed else 0 if run.is_behind else 1
