"""Past runs, from the journal. MAAS is not asked, so no key is needed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from maasflow.api._options import FilePath, Number, Option
from maasflow.engine.journal import Journal, runs
from maasflow.maas.urls import parse_urls
from maasflow.model.errors import BadInput
from maasflow.model.result import KeptRun, Result
from maasflow.model.text import parse_count

Urls = str | Sequence[str] | None


def report(*, state_dir: FilePath = None, url: Urls = None, run: Number = None) -> Result:
    """The run with this number, or the latest. A wait that only watched is passed over, if there is another run.

    If it was killed, or is `under_way`, `error` says so and the machines are as last noted. The MAAS is `url`, else
    MAAS_API_URL, else the one with the latest run. Raises BadInput if there is no such run.
    """
    return choose_run(state_dir, url, run).read()


def history(*, state_dir: FilePath = None, url: Urls = None) -> list[Result]:
    """The kept runs, oldest first, without timelines and excerpts. `state_dir` and `url` are as for `report`.

    A recovery that was resumed after a crash is in the last of those runs only. Raises BadInput if there is no run.
    """
    return [kept.result for kept in list_runs(state_dir=state_dir, url=url)]


def list_runs(*, state_dir: FilePath = None, url: Urls = None) -> list[KeptRun]:
    """What `history` gives, with each run's number and command."""
    urls = _urls(url)
    journal = Journal(state_dir, urls)
    if kept := journal.outlines():
        return kept
    raise _no_run(journal, urls)


@dataclass(frozen=True)
class ChosenRun:
    """One run, to be read as often as needed."""

    entry: runs.Entry
    passed_over: int  # how many later runs only watched

    def read(self) -> Result:
        """The run as it is now."""
        if result := runs.whole(self.entry):
            return result
        raise BadInput(f"Run {self.entry.number} is no longer kept: it may have ended before it began on any machine.")


def choose_run(state_dir: FilePath, url: Urls, run: Number, prefer_under_way: bool = False) -> ChosenRun:
    """The run that `report` is about."""
    number, urls = Option(parse=parse_count).parsed("run", run), _urls(url)
    journal = Journal(state_dir, urls)
    if not (entries := journal.entries()):
        raise _no_run(journal, urls)
    if number is None:
        latest = max(entries, key=lambda entry: (prefer_under_way and entry.under_way, entry.rank))
        return ChosenRun(latest, sum(entry.only_watched and entry.id > latest.id for entry in entries))
    for entry in entries:
        if entry.number == number:
            return ChosenRun(entry, 0)
    raise BadInput(f"{journal.folder} holds no run {number}. To see those that it keeps: maasflow report --list")


def _urls(url: Urls) -> list[str]:
    source = "--url" if url else "MAAS_API_URL"
    given = url or os.environ.get("MAAS_API_URL", "")
    texts = [given] if isinstance(given, str) else given
    texts = [text for text in texts if str(text).strip()]
    return list(parse_urls(texts, source)) if texts else []


def _no_run(journal: Journal, urls: Sequence[str]) -> BadInput:
    against = f" against {' or '.join(urls)}" if urls else ""
    return BadInput(
        f"{journal.folder} holds no run{against}. Run deploy or wait first, "
        "or give the --state-dir and --url that the run had."
    )
