"""What a failed installation leaves in MAAS: curtin's log, tar and events. Also the tries that a scenario replays."""

import tarfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from textwrap import indent

from maasflow.sim.machine import Machine
from maasflow.sim.scripts import Kind, Result, Verdict
from maasflow.sim.site import Site
from maasflow.sim.status import FAILURE_OF

INSTALL_FAILED = "Installation failed (refer to the installation log for more information)."
APT_ERROR = (
    "E: Failed to fetch http://archive.example.com/ubuntu/InRelease  Could not connect to archive.example.com:80\n"
    "E: Some index files failed to download. They have been ignored, or old ones used instead."
)
_MARKED_FAILED = "Marking node failed"
_TAR = "/tmp/curtin-logs.tar"
_EMPTY_TAR = "\0" * tarfile.RECORDSIZE
_EXCEPTION = "curtin: Installation failed with exception"
_COMMAND_FAILED = "Unexpected error while running command."
_DISK_ERROR = "An error occured handling {disk}: OSError - [Errno 5] Input/output error"
_UNMOUNTING = tuple(
    f"Running command [{command}, '/tmp/target/{directory}'] with allowed return codes [0] (capture=False)"
    for directory in ("sys", "run", "proc", "dev")
    for command in ("'mount', '--make-private'", "'umount'")
)


@dataclass(frozen=True)
class InstallError:
    """A step of curtin that fails, and what it prints. `{disk}` stands for the boot disk."""

    stage: str
    command: tuple[str, ...]
    step: str
    output: str
    minimal: bool = False  # True: a short log, no tar and no late event, like the machines in the recordings


def _storage(output: str) -> InstallError:
    return InstallError("partitioning", ("block-meta", "custom"), "configuring storage", output)


INSTALL_ERRORS = {
    "fail": replace(_storage(_DISK_ERROR), minimal=True),
    "storage": _storage(_DISK_ERROR),
    "encrypted": _storage(
        "Current device storage tree:\n{disk}\n`-- {disk}3\n    `-- dm-0 (crypt, crypto_LUKS)\n"
        "An error occured handling '{disk}': OSError - [Errno 16] Device or resource busy: '/dev/{disk}'"
    ),
    "bad-image": _storage("ValueError: Did not find any filesystem on ['{disk}'] that contained one of ['curtin']"),
    "mirror": InstallError(
        "curthooks", ("curthooks",), "installing missing packages", "\n".join((APT_ERROR, *_UNMOUNTING))
    ),
}


def curtin_log(error: InstallError, disk: str) -> str:
    """The failed stage's output, and then curtin's exception, which repeats that output indented."""
    if error.minimal:
        return f"curtin: Installation started.\n{error.output.format(disk=disk)}\n{_EXCEPTION}\n"
    step = f"cmd-install/stage-{error.stage}/builtin/cmd-{error.command[0]}"
    lines = (
        f"start: {step}: curtin command {error.command[0]}",
        error.output.format(disk=disk),
        f"finish: {step}: FAIL: curtin command {error.command[0]}",
        "Traceback (most recent call last):",
        *(f'  File "/curtin/curtin/util.py", line {line}, in run\n    return step()' for line in range(1, 9)),
        f"curtin.util.ProcessExecutionError: {_COMMAND_FAILED}",
    )
    output = "\n".join(lines)
    return (
        f"curtin: Installation started.\n{output}\n"
        f"{_EXCEPTION}: {_COMMAND_FAILED}\n"
        f"Command: {['curtin', *error.command]}\nExit code: 3\nReason: -\n"
        f"Stdout: {indent(output, ' ' * 8).lstrip()}\n{' ' * 8}\nStderr: ''\n"
    )


def _post_log(site: Site, machine: Machine, text: str, with_tar: bool = True) -> None:
    """Store what curtin posts when it fails. MAAS lists results by name, so the tar comes first."""
    results = machine.current[Kind.INSTALLATION].results
    results[0].verdict, results[0].output, results[0].ended = Verdict.FAILED, text, site.wall
    if with_tar:
        results.insert(0, Result(site.next_id("result"), _TAR, None, Verdict.FAILED, _EMPTY_TAR, site.wall))


def fail_installation(
    site: Site, machine: Machine, error: InstallError, disk: str, fail: Callable[[str], None]
) -> None:
    """End a deployment as curtin does. `fail` marks the machine failed."""
    step = f"'curtin' {error.step}"
    if error.minimal:
        site.note(machine, "Node installation failure", step, "ERROR")
    site.note(machine, "Node installation failure", "'curtin' curtin command install", "ERROR")
    _post_log(site, machine, curtin_log(error, disk), with_tar=not error.minimal)
    for result in reversed(machine.current[Kind.INSTALLATION].results):
        site.note(machine, "Script", f"{result.name} failed")
    fail(INSTALL_FAILED)
    if not error.minimal:
        # MAAS files curtin's last message at once and queues the others, so they come after the machine has failed.
        site.note(machine, "Node status event", step, "DEBUG")


def replay(site: Site, machine: Machine) -> None:
    """End a try with the events and the installation log that the scenario gives."""
    given = machine.box.hardware.replay
    assert given is not None
    _note_all(site, machine, given.events)
    if given.install_log is not None and Kind.INSTALLATION in machine.current:
        _post_log(site, machine, given.install_log)
    timed_out = any(event.startswith(_MARKED_FAILED) and "timed out after" in event for event in given.events)
    for results in machine.current.values():
        results.settle(Verdict.ABORTED if timed_out else Verdict.FAILED, site.wall)
    reasons = [event.partition(" - ")[2] for event in given.events if event.startswith(_MARKED_FAILED)]
    machine.error_description = reasons[0] if reasons else machine.error_description
    machine.end_workflow()
    site.move(machine, FAILURE_OF[machine.status])
    _note_all(site, machine, given.events_after_failure)


def _note_all(site: Site, machine: Machine, events: Iterable[str]) -> None:
    for event in events:
        kind, _, text = event.partition(" - ")
        site.note(machine, kind, text, "ERROR" if kind == _MARKED_FAILED else "INFO")
