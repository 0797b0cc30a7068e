"""The execution functions `maas.*`, with the formula's names, arguments and return shapes."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence

from maasflow import api
from maasflow.api._options import Option, switch
from maasflow.model.errors import BadPillar, MaasflowError
from maasflow.model.plan import Loss, parse_fail_on
from maasflow.model.result import Result, WaitFailed
from maasflow.report.audit import audit_document
from maasflow.report.json_output import failure_document, plan_document
from maasflow.report.lines import one_line
from maasflow.report.losses import loss_listing
from maasflow.report.salt_comment import comment
from maasflow.sls import formula_functions
from maasflow.sls.arguments import (
    CONFIRM,
    Data,
    Function,
    salt_options,
)
from maasflow.sls.context import Context, taken_by
from maasflow.sls.returns import Return, failure, plain, result_to_data

_log = logging.getLogger("maasflow.salt")


def _wait(context: Context, given: Data) -> bool:
    """True, as the formula returns. The log says what that hides: an overridden test may mean bad hardware."""
    if context.test:  # module.run does not call us under test=True, but a template can
        given["attempts"] = 0
    result = context.call(api.wait_for_machine_status, **given)
    recovered = any(machine.recoveries for machine in result.machines.values())
    _log.log(logging.WARNING if recovered else logging.INFO, "%s", comment(result))
    return True


def _machines_status(context: Context, given: Data) -> Return:
    """Every machine in MAAS, or the named ones, and how many have each status."""
    machines = context.call(api.inventory, machines=given.get("names"))
    rows = [{"hostname": each.hostname, "system_id": each.system_id, "status": each.status_name} for each in machines]
    return {"machines": plain(rows), "summary": plain(Counter(each.status_name for each in machines))}


def _deploy(context: Context, given: Data) -> Return:
    """The JSON document of `maasflow deploy`; under test=True, that of `maasflow plan`."""
    return _plan(context, taken_by(api.plan, given)) if context.test else _run(context, api.deploy, given)


def _upgrade(context: Context, given: Data) -> Return:
    """The JSON document of `maasflow upgrade`; under test=True, that of `maasflow plan --upgrade`."""
    if context.test:
        return _plan(context, taken_by(api.plan, given) | {"upgrade": True})
    return _run(context, api.upgrade, given | {"confirm": log_losses})


def log_losses(losses: Sequence[Loss]) -> bool:
    """The API's `confirm`, for a call whose arguments are the confirmation."""
    for line in loss_listing(losses):
        _log.warning("%s", line.text)
    return True


def _run(context: Context, function: Callable[..., Result], given: Data) -> Return:
    details = given.pop("details", False)
    try:
        return result_to_data(context.call(function, **given), details)
    except WaitFailed as failed:
        return result_to_data(failed.result, details) | failure(context.caught(failed))


def _plan(context: Context, given: Data) -> Return:
    """The JSON document of `maasflow plan`."""
    fail_on = parse_fail_on(given.pop("fail_on")) if "fail_on" in given else ()
    plan = context.call(api.plan, **given)
    document: Return = plain(plan_document(plan))
    return document | failure(plan) if plan.found(fail_on) else document


def _audit(context: Context, given: Data) -> Return:
    """The JSON document of `maasflow audit`. It is a failure if a machine differs."""
    found = context.call(api.audit, **given)
    document: Return = plain(audit_document(found))
    lines = [f"{name} {each.text}" for name, machine in found.odd.items() for each in machine.differences]
    return document if found.ok else document | failure(MaasflowError("\n".join(lines)))


def _sync(context: Context, given: Data) -> Return:
    """The JSON document of `maasflow sync`; under test=True, that of `maasflow sync --test`."""
    if context.test:
        document: Return = plain(plan_document(context.call(api.plan_sync, **taken_by(api.plan_sync, given))))
        return document
    return _run(context, api.sync, given)


def _inventory(context: Context, given: Data) -> str:
    """The text of `maasflow inventory`. Its warnings go to the log."""
    found = context.call(api.host_inventory, **given)
    for warning in found.warnings:
        _log.warning("%s", one_line(warning))
    return found.text


def _failure_document(error: MaasflowError) -> Return:
    problems = error.problems if isinstance(error, BadPillar) else ()
    document: Return = plain(failure_document(str(error), problems))
    return document | failure(error)


FUNCTIONS = {
    function.name: function
    for function in (
        Function("maas.wait_for_machine_status", _wait, salt_options(api.wait_for_machine_status)),
        Function("maas.machines_status", _machines_status, takes_names=True, needs_pillar=False),
        Function("maas.deploy", _deploy, salt_options(api.deploy) | {"details": switch()}, on_error=_failure_document),
        Function(
            "maas.upgrade",
            _upgrade,
            salt_options(api.upgrade) | CONFIRM | {"details": switch()},
            takes_names=True,
            on_error=_failure_document,
        ),
        Function(
            "maas.plan",
            _plan,
            salt_options(api.plan) | {"fail_on": Option(parse=parse_fail_on)},
            on_error=_failure_document,
        ),
        Function("maas.audit", _audit, salt_options(api.audit), on_error=_failure_document, selects_in_maas=True),
        Function("maas.sync", _sync, salt_options(api.sync), on_error=_failure_document),
        Function("maas.inventory", _inventory, salt_options(api.host_inventory)),
        *formula_functions.FUNCTIONS,
    )
}
