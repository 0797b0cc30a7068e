"""How long the command takes to start, against a bare Python."""

from __future__ import annotations

import os
import resource
import subprocess
import sys
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
_MAASFLOW = str(Path(sys.executable).with_name("maasflow"))
BARE, HELP, CHECK = "python -c pass", "maasflow --help", "maasflow check"
_COMMANDS = {
    BARE: [sys.executable, "-c", "pass"],
    HELP: [_MAASFLOW, "--help"],
    CHECK: [_MAASFLOW, "check", "--pillar", "pillar"],
}
ROUNDS = 21


def _spent() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds() -> dict[str, float]:
    """Each command's median processor time. They take turns, so that a busy moment falls on all alike."""
    # An installed package has its bytecode; here the first round writes it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    times: dict[str, list[float]] = {name: [] for name in _COMMANDS}
    for _ in range(ROUNDS):
        for name, command in _COMMANDS.items():
            before = _spent()
            subprocess.run(command, cwd=ROOT, env=environment, check=True, capture_output=True)
            times[name].append(_spent() - before)
    return {name: median(spent) for name, spent in times.items()}
