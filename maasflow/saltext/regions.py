"""What the runner does: check its arguments, gather each region's return, and make one report of them."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from maasflow import api
from maasflow.model.errors import BadInput, MaasflowError
from maasflow.model.hooks import HOOK_KEYWORDS
from maasflow.model.plan import Change, Plan, Remark
from maasflow.model.result import Result
from maasflow.model.text import parse_seconds, printable
from maasflow.report.files import KINDS, report_paths, write_reports
from maasflow.report.json_output import Document, failure_document, plan_document, result_document
from maasflow.report.regions import merged_plan, merged_result, regions_verdict
from maasflow.report.salt_comment import comment
from maasflow.saltext.dispatch import Dispatch, Lost, Reply, batch_size
from maasflow.saltext.master import SaltMaster
from maasflow.sls import result_from_data
from maasflow.sls.arguments import SETTINGS, keep_empty_selectors, refuse_unknown, salt_options, typed

_log = logging.getLogger("maasflow.salt")

_OWN = ("batch", "silence", "test", *KINDS)
_PER_REGION = ("url", "api_key")
#: maas.orchestrate takes the runner's arguments from the pillar, which must not run a command or name a minion's file.
_NEVER_FROM_A_PILLAR = (*HOOK_KEYWORDS, "hook_timeout", "events")

#: Given the arguments for the minions, the master that will send them.
Connect = Callable[[Mapping[str, Any]], SaltMaster]


def deploy_regions(connect: Connect, stray: Sequence[Any], kwargs: Mapping[str, Any]) -> Document:
    """The merged document, with Salt's `result`, `retcode` and `comment`."""
    kwargs = keep_empty_selectors(kwargs)
    given = {name: value for name, value in kwargs.items() if not name.startswith("__") and value is not None}
    files: dict[str, Path] = {}
    try:
        given["test"] = typed("test", given.get("test", False))
        files = {} if given["test"] else report_paths(given)
        # Yesterday's success must not pass for that of a run that is cut short.
        if faults := write_reports(files, Result(error="The run has not ended, or its runner was stopped.")):
            raise BadInput("\n".join(faults))
        if stray:
            raise BadInput("Only tgt and tgt_type may go without a name. Quote a target: tgt='maas-*'.")
        ends = _ends(connect, given)
        return _planned(ends) if given["test"] else _deployed(ends, files)
    except MaasflowError as error:
        write_reports(files, Result(error=str(error)))
        return _returned(failure_document(str(error)), {}, [str(error)], error.exit_code)


def region_result(end: Reply | Lost) -> Result:
    """How one region ended, whatever its minion returned."""
    if isinstance(end, Lost):
        return Result(error=end.why)
    if isinstance(end.value, str):  # Salt's own error; of a traceback, the last line says most
        said = end.value.strip().rpartition("\n")[2]
        advice = " Install maasflow there, and restart the minion." if "is not available" in end.value else ""
        return Result(error=f"Its minion says: {said}{advice}")
    try:
        return result_from_data(end.value)
    except BadInput as fault:
        return Result(error=str(fault))


def _ends(connect: Connect, given: Mapping[str, Any]) -> Iterator[Reply | Lost]:
    for name in _PER_REGION:
        if name in given:
            raise BadInput(f"{name} belongs to one region: put it under maasflow in that minion's pillar.")
    for name in _NEVER_FROM_A_PILLAR:
        if name in given:
            raise BadInput(
                f"{name} is not for the runner, whose arguments can come from the pillar. "
                "Give it to the function on the minion, as in: salt 'maas-*' maas.deploy verify=COMMAND"
            )
    passed_on = salt_options(api.deploy, *_NEVER_FROM_A_PILLAR)
    refuse_unknown(given, (*_OWN, *passed_on, *SETTINGS), "an argument of this runner")
    try:
        silence = parse_seconds(given.get("silence", "2m"))
    except ValueError as fault:
        raise BadInput(f"silence: {fault}") from None
    if silence < 1:
        raise BadInput("silence: a minion needs a second or more to answer.")
    arguments = {name: value for name, value in given.items() if name not in _OWN}
    with connect(arguments | {"test": given["test"], "details": True}) as master:
        minions, unknown = master.matched()
        at_once = batch_size(given.get("batch"), len(minions))
        yield from (Lost(name, "The master has no accepted key of that name.") for name in unknown)
        yield from Dispatch(master, minions, at_once, silence)


def _deployed(ends: Iterable[Reply | Lost], files: Mapping[str, Path]) -> Document:
    started, results = time.time(), {}
    for end in ends:
        results[end.region] = result = region_result(end)
        level = logging.INFO if result.ok else logging.WARNING
        _log.log(level, "%s: %s", end.region, "deployed" if result.ok else printable(result.error or "failed"))
    merged = merged_result(results, started, time.time() - started)
    faults = write_reports(files, merged)
    rows = [comment(merged), regions_verdict(results), *faults]
    return _returned(result_document(merged), results, rows, int(bool(faults) or not merged.ok))


def _planned(ends: Iterable[Reply | Lost]) -> Document:
    plans, results = {}, {}
    for end in ends:
        if (plan := _plan_in(end)) is None:
            results[end.region] = region_result(end)
        else:
            plans[end.region], results[end.region] = plan, Result()
    merged = merged_plan(plans)
    faults = [f"{region}: {result.error}" for region, result in sorted(results.items()) if not result.ok]
    rows = [comment(merged) if plans else "", *faults, regions_verdict(results)]
    return _returned(plan_document(merged), results, rows, int(bool(faults)))


def _plan_in(end: Reply | Lost) -> Plan | None:
    if isinstance(end, Lost):
        return None
    try:
        changes, remarks = end.value["changes"], end.value["remarks"]
        return Plan(tuple(Change(**each) for each in changes), tuple(Remark(**each) for each in remarks))
    except (KeyError, TypeError):
        return None


def _returned(document: Document, results: Mapping[str, Result], rows: Iterable[str], retcode: int) -> Document:
    return document | {
        "regions": {region: {"ok": result.ok, "error": result.error} for region, result in sorted(results.items())},
        "ok": not retcode,
        "result": not retcode,
        "retcode": retcode,
        "comment": printable("\n".join(rows)).strip(),
    }
