"""The execution functions `maasng.*` that the formula's region.sls calls."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

import requests

from maasflow import api
from maasflow.api.holdings import held
from maasflow.model.errors import BadInput, MaasflowError
from maasflow.model.text import duration
from maasflow.sls.arguments import names_in
from maasflow.sls.context import Context
from maasflow.sls.maasng.state import small_pillar, written
from maasflow.sls.returns import Return, failing_cleanly

_PATIENCE, _PAUSE = 120.0, 5.0


def wait_for_http_code(context: Context, /, url: Any = None, expected: Any = None) -> Return:
    """Ask a URL until it gives an expected status. No key is sent: this runs before MAAS has an admin."""
    codes = names_in([expected]) or ["200"]
    if not (isinstance(url, str) and url.lower().startswith(("http://", "https://"))):
        raise BadInput("url: write the address to wait for, such as http://localhost:5240/MAAS.")
    if not all(code.isdecimal() and len(code) == 3 for code in codes):
        raise BadInput("expected: write HTTP statuses, such as [200, 405].")
    clock = context.connection.get("clock")
    now, sleep = (clock.now, clock.sleep) if clock else (time.monotonic, time.sleep)
    deadline, last = now() + _PATIENCE, "It never answered."
    while now() < deadline:
        with requests.Session() as session, suppress(requests.RequestException):
            session.trust_env = context.connection.get("trust_env", True)
            if adapter := context.connection.get("adapter"):  # a rehearsal reaches nothing real
                session.adapters.clear()
                session.mount("", adapter)
            status = session.get(url, timeout=_PAUSE, stream=True).status_code
            if str(status) in codes:
                return {"result": True, "comment": f"It answers with {status}."}
            last = f"Its last answer was {status}."
        sleep(_PAUSE)
    raise MaasflowError(f"The URL gave no {' or '.join(codes)} in {duration(_PATIENCE)}. {last}")


def boot_resources_import(context: Context, /, action: Any = "import", wait: Any = False) -> bool:
    """Import what the pillar selects, or else what MAAS does, if any of it is missing. It always waits."""
    if action != "import":
        raise BadInput('action: only "import" is supported. Stop one with `maas PROFILE boot-resources stop-import`.')
    region = {key: written(context, key) for key in ("boot_sources", "boot_sources_selections")}
    if not region["boot_sources_selections"]:
        region = {"boot_sources_selections": held("boot_sources_selections", **context.without_journal)}
    pillar = small_pillar(context, region)
    if not context.test:  # module.run does not call us under test=True, but a template can
        api.configure_region(pillar=pillar, on_event=context.on_event, **context.without_journal)
    return True


def sync_and_wait_bs_to_all_racks(context: Context, /) -> Return:
    """Send nothing, and say so: since MAAS 3.5 the call for this is ignored."""
    return {"result": True, "comment": "Not needed: rack controllers fetch images from the region by themselves."}


FUNCTIONS = {
    f"maasng.{function.__name__}": failing_cleanly(function)
    for function in (wait_for_http_code, boot_resources_import, sync_and_wait_bs_to_all_racks)
}
