"""One MAAS's journal: where a run begins, and where past runs are looked up."""

import os
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from math import inf
from pathlib import Path

from maasflow.engine.journal import database, files, run_log, runs
from maasflow.engine.journal.snapshot import Snapshot, live_runs, merge, snapshot
from maasflow.engine.journal.writer import JournalWriter, enrolment
from maasflow.model.errors import BadJournal, Busy
from maasflow.model.result import KeptRun
from maasflow.model.text import abridged, printable

_NAMES_SHOWN = 10
#: Seconds that a run which began a moment later, and wants the same machines, gets to see us and withdraw.
_WITHDRAWAL = 2.0


class Journal:
    """The journal of the MAAS that has any of these URLs. With none, for reading: the one with the latest run."""

    def __init__(self, state_dir: str | os.PathLike[str] | None, urls: Sequence[str]) -> None:
        self.folder = files.state_folder(state_dir)
        self._urls = tuple(urls)

    @contextmanager
    def begin(
        self, command: str, goal: str, hostnames: Mapping[str, str], now: float, writes: bool, horizon: float = -inf
    ) -> Iterator[JournalWriter]:
        """Start a run. One that `writes` holds its machines for the block, or raises Busy.

        An unfinished run is resumed only if one of its machines has changed status since the `horizon`.
        """
        hostnames = {name: printable(hostname) for name, hostname in hostnames.items()}
        about = (command, goal, writes, os.getpid(), printable(socket.gethostname()), now, now)
        with ExitStack() as stack:
            last, writer = 0, None
            while writer is None:
                stack.close()
                with database.explained(self.folder):
                    path, run = self._path(writes), max(time.time_ns(), last + 1)
                    # Each run lists its machines before it reads the others' logs, so one of two sees the other.
                    first = [("run", run, *about), *enrolment(run, hostnames)]
                    log = stack.enter_context(run_log.started(path, run, first))
                    if path not in files.journals(self.folder, self._urls):  # it has just been joined to another
                        continue
                    with _without_conflicts(path, run, hostnames if writes else {}) as past:
                        last = max(
                            (kept.id for kept in runs.kept_runs(past.db) if kept.id not in past.alive), default=0
                        )
                        # Logs are replayed by id. We may have been stopped meanwhile, or the clock set back.
                        if last < run:
                            writer = JournalWriter(log, path, run, command if writes else None, hostnames)
                            writer.take_over(past.db, horizon)
            try:
                yield writer
            finally:
                writer.close()
                if not log.keep and max(files.numbered(path, ".log"), default=run) > run:
                    with suppress(BadJournal):  # later runs keep their numbers, though this one leaves a gap
                        merge(path)
                stack.close()
                if log.keep:
                    with suppress(BadJournal):  # the log is as good, and this would hide whatever ended the run
                        merge(path)

    def entries(self) -> list[runs.Entry]:
        """The kept runs, oldest first. Those of a second journal are numbered on, as they will be once it is joined."""
        with database.explained(self.folder, "read"):
            paths = files.journals(self.folder, self._urls) if self._urls else files.every_journal(self.folder)
            journals = [entries for path in paths if (entries := runs.entries(path))]
        if not self._urls:
            return max(journals, key=lambda entries: max(entry.rank for entry in entries), default=[])
        found: list[runs.Entry] = []
        for entries in journals:
            last = max((entry.number for entry in found), default=0)
            found += [replace(entry, number=n) for n, entry in enumerate(entries, last + 1)] if last else entries
        return sorted(found, key=lambda entry: entry.id)

    def outlines(self) -> list[KeptRun]:
        """The kept runs, oldest first, without timelines and excerpts. Each recovery is in one of them only."""
        entries = self.entries()
        results = {path: runs.outlines(path) for path in {entry.journal for entry in entries}}
        return [
            KeptRun(entry.number, entry.command, result, entry.only_watched)
            for entry in entries
            if (result := results[entry.journal].get(entry.id))
        ]

    def _path(self, writes: bool) -> Path:
        """The journal to use. A run that writes makes one of all that are known under the URLs."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        path, *others = self._paths()
        with database.explained(path):
            if not (os.access(path, os.W_OK) and os.access(self.folder, os.W_OK)):
                raise PermissionError("it is read-only")
            if database.written_in_place(path):
                merge(path)
        for other in others if writes else ():
            if not merge(path, other):
                with snapshot(other) as theirs:
                    named = "; ".join(str(run) for run in runs.kept_runs(theirs.db) if run.id in theirs.alive)
                raise Busy(
                    f"Another run{named and f' ({named})'} uses a second journal of this MAAS, {other}. "
                    "Try again once it has ended: the two journals then become one."
                )
        return path

    def _paths(self) -> list[Path]:
        """The journals known under the URLs, at least one. A URL that is new comes to mean the first."""
        if not files.journals(self.folder, self._urls):
            database.create(files.new_path(self.folder, self._urls))
        first = files.journals(self.folder, self._urls)[0]
        for url in self._urls:
            if not files.journals(self.folder, [url]):
                files.point(own := files.own_path(self.folder, url), first)
                if own != first and own.exists():  # another run has just begun a journal there
                    files.remove_pointer(own)
        paths = files.journals(self.folder, self._urls)
        return sorted(paths, key=lambda path: not live_runs(path)) if paths[1:] else paths  # one in use stays put


@contextmanager
def _without_conflicts(path: Path, run: int, hostnames: Mapping[str, str]) -> Iterator[Snapshot]:
    """The journal at a moment when no other live run wants any of these machines. Raises Busy if one holds them."""
    give_up = time.monotonic() + _WITHDRAWAL
    while True:
        with snapshot(path) as state:
            if not (conflict := _oldest_conflict(state, run, hostnames)):
                yield state
                return
        other, common = conflict
        if other.id < run or time.monotonic() >= give_up:
            raise Busy(
                f"Another run ({other}) holds {abridged(common, _NAMES_SHOWN)}. "
                "Wait for it to end, stop it, or choose other machines with --machine."
            )
        time.sleep(0.02)


def _oldest_conflict(state: Snapshot, run: int, hostnames: Mapping[str, str]) -> tuple[runs.RunRow, list[str]] | None:
    for other in runs.kept_runs(state.db):
        if other.writes and other.id in state.alive and other.id != run:
            held = {name for (name,) in state.db.execute("SELECT hostname FROM machines WHERE run = ?", (other.id,))}
            if common := [name for name, hostname in hostnames.items() if hostname in held]:
                return other, common
    return None
