"""Names the cause of a failure, from what MAAS said and logged."""

import re
from collections.abc import Iterable, Sequence

from maasflow.decide import causes
from maasflow.decide.causes import CAUSES, UNKNOWN
from maasflow.model.failure import Cause
from maasflow.model.observed import FailureDetails, MaasEvent
from maasflow.model.status import FAILED, IN_PROGRESS, MAY_STALL, Status

__all__ = ["CAUSES", "MARKED_FAILED", "UNKNOWN", "diagnose", "disks_suspected", "until_failure"]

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
        r"authentication timeout\.",
        "access denied while performing power action",
        "(status|HTTP error) code: 40[13]",
        "could not make SSH connection .{0,200}authentication failed",
    ),
    _pattern(
        causes.BMC_UNREACHABLE,
        "could not contact node's BMC",
        "(timed out|timeout) while performing power action",
        "IPMI session has timed out",
        "failed to login to virsh console",
        "(node's BMC|power action): .{0,300}(refused|no route|unreachable|timed out|timeout|not be reached|DNS lookup)",
    ),
    # MAAS says this whenever no rack controller could query a routed BMC, whatever the reason.
    _pattern(causes.UNREACHABLE_OR_PASSWORD, "no rack controllers can access the BMC"),
    _pattern(
        causes.POWER_OR_PASSWORD,
        "ExitError: exit status",  # from 3.5: the rack's power command failed
        "activity task (failed|timed out)",  # from 3.6: so did a step of the deployment's workflow
    ),
    _pattern(
        causes.POWER,
        "error determining BMC task queue",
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
    _pattern(causes.POWER, "unable to power control the node"),
)
# curtin indents what a command printed, and puts a label before its first line.
_LINE = r"^[ \t]{0,80}(Std(out|err): )?"
_MIRROR: Patterns = (
    _pattern(
        causes.MIRROR,
        _LINE + "(E:|Err:).{0,20}(failed to fetch|unable to fetch|some index files|unable to locate package|https?://)",
        _LINE + "E: .{0,200}(is not signed|a Release file|not valid yet|no installation candidate|is expired)",
        "hash sum mismatch",
        "proxy authentication required",
        "failed to download metadata for repo",
        "cannot find a valid baseurl",
        "no more mirrors to try",
        "valid metadata not found at specified URL",
    ),
)
_IMAGE: Patterns = (
    _pattern(
        causes.MISSING_IMAGE,
        r"/images/\S{1,300} .{0,100}\b404\b",
        r"\b404\b.{0,100}/images/",
        r"/images/\S{1,300}\n(.{0,300}\n){0,4}.{0,30}(ERROR \d{3}: |Connecting to .{1,300} failed: )",
        r"UrlError: .{0,100}/images/",
    ),
    _pattern(
        causes.BAD_IMAGE,
        "did not find any filesystem on",
        "not in gzip format",
        "does not look like a tar archive",
        "unexpected EOF in archive",
        "(gzip|xz|xzcat|zcat|bzcat): .{0,60}(unexpected end|format not recognized|corrupt|crc error|not a bzip2)",
        "image at .{1,300} was size",
        "(can't|cannot) find a (valid )?SQUASHFS superblock",
        "failed to mount .{0,200}(squashfs|fsimage)",
        "chroot: failed to run command .{1,100}exec format error",
        r"no such file or directory: .{0,100}/target/etc/os-release",
        "(cloud-init|netplan) not detected",
    ),
)
# These explain whatever else goes wrong after them, such as apt failing.
_DISK_ERRORS: Patterns = (
    _pattern(causes.STORAGE, "input/output error", "no space left on device", "structure needs cleaning"),
)
_STORAGE: Patterns = (
    _pattern(
        causes.STORAGE,
        "an error occurr?ed handling",
        "(cmd-block-meta|stage-partitioning|clear-holders): FAIL",
        _LINE + "Command: .{0,40}'(block-meta|mdadm|sgdisk|parted|wipefs|pvcreate|vgcreate|lvcreate|cryptsetup|mkfs)",
        "no disk with serial",
        "failed to find storage volume",
        "failed to retrieve storage information",
        "storage not clear, remaining",
        "timeout exceeded for removal of",
        "multiple partition labels",
        "embedding is not possible",
    ),
)
_BUSY: Patterns = (_pattern(causes.STORAGE, "device or resource busy"),)
_APT: Patterns = (_pattern(causes.MIRROR, _LINE + "Command: .{0,600}'apt-get'"),)
# Faults of the image's software, the firmware or a preseed, which no change to the disks can fix.
_SOFTWARE: Patterns = (
    _pattern(
        causes.INSTALLER,
        r"modinfo\.sh doesn't exist",
        "dpkg returned an error code",
        "unmet dependencies",
        "unknown distro: ",
        r"unknown [\w ]{1,30} for distro",
        "no package (install command|query tool)",
        "unsupported (os family|RHEL|SUSE|UEFI arch|arch)",
        "chroot: failed to run command",
        "could not (prepare|set) boot ?(variable|order|next)",
        r"cmd-install/stage-(early|late)\S{0,200}: FAIL",
        _LINE + r"Command: \['curtin', 'in-target'",
    ),
)
# The firmware says "No space left on device" when it has no room for a boot entry.
_FIRMWARE: Patterns = (_pattern(causes.INSTALLER, "boot (variable|entry): .{0,60}(no space left|input/output error)"),)
_IN_LOG = _FIRMWARE + _DISK_ERRORS + _IMAGE + _MIRROR + _SOFTWARE + _STORAGE + _APT + _BUSY
# A test that could not install its tools says nothing about the hardware; one that finds a bad disk does.
_IN_TEST_OUTPUT = _MIRROR + _APT

