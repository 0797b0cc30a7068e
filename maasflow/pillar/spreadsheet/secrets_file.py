"""Moves the passwords of imported machines into a second pillar file, which only its owner can read."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maasflow.model.errors import BadInput
from maasflow.pillar.redact import has_login
from maasflow.pillar.spreadsheet.cells import is_secret

_Machines = dict[str, dict[str, Any]]
_POWER = "power_parameters"


def split_secrets(machines: Mapping[str, Mapping[str, Any]]) -> tuple[_Machines, _Machines]:
    """The machines without their secrets, and the secrets alone."""
    public: _Machines = {name: dict(machine) for name, machine in machines.items()}
    secret: _Machines = {}
    for name, machine in machines.items():
        power = machine.get(_POWER, {})
        if hidden := {key: value for key, value in power.items() if is_secret(key) or has_login(value)}:
            public[name][_POWER] = {key: value for key, value in power.items() if key not in hidden}
            secret[name] = {_POWER: hidden}
    return public, secret


def write_secrets(name: str, text: str) -> None:
    """Create the file with mode 0600. One that holds anything else is kept: it may have the only copy of a password."""
    path, content = Path(name), text.encode()
    if name in ("", "-"):
        raise BadInput("--secrets-to needs the name of a file.")
    try:
        is_small = path.is_file() and not path.is_symlink() and path.stat().st_size <= len(content)
        if is_small and path.read_bytes() in (b"", content):
            path.unlink()  # whoever has it open must not see what is written next
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise BadInput(f'--secrets-to "{name}" is there already, and is kept. Remove it, or name another.') from None
    except (OSError, ValueError) as error:
        raise _unwritable(name, error) from None
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
    except OSError as error:
        path.unlink()
        raise _unwritable(name, error) from None


def _unwritable(name: str, error: OSError | ValueError) -> BadInput:
    why = error.strerror if isinstance(error, OSError) else error
    return BadInput(f'--secrets-to "{name}": {why}. Name a file that can be written.')
