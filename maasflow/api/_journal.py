"""Past runs, from the journal. MAAS is not asked, so no key is needed."""

import os
from collections.abc import Sequence

from maasflow.api._options import FilePath
from maasflow.engine.journal import Journal
from maasflow.maas.urls import parse_urls
from maasflow.model.errors import BadInput
from maasflow.model.result import Result

Urls = str | Sequence[str] | None


def report(*, state_dir: FilePath = None, url: Urls = None) -> Result:
    """The latest run. If it was killed, or is still going, `error` says so and the machines are as last noted.

    The MAAS is `url`, else MAAS_API_URL, else the one with the newest run. Raises BadInput if there is no run.
    """
    urls = _urls(url)
    journal = Journal(state_dir, urls)
    if result := journal.latest():
        return result
    raise _no_run(journal, urls)


def history(*, state_dir: FilePath = None, url: Urls = None) -> list[Result]:
    """The kept runs, oldest first, without timelines and excerpts. The arguments are those of `report`.

    A recovery that was resumed after a crash is in the last of those runs only. Raises BadInput if there is no run.
    """
    urls = _urls(url)
    journal = Journal(state_dir, urls)
    if results := journal.outlines():
        return results
    raise _no_run(journal, urls)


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
