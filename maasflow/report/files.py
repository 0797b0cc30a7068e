"""Report files: their paths are checked before a run, and they are written atomically after it."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from maasflow.model.errors import BadInput
from maasflow.model.result import Result
from maasflow.report.junit import junit
from maasflow.report.page import page

_RENDERERS = {"junit": junit, "html": page}
KINDS = tuple(_RENDERERS)
_TAKEN = "this command uses that file for something else"


def report_paths(given: Mapping[str, Any], prefix: str = "", inputs: Iterable[str] = ()) -> dict[str, Path]:
    """The path of each requested report. Raises BadInput, naming `prefix` and the kind, if one is unwritable."""
    paths: dict[str, Path] = {}
    taken = {_real(path) for path in inputs}
    for kind in KINDS:
        if (typed := given.get(kind)) is None:
            continue
        path = _real(str(typed))
        if error := _TAKEN if path in taken else _path_error(typed, path):
            raise BadInput(f'{prefix}{kind} "{typed}": {error}. Name a file that can be written.')
        paths[kind] = path
        taken.add(path)
    return paths


def events_path(typed: object, inputs: Iterable[str] = ()) -> Path:
    """The path of the file for events. Raises ValueError if it is unwritable, or one of `inputs`."""
    typed = os.fspath(typed) if isinstance(typed, os.PathLike) else typed
    path = _real(str(typed))
    if error := _TAKEN if path in map(_real, inputs) else _path_error(typed, path, appends=True):
        raise ValueError(f'"{typed}": {error}. Name a file that can be written.')
    return path


def write_reports(paths: Mapping[str, Path], result: Result, simulated: bool = False) -> list[str]:
    """Write each report, and return a message for each that failed, so that a full disk does not end the run."""
    errors = (write_report(path, _RENDERERS[kind](result, simulated)) for kind, path in paths.items())
    return list(filter(None, errors))


def write_report(path: Path, text: str) -> str | None:
    """Write one report. Returns the message if that failed."""
    try:
        _replace(path, text)
    except OSError as error:
        return f"{path} was not written: {error.strerror}."
    return None


def _real(typed: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(typed)))  # noqa: PTH111 (pathlib raises for an unknown ~user)


def _path_error(typed: object, path: Path, appends: bool = False) -> str | None:
    if not isinstance(typed, str):
        return "that is not a file's name"
    if typed == "-":
        return "this cannot go to standard output"
    try:
        if typed.endswith("/") or path.is_dir():
            return "that is a folder"
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            return "that is read-only, or not a plain file"
        if not path.parent.is_dir():
            return f"there is no folder {path.parent}"
        if not (appends and path.exists()):
            tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        return error.strerror
    return None


def _replace(path: Path, text: str) -> None:
    temporary = path.with_name(f".maasflow-{secrets.token_hex(6)}")
    try:
        with temporary.open("x", encoding="utf-8") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
