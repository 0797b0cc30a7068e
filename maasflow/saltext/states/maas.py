"""Keep machines and the region in MAAS as the pillar describes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from maasflow.saltext.minion import run_state
from maasflow.sls.states import STATES

if TYPE_CHECKING:  # Salt's loader sets these
    __salt__: dict[str, Callable[..., Any]] = {}
    __opts__: dict[str, Any] = {}

__virtualname__ = "maas"


def __virtual__() -> str:
    return __virtualname__


def ready(name: str, **kwargs: Any) -> dict[str, Any]:
    """
    Create and commission machines until they are Ready. One that is Deployed is left so.

    name
        A machine's name or a glob, unless ``machines`` is given. Any other name means every machine in the pillar.

    machines, ignore_machines, role, zone, pool, tag, timeout, attempts, poll_time, grace
        As for ``maas.wait_for_machine_status``.
    """
    return run_state(STATES["maas.ready"], __salt__, __opts__, (), name, **kwargs)


def deployed(name: str, **kwargs: Any) -> dict[str, Any]:
    """
    Configure the region, and take machines all the way to Deployed.

    It takes the arguments of ``maas.ready``, and ``max_in_flight``, ``canary`` and ``max_failures``.
    """
    return run_state(STATES["maas.deployed"], __salt__, __opts__, (), name, **kwargs)


def upgraded(name: str, **kwargs: Any) -> dict[str, Any]:
    """
    Reimage the machines that are outdated, a few at a time. What they hold is lost.

    It takes the arguments of ``maas.upgrade``, but ``all``. Unless ``name`` or an argument selects machines, it needs
    ``confirm: true``.
    """
    return run_state(STATES["maas.upgraded"], __salt__, __opts__, (), name, **kwargs)


def region_configured(name: str, **kwargs: Any) -> dict[str, Any]:
    """
    Give the region what the pillar asks for.

    sections
        Keys under ``maas:region``, such as ``subnets``. Default: all.

    timeout
        How long an import of images may take.
    """
    return run_state(STATES["maas.region_configured"], __salt__, __opts__, (), name, **kwargs)
