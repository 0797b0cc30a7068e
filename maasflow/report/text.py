"""The text output of `check` and `status`, and the list of losses that a release asks to confirm."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from maasflow.model.errors import Problem
from maasflow.model.observed import Machine
from maasflow.model.plan import Loss
from maasflow.model.scripts import override_warning
from maasflow.model.spec import Fleet, Power
from maasflow.model.status import FAILED, Status
from maasflow.model.text import counted
from maasflow.report.lines import ABSENT, Line, Style, grouped, one_line, table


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


def loss_listing(losses: Sequence[Loss]) -> list[Line]:
    """A table of the machines that would be wiped, with what each would lose; then addresses and pace."""
    rows = [("Machine", "System ID", "Status", "What is lost")]
    rows += [(loss.machine, loss.system_id, loss.status, loss.what) for loss in losses]
    heading = Line(f"This cannot be undone, on {counted(len(losses), 'machine')}:", Style.BAD)
    lines = [heading, *table([(row, Style.PLAIN) for row in rows])]
    if by_reason := grouped((loss.machine, loss.why) for loss in losses if loss.why):
        lines.append(Line("Why they are reimaged:"))
        lines += [Line(one_line(f"{', '.join(names)}: {why}"), indent=2) for why, names in by_reason.items()]
    if changing := [loss for loss in losses if loss.auto_addresses]:
        lines.append(Line("MAAS takes back these auto addresses, so they may change:", Style.WARNING))
        lines += [Line(one_line(f"{loss.machine}: {', '.join(loss.auto_addresses)}"), indent=2) for loss in changing]
    return [*lines, Line(_pace(losses), Style.WARNING)] if len(losses) > 1 else lines


def _pace(losses: Sequence[Loss]) -> str:
    total, canary = len(losses), losses[0].canary
    limit = min(losses[0].max_in_flight or total, total)
    if losses[0].one_zone and limit > 1:
        return f"They go down at most {limit} at a time, and in one zone at a time."
    if 0 < canary < limit:
        # The canaries may be machines that lose nothing, and so are not listed.
        return f"At most {canary} of them can go down first, as canary; then up to {limit} at once."
    return f"All {total} go down at once." if limit == total else f"They go down at most {limit} at a time."
