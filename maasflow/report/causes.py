"""Groups the machines that did not reach the goal by cause."""

from collections import defaultdict
from dataclasses import dataclass

from maasflow.model.failure import Cause, Failure
from maasflow.model.result import MachineResult, Result


@dataclass(frozen=True)
class CauseGroup:
    """The machines that failed with one cause."""

    cause: Cause
    machines: dict[str, MachineResult]

    @property
    def example(self) -> tuple[str, Failure] | None:
        """A machine and its latest failure of this cause with a log, else with a script name. None if none has."""
        failures = [
            (name, failure)
            for name, machine in self.machines.items()
            for failure in reversed(machine.failures)
            if failure.cause.key == self.cause.key and (failure.excerpt.strip() or failure.script)
            if not is_hook_output(machine, failure)
        ]
        return min(failures, key=lambda each: not each[1].excerpt.strip(), default=None)


def by_cause(result: Result) -> list[CauseGroup]:
    """The largest group first. A machine with no cause, such as a blocked one, is in none."""
    causes: dict[str, Cause] = {}
    groups: dict[str, dict[str, MachineResult]] = defaultdict(dict)
    for name, machine in result.machines.items():
        if machine.cause and not machine.ok:
            # A title that names two causes is true of every machine in the group.
            if machine.cause.key not in causes or machine.cause.alternative:
                causes[machine.cause.key] = machine.cause
            groups[machine.cause.key][name] = machine
    return sorted(
        (CauseGroup(causes[key], group) for key, group in groups.items()), key=lambda each: -len(each.machines)
    )


def further_advice(machine: MachineResult) -> str:
    """The machine's advice, without the part that its cause already gives."""
    return (machine.advice or "").replace(machine.cause.check if machine.cause else "", "").strip()


def is_hook_output(machine: MachineResult, failure: Failure) -> bool:
    """True if the failure's excerpt is shown with the machine's hooks already."""
    return any(failure.script == f"{each.hook} hook" and failure.excerpt == each.output for each in machine.hooks)


def short_excerpt(failure: Failure, count: int = 8) -> str:
    """The lines of a failure's log that show its error, or else the last ones."""
    lines = failure.excerpt.rstrip().split("\n")
    return "\n".join(lines[:count] if failure.excerpt_at_error else lines[-count:])
