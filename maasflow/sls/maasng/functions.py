"""The execution functions `maasng.*` that the formula's region.sls calls."""

import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import requests

from maasflow import api
from maasflow.api._options import BadArgument
from maasflow.api._pillar import read_section
from maasflow.model.errors import BadInput, MaasflowError
from maasflow.model.text import duration
from maasflow.sls.arguments import Data, Function, names_in
from maasflow.sls.context import Context
from maasflow.sls.maasng.pillars import small_pillar, written
from maasflow.sls.returns import Return

_TIMEOUT, _PAUSE = 120.0, 5.0


@dataclass(frozen=True)
class _NamedFunction(Function):
    """A function that has named parameters, those of `read`, and takes no settings."""

    read: Callable[..., Data] = field(kw_only=True)

    @property
    def own_arguments(self) -> tuple[str, ...]:
        """Its parameters, which the old module.run syntax finds beside `name`."""
        return tuple(inspect.signature(self.read).parameters)

    def parse(self, context: Context, /, *args: Any, **kwargs: Any) -> tuple[Context, Data]:
        """What `run` gets, or BadInput."""
        try:
            inspect.signature(self.read).bind(*args, **kwargs)
        except TypeError as error:
            takes = ", ".join(self.own_arguments) or "no arguments"
            raise BadInput(f"{self.name}: {error}. It takes: {takes}.") from None
        return context, self.read(*args, **kwargs)


def _http_arguments(url: Any = None, expected: Any = None) -> Data:
    codes = names_in([expected]) or ["200"]
    if not (isinstance(url, str) and url.lower().startswith(("http://", "https://"))):
        raise BadArgument("url: write the address to wait for, such as http://localhost:5240/MAAS.", "url")
    if not all(code.isdecimal() and len(code) == 3 for code in codes):
        raise BadArgument("expected: write HTTP statuses, such as [200, 405].", "expected")
    return {"url": url, "codes": codes}


def _wait_for_http_code(context: Context, given: Data) -> Return:
    """Poll a URL until it gives an expected status. No key is sent: this runs before MAAS has an admin."""
    url, codes = given["url"], given["codes"]
    clock = context.connection.get("clock")
    now, sleep = (clock.now, clock.sleep) if clock else (time.monotonic, time.sleep)
    deadline, last = now() + _TIMEOUT, "It never answered."
    while now() < deadline:
        with requests.Session() as session, suppress(requests.RequestException):
            session.trust_env = context.connection.get("trust_env", True)
            if adapter := context.connection.get("adapter"):  # a simulation reaches nothing real
                session.adapters.clear()
                session.mount("", adapter)
            status = session.get(url, timeout=_PAUSE, stream=True).status_code
            if str(status) in codes:
                return {"result": True, "comment": f"It answers with {status}."}
            last = f"Its last answer was {status}."
        sleep(_PAUSE)
    raise MaasflowError(f"The URL gave no {' or '.join(codes)} in {duration(_TIMEOUT)}. {last}")


def _import_arguments(action: Any = "import", wait: Any = False) -> Data:
    if action != "import":
        raise BadArgument(
            'action: only "import" is supported. Stop one with `maas PROFILE boot-resources stop-import`.', "action"
        )
    return {}


def _boot_resources_import(context: Context, _given: Data) -> bool:
    """Import what the pillar selects, or else what MAAS does, if any of it is missing. It always waits."""
    region = {key: written(context, key) for key in ("boot_sources", "boot_sources_selections")}
    if not region["boot_sources_selections"]:
        region = {"boot_sources_selections": context.call(read_section, "boot_sources_selections")}
    pillar = small_pillar(context, region)
    if not context.test:  # module.run does not call us under test=True, but a template can
        context.call(api.configure_region, pillar=pillar)
    return True


def _no_arguments() -> Data:
    return {}


def _sync_racks(_context: Context, _given: Data) -> Return:
    """Send nothing, and say so: since MAAS 3.5 the call for this is ignored."""
    return {"result": True, "comment": "Not needed: rack controllers fetch images from the region by themselves."}


FUNCTIONS = {
    function.name: function
    for function in (
        _NamedFunction("maasng.wait_for_http_code", _wait_for_http_code, read=_http_arguments),
        _NamedFunction("maasng.boot_resources_import", _boot_resources_import, read=_import_arguments),
        _NamedFunction("maasng.sync_and_wait_bs_to_all_racks", _sync_racks, read=_no_arguments),
    )
}
