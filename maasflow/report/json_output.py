"""The JSON documents that scripts depend on. Each field is listed by name, so that no secret is included."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from maasflow.model.checked import Checked
from maasflow.model.erasure import FinishedErasure
from maasflow.model.errors import Problem
from maasflow.model.events import Event
from maasflow.model.failure import Failure
from maasflow.model.hooks import HookResult
from maasflow.model.observed import Machine
from maasflow.model.plan import Change, Plan
from maasflow.model.result import KeptRun, MachineResult, Result
from maasflow.model.spec import DEFAULT_DEPLOYED, DEFAULT_READY, Power
from maasflow.report.causes import by_cause

FORMAT = 1

Document = dict[str, Any]


def result_document(result: Result) -> Document:
    """How a run ended."""
    return {
        "format": FORMAT,
        "ok": result.ok,
        "seconds": _seconds(result.seconds),
        "requests": result.requests,
        "error": result.error,
        "under_way": result.under_way,
        "goal": result.goal,
        "notes": list(result.notes),
        "started": _seconds(result.started),
        "region": _changes(result.region),
        "region_errors": [{"target": target, "reason": why} for target, why in result.region_errors],
        "causes": {
            group.cause.key: {"title": group.cause.title, "check": group.cause.check, "machines": list(group.machines)}
            for group in by_cause(result)
        },
        "machines": {
            name: {
                "outcome": machine.outcome.value,
                "status": machine.status,
                "system_id": machine.system_id,
                "recoveries": list(machine.recoveries),
                "reason": machine.reason,
                "advice": machine.advice,
                "overridden_tests": list(machine.overridden_tests),
                **_overridden_earlier(machine.overridden_earlier),
                "cause": machine.cause.key if machine.cause else None,
                "failures": [_failure(failure) for failure in machine.failures],
                "hooks": [_hook(hook) for hook in machine.hooks],
                **_record_fields(machine),
                "erasure": machine.erasure and _erasure(machine.erasure),
                **({"upgrade": machine.upgrade.value} if machine.upgrade else {}),
                **({"left_drained": True} if machine.left_drained else {}),
            }
            for name, machine in result.machines.items()
        },
    }


def runs_document(runs: Iterable[KeptRun]) -> Document:
    """The runs that a journal keeps."""
    return {"format": FORMAT, "ok": True, "runs": [_kept_run(run) for run in runs]}


def _kept_run(run: KeptRun) -> Document:
    result = run.result
    return {
        "number": run.number,
        "command": run.command,
        "started": _seconds(result.started),
        "seconds": _seconds(result.seconds),
        "ok": result.ok,
        "under_way": result.under_way,
        "only_watched": run.only_watched,
        "error": result.error,
        "outcomes": _outcomes(result),
    }


def plan_document(plan: Plan) -> Document:
    """What `deploy` would change, and what it would leave alone."""
    remarks = [
        {"target": each.target, "kind": each.kind, "text": each.text}
        | ({"command": each.command} if each.command else {})
        for each in plan.remarks
    ]
    return {"format": FORMAT, "ok": True, "changes": _changes(plan.changes), "remarks": remarks}


def _overridden_earlier(parts: tuple[str, ...]) -> Document:
    return {"overridden_earlier": list(parts)} if parts else {}


def status_document(machines: Mapping[str, Machine | None]) -> Document:
    """Each machine's status in MAAS."""
    return {
        "format": FORMAT,
        "ok": True,
        "machines": {
            name: {
                "status": machine and machine.status_name,
                "system_id": machine and machine.system_id,
                **_overridden_earlier(machine.overridden_parts if machine else ()),
                **_record_fields(machine),
            }
            for name, machine in machines.items()
        },
    }


