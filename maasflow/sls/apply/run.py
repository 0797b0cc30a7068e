"""Runs compiled states one after another, and says how each ended."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from maasflow import api
from maasflow.model.applied import Applied, StateResult
from maasflow.model.errors import Busy, MaasflowError, MaasUnusable
from maasflow.model.events import Listener, Notice
from maasflow.model.hooks import HOOK_KEYWORDS
from maasflow.model.region_state import secrets_in
from maasflow.model.result import Interrupted
from maasflow.model.secret import MASK
from maasflow.sls.apply.loader import Program
from maasflow.sls.apply.module_run import outcome_of
from maasflow.sls.apply.state import MODULE_RUN, Call, State
from maasflow.sls.arguments import SETTINGS
from maasflow.sls.context import Context

#: Given what is about to run, it gives the listener for as long as that runs.
Watch = Callable[[str], AbstractContextManager[Listener]]

_NOT_NEEDED = "Not needed: maasflow finds its own credentials."
_ASKS_ANY_URL = "maasng.wait_for_http_code"


def run(program: Program, context: Context, watch: Watch, simulated: bool = False) -> Applied:
    """Run the states. As in Salt, a failure holds up only those that require it.

    A simulation runs no hook, and lets no state choose its MAAS.
    """
    runner = _Runner(replace(context, lowstate=[state.low for state in program.states]), watch, simulated)
    error, exit_code = None, 0
    try:
        for state, required in program.states.items():
            runner.take(state, required)
    except KeyboardInterrupt as stop:
        error, exit_code = "interrupted", (stop if isinstance(stop, Interrupted) else Interrupted()).exit_code
    except MaasflowError as unusable:
        if all(state.is_login for state in runner.results):
            raise
        error, exit_code = str(unusable).rstrip("."), MaasUnusable.exit_code
    results = tuple(runner.results.values())
    failed = any(result.result is False for result in results)
    exit_code = exit_code or (Busy.exit_code if runner.was_busy else MaasflowError.exit_code if failed else 0)
    not_run = tuple(_masked(state.id) for state in program.states if state not in runner.results)
    return Applied(results, context.test, exit_code, error, not_run)


class _Runner:
    def __init__(self, context: Context, watch: Watch, simulated: bool) -> None:
        self._context, self._watch, self._simulated = context, watch, simulated
        clock = context.connection.get("clock")
        self._now: Callable[[], float] = clock.now if clock else time.monotonic
        self.results: dict[State, StateResult] = {}
        self.was_busy = self._has_reached_maas = False

    def _needs_maas(self, state: State) -> bool:
        """Whether this state talks to the MAAS of the whole run, and names no other way to one."""
        if self._context.test and state.function == MODULE_RUN:
            return False
        return any(
            call.function != _ASKS_ANY_URL and (self._simulated or not _settings_in(call)) for call in state.calls
        )

    def _reach_maas(self) -> None:
        """Raise if MAAS cannot be used: each of a thousand states would otherwise wait through its own retries."""
        self._context.call(api.status, pillar={})
        self._has_reached_maas = True

    def take(self, state: State, required: tuple[State, ...]) -> None:
        began = self._now()
        if failed := [f"{each.sls}.{each.id}" for each in required if self.results[each].result is False]:
            self._note(state, began, False, f"One or more requisite failed: {', '.join(failed)}")
            return
        if not self._has_reached_maas and self._needs_maas(state):
            self._reach_maas()
        try:
            returned = self._outcome(state)
        except KeyboardInterrupt:
            outlook = "A simulation keeps nothing." if self._simulated else "Run the same command to resume."
            self._note(state, began, False, f"Interrupted. {outlook}")
            raise
        self._note(state, began, returned["result"], returned["comment"], returned.get("changes"))
        if returned["result"] is False and self._needs_maas(state):
            self._reach_maas()

    def _outcome(self, state: State) -> Mapping[str, Any]:
        if state.is_login:
            return {"result": True, "comment": _NOT_NEEDED}
        if state.function == MODULE_RUN:
            return outcome_of(state.calls, self._context.test, lambda call: self._perform(state, call))
        returned: Mapping[str, Any] = self._perform(state, state.calls[0])
        return returned

    def _perform(self, state: State, call: Call) -> Any:
        if self._simulated and call.function == _ASKS_ANY_URL:
            return {"result": True, "comment": "Not asked: a simulation reaches nothing real."}
        ignored = _settings_in(call) if self._simulated else ()
        hooks = set(call.kwargs).intersection(HOOK_KEYWORDS, call.target.options) if self._simulated else ()
        kwargs = {key: value for key, value in call.kwargs.items() if key not in (*ignored, *hooks)}
        with self._watch(f"{_masked(state.id)}: {call.function}") as listener:
            if hooks:
                listener(Notice(self._now(), "A simulation runs no hook."))
            context = replace(self._context, on_event=listener, on_error=self._note_error)
            return call.target(context, *call.args, **kwargs)

    def _note_error(self, error: MaasflowError) -> None:
        self.was_busy |= isinstance(error, Busy)

    def _note(self, state: State, began: float, result: bool | None, comment: str, changes: Any = None) -> None:
        # The login's name is a command that we never run.
        state_id, name = _masked(state.id), _masked(state.id if state.is_login else state.name)
        self.results[state] = StateResult(
            state_id, state.sls, state.function, name, result, _masked(comment), changes or {}, self._now() - began
        )


def _settings_in(call: Call) -> set[str]:
    return set(call.kwargs).intersection(SETTINGS).difference(call.target.own_arguments)


def _masked(text: str) -> str:
    """Templates make IDs and names of pillar values, and a mirror's URL may hold a login."""
    for secret in secrets_in(text) if "://" in text else ():
        text = text.replace(secret, MASK)
    return text
