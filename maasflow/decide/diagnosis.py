"""Names the cause of a failure, from what MAAS said and logged."""

import re
from collections.abc import Iterable, Sequence

from maasflow.decide import causes
from maasflow.decide.causes import CAUSES, UNKNOWN
from maasflow.model.failure import Cause
from maasflow.model.observed import FailureDetails, MaasEvent
from maasflow.model.status import IN_PROGRESS, Status

__all__ = ["CAUSES", "UNKNOWN", "diagnose"]

#: Patterns, each with the cause that it shows. The first that is found wins.
Patterns = tuple[tuple[Cause, re.Pattern[str]], ...]


def _pattern(cause: Cause, *patterns: str) -> tuple[Cause, re.Pattern[str]]:
    return cause, re.compile("|".join(patterns), re.IGNORECASE | re.MULTILINE)


_REFUSALS: Patterns = (
    _pattern(causes.NO_RACK, "unable to connect to (any )?rack controller"),
    _pattern(
        causes.NO_FREE_ADDRESS,
        "no more IPs available",
        "address exhaustion",
        "failed to allocate the required AUTO IP",
        r"IP address (\S+ )?is already in use",
        r"reserved ip \S+ seems to be in use",
    ),
    _pattern(
        causes.MISSING_IMAGE,
        "operating system .{1,120} is unavailable",
        "not a valid (distro_series|architecture)",
        "has no kernels available",
        r"is not available for \S+ on ",
        "missing boot image",
        "boot images may not have been imported",
    ),
    _pattern(
        causes.STORAGE, "to be able to deploy this node", "this node cannot be deployed because", "missing a boot disk"
    ),
    _pattern(
        causes.NO_NETWORK, "must be configured to use a network", "no address family in common", "an associated subnet"
    ),
)
_POWER: Patterns = (
    # Before the rest, since a driver may wrap these in any of its errors.
    _pattern(
        causes.BMC_PASSWORD,
        "could not authenticate to node's BMC",
        "incorrect (username|password|K_g)",
        "access denied while performing power action",
        "(status|HTTP error) code: 40[13]",
        "could not make SSH connection .{0,200}authentication failed",
    ),
    _pattern(
        causes.BMC_UNREACHABLE,
        "could not contact node's BMC",
        "no rack controllers can access the BMC",
        "(timed out|timeout) while performing power action",
        "IPMI session has timed out",
        "failed to login to virsh console",
        "(node's BMC|power action): .{0,300}(refused|no route|unreachable|timed out|timeout|not be reached|DNS lookup)",
    ),
    _pattern(
        causes.POWER,
        "failed talking to node's BMC",
        "failed to complete power action",
        "missing (or invalid power setting|power tool)",
        "power control software is missing",
        "no BMC is defined",
        "unable to change power state",
        "BMC is in the wrong power state",
        "^failed to power (on|off|cycle) node",
        "power (on|off|cycle) for the node failed",
    ),
)
# MAAS blames the credentials whatever kept it from starting a machine. For a deployment that is often an address.
_REVERSALS: Patterns = (
    _pattern(causes.NOT_STARTED, "aborting DEPLOYING and reverting"),
    _pattern(causes.BMC_UNREACHABLE, "unable to power control the node"),
)
_FETCHING: Patterns = (
    _pattern(
        causes.MIRROR,
        "^(E:|Err:).{0,20}(failed to fetch|unable to fetch|some index files|unable to locate package|https?://)",
        "^E: .{0,200}(is not signed|a Release file|not valid yet|no installation candidate)",
        "hash sum mismatch",
        "proxy authentication required",
        "^Command: .{0,600}'apt-get'",
        "failed to download metadata for repo",
    ),
    _pattern(causes.MISSING_IMAGE, r"/images/\S{1,300} .{0,100}\b404\b", r"\b404\b.{0,100}/images/"),
)
_DISKS: Patterns = (
    _pattern(
        causes.STORAGE,
        "an error occurr?ed handling",
        "(cmd-block-meta|stage-partitioning|clear-holders): FAIL",
        "^Command: .{0,40}'(block-meta|mdadm|sgdisk|parted|wipefs|pvcreate|vgcreate|lvcreate|cryptsetup|mkfs)",
        "device or resource busy",
        "input/output error",
        "no space left on device",
        "no disk with serial",
        "failed to find storage volume",
        "failed to retrieve storage information",
    ),
)
# When curtin fails, so does the cloud-init that ran it.
_STEPS: Patterns = (
    _pattern(
        causes.STORAGE, "^node installation failure - 'curtin' .{0,40}(storage|partition)", "failed to erase disks"
    ),
    _pattern(causes.MIRROR, "^node installation failure - 'curtin' (configuring apt|installing .{0,20}packages)"),
    _pattern(causes.INSTALLER, "^node installation failure - 'curtin'"),
    _pattern(causes.CLOUD_INIT, r"^node \w+ failure - 'cloudinit'", "cloud-init reported a failure"),
)
_GAVE_UP = re.compile(
    "Node operation .{1,40} timed out|time-out during deployment|not been heard from|has run past it'?s timeout"
)