_CURTIN_FAILED = "^node installation failure - 'curtin' "
# When curtin fails, so does the cloud-init that ran it.
_STEPS: Patterns = (
    _pattern(causes.ERASE, "failed to erase disks", "^script - wipe-disks (failed|timed out)"),
    _pattern(causes.STORAGE, _CURTIN_FAILED + ".{0,40}(storage|partition|block-meta)"),
    _pattern(causes.MIRROR, _CURTIN_FAILED + "(configuring apt|installing .{0,20}packages)"),
    _pattern(causes.INSTALLER, _CURTIN_FAILED),
    _pattern(causes.CLOUD_INIT, r"^node \w+ failure - 'cloudinit'", "cloud-init reported a failure"),
)
_GAVE_UP = re.compile(
    "Node operation .{1,40} timed out|time-out during deployment|not been heard from|has run past it'?s timeout"
)

#: A status message is an event, of any age: its type, and perhaps a dash and its text. A reply never looks so.
_EVENT_TEXT = re.compile(r"(Failed to (power \w+ node|query node's BMC)|Marking node \w+|Node [\w-]+ failure)( - |$)")
MARKED_FAILED = "Marking node failed"
_QUERY_FAILED = "Failed to query node's BMC"
_FILED_LATE = "Node status event"
_NETWORK_BOOT = frozenset({"PXE Request", "TFTP Request", "HTTP Request", "Performing PXE boot", "Loading ephemeral"})
_INSTALLED = frozenset({"Installation complete", "Rebooting"})
_INSTALLING = frozenset({"Configuring storage", "Installing OS", "Configuring OS"})
_FROM_THE_MACHINE = (
    frozenset({"Gathering information", "Running test", _FILED_LATE})
    | {f"Node {stage}{result}" for stage in ("commissioning", "installation") for result in ("", " failure")}
    | _INSTALLING
    | _INSTALLED
)
_BOOTING = frozenset({Status.COMMISSIONING, Status.DEPLOYING})
_VAGUE_POWER = (
    causes.POWER,
    causes.NOT_STARTED,
    causes.UNREACHABLE_OR_PASSWORD,
    causes.POWER_OR_PASSWORD,
    causes.POWER_OR_NO_PXE,
)
# MAAS has given a silent BMC up by then, and has not yet given up a machine that does not boot.
_LONGEST_POWER_FAULT = 1200.0


def diagnose(status: Status, message: str, details: FailureDetails, lasted: float | None = None) -> Cause:
    """The likeliest cause.

    `message` is MAAS's reply to a write that failed, or else what the machine's record says. `lasted` is the length
    of the try in seconds, or None if it was not watched.
    """
    events = until_failure(details.events)
    reply = [] if _EVENT_TEXT.match(message) else [message]
    booted = any(entry.title in _NETWORK_BOOT | _FROM_THE_MACHINE for entry in events)
    # A BMC that misses a routine query is not why a machine that booted failed.
    logged = [_line(entry) for entry in events if not (booted and entry.title == _QUERY_FAILED)]
    logged += _late_failures(details.events)
    if not events:  # with this try's events at hand, the status message is either among them or stale
        logged = [message]
    gave_up = any(map(_GAVE_UP.search, logged + reply))
    cause = (
        _found(_REFUSALS + _POWER, reply)
        or _in_output(details)
        or _found(_REFUSALS + _POWER + _REVERSALS + _STEPS, logged)
        or (_in_erasure(details.events) if status is Status.FAILED_DISK_ERASING else None)
        or (_in_timeout(events, booted) if gave_up else None)
        or _in_status(status, details)
        or _in_silence(status, events, booted, lasted)
    )
    if cause in _VAGUE_POWER:  # MAAS's next query of the BMC, even after the failure, has the driver's own words
        queries = (entry.text for entry in details.events if entry.title == _QUERY_FAILED)
        exact = _found(_POWER, queries)
        return exact if exact in (causes.BMC_PASSWORD, causes.BMC_UNREACHABLE) else cause
    return cause


