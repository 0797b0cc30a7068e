"""The files of --junit and --html: checked before a run, and written whole after it."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput, MaasflowError
from maasflow.model.result import Result
from maasflow.report.lines import Line, Tone

KINDS = ("junit", "html")
_INPUTS = ("api_key_file", "ca_cert", "scenario")


class ReportFiles:
    """The reports that the options ask for. Raises BadInput if one could not be written."""

    def __init__(self, terminal: Terminal, given: Mapping[str, Any]) -> None:
        self._terminal = terminal
        self._paths: dict[str, Path] = {}
        self._saved = False
        inputs = filter(None, [*(given.get("pillar") or ["pillar"]), *map(given.get, _INPUTS)])
        taken = {_real(path) for path in inputs}
        for kind in KINDS:
            if (typed := given[kind]) is None:
                continue
            path = _real(typed)
            if fault := "this command uses that file for something else" if path in taken else _fault(typed, path):
                raise BadInput(f'--{kind} "{typed}": {fault}. Name a file that can be written.')
            self._paths[kind] = path
            taken.add(path)

    def save(self, result: Result) -> bool:
        """Write each report, and say whether all could be. A full disk must not cost the run its summary."""
        faults = []
        for kind, path in self._paths.items():
            try:
                _replace(path, _render(kind, result, self._terminal.rehearsal))
            except OSError as fault:
                faults.append(Line(f"Error: {path} was not written: {fault.strerror}.", Tone.BAD, wraps=False))
        self._saved = True
        self._terminal.tell(*faults)
        return not faults

    @contextmanager
    def whatever_happens(self) -> Iterator[None]:
        """Report a run that ends with no result too, or yesterday's success would pass for today's."""
        try:
            yield
        except BaseException as fault:
            if not self._saved:
                self.save(Result(error=_words(fault)))
            raise


def _real(typed: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(typed)))  # noqa: PTH111 (pathlib raises for an unknown ~user)


def _fault(typed: str, path: Path) -> str | None:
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


def _words(fault: BaseException) -> str:
    if isinstance(fault, MaasflowError):
        return str(fault)
    # Of anything else only the type: nobody has checked its text for secrets.
    return "interrupted" if isinstance(fault, KeyboardInterrupt) else f"{type(fault).__name__}; see standard error"


def _render(kind: str, result: Result, rehearsal: bool) -> str:
    from maasflow.report.junit import junit
    from maasflow.report.page import page

    return {"junit": junit, "html": page}[kind](result, rehearsal)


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
