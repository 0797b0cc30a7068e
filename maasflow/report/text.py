"""The text output of `check` and `status`."""

from collections import Counter
from collections.abc import Iterable, Mapping

from maasflow.model.errors import Problem
from maasflow.model.observed import Machine
from maasflow.model.scripts import override_warning
from maasflow.model.spec import Fleet, Power
from maasflow.model.status import FAILED, Status
from maasflow.model.text import counted
from maasflow.report.lines import ABSENT, Line, Style, one_line, table


def problem_lines(errors: Iterable[Problem] = (), warnings: Iterable[Problem] = ()) -> list[Line]:
    """Each warning and then each error, with its place."""
    lines = [Line(f"Warning: {problem}", Style.WARNING, wraps=False) for problem in warnings]
    return lines + [Line(str(problem), Style.BAD, wraps=False) for problem in errors]


def fleet_listing(fleet: Fleet) -> list[Line]:
    """A table of the machines in a valid pillar."""
    rows = [(("Machine", "PXE MAC", "Power", "Architecture", "Image"), Style.PLAIN)]
    for name, spec in fleet.machines.items():
        power = (spec.power or Power()).type
        rows.append(((name, " ".join(spec.pxe_macs), power, spec.architecture, spec.distro_series or ""), Style.PLAIN))
    verdict = Line(f"The pillar is valid: {counted(len(fleet.machines), 'machine')}.", Style.GOOD)
    return [*table(rows), Line(), verdict] if fleet.machines else [verdict]


def status_listing(machines: Mapping[str, Machine | None]) -> list[Line]:
    """A table of each machine's status in MAAS, and the counts by status."""
    if not machines:
        return [Line("No machines.")]
    rows = [(("Machine", "Status", "Address", "System ID", "Owner", "Last event"), Style.PLAIN)]
    for name, machine in machines.items():
        if machine is None:
            rows.append(((name, ABSENT, "", "", "", ""), Style.PLAIN))
            continue
        status = machine.status_name + (" (locked)" if machine.locked else "")
        cells = (name, status, machine.address, machine.system_id, machine.owner or "", machine.message)
        rows.append((cells, _style(machine.status)))
    counts = Counter(machine.status_name if machine else ABSENT for machine in machines.values())
    tally = ", ".join(f"{count} {one_line(status)}" for status, count in counts.most_common())
    warnings = [
        Line(f"{one_line(name)}: {override_warning(part)}.", Style.WARNING)
        for name, machine in machines.items()
        for part in (machine.overridden_parts if machine else ())
    ]
    return [*table(rows), Line(), *warnings, Line(f"{counted(len(machines), 'machine')}: {tally}.")]


def _style(status: Status) -> Style:
    if status in FAILED or status is Status.BROKEN:
        return Style.BAD
    return Style.GOOD if status is Status.DEPLOYED else Style.PLAIN
