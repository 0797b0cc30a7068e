"""When a hook is tried, tried again, or has failed for good."""

from collections.abc import Iterable
from dataclasses import replace

from maasflow.decide.causes import HOOK
from maasflow.decide.context import MachineContext
from maasflow.model.decision import Done, RunHook, Wait
from maasflow.model.failure import Failure
from maasflow.model.history import History
from maasflow.model.hooks import Hook, HookResult
from maasflow.model.result import Outcome
from maasflow.model.retry import backoff
from maasflow.model.text import counted

#: These are tried again until their timeout.
_RETRIED = (Hook.GATE, Hook.VERIFY)
_LONGEST_QUOTE = 200
_REPORTED = (Outcome.FAILED, Outcome.TIMED_OUT, Outcome.BLOCKED)


def is_given(context: MachineContext, hook: Hook) -> bool:
    """True if this run has that hook."""
    return context.policy.hooks is not None and hook in context.policy.hooks.commands


def has_passed(history: History, hook: Hook) -> bool:
    """True if its latest try ended well."""
    last = history.hook(hook)
    return bool(last and last.passed)


def step(context: MachineContext, hook: Hook) -> RunHook | Wait | Done | None:
    """What to do about this hook; None once it has passed, or if the run has none."""
    last = context.history.hook(hook)
    if not is_given(context, hook) or (last and last.passed):
        return None
    if last is None or last.passed is None:
        return RunHook(hook)
    if (at := _next_try(context, last)) is None:
        return Done(Outcome.FAILED, _why(last), HOOK.check, HOOK)
    return RunHook(hook) if context.now >= at else Wait(f"its {hook} hook has not passed yet: {last.error}", at)


def _next_try(context: MachineContext, last: HookResult) -> float | None:
    assert context.policy.hooks is not None
    at = last.ended + backoff(last.tries, 5.0, context.policy.poll)
    return at if last.hook in _RETRIED and at < last.began + context.policy.hooks.timeout else None


def _why(result: HookResult) -> str:
    tries = f" {counted(result.tries, 'time')}" if result.tries > 1 else ""
    said = result.output.rpartition("\n")[2]
    said = said if len(said) <= _LONGEST_QUOTE else f"{said[:_LONGEST_QUOTE]}..."
    return f"its {result.hook} hook failed{tries} ({result.error})" + (f": {said}" if said else "")


def missing(context: MachineContext, awaited: Iterable[Hook]) -> Done | None:
    """The outcome of a machine that awaits a hook which this run was not given."""
    if not (lacking := [hook for hook in awaited if not is_given(context, hook)]):
        return None
    reason = f"Deployed, but it still awaits its {' and '.join(lacking)} hook, which this run does not have"
    return Done(Outcome.FAILED, reason, f"Give --{lacking[0]}; `--{lacking[0]} true` skips it.")


def has_failed(context: MachineContext, hook: Hook) -> bool:
    """True if the hook has failed, and gets no further try."""
    return bool(context.history.hooks) and isinstance(step(context, hook), Done)


def reports(context: MachineContext, outcome: Outcome | None) -> bool:
    """True if the on-failure hook is due for a machine with this outcome."""
    return outcome in _REPORTED and isinstance(step(context, Hook.ON_FAILURE), RunHook)


def on_started(history: History, hook: Hook, now: float) -> History:
    """The history just before a try."""
    last = history.hook(hook)
    return _with(history, replace(last, passed=None, tries=last.tries + 1) if last else HookResult(hook, began=now))


def on_ended(context: MachineContext, hook: Hook, error: str, output: str) -> History:
    """The history after a try. The machine's own timeout starts again, since a hook has one of its own."""
    last, now = context.history.hook(hook), context.now
    assert last is not None
    output = output or (last.output if error else "")  # the timeout may have cut the last try short
    result = replace(last, passed=not error, error=error, output=output, ended=now)
    if hook is Hook.ON_FAILURE:
        return _with(context.history, result)  # a machine that has timed out gets no more time
    history = replace(_with(context.history, result), timers=replace(context.history.timers, started=now))
    if not has_failed(replace(context, history=history), hook):
        return history
    status = context.observed.machine.status_name if context.observed.machine else ""
    failure = Failure(now, status, HOOK, error, f"{hook} hook", output, attempt=len(history.attempts))
    return replace(history, failures=(*history.failures, failure))


def _with(history: History, result: HookResult) -> History:
    return replace(history, hooks=(*(each for each in history.hooks if each.hook is not result.hook), result))


def without_passed(history: History, *hooks: Hook) -> History:
    """The history in which these hooks, if they have passed, must run again."""
    return replace(history, hooks=tuple(each for each in history.hooks if not (each.passed and each.hook in hooks)))


def with_restore_due(history: History) -> History:
    """The history of a machine that awaits a restore hook which this run does not have. That is a hook with no try."""
    return _with(history, HookResult(Hook.RESTORE, tries=0))


def is_restore_due(history: History) -> bool:
    """True after `with_restore_due`."""
    return any(each.hook is Hook.RESTORE and not each.tries for each in history.hooks)


def resumed(history: History, now: float) -> tuple[HookResult, ...]:
    """The hooks that still count after a crash. A machine that is not released yet is drained again."""
    due = with_restore_due(History()).hooks if is_restore_due(history) else ()
    if history.released_or_deployed:
        return (*due, *(each for each in history.hooks if each.passed and each.hook is not Hook.ON_FAILURE))
    drained = history.hook(Hook.DRAIN) and not has_passed(history, Hook.RESTORE)
    return (HookResult(Hook.DRAIN, tries=0, began=now),) if drained else due
