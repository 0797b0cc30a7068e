"""Report files: checked before a run, and written whole after it."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from maasflow.model.errors import BadInput
from maasflow.model.result import Result

KINDS = ("junit", "html")


def report_paths(given: Mapping[str, Any], prefix: str = "", inputs: Iterable[str] = ()) -> dict[str, Path]:
    """Where each kind that is given goes. BadInput names the argument, after `prefix`, if it could not be written."""
    paths: dict[str, Path] = {}
    taken = {_real(path) for path in inputs}
    for kind in KINDS:
        if (typed := given.get(kind)) is None:
            continue
        path = _real(str(typed))
        if fault := "this command uses that file for something else" if path in taken else _fault(typed, path):
            raise BadInput(f'{prefix}{kind} "{typed}": {fault}. Name a file that can be written.')
        paths[kind] = path
        taken.add(path)
    return paths


def write_reports(paths: Mapping[str, Path], result: Result, simulated: bool = False) -> list[str]:
    """Write each report, and say what could not be. A full disk must not cost the run its summary."""
    faults = []
    for kind, path in paths.items():
        try:
            _replace(path, _render(kind, result, simulated))
        except OSError as fault:
            faults.append(f"{path} was not written: {fault.strerror}.")
    return faults


def _real(typed: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(typed)))  # noqa: PTH111 (pathlib raises for an unknown ~user)


def _fault(typed: object, path: Path) -> str | None:
    if not isinstance(typed, str):
        return "that is not a file's name"
    if typed == "-":
        return "a report cannot go to standard output"
    try:
        if typed.endswith("/") or path.is_dir():
            return "that is a folder"
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            return "that is read-only, or not a plain file"
        if not path.parent.is_dir():
            return f"there is no folder {path.parent}"
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as fault:
        return fault.strerror
    return None


def _render(kind: str, result: Result, simulated: bool) -> str:
    from maasflow.report.junit import junit
    from maasflow.report.page import page

    return {"junit": junit, "html": page}[kind](result, simulated)


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".maasflow-{secrets.token_hex(6)}")
    try:
        with draft.open("x", encoding="utf-8") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
