"""The functions that the region.sls of salt-formula-maas calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from maasflow.saltext.minion import run_function
from maasflow.sls.maasng import FUNCTIONS

if TYPE_CHECKING:  # Salt's loader sets these
    __salt__: dict[str, Callable[..., Any]] = {}
    __opts__: dict[str, Any] = {}

__virtualname__ = "maasng"


def __virtual__() -> str:
    return __virtualname__


# The formula writes these arguments beside `name`, where the old module.run syntax finds only named parameters.
def wait_for_http_code(url: Any = None, expected: Any = None) -> Any:
    """Ask ``url`` every 5 seconds, for up to 2 minutes, until it gives an ``expected`` status. Default: 200."""
    return run_function(FUNCTIONS["maasng.wait_for_http_code"], __salt__, __opts__, url, expected)


def boot_resources_import(action: Any = "import", wait: Any = False) -> Any:
    """Import the selected images that MAAS lacks. It waits for them, whatever ``wait`` says."""
    return run_function(FUNCTIONS["maasng.boot_resources_import"], __salt__, __opts__, action, wait)


def sync_and_wait_bs_to_all_racks() -> Any:
    """Succeed, and send nothing: rack controllers fetch images by themselves."""
    return run_function(FUNCTIONS["maasng.sync_and_wait_bs_to_all_racks"], __salt__, __opts__)
