"""Shows the progress of another process's run, from what that writes to the journal."""

from collections.abc import Callable
from math import inf
from time import monotonic, sleep

from maasflow.cli.terminal import Terminal
from maasflow.model.events import Changed, Looked, Started
from maasflow.model.result import MachineResult, Outcome, Result

_SECONDS_BETWEEN_READS = 1.0


def follow_run(terminal: Terminal, result: Result, read: Callable[[], Result]) -> Result:
    """Show each change until the run ends or is killed, and return its result."""
    shown: dict[str, MachineResult] = {}
    with terminal.listening() as show:
        if terminal.is_live:  # a log would give the number of attempts, which the journal does not have
            show(Started(result.started, result.goal, tuple(result.machines), 0))
        took = 0.0
        while True:
            for name, machine in result.machines.items():
                if shown.get(name) != machine and (machine.timeline or not machine.under_way):
                    show(_change(name, machine, terminal.now()))
                    shown[name] = machine
            if not result.under_way:
                return result
            show(Looked(terminal.now(), result.requests))
            sleep(max(_SECONDS_BETWEEN_READS, 10 * took))  # a large journal must not take the run's CPU
            began = monotonic()
            result, took = read(), monotonic() - began


def _change(name: str, machine: MachineResult, now: float) -> Changed:
    recovering = f"recoveries: {', '.join(machine.recoveries)}" if machine.recoveries else ""
    return Changed(
        now,
        name,
        machine.status,
        machine.reason or recovering,
        troubled=bool(machine.recoveries or machine.failures),
        deadline=None if machine.outcome is Outcome.QUEUED else inf,  # the journal has no deadlines
        outcome=None if machine.under_way else machine.outcome,
    )
