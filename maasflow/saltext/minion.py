"""Runs a function or a state of `maasflow.sls` with what Salt's dunders hold."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from maasflow.model.errors import MaasflowError
from maasflow.model.events import Event, Listener
from maasflow.report.lines import Line, Style
from maasflow.report.log import RunLog
from maasflow.saltext import callers, settings
from maasflow.saltext.bus import Bus, has_bus
from maasflow.saltext.leftovers import leftovers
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
            listeners.append(stack.enter_context(closing(Bus(salt["event.send"]))))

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
    return callers.fitted(answer, kwargs)


def run_state(
    state: Callable[..., Return], salt: Salt, opts: Mapping[str, Any], lowstate: Chunks, name: str, /, **kwargs: Any
) -> Return:
    """What a state returns: `state(context, name, **kwargs)`, with a warning of the formula's leftover modules."""
    try:
        with minion_context(salt, opts, lowstate) as context:
            answer = state(context, name, **kwargs)
    except MaasflowError as error:
        answer = state_return(name, error)
    return answer | {"warnings": found} if (found := leftovers(opts)) else answer


def _log_line(line: Line) -> None:
    """Progress has the level info; trouble is a warning, which Salt shows by default."""
    _log.log(logging.WARNING if line.style in (Style.WARNING, Style.BAD) else logging.INFO, "%s", line.text)
