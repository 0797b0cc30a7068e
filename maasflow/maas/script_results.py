"""Reads the failed scripts and the events of a machine's latest attempt. Earlier attempts are left out."""

import base64
import itertools
from collections.abc import Iterator

from maasflow.maas import events
from maasflow.maas.parse import Record, records_in, text_in
from maasflow.maas.redact import Redactor
from maasflow.maas.responses import NotFound
from maasflow.maas.transport import Fields, Transport, path
from maasflow.model.errors import RequestRejected
from maasflow.model.observed import FailedScript, FailureDetails, MaasEvent, Machine
from maasflow.model.status import Status

_EVENTS = 40
_LINES = 20
_CHARACTERS = 4000
_REDACTED_BYTES = 1 << 16

_RESULTS = {
    Status.COMMISSIONING: "current-commissioning",
    Status.FAILED_COMMISSIONING: "current-commissioning",
    Status.TESTING: "current-testing",
    Status.FAILED_TESTING: "current-testing",
    Status.DEPLOYING: "current-installation",
    Status.FAILED_DEPLOYMENT: "current-installation",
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
    return FailureDetails(_failed_scripts(transport, machine), tuple(reversed(latest)))


def _latest_attempt(transport: Transport, system_id: str) -> Iterator[MaasEvent]:
    for entry in events.newest_first(transport, system_id):
        yield entry
        if entry.after in _ATTEMPT_STARTS and entry.before is not _ATTEMPT_STARTS[entry.after]:
            return


def _failed_scripts(transport: Transport, machine: Machine) -> tuple[FailedScript, ...]:
    if machine.status not in _RESULTS:
        return ()
    which = _RESULTS[machine.status]
    where = path("nodes", machine.system_id, "results", which)
    failed = _failures(transport, where, {})
    if not failed:
        return ()
    # Asked for in a second step, since the output of the scripts that passed runs to megabytes.
    names = ",".join(dict.fromkeys(text_in(result, "name") for result in failed))
    detailed = {
        result.get("id"): result for result in _failures(transport, where, {"include_output": 1, "filters": names})
    }
    scripts = (
        FailedScript(
            text_in(result, "name"),
            is_test=which == "current-testing",
            last_lines=_last_lines(detailed.get(result.get("id"), result), transport.redactor),
        )
        for result in failed
    )
    return tuple(dict.fromkeys(scripts))


def _failures(transport: Transport, where: str, query: Fields) -> list[Record]:
    try:
        results = records_in(transport.get(where, dict, query), "results")
    except RequestRejected as refusal:
        if isinstance(refusal, NotFound) or "Unknown id" in str(refusal):  # the 400 for "there is none"
            return []
        raise
    return [result for result in results if text_in(result, "status_name").startswith(("Failed", "Timed out"))]


def _last_lines(result: Record, redactor: Redactor) -> str:
    try:
        output = base64.b64decode(text_in(result, "output") or text_in(result, "stderr") or text_in(result, "stdout"))
    except ValueError:
        return ""
    # Redacted before it is truncated, which could otherwise leave half of a secret.
    text = redactor.redact(output.rstrip()[-_REDACTED_BYTES:].decode(errors="replace"))
    return "\n".join(text.splitlines()[-_LINES:])[-_CHARACTERS:]
