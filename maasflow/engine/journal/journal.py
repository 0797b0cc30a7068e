"""One MAAS's journal: where a run begins, and where past runs are looked up."""

import os
import socket
import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from maasflow.engine.journal import database, files, runs
from maasflow.engine.journal.writer import JournalWriter
from maasflow.model.errors import BadJournal, Busy
from maasflow.model.result import Result
from maasflow.model.text import printable

_MOST_NAMED = 10


class Journal:
    """The journal of the MAAS that has any of these URLs. With none, for reading: the one with the newest run."""

    def __init__(self, state_dir: str | os.PathLike[str] | None, urls: Sequence[str]) -> None:
        self.folder = files.state_folder(state_dir)
        self._urls = tuple(urls)

    @contextmanager
    def begin(
        self, command: str, goal: str, hostnames: Mapping[str, str], now: float, writes: bool
    ) -> Iterator[JournalWriter]:
        """Start a run. One that `writes` holds its machines for the block, or raises Busy."""
        with ExitStack() as stack:
            with database.explained(self.folder), self._alone():
                path, *others = self._paths()
                db = stack.enter_context(database.opened(path, to_write=True))
                if writes:
                    self._unite(db, path, others)
                with database.transaction(db, path):
                    alive = files.clear_dead(path)
                    if writes:
                        _refuse_overlap(db, alive, hostnames)
                    [(last,)] = db.execute("SELECT coalesce(max(id), 0) FROM runs")
                    run = max(time.time_ns(), last + 1)  # the clock may have been set back
                    stack.enter_context(files.living(path, run))
                    row = (run, command, goal, writes, os.getpid(), printable(socket.gethostname()), now, now)
                    db.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)", row)
                    writer = JournalWriter(db, path, run, command if writes else None)
                    writer.enrol(hostnames)
                    runs.prune(db, writes, {run, *alive})
            try:
                yield writer
            finally:
                with suppress(BadJournal):  # it would hide whatever ended the run
                    writer.close()

    def latest(self) -> Result | None:
        """The run that began last, if there is one."""
        paths = self._readable()
        return runs.latest(max(paths, key=runs.newest_id)) if paths else None

    def outlines(self) -> list[Result]:
        """The kept runs, oldest first, without timelines and excerpts. Each recovery is in one of them only."""
        found = {run: result for path in self._readable() for run, result in runs.outlines(path).items()}
        return [found[run] for run in sorted(found)]

    def _readable(self) -> list[Path]:
        with database.explained(self.folder, "read"):
            if self._urls:
                return files.journals(self.folder, self._urls)
            return sorted(files.every_journal(self.folder), key=runs.newest_id)[-1:]

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Runs begin one at a time."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with files.holding(self.folder / "begin.lock"):
            yield

    def _paths(self) -> list[Path]:
        """The journals known under the URLs, at least one. A URL that is new comes to mean the first."""
        paths = files.journals(self.folder, self._urls)
        if not paths:
            paths = [files.new_path(self.folder, self._urls)]
            database.create(paths[0])
        for url in self._urls:
            if not files.journals(self.folder, [url]):
                files.point(files.own_path(self.folder, url), paths[0])
        return sorted(paths, key=lambda path: not files.clear_dead(path))  # one in use must stay where it is

    def _unite(self, db: sqlite3.Connection, path: Path, others: Sequence[Path]) -> None:
        for other in others:
            if alive := files.clear_dead(other):
                with database.opened(other, to_write=False) as theirs:
                    named = "; ".join(str(run) for run in runs.kept_runs(theirs) if run.id in alive)
                raise Busy(
                    f"Another run ({named}) uses a second journal of this MAAS, {other}. "
                    "Try again once it has ended: the two journals then become one."
                )
            runs.absorb(db, path, other)


def _refuse_overlap(db: sqlite3.Connection, alive: Collection[int], hostnames: Mapping[str, str]) -> None:
    for run in runs.kept_runs(db):
        if run.writes and run.id in alive:
            held = {hostname for (hostname,) in db.execute("SELECT hostname FROM machines WHERE run = ?", (run.id,))}
            if common := [name for name, hostname in hostnames.items() if hostname in held]:
                more = f" and {len(common) - _MOST_NAMED} more" if len(common) > _MOST_NAMED else ""
                raise Busy(
                    f"Another run ({run}) holds {', '.join(common[:_MOST_NAMED])}{more}. "
                    "Wait for it to end, stop it, or choose other machines with --machine."
                )
