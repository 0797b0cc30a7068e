"""Runs a function or a state of `maasflow.sls` with what Salt's dunders hold."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from maasflow.model.errors import MaasflowError
from maasflow.model.events import Event, Listener
from maasflow.report.lines import Line, Style
from maasflow.report.log import RunLog
from maasflow.saltext import settings
from maasflow.saltext.events import EventSender, has_bus
from maasflow.sls.context import Context
from maasflow.sls.returns import Return, failure, state_return

Salt = Mapping[str, Callable[..., Any]]
Chunks = Sequence[Mapping[str, Any]]

_log = logging.getLogger("maasflow.salt")


@contextmanager
def minion_context(salt: Salt, opts: Mapping[str, Any], lowstate: Chunks = ()) -> Iterator[Context]:
    """The context for `__salt__`, `__opts__` and `__lowstate__`; BadInput for a wrong setting."""
    config = salt["config.get"]
    pillar, connection = settings.pillar(config), settings.connection(config)
    with ExitStack() as stack:
        listeners: list[Listener] = [RunLog(_log_line)]
        if has_bus(opts) and "event.send" in salt:
            listeners.append(stack.enter_context(closing(EventSender(salt["event.send"]))))

        def tell(event: Event) -> None:
            for listener in listeners:
                listener(event)

        yield Context(pillar, connection, bool(opts.get("test")), tell, tuple(lowstate))


def run_function(
    function: Callable[..., Any], salt: Salt, opts: Mapping[str, Any], /, *args: Any, **kwargs: Any
) -> Any:
    """What an execution function returns: `function(context, *args, **kwargs)`, in the form that its caller needs."""
    try:
        with minion_context(salt, opts) as context:
            answer = function(context, *args, **kwargs)
    except MaasflowError as error:
        answer = failure(error)
    return adapt_return(answer, kwargs)


def run_state(
    state: Callable[..., Return], salt: Salt, opts: Mapping[str, Any], lowstate: Chunks, name: str, /, **kwargs: Any
) -> Return:
    """What a state returns: `state(context, name, **kwargs)`, with a warning of the formula's leftover modules."""
    try:
        with minion_context(salt, opts, lowstate) as context:
            answer = state(context, name, **kwargs)
    except MaasflowError as error:
        answer = state_return(name, error)
    return answer | {"warnings": found} if (found := shadowing_warnings(opts)) else answer


def _log_line(line: Line) -> None:
    """Progress has the level info; trouble is a warning, which Salt shows by default."""
    _log.log(logging.WARNING if line.style in (Style.WARNING, Style.BAD) else logging.INFO, "%s", line.text)


def adapt_return(answer: Any, kwargs: Mapping[str, Any]) -> Any:
    """The return value, changed for the two callers in Salt that would misread it."""
    if not isinstance(answer, dict):
        return answer
    if answer.get("result") is False and _called_by_old_module_run():
        # It puts nothing of a return value into the state's comment, but all of an exception.
        raise MaasflowError(answer.get("comment", ""))
    if answer.get("success") == [] and "__pub_fun" in kwargs:
        # A direct call: salt and salt-call would take the empty list for `success: False`, and exit 1.
        return {key: value for key, value in answer.items() if key != "success"}
    return answer


def _called_by_old_module_run() -> bool:
    """True under the old module.run syntax, which only the stack shows.

    Should Salt rename that function, the state still fails, with the cause in its changes.
    """
    for frame, _ in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__", "")
        # Salt's loader stands between, and gives our own modules names under salt.loaded.ext.
        if not module.startswith(("maasflow.", "salt.loader", "salt.loaded.ext.module.maas")):
            return frame.f_code.co_name == "_legacy_run"
    return False


#: Where Salt syncs each kind to, the option that names more folders of that kind, and the formula's files.
_KINDS = (("modules", "module_dirs", ("maas.py", "maasng.py")), ("states", "states_dirs", ("maasng.py",)))


def shadowing_warnings(opts: Mapping[str, Any]) -> list[str]:
    """A warning for each file that hides one of ours."""
    warnings = []
    for kind, option, names in _KINDS:
        synced = [Path(opts["extension_modules"], kind)] if opts.get("extension_modules") else []
        warnings += [
            f"{folder / name} hides maasflow's module of that name. If it is salt-formula-maas's, remove "
            f"_{kind}/{name} from file_roots and run saltutil.sync_all."
            for folder in (*synced, *map(Path, opts.get(option) or ()))
            for name in names
            if (folder / name).is_file()
        ]
    return warnings