def until_failure(events: Sequence[MaasEvent]) -> Sequence[MaasEvent]:
    """A try's events up to the change of status that ended it. A failed machine may boot again, and log more."""
    for number, entry in enumerate(events):
        if entry.after in FAILED or (entry.before in _BOOTING and entry.after in MAY_STALL):
            return events[: number + 1]
    return events


def disks_suspected(cause: Cause, details: FailureDetails) -> bool:
    """True if an installer really ran, and the disks are the cause of its failure or nothing else is known to be."""
    events = until_failure(details.events)
    ran = any(script.last_lines for script in details.scripts) or any(
        entry.title in _INSTALLING or entry.text.startswith("'curtin'") for entry in events
    )
    if cause is causes.INSTALLER:
        return ran and _in_output(details) is not causes.INSTALLER
    return ran and cause in (causes.STORAGE, causes.MAAS_TIMEOUT, causes.STILL_MOVING, UNKNOWN)


def _line(entry: MaasEvent) -> str:
    return f"{entry.title} - {entry.text}"


def _found(patterns: Patterns, texts: Iterable[str]) -> Cause | None:
    text = "\n".join(texts)
    return next((cause for cause, pattern in patterns if pattern.search(text)), None)


def _late_failures(events: Sequence[MaasEvent]) -> list[str]:
    """curtin's failed steps that MAAS filed late, with no result. A step is logged a second time only if it fails."""
    seen: set[str] = set()
    failures = []
    for entry in events:
        if entry.title == _FILED_LATE and entry.text.startswith("'curtin'") and entry.text in seen:
            failures.append(f"Node installation failure - {entry.text}")
        seen.add(entry.text)
    return failures


def _in_erasure(events: Sequence[MaasEvent]) -> Cause:
    """MAAS logs why an erasure failed or who aborted it, unless it could not switch the machine on."""
    began = any(entry.after is Status.DISK_ERASING for entry in events)
    explained = any(entry.title in (MARKED_FAILED, "User aborting disk erase") for entry in events)
    return causes.POWER_OR_PASSWORD if began and not explained else causes.ERASE


def _in_output(details: FailureDetails) -> Cause | None:
    if any(script.name == "wipe-disks" and script.last_lines for script in details.scripts):
        return causes.ERASE
    patterns, scripts = _IN_TEST_OUTPUT if details.failed_tests else _IN_LOG, details.scripts
    return (
        _found(patterns, (script.error_lines for script in scripts))
        or _found(patterns, (script.last_lines for script in scripts))
        or (causes.STORAGE if any(script.curtin_command == "block-meta" for script in scripts) else None)
    )


def _never_booted(events: Sequence[MaasEvent], booted: bool) -> bool:
    # Only a log that reaches back to the start of the try can show that there was no boot.
    return not booted and any(entry.after in _BOOTING for entry in events)


def _in_timeout(events: Sequence[MaasEvent], booted: bool) -> Cause:
    """For a machine that MAAS gave up: how far it had come."""
    titles = {entry.title for entry in events}
    if _never_booted(events, booted):
        return causes.NO_PXE
    if titles & _INSTALLED:
        return causes.NO_DISK_BOOT
    ran_a_script = any(entry.title == "Script result" and "'Running'" in entry.text for entry in events)
    return causes.NO_METADATA if booted and not (titles & _FROM_THE_MACHINE or ran_a_script) else causes.MAAS_TIMEOUT


def _in_status(status: Status, details: FailureDetails) -> Cause | None:
    if status is Status.FAILED_TESTING:
        return causes.HARDWARE_TEST
    if details.scripts and status is Status.FAILED_COMMISSIONING:
        return causes.COMMISSIONING_SCRIPT
    if status is Status.FAILED_DEPLOYMENT and any(script.last_lines for script in details.scripts):
        return causes.INSTALLER
    return None


def _in_silence(status: Status, events: Sequence[MaasEvent], booted: bool, lasted: float | None) -> Cause:
    """For a machine of which MAAS has logged no failure."""
    if status in IN_PROGRESS:
        return causes.NO_PXE if status in _BOOTING and _never_booted(events, booted) else causes.STILL_MOVING
    began = any(entry.after is Status.DEPLOYING for entry in events)
    if status is not Status.FAILED_DEPLOYMENT or not began or any(entry.title == MARKED_FAILED for entry in events):
        return UNKNOWN
    # MAAS 3.6 logs nothing when a deployment times out or loses its BMC.
    if booted:
        return _in_timeout(events, booted)
    return causes.NO_PXE_OR_POWER if lasted is not None and lasted > _LONGEST_POWER_FAULT else causes.POWER_OR_NO_PXE
