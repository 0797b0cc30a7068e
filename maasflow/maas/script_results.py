"""Reads the failed scripts and the events of a machine's latest attempt. Earlier attempts are left out."""

import base64
import itertools
from collections.abc import Iterator

from maasflow.maas import error_lines, events
from maasflow.maas.parse import Record, number_in, records_in, text_in
from maasflow.maas.responses import NotFound
from maasflow.maas.transport import Fields, Transport, path
from maasflow.model.errors import RequestRejected
from maasflow.model.observed import FailedScript, FailureDetails, MaasEvent, Machine
from maasflow.model.status import Status

_EVENTS = events.PAGE  # an installation logs hundreds, and a dead BMC adds more for as long as the machine waits
_INSTALLATION = "current-installation"
# The 400 for "there is none", before 3.6 and from then on.
_NO_RESULTS = ("Unknown id", "script set exists for this node")
_NOT_ENDED = ("Pending", "Running", "Aborted", "Installing dependencies", "Applying custom network configuration")

_RESULTS = {
    Status.COMMISSIONING: "current-commissioning",
    Status.FAILED_COMMISSIONING: "current-commissioning",
    Status.TESTING: "current-testing",
    Status.FAILED_TESTING: "current-testing",
    Status.DEPLOYING: _INSTALLATION,
    Status.FAILED_DEPLOYMENT: _INSTALLATION,
}
# Entering one of these statuses starts an attempt, unless the machine comes from the status beside it.
_ATTEMPT_STARTS = {
    Status.COMMISSIONING: None,
    Status.TESTING: Status.COMMISSIONING,
    Status.ALLOCATED: Status.DEPLOYING,
    Status.DEPLOYING: None,
    Status.RELEASING: Status.DISK_ERASING,
    Status.DISK_ERASING: Status.RELEASING,
}


def gather(transport: Transport, machine: Machine) -> FailureDetails:
    """The failed scripts and the events of the machine's latest attempt."""
    latest = list(itertools.islice(_latest_attempt(transport, machine.system_id), _EVENTS))
    which = _RESULTS.get(machine.status)
    script_failed = any(entry.title == "Script" and entry.text.endswith(("failed", "timed out")) for entry in latest)
    if machine.status is Status.FAILED_RELEASING and script_failed:  # otherwise the results are an earlier release's
        which = _latest_release(transport, machine.system_id)
    scripts = _failed_scripts(transport, machine.system_id, which) if which else ()
    return FailureDetails(scripts, tuple(reversed(latest)))


def _latest_attempt(transport: Transport, system_id: str) -> Iterator[MaasEvent]:
    for entry in events.newest_first(transport, system_id):
        yield entry
        if entry.after in _ATTEMPT_STARTS and entry.before is not _ATTEMPT_STARTS[entry.after]:
            return


def _latest_release(transport: Transport, system_id: str) -> str | None:
    """The id of the newest release results, for which MAAS has no `current-` name. None if there are none."""
    listed = transport.get(path("nodes", system_id, "results"), list, {})
    releases = (results for results in listed if isinstance(results, dict) and results.get("type_name") == "Release")
    ids = [results["id"] for results in releases if isinstance(results.get("id"), int)]
    return str(max(ids)) if ids else None


def _failed_scripts(transport: Transport, system_id: str, which: str) -> tuple[FailedScript, ...]:
    where = path("nodes", system_id, "results", which)
    # curtin posts a tar of its logs as a second result, which sorts before the installation log.
    failed = [result for result in _failures(transport, where, {}) if not text_in(result, "name").endswith(".tar")]
    if not failed:
        return ()
    # Asked for in a second step, since the output of the scripts that passed runs to megabytes.
    names = ",".join(dict.fromkeys(text_in(result, "name") for result in failed))
    detailed = {
        result.get("id"): result for result in _failures(transport, where, {"include_output": 1, "filters": names})
    }
    scripts = []
    for result in failed:
        output = _output(detailed.get(result.get("id"), result))
        # MAAS fails the installation log with the machine, even if no installer ever wrote to it.
        if output.strip() or which != _INSTALLATION:
            scripts.append(
                FailedScript(
                    text_in(result, "name"),
                    is_test=which == "current-testing",
                    last_lines=error_lines.last_lines(output, transport.redactor),
                    error_lines=error_lines.around_first_error(output, transport.redactor),
                    curtin_command=error_lines.failed_command(output),
                )
            )
    return tuple(dict.fromkeys(scripts))


def _failures(transport: Transport, where: str, query: Fields) -> list[Record]:
    try:
        results = records_in(transport.get(where, dict, query), "results")
    except RequestRejected as refusal:
        if isinstance(refusal, NotFound) or any(words in str(refusal) for words in _NO_RESULTS):
            return []
        raise
    return [result for result in results if text_in(result, "status_name").startswith(("Failed", "Timed out"))]


def _output(result: Record) -> str:
    try:
        output = base64.b64decode(text_in(result, "output") or text_in(result, "stderr") or text_in(result, "stdout"))
    except ValueError:
        return ""
    return output.decode(errors="replace")


def tests_run(transport: Transport, system_id: str) -> frozenset[str]:
    """The tests that have come to an end since the machine's last commissioning began."""
    listed = transport.get(path("nodes", system_id, "results"), list, {})
    names: set[str] = set()
    for results in sorted((each for each in listed if isinstance(each, dict)), key=number_in):
        if text_in(results, "type_name") == "Commissioning":
            names.clear()
        elif text_in(results, "type_name") == "Testing":
            ended = (each for each in records_in(results, "results") if text_in(each, "status_name") not in _NOT_ENDED)
            names.update(text_in(each, "name") for each in ended)
    return frozenset(names)