#: A status message is an event, of any age: its type, and perhaps a dash and its text. A reply never looks so.
_EVENT_TEXT = re.compile(r"(Failed to (power \w+ node|query node's BMC)|Marking node \w+|Node [\w-]+ failure)( - |$)")
_QUERY_FAILED = "Failed to query node's BMC"
_SIGNS_OF_LIFE = frozenset(
    {"PXE Request", "TFTP Request", "HTTP Request", "Performing PXE boot", "Loading ephemeral"}
    | {"Gathering information", "Node commissioning", "Node installation", "Running test"}
)
_INSTALLED = frozenset({"Installation complete", "Rebooting"})
_BOOTING = frozenset({Status.COMMISSIONING, Status.DEPLOYING})


def diagnose(status: Status, message: str, details: FailureDetails) -> Cause:
    """The likeliest cause. `message` is MAAS's reply to a write that failed, or else the machine's status message."""
    events = details.events
    is_event = bool(_EVENT_TEXT.match(message))
    reply = [] if is_event else [message]
    booted = any(entry.title in _SIGNS_OF_LIFE for entry in events)
    # A BMC that misses a routine query is not why a machine that booted failed.
    logged = [f"{entry.title} - {entry.text}" for entry in events if not (booted and entry.title == _QUERY_FAILED)]
    if not events:  # with this try's events at hand, the status message is either among them or stale
        logged = [message]
    return (
        _found(_REFUSALS + _POWER, reply)
        or _in_output(details)
        or _found(_REFUSALS + _POWER + _REVERSALS + _STEPS, logged)
        or _in_silence(status, events, booted, gave_up=any(map(_GAVE_UP.search, logged)))
        or _in_status(status, details)
    )


def _found(patterns: Patterns, texts: Iterable[str]) -> Cause | None:
    text = "\n".join(texts)
    return next((cause for cause, pattern in patterns if pattern.search(text)), None)


def _in_output(details: FailureDetails) -> Cause | None:
    # A test that could not install its tools says nothing about the hardware; one that finds a bad disk does.
    patterns = _FETCHING if details.failed_tests else _FETCHING + _DISKS
    return _found(patterns, (script.last_lines for script in details.scripts))


def _in_silence(status: Status, events: Sequence[MaasEvent], booted: bool, gave_up: bool) -> Cause | None:
    """For a machine that ran out of time: how far it had come."""
    # Only a log that reaches back to the start of the try can show that there was no boot.
    if (gave_up or status in _BOOTING) and not booted and any(entry.after in _BOOTING for entry in events):
        return causes.NO_PXE
    if gave_up:
        return causes.NO_DISK_BOOT if any(entry.title in _INSTALLED for entry in events) else causes.MAAS_TIMEOUT
    return causes.STILL_MOVING if status in IN_PROGRESS else None


def _in_status(status: Status, details: FailureDetails) -> Cause:
    if status is Status.FAILED_TESTING:
        return causes.HARDWARE_TEST
    if details.scripts and status is Status.FAILED_COMMISSIONING:
        return causes.COMMISSIONING_SCRIPT
    if details.scripts and status is Status.FAILED_DEPLOYMENT:
        return causes.INSTALLER
    return UNKNOWN
