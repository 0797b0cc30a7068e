"""Runs a hook, outside the workers that talk to MAAS."""

import fcntl
import inspect
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from maasflow.decide import hooks
from maasflow.decide.safety import named_machine
from maasflow.engine.machine_run import MachineRun
from maasflow.engine.reconcile import Services
from maasflow.model.decision import Done
from maasflow.model.events import Notice
from maasflow.model.hooks import Hook, HookCall
from maasflow.model.text import duration

_BYTES_READ, _LINES_KEPT, _CHARACTERS_KEPT = 65536, 20, 4000
_MAX_BYTES, _CHECK_EVERY = 16 * _BYTES_READ, 0.25
#: How long a hook's processes get to end after SIGTERM.
_GRACE = 2.0


class HookProcesses:
    """The commands that are running, each in a process group of its own. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self.closed = False

    def run(self, command: str, environment: dict[str, str], seconds: float) -> tuple[int | None, str]:
        """The exit code, or None if time ran out; and the end of the output."""
        if signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN:  # Python would give 0 for every exit code
            raise OSError("SIGCHLD is ignored in this process, so no exit code can be read")
        # Not a pipe: a process that the hook leaves behind would keep that open.
        with tempfile.TemporaryFile() as output:
            fcntl.fcntl(output, fcntl.F_SETFL, os.O_APPEND)
            with self._lock:
                if self.closed:
                    return None, ""
                process = subprocess.Popen(
                    ["/bin/sh", "-c", command],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=environment,
                    start_new_session=True,
                )
                self._running.add(process)
            code = _wait(process, seconds, output.fileno())
            if code is None:
                _end([process])
            with self._lock:
                self._running.discard(process)
            start = output.seek(max(output.seek(0, os.SEEK_END) - _BYTES_READ, 0))
            text = output.read(_BYTES_READ).decode(errors="replace")
        return code, text[100:] if start else text  # the cut may have gone through a secret

    def close(self) -> None:
        """End every hook that is running, and start no more."""
        with self._lock:
            self.closed, running = True, list(self._running)
        _end(running)


def _wait(process: subprocess.Popen[bytes], seconds: float, output: int) -> int | None:
    """The exit code, or None if time ran out. Meanwhile old output is dropped, so that it cannot fill the disk."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(min(left, _CHECK_EVERY))
        if (size := os.fstat(output).st_size) > _MAX_BYTES:
            tail = os.pread(output, _BYTES_READ + 1, size - _BYTES_READ - 1)
            os.ftruncate(output, 0)
            os.write(output, tail)
    return None


def _end(processes: list[subprocess.Popen[bytes]]) -> None:
    """The shell may end at once, so the grace is for its whole group."""
    deadline = time.monotonic() + _GRACE
    try:
        left = _signal(processes, signal.SIGTERM)
        while left and time.monotonic() < deadline:
            time.sleep(0.02)
            left = _signal(left, 0)
    finally:
        _signal(processes, signal.SIGKILL)


def _signal(processes: list[subprocess.Popen[bytes]], number: int) -> list[subprocess.Popen[bytes]]:
    """Those whose group still has a process."""
    left = []
    for process in processes:
        process.poll()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
            left.append(process)
    return left


def _error_in(returned: object) -> str:
    """Why a function that returned this has failed, or "" if it passed."""
    if inspect.iscoroutine(returned):
        returned.close()
    if inspect.isawaitable(returned) or inspect.isgenerator(returned) or inspect.isasyncgen(returned):
        return "it is async or a generator, so it did not run"
    return "it returned False" if returned is False else ""


class HookJob:
    """One try of one hook. It is in the journal before it starts, so that it runs at least once across a crash."""

    def __init__(self, run: MachineRun, hook: Hook, services: Services, processes: HookProcesses) -> None:
        self.run, self._hook, self._services, self._processes = run, hook, services, processes

    def __call__(self) -> None:
        """Run the hook, and put its result into the machine's history."""
        run, hook, clock = self.run, self._hook, self._services.clock
        run.history = hooks.on_started(run.history, hook, clock.now())
        self._services.record(run)
        error, output = self._try()
        if self._processes.closed:
            return  # the run has ended it, which says nothing about the machine
        redact = self._services.maas.transport.redactor.redact
        tail = "\n".join(redact(output).strip().splitlines()[-_LINES_KEPT:])[-_CHARACTERS_KEPT:]
        run.history, run.queued_at = hooks.on_ended(run.context(clock.now()), hook, error, tail), None
        self._services.record(run)
        if not error and hook is not Hook.ON_FAILURE:
            self._services.emit(Notice(clock.now(), f"{run.name}: its {hook} hook passed."))
        elif error and hook is Hook.ON_FAILURE:
            self._services.emit(Notice(clock.now(), f"Warning: {run.name}: its {hook} hook failed ({error}). {tail}"))

    def _try(self) -> tuple[str, str]:
        """Why the hook failed, or "" if it passed; and its output."""
        settings, last = self.run.policy.hooks, self.run.history.hook(self._hook)
        assert settings is not None
        assert last is not None
        left = settings.timeout if last.tries == 1 else last.began + settings.timeout - self._services.clock.now()
        command, seconds = settings.commands[self._hook], max(left, min(settings.timeout, 5.0))
        late = f"not finished within {duration(settings.timeout)}"
        if not isinstance(command, str):
            return self._call(command, seconds) or (late, "")
        try:
            code, output = self._processes.run(command, self._environment(), seconds)
        except (OSError, ValueError) as error:
            return "it could not be started", str(error)
        return late if code is None else f"signal {-code}" if code < 0 else f"exit code {code}" if code else "", output

    def _call(self, function: Callable[[HookCall], object], seconds: float) -> tuple[str, str] | None:
        """As `_try`, or None if time ran out. Python cannot end a function, so a late one is left to itself."""
        clock, ended = self._services.clock, []
        deadline = clock.now() + seconds

        def call() -> None:
            try:
                ended.append((_error_in(function(self._arguments())), ""))
            except (Exception, SystemExit) as error:
                if self._services.stop.is_set() and not clock.real:
                    raise  # the virtual clock is ending this thread
                ended.append((f"it raised {type(error).__name__}", str(error)))

        if clock.real:
            thread = threading.Thread(target=call, daemon=True)
            thread.start()
            thread.join(seconds)
        else:
            call()
        return ended[0] if ended and (clock.real or clock.now() <= deadline) else None

    def _arguments(self) -> HookCall:
        spec, machine, end = self.run.spec, named_machine(self.run.spec, self.run.observed), self.run.decision
        failed = end if self._hook is Hook.ON_FAILURE and isinstance(end, Done) else None
        return HookCall(
            hostname=spec.hostname,
            fqdn=machine.fqdn if machine else "",
            ip=machine.address if machine else "",
            system_id=machine.system_id if machine else "",
            zone=spec.zone or (machine.zone if machine else ""),
            role=spec.role or "",
            cause=failed.cause.key if failed and failed.cause else "",
            reason=failed.reason or "" if failed else "",
        )

    def _environment(self) -> dict[str, str]:
        """Ours, without the API key under whatever name, and with the machine."""
        holds_key = self._services.maas.transport.holds_key
        kept = {name: value for name, value in os.environ.items() if name != "MAAS_API_KEY" and not holds_key(value)}
        fields = asdict(self._arguments()).items()
        return kept | {f"MAASFLOW_{name.upper()}": value.replace("\0", "") for name, value in fields}
