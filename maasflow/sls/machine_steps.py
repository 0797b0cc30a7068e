"""The formula's functions that take machines one step on, and do not wait."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from maasflow import api
from maasflow.api.wording import comment
from maasflow.model.errors import BadInput
from maasflow.model.result import Outcome, WaitFailed
from maasflow.model.text import printable
from maasflow.sls.arguments import SELECTION, names_in, understood
from maasflow.sls.context import Context
from maasflow.sls.processed import processed
from maasflow.sls.returns import Return, Writes, obstacles, passed_over, reached


@dataclass(frozen=True)
class _Step:
    stage: str
    counts: str | None = None  # the action that puts a machine under `success`; None for any
    expects: tuple[str, ...] = ()  # the statuses in which it should leave a machine; none for any
    strict: bool = False  # whether another status is an error, or only worth a word

    def __call__(self, context: Context, /, *args: Any, **kwargs: Any) -> Return:
        if names := names_in(args):
            if kwargs.get("machines") is not None:
                raise BadInput("Name the machines once: by position, or as machines.")
            kwargs["machines"] = names
        context, given = understood(context, kwargs, (*SELECTION, "timeout", "poll_time"))
        given["pillar"] = context.pillar
        return self._foreseen(context, given) if context.test else self._taken(context, given)

    def _foreseen(self, context: Context, given: Mapping[str, Any]) -> Return:
        plan = api.plan_advance(self.stage, **given, **context.without_journal)
        done = {change.target for change in plan.changes if self.counts in (None, change.action)}
        names, errors = {change.target: change.target for change in plan.changes}, obstacles(plan)
        if self.strict:
            selection = {key: given[key] for key in ("pillar", *SELECTION) if key in given}
            found = api.status(**selection, **context.without_journal)
            errors = (
                passed_over({name: each.status_name for name, each in found.items() if each}, self.expects) | errors
            )
        return processed(names, done, errors, comment(plan))

    def _taken(self, context: Context, given: Mapping[str, Any]) -> Return:
        writes = Writes(context.on_event)
        try:
            result = api.advance(self.stage, on_event=writes, **given, **context.connection)
        except WaitFailed as missed:
            result = missed.result
        names = {name: name for name, each in result.machines.items() if each.outcome is not Outcome.IGNORED}
        done = {
            name for name in names for sent in writes.to_machine(name, result) if self.counts in (None, sent.action)
        }
        errors = {name: each.reason or str(each.outcome) for name, each in result.machines.items() if not each.ok}
        if result.error and not errors:
            raise WaitFailed(result)
        passed = passed_over(reached(result), self.expects) if self.expects else {}
        lines = [] if result.ok else [comment(result)]
        lines += [printable(f"{name}: {why}") for name, why in passed.items()]
        return processed(names, done, errors | (passed if self.strict else {}), "\n".join(lines))


FUNCTIONS: dict[str, Callable[..., Return]] = {
    "process_machines": _Step("created", counts="create"),
    "process_assign_machines_ip": _Step("network", expects=("Ready", "Deploying", "Deployed"), strict=True),
    "deploy_machines": _Step("deploying", counts="deploy", expects=("Deploying", "Deployed")),
}
