"""Deploy many MAAS regions from the master, one minion for each."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from maasflow.saltext.master import SaltMaster
from maasflow.saltext.regions import deploy_regions

if TYPE_CHECKING:  # Salt's loader sets these
    __opts__: dict[str, Any] = {}
    __context__: dict[str, Any] = {}

__virtualname__ = "maas"


def __virtual__() -> str:
    return __virtualname__


def deploy(tgt: Any = None, tgt_type: str = "glob", *stray: Any, **kwargs: Any) -> dict[str, Any]:
    """
    Run ``maas.deploy`` on each minion of a target, and merge the results. It fails if any region does.

    tgt, tgt_type
        The minions, one for each region.

    batch
        How many regions run at once: a number, or a share such as ``25%``. Default: all.

    silence
        How long a minion may give no sign of life before its region has failed. Default: ``2m``.

    test
        ``True`` shows each region's plan, and changes nothing.

    html, junit
        Report files to write on the master.

    Any other argument, such as ``attempts``, goes to ``maas.deploy`` on the minions.

    CLI Example:

    .. code-block:: bash

        salt-run maas.deploy tgt='maas-*' batch=2 attempts=2 html=regions.html
    """
    # Salt would answer stray arguments with a usage text and the exit code 0, were they not taken here.
    returned = deploy_regions(partial(SaltMaster, __opts__, tgt, tgt_type), stray, kwargs)
    # salt-run exits with the return's retcode; an orchestration looks only at this one.
    __context__["retcode"] = returned["retcode"]
    return returned | {"outputter": "maas"}