def check_document(checked: Checked) -> Document:
    """The parsed pillar, with the defaults filled in."""
    timeouts = checked.fleet.timeouts
    return {
        "format": FORMAT,
        "ok": checked.ok,
        "error": "\n".join(map(str, checked.errors)) or None,
        "errors": _problems(checked.errors),
        "warnings": _problems(checked.warnings),
        "timeout": {
            "ready": _seconds(DEFAULT_READY if timeouts.ready is None else timeouts.ready),
            "deployed": _seconds(DEFAULT_DEPLOYED if timeouts.deployed is None else timeouts.deployed),
            "attempts": timeouts.attempts,
        },
        "machines": {
            name: {
                "macs": list(spec.macs),
                "power_type": (spec.power or Power()).type,
                "architecture": spec.architecture,
                "distro_series": spec.distro_series,
                "static_ips": list(spec.static_ips),
            }
            for name, spec in checked.fleet.machines.items()
        },
    }


def failure_document(error: str, problems: Iterable[Problem] = ()) -> Document:
    """A command that ended before it had a result."""
    return {"format": FORMAT, "ok": False, "error": error, "errors": _problems(problems), "machines": {}}


_EVENT_FIELDS = {
    "started": ("goal", "machines", "attempts"),
    "changed": ("machine", "status", "note", "troubled", "attempt", "deadline", "outcome"),
    "recovering": ("machine", "recipe", "attempt", "attempts", "found", "why"),
    "sent": ("machine", "action", "summary", "error"),
    "notice": ("text",),
    "looked": ("requests",),
}


def event_document(event: Event) -> Document:
    """One line of `--events`."""
    kind = type(event).__name__.lower()
    fields = {name: getattr(event, name) for name in _EVENT_FIELDS[kind]}
    return {"format": FORMAT, "event": kind, "at": _seconds(event.at), **fields}


def ended_document(result: Result, at: float) -> Document:
    """A run's last line of `--events`."""
    fields = {"ok": result.ok, "error": result.error, "outcomes": _outcomes(result)}
    return {"format": FORMAT, "event": "ended", "at": _seconds(at), **fields}


def _outcomes(result: Result) -> dict[str, int]:
    return dict(Counter(machine.outcome.value for machine in result.machines.values()))


def _changes(changes: Iterable[Change]) -> list[Document]:
    return [
        {"target": each.target, "action": each.action, "destructive": each.destructive, "summary": each.summary}
        for each in changes
    ]


def _record_fields(machine: Machine | MachineResult | None) -> Document:
    if machine is None:
        return {"fqdn": None, "ip_addresses": [], "zone": None, "pool": None, "tags": [], "distro_series": None}
    return {
        "fqdn": machine.fqdn or None,
        "ip_addresses": list(machine.ip_addresses),
        "zone": machine.zone or None,
        "pool": machine.pool or None,
        "tags": list(machine.tags),
        "distro_series": machine.distro_series or None,
    }


def _erasure(erasure: FinishedErasure) -> Document:
    return {
        "kind": erasure.kind,
        "method": erasure.method,
        "system_id": erasure.system_id,
        "event_id": erasure.event_id,
        "logged": erasure.logged,
        "disks": [
            {"name": each.name, "serial": each.serial, "model": each.model, "size": each.size} for each in erasure.disks
        ],
    }


def _hook(hook: HookResult) -> Document:
    return {
        "hook": hook.hook.value,
        "passed": hook.passed,
        "tries": hook.tries,
        "error": hook.error or None,
        "output": hook.output,
    }


def _failure(failure: Failure) -> Document:
    return {
        "at": _seconds(failure.at),
        "status": failure.status,
        "cause": failure.cause.key,
        "message": failure.message,
        "script": failure.script,
        "excerpt": failure.excerpt,
        "events": list(failure.events),
        "attempt": failure.attempt,
    }


def _problems(problems: Iterable[Problem]) -> list[Document]:
    return [{"file": each.file, "line": each.line, "key": each.key, "message": each.message} for each in problems]


def _seconds(seconds: float) -> float:
    rounded = round(seconds, 3)
    return int(rounded) if rounded == int(rounded) else rounded
