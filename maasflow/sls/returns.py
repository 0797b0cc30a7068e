"""Results, plans and errors in the shapes that Salt expects of functions and states, and can carry."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import is_dataclass
from enum import Enum
from typing import Any

from pydantic import TypeAdapter

from maasflow.model.errors import BadInput, MaasflowError
from maasflow.model.events import Changed, Event, Listener, Sent
from maasflow.model.plan import Change, Plan
from maasflow.model.result import Outcome, Result, WaitFailed
from maasflow.model.text import printable
from maasflow.report.json_output import result_document
from maasflow.report.salt_comment import comment
from maasflow.sls.context import Context, taken_by

Return = dict[str, Any]


class Writes:
    """A listener that notes what one run writes, and passes every event on."""

    def __init__(self, listener: Listener | None = None) -> None:
        self._listener = listener
        self._first: dict[str, str | None] = {}
        self._sent: dict[str, list[Sent]] = defaultdict(list)

    def __call__(self, event: Event) -> None:
        if isinstance(event, Changed):
            self._first.setdefault(event.machine, event.status)
        elif isinstance(event, Sent):
            self._sent[event.machine].append(event)
        if self._listener:
            self._listener(event)

    def to_machine(self, name: str, result: Result) -> list[Sent]:
        """The writes that took effect. One whose reply was lost did, if the machine got further without a repeat."""
        sent, machine = self._sent.get(name, []), result.machines[name]
        moved = machine.ok or machine.status != self._first.get(name)
        last = {event.summary: event for event in sent}
        return [event for event in sent if event.error is None or (moved and last[event.summary] is event)]

    def changes(self, result: Result) -> Return:
        """A state's `changes`: only what was written to."""
        changes = _by_target(result.region)
        for name, machine in result.machines.items():
            if actions := [printable(event.summary) for event in self.to_machine(name, result)]:
                changes[name] = {"old": self._first.get(name), "new": machine.status, "actions": actions}
                if machine.recoveries:
                    changes[name]["recoveries"] = list(machine.recoveries)
        return changes


def converge(
    context: Context, name: str, run: Callable[..., Result], plan: Callable[..., Plan], /, *args: Any, **given: Any
) -> Return:
    """A state's return, from the API function `run` or, under test=True, from `plan`."""
    writes = Writes(context.on_event)
    try:
        if context.test:
            return state_return(name, context.call(plan, *args, **taken_by(plan, given)))
        return state_return(name, context.call(run, *args, on_event=writes, **given), writes)
    except MaasflowError as error:
        return state_return(name, context.caught(error), writes)


def state_return(name: str, outcome: Result | Plan | MaasflowError, writes: Writes | None = None) -> Return:
    """What a state returns. A result's `changes` have its machines only if `writes` listened to the run."""
    outcome = outcome.result if isinstance(outcome, WaitFailed) else outcome
    verdict: bool | None
    if isinstance(outcome, Result):
        verdict, changes = outcome.ok, (writes or Writes()).changes(outcome)
    elif isinstance(outcome, Plan):
        changes = _by_target(outcome.changes)
        verdict = False if plan_errors(outcome) else None if changes else True
    else:
        verdict, changes = False, {}
    return {"name": name, "result": verdict, "changes": plain(changes), "comment": comment(outcome)}


def failure(outcome: Result | Plan | MaasflowError) -> Return:
    """The one shape that fails a function under salt, salt-call and both module.run syntaxes."""
    return {"result": False, "retcode": 1, "comment": comment(outcome)}


def skipped_notes(statuses: Mapping[str, str | None], expected: Collection[str]) -> dict[str, str]:
    """A note for each machine that a stage skipped because of its status."""
    return {
        name: f"left alone: it is {status}, not Ready." for name, status in statuses.items() if status not in expected
    }


def reached_statuses(result: Result) -> dict[str, str | None]:
    """The status of each machine that has completed a stage."""
    return {name: each.status for name, each in result.machines.items() if each.outcome is Outcome.REACHED}


def plan_errors(plan: Plan) -> dict[str, str]:
    """What would make the real run fail, by target."""
    return {remark.target: remark.text for remark in plan.remarks if remark.kind in ("failed", "blocked")}


def _by_target(changes: Iterable[Change]) -> Return:
    targets: Return = {}
    for change in changes:
        targets.setdefault(change.target, {"actions": []})["actions"].append(printable(change.summary))
    return targets


def result_to_data(result: Result, details: bool = True) -> dict[str, Any]:
    """The JSON document of `deploy`. Under `details` it holds all that `result_from_data` needs."""
    data: dict[str, Any] = plain(result_document(result) | ({"details": result} if details else {}))
    return data


def result_from_data(data: object) -> Result:
    """The result in what `maas.deploy details=True` returned. A call that failed before it had one gives its error."""
    if isinstance(data, Mapping) and "details" in data:
        try:
            return TypeAdapter(Result).validate_python(data["details"])
        except ValueError:
            pass
    elif isinstance(data, Mapping) and data.get("result") is False and not data.get("machines"):
        return Result(error=str(data.get("error") or data.get("comment")))
    raise BadInput("This is not what maas.deploy returns with details=True. Is maasflow the same version there?")


def plain(value: Any) -> Any:
    """The value in the types that msgpack, JSON and YAML all take."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()  # MAAS's text can hold half a surrogate pair
    if is_dataclass(value):
        return plain(vars(value))
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value
