"""The execution functions `maas.*`, with the formula's names, arguments and return shapes."""

from __future__ import annotations

import functools
import logging
from collections import Counter
from typing import Any

from maasflow import api
from maasflow.model.errors import BadInput, BadPillar, MaasflowError
from maasflow.model.result import WaitFailed
from maasflow.report.json_output import failure_document, plan_document
from maasflow.report.salt_comment import comment
from maasflow.sls import formula_functions
from maasflow.sls.arguments import DEPLOYING, SELECTION, WAITING, names_in, parse_arguments
from maasflow.sls.context import Context
from maasflow.sls.returns import Function, Return, failing_cleanly, failure, plain, result_to_data

_log = logging.getLogger("maasflow.salt")
_PLANNING = (*SELECTION, "attempts")


def wait_for_machine_status(context: Context, /, **kwargs: Any) -> bool:
    """True, as the formula returns. The log says what that hides: an overridden test may mean a bad disk."""
    context, given = parse_arguments(context, kwargs, (*WAITING, "req_status"))
    if context.test:  # module.run does not call us under test=True, but a template can
        given["attempts"] = 0
    result = api.wait_for_machine_status(
        pillar=context.pillar, on_event=context.on_event, **given, **context.connection
    )
    recovered = any(machine.recoveries for machine in result.machines.values())
    _log.log(logging.WARNING if recovered else logging.INFO, "%s", comment(result))
    return True


def machines_status(context: Context, /, *args: Any, **kwargs: Any) -> Return:
    """Every machine in MAAS, or the named ones, and how many have each status."""
    context, _ = parse_arguments(
        Context({}, context.connection), kwargs, ()
    )  # a fault in the pillar does not matter here
    machines = api.inventory(machines=names_in(args), **context.without_journal)
    rows = [{"hostname": each.hostname, "system_id": each.system_id, "status": each.status_name} for each in machines]
    return {"machines": plain(rows), "summary": plain(Counter(each.status_name for each in machines))}


def deploy(context: Context, /, **kwargs: Any) -> Return:
    """The JSON document of `maasflow deploy`; under test=True, that of `maasflow plan`."""
    details = False
    try:
        context, given = parse_arguments(context, kwargs, (*DEPLOYING, "details"))
        details = given.pop("details", False)
        if context.test:
            return plan(context, **{name: value for name, value in given.items() if name in _PLANNING})
        result = api.deploy(pillar=context.pillar, on_event=context.on_event, **given, **context.connection)
    except WaitFailed as missed:
        return result_to_data(missed.result, details) | failure(context.caught(missed))
    except MaasflowError as error:
        return _failure_document(context.caught(error))
    return result_to_data(result, details)


def plan(context: Context, /, **kwargs: Any) -> Return:
    """The JSON document of `maasflow plan`."""
    try:
        context, given = parse_arguments(context, kwargs, _PLANNING)
        document: Return = plain(plan_document(api.plan(pillar=context.pillar, **given, **context.without_journal)))
    except MaasflowError as error:
        return _failure_document(context.caught(error))
    return document


def _failure_document(error: MaasflowError) -> Return:
    problems = error.problems if isinstance(error, BadPillar) else ()
    document: Return = plain(failure_document(str(error), problems))
    return document | failure(error)


def _named_only(name: str, function: Function) -> Function:
    @functools.wraps(function)
    def run(context: Context, /, *args: Any, **kwargs: Any) -> Any:
        if args:
            raise BadInput(f"maas.{name} takes only named arguments: write each as name=value.")
        return function(context, **kwargs)

    return run


_TAKE_NAMES = ("machines_status", "process_devices", *formula_functions.MACHINE_FUNCTIONS)
_BY_NAME: dict[str, Function] = {
    "wait_for_machine_status": wait_for_machine_status,
    "machines_status": machines_status,
    "deploy": deploy,
    "plan": plan,
    **formula_functions.MACHINE_FUNCTIONS,
    **formula_functions.REGION_FUNCTIONS,
}
FUNCTIONS: dict[str, Function] = {
    f"maas.{name}": failing_cleanly(each if name in _TAKE_NAMES else _named_only(name, each))
    for name, each in _BY_NAME.items()
}
