"""Wait for machines in MAAS, and repair routine failures on the way."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from maasflow import api
from maasflow.model.errors import MaasflowError
from maasflow.saltext.arguments import checked, connection, pillar
from maasflow.saltext.outcome import failure, salt_log, success

if TYPE_CHECKING:  # Salt's loader sets these
    __salt__: dict[str, Callable[..., Any]] = {}
    __opts__: dict[str, Any] = {}

__virtualname__ = "maas"

_WAIT_ARGUMENTS = ("machines", "ignore_machines", "req_status", "timeout", "attempts", "poll_time", "grace")


def __virtual__() -> str:
    return __virtualname__


# The old module.run syntax passes `kwargs:` on only to a function whose signature is exactly this.
def wait_for_machine_status(**kwargs: Any) -> bool | dict[str, Any]:
    """
    Wait until machines reach a status. Return True, or a failure whose comment gives each machine's cause.

    machines
        The names to wait for. Default: every machine in the pillar.

    ignore_machines
        The names to leave out.

    req_status
        A status, or several joined by ``|``, in any letter case. Default: ``Ready``.

    timeout, poll_time, grace
        Seconds, or a time with a unit (``20m``). Default: from ``maas:region:timeout`` in the pillar.

    attempts
        Recoveries for each machine; they can erase its disks. Default: from the pillar, else 0, which is off.

    url, api_key, api_key_file, profile, ca_cert, insecure, auth_tries
        How to reach MAAS. Default: the same keys under ``maasflow`` in the minion's configuration or pillar.

    CLI Example:

    .. code-block:: bash

        salt-call maas.wait_for_machine_status req_status='Ready|Deployed' attempts=2
    """
    config = __salt__["config.get"]
    try:
        arguments = checked(kwargs, _WAIT_ARGUMENTS)
        arguments |= connection(arguments, config)
        if __opts__.get("test"):
            # module.run does not call us under test=True, but a template can.
            arguments["attempts"] = 0
        return success(api.wait_for_machine_status(pillar=pillar(config), on_event=salt_log(), **arguments))
    except MaasflowError as error:
        return failure(error)
