"""An audit for the terminal, as JSON, and as one HTML page."""

from maasflow.model.audit import Audit
from maasflow.model.text import abridged, counted
from maasflow.report.json_output import FORMAT, Document
from maasflow.report.lines import Line, Style, one_line, table
from maasflow.report.page import render
from maasflow.report.summary import SIMULATION_NOTE

_COLUMNS = {
    "product": "Product",
    "cpus": "CPUs",
    "memory": "Memory",
    "firmware": "Firmware",
    "disks": "Disks",
    "nics": "NICs",
}
_UNDECIDED = "no majority"
_NAMES_SHOWN = 10


def audit_listing(audit: Audit) -> list[Line]:
    """What each group has, then each difference, then the verdict."""
    rows = [("Group", "Machines", *_COLUMNS.values())]
    rows += [
        (name, str(len(group.machines)), *(group.usual.get(what, _UNDECIDED) for what in _COLUMNS))
        for name, group in audit.groups.items()
    ]
    odd = [
        Line(one_line(f"{name} {difference.text}"), Style.BAD)
        for name, machine in audit.odd.items()
        for difference in machine.differences
    ]
    sections = [
        table([(row, Style.PLAIN) for row in rows]) if audit.groups else [],
        odd,
        [Line(one_line(note), Style.WARNING) for note in _notes(audit)],
    ]
    verdict = Line(_verdict(audit), Style.GOOD if audit.ok else Style.BAD)
    return [*(line for section in sections if section for line in (*section, Line())), verdict]


def _notes(audit: Audit) -> list[str]:
    """Which machines were compared with no other."""
    left_out = {
        "Not commissioned, so in no group": [name for name, each in audit.machines.items() if each.group is None],
        "Like no other machine": [each.machines[0] for each in audit.groups.values() if len(each.machines) == 1],
    }
    return [f"{why}: {abridged(names, _NAMES_SHOWN)}." for why, names in left_out.items() if names]


def _verdict(audit: Audit) -> str:
    total, odd = counted(len(audit.machines), "machine"), len(audit.odd)
    if odd:
        return f"{odd} of {total} {'differs' if odd == 1 else 'differ'}."
    if split := [name for name, group in audit.groups.items() if group.undecided]:
        groups = abridged(split, _NAMES_SHOWN)
        return f"No machine of {len(audit.machines)} is named, but those of {groups} differ with no majority."
    return f"No difference found in {total}." if audit.machines else "No machines."


def audit_document(audit: Audit) -> Document:
    """Every machine with its differences, and every group with its `expect`."""
    return {
        "format": FORMAT,
        "ok": audit.ok,
        "warnings": list(audit.warnings),
        "groups": {
            name: {"machines": list(group.machines), "undecided": list(group.undecided), **audit.roles[name]}
            for name, group in audit.groups.items()
        },
        "machines": {
            name: {
                "status": machine.status,
                "system_id": machine.system_id,
                "group": machine.group,
                "differences": [
                    {"what": each.what, "has": each.has, "expected": each.expected} for each in machine.differences
                ],
            }
            for name, machine in audit.machines.items()
        },
    }


def audit_page(audit: Audit, simulated: bool = False, error: str | None = None) -> str:
    """The HTML document. `error` is what ended the audit before it had a result."""
    return render(
        "audit.html",
        audit=audit,
        ok=audit.ok and not error,
        verdict=f"The audit ended early: {error}" if error else _verdict(audit),
        notes=[*audit.warnings, *_notes(audit), *([SIMULATION_NOTE] if simulated else [])],
        columns=_COLUMNS,
        undecided=_UNDECIDED,
    )
