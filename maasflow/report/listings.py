"""What `status` and `check` show to people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from maasflow.model.errors import Problem
from maasflow.model.observed import Machine
from maasflow.model.spec import Fleet, Power
from maasflow.model.status import FAILED, Status
from maasflow.model.text import counted
from maasflow.report.lines import ABSENT, Line, Tone, one_line, table


def problem_lines(errors: Iterable[Problem] = (), warnings: Iterable[Problem] = ()) -> list[Line]:
    """Each warning and then each error, with its place."""
    lines = [Line(f"Warning: {problem}", Tone.WARNING, wraps=False) for problem in warnings]
    return lines + [Line(str(problem), Tone.BAD, wraps=False) for problem in errors]


def fleet_listing(fleet: Fleet) -> list[Line]:
    """The machines of a valid pillar, as they were understood."""
    rows = [(("Machine", "PXE MAC", "Power", "Architecture", "Image"), Tone.PLAIN)]
    for name, spec in fleet.machines.items():
        power = (spec.power or Power()).type
        rows.append(((name, " ".join(spec.pxe_macs), power, spec.architecture, spec.distro_series or ""), Tone.PLAIN))
    verdict = Line(f"The pillar is valid: {counted(len(fleet.machines), 'machine')}.", Tone.GOOD)
    return [*table(rows), Line(), verdict] if fleet.machines else [verdict]


def status_listing(machines: Mapping[str, Machine | None]) -> list[Line]:
    """Each machine with what MAAS says of it, and the counts by status."""
    if not machines:
        return [Line("No machines.")]
    rows = [(("Machine", "Status", "System ID", "Owner", "Last event"), Tone.PLAIN)]
    for name, machine in machines.items():
        if machine is None:
            rows.append(((name, ABSENT, "", "", ""), Tone.PLAIN))
            continue
        status = machine.status_name + (" (locked)" if machine.locked else "")
        rows.append(((name, status, machine.system_id, machine.owner or "", machine.message), _tone(machine.status)))
    counts = Counter(machine.status_name if machine else ABSENT for machine in machines.values())
    tally = ", ".join(f"{count} {one_line(status)}" for status, count in counts.most_common())
    return [*table(rows), Line(), Line(f"{counted(len(machines), 'machine')}: {tally}.")]


def _tone(status: Status) -> Tone:
    if status in FAILED or status is Status.BROKEN:
        return Tone.BAD
    return Tone.GOOD if status is Status.DEPLOYED else Tone.PLAIN
