"""The scripts that a machine runs, their results, and the records of those."""

from base64 import b64encode
from dataclasses import dataclass, field
from datetime import timedelta
from email.utils import formatdate
from enum import IntEnum

from maasflow.sim.http import API, Record
from maasflow.sim.storage import BlockDevice

INSTALL_LOG = "/tmp/install.log"
DEFAULT_TEST = "smartctl-validate"
COMMISSIONING = (
    "20-maas-01-install-lldpd",
    "20-maas-02-dhcp-unconfigured-ifaces",
    "20-maas-03-machine-resources",
    "30-maas-01-bmc-config",
    "40-maas-01-machine-config-hints",
    "50-maas-01-commissioning",
    "maas-capture-lldpd",
    "maas-get-fruid-api-data",
    "maas-kernel-cmdline",
    "maas-list-modaliases",
    "maas-lshw",
    "maas-serial-ports",
    "maas-support-info",
)
# Each test with its tags, which a request may name in its place.
TESTS = {
    "smartctl-validate": ("storage", "commissioning"),
    "smartctl-short": ("storage",),
    "smartctl-long": ("storage",),
    "smartctl-conveyance": ("storage",),
    "badblocks": ("storage",),
    "badblocks-destructive": ("storage", "destructive"),
    "fio": ("storage", "destructive"),
    "memtester": ("memory",),
    "stress-ng-memory-short": ("memory",),
    "stress-ng-memory-long": ("memory",),
    "stress-ng-cpu-short": ("cpu",),
    "stress-ng-cpu-long": ("cpu",),
    "7z": ("cpu",),
    "ntp": ("network",),
    "internet-connectivity": ("network",),
    "gateway-connectivity": ("network",),
    "rack-controller-connectivity": ("network",),
}
# The type of each parameter of the scripts that have any.
PARAMETERS = {
    **{name: {"storage": "storage"} for name, tags in TESTS.items() if "storage" in tags},
    **{name: {"interface": "interface"} for name in ("gateway-connectivity", "rack-controller-connectivity")},
    "internet-connectivity": {"interface": "interface", "url": "url"},
    "30-maas-01-bmc-config": {
        "maas_auto_ipmi_user": "string",
        "maas_auto_ipmi_user_password": "password",
        "maas_auto_ipmi_k_g_bmc_key": "password",
        "maas_auto_ipmi_user_privilege_level": "choice",
        "maas_auto_ipmi_cipher_suite_id": "string",
    },
}
_SCRIPT_IDS = {name: number for number, name in enumerate((*COMMISSIONING, *TESTS), start=1)}


class Kind(IntEnum):
    """The type of a result set: commissioning, testing or installation."""

    COMMISSIONING = 0
    INSTALLATION = 1
    TESTING = 2


class Verdict(IntEnum):
    """The status of a script result."""

    PENDING = 0
    RUNNING = 1
    PASSED = 2
    FAILED = 3
    TIMED_OUT = 4
    ABORTED = 5

    @property
    def label(self) -> str:
        """The `status_name` of a result."""
        return self.name.replace("_", " ").capitalize()


@dataclass(eq=False, slots=True)
class Result:
    """One run of a script, on one disk if it is a storage test."""

    id: int
    name: str
    disk: BlockDevice | None = None
    verdict: Verdict = Verdict.PENDING
    output: str = ""
    ended: float | None = None
    tags: tuple[str, ...] = ()  # the script's
    parameters: dict[str, str] = field(default_factory=dict)  # as given, apart from the disk


@dataclass(eq=False)
class ResultSet:
    """The results of one try at commissioning, testing or installing."""

    id: int
    kind: Kind
    created: float
    results: list[Result]

    def settle(self, verdict: Verdict, at: float) -> None:
        """End every script that is pending or running."""
        for result in self.results:
            if result.verdict <= Verdict.RUNNING:
                result.verdict, result.ended = verdict, None if verdict is Verdict.ABORTED else at


def overall(results: list[Result]) -> tuple[int, str]:
    """The status that a machine's record gives for some results. Aborted ones do not count."""
    verdicts = {result.verdict for result in results}
    for verdict in (Verdict.RUNNING, Verdict.PENDING, Verdict.FAILED, Verdict.TIMED_OUT, Verdict.PASSED):
        if verdict in verdicts:
            shown = Verdict.FAILED if verdict is Verdict.TIMED_OUT else verdict
            return shown.value, shown.label
    return -1, "Unknown"


def _times(started: float, ended: float | None) -> Record:
    if ended is None:
        return {"started": None, "ended": None, "runtime": ""}
    runtime = str(timedelta(seconds=int(ended - started)))
    return {"started": formatdate(started), "ended": formatdate(ended), "runtime": runtime}


def _result_record(result: Result, within: ResultSet, with_output: bool) -> Record:
    times = _times(within.created, result.ended)
    parameters: Record = {name: {"value": value} for name, value in result.parameters.items()}
    if "storage" in result.tags:
        disk = result.disk
        value = disk and {key: getattr(disk, key) for key in ("id", "name", "model", "serial", "id_path")}
        parameters["storage"] = {"type": "storage", "value": value or "all", "argument_format": "{path}"}
    record = {
        "id": result.id,
        "name": result.name,
        "created": formatdate(within.created),
        "updated": formatdate(result.ended or within.created),
        "status": result.verdict.value,
        "status_name": result.verdict.label,
        "exit_status": {Verdict.PASSED: 0, Verdict.FAILED: 1}.get(result.verdict),
        **times,
        "starttime": within.created if result.ended else "",
        "endtime": result.ended or "",
        "estimated_runtime": times["runtime"] or "Unknown",
        "parameters": parameters,
        "script_id": _SCRIPT_IDS.get(result.name),
        "script_revision_id": result.ended and _SCRIPT_IDS.get(result.name),
        "suppressed": False,
    }
    if with_output:
        output = b64encode(result.output.encode()).decode()
        is_error = result.verdict is Verdict.FAILED and within.kind is not Kind.INSTALLATION
        record |= {"output": output, "stdout": "", "stderr": output if is_error else "", "result": ""}
    return record


def result_set_record(results: ResultSet, system_id: str, only: list[str], with_output: bool) -> Record:
    """A set of results as the API shows it; `only` picks scripts by name or tag."""
    verdicts = {result.verdict for result in results.results}
    order = (Verdict.RUNNING, Verdict.PENDING, Verdict.ABORTED, Verdict.FAILED, Verdict.TIMED_OUT)
    verdict = next((verdict for verdict in order if verdict in verdicts), Verdict.PASSED)
    ends = [result.ended for result in results.results if result.ended]
    shown = [result for result in results.results if not only or {result.name, *result.tags} & set(only)]
    return {
        "id": results.id,
        "system_id": system_id,
        "type": results.kind.value,
        "type_name": results.kind.name.capitalize(),
        "status": verdict.value,
        "status_name": verdict.label,
        **_times(results.created, max(ends, default=None)),
        "last_ping": formatdate(max(ends)) if ends and results.kind is not Kind.INSTALLATION else None,
        "results": [_result_record(result, results, with_output) for result in shown],
        "resource_uri": f"{API}nodes/{system_id}/results/{results.id}/",
    }
