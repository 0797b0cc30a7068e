"""Take machines in MAAS from the pillar to Deployed, and repair routine failures on the way."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from maasflow.saltext.minion import run_function
from maasflow.sls.functions import FUNCTIONS

if TYPE_CHECKING:  # Salt's loader sets these
    __salt__: dict[str, Callable[..., Any]] = {}
    __opts__: dict[str, Any] = {}

__virtualname__ = "maas"


def __virtual__() -> str:
    return __virtualname__


def _run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return run_function(FUNCTIONS[f"maas.{name}"], __salt__, __opts__, *args, **kwargs)


# The old module.run syntax reads its `args:` and `kwargs:` by these parameters' names.
def wait_for_machine_status(**kwargs: Any) -> Any:
    """
    Wait until machines reach a status. Return True, or a failure whose comment gives each machine's cause.

    machines
        The names to wait for. Default: every machine in the pillar.

    ignore_machines
        The names to leave out.

    role, zone, pool, tag
        Only the machines to which the pillar gives one of these. Different arguments must all fit.

    req_status
        A status, or several joined by ``|``, in any letter case. Default: ``Ready``.

    timeout, poll_time, grace
        Seconds, or a time with a unit (``20m``). Default: from ``maas:region:timeout`` in the pillar.

    attempts
        Recoveries for each machine; they can erase its disks. Default: from the pillar, else 0, which is off.

    events
        A file on the minion, which gets one JSON line for each event.

    url, api_key, api_key_file, profile, ca_cert, insecure, auth_tries, state_dir
        Every function takes these. Default: the same keys under ``maasflow`` in the minion's configuration or pillar.

    CLI Example:

    .. code-block:: bash

        salt-call maas.wait_for_machine_status req_status='Ready|Deployed' attempts=2
    """
    return _run("wait_for_machine_status", (), kwargs)


def deploy(**kwargs: Any) -> Any:
    """
    Configure the region, and take machines all the way to Deployed. Return the document of ``maasflow deploy --json``.

    It takes the arguments of ``maas.wait_for_machine_status`` but ``req_status``, and ``max_in_flight``, ``canary``
    and ``max_failures``. ``details=True`` adds what a runner needs to merge regions; ``test=True`` returns the plan.
    ``no_region=True`` leaves the region alone. ``verify`` and ``on_failure`` are hooks, as for ``maas.upgrade``.

    CLI Example:

    .. code-block:: bash

        salt-call maas.deploy machines='kvm*' attempts=2
    """
    return _run("deploy", (), kwargs)


def upgrade(*args: Any, **kwargs: Any) -> Any:
    """
    Reimage outdated machines, a few at a time. What they hold is lost. Return the JSON document of the run.

    machines, role, zone, pool, tag, confirm
        Which machines. To mean every machine in the pillar, give ``confirm=True`` instead.

    max_unavailable, one_at_a_time, all
        How many may be out of service (default 1); ``zone`` for one zone at a time; ``True`` for current ones too.

    gate, drain, verify, restore, on_failure, hook_timeout
        Shell commands that the minion runs around each machine, and their limit. They are never read from the pillar.

    test
        ``True`` returns the plan, and runs no hook.

    It also takes ``no_region``, and the arguments of ``maas.wait_for_machine_status`` but ``req_status``.

    CLI Example:

    .. code-block:: bash

        salt-call maas.upgrade role=ceph drain=/srv/hooks/drain restore=/srv/hooks/restore
    """
    return _run("upgrade", args, kwargs)


def plan(**kwargs: Any) -> Any:
    """
    Say what ``maas.deploy`` would change. It takes the arguments that select machines, and ``attempts``.

    ``upgrade=True`` plans ``maas.upgrade``. ``fail_on`` makes it fail on any of ``change,failed,blocked,drift``.

    CLI Example:

    .. code-block:: bash

        salt-call maas.plan machines=kvm01
    """
    return _run("plan", (), kwargs)


def audit(**kwargs: Any) -> Any:
    """
    Name the machines whose hardware differs from their group's or their ``expect``, and fail if there is one.

    CLI Example:

    .. code-block:: bash

        salt-call maas.audit machines='ceph*'
    """
    return _run("audit", (), kwargs)


def sync(**kwargs: Any) -> Any:
    """
    Send the pillar's tags, zone, pool, description and power settings, also to Deployed machines. Reinstall nothing.

    It takes the arguments that select machines. ``credentials=True`` also sends BMC logins; ``test=True`` only shows.

    CLI Example:

    .. code-block:: bash

        salt-call maas.sync machines='kvm*' credentials=True
    """
    return _run("sync", (), kwargs)


def inventory(**kwargs: Any) -> Any:
    """
    Return the Deployed machines as text, in the ``format`` ``ansible``, ``roster`` or ``ssh``.

    It takes the arguments that select machines, and the ``user`` to log in as.

    CLI Example:

    .. code-block:: bash

        salt-call --out=newline_values_only maas.inventory format=roster user=ubuntu
    """
    return _run("inventory", (), kwargs)


def machines_status(*args: Any, **kwargs: Any) -> Any:
    """
    Give the status of every machine in MAAS, or of the named ones.

    CLI Example:

    .. code-block:: bash

        salt-call maas.machines_status kvm01,kvm02
    """
    return _run("machines_status", args, kwargs)


def process_machines(*args: Any, **kwargs: Any) -> Any:
    """
    Create or correct the pillar's machines, or the named ones. Do not wait for them.

    CLI Example:

    .. code-block:: bash

        salt-call maas.process_machines kvm01,kvm02
    """
    return _run("process_machines", args, kwargs)


def process_assign_machines_ip(*args: Any, **kwargs: Any) -> Any:
    """
    Configure the network of the pillar's machines, or of the named ones. They must be Ready, or past that.

    CLI Example:

    .. code-block:: bash

        salt-call maas.process_assign_machines_ip kvm01,kvm02
    """
    return _run("process_assign_machines_ip", args, kwargs)


def deploy_machines(*args: Any, **kwargs: Any) -> Any:
    """
    Start to deploy those of the pillar's machines, or of the named ones, that are Ready.

    CLI Example:

    .. code-block:: bash

        salt-call maas.deploy_machines kvm01,kvm02
    """
    return _run("deploy_machines", args, kwargs)


def process_devices(*args: Any, **kwargs: Any) -> Any:
    """Create or update the pillar's devices, or the named ones."""
    return _run("process_devices", args, kwargs)


def process_fabrics(**kwargs: Any) -> Any:
    """Create or update the pillar's fabrics and their VLANs."""
    return _run("process_fabrics", (), kwargs)


def process_subnets(**kwargs: Any) -> Any:
    """Create or update the pillar's subnets and their ranges."""
    return _run("process_subnets", (), kwargs)


def process_boot_sources(**kwargs: Any) -> Any:
    """Create or update the pillar's boot sources."""
    return _run("process_boot_sources", (), kwargs)


def process_dhcp_snippets(**kwargs: Any) -> Any:
    """Create or update the pillar's DHCP snippets."""
    return _run("process_dhcp_snippets", (), kwargs)


def process_package_repositories(**kwargs: Any) -> Any:
    """Create or update the pillar's package repositories."""
    return _run("process_package_repositories", (), kwargs)


def process_commissioning_scripts(**kwargs: Any) -> Any:
    """Create or update the pillar's commissioning scripts."""
    return _run("process_commissioning_scripts", (), kwargs)


def process_tags(**kwargs: Any) -> Any:
    """Create or update the pillar's tags."""
    return _run("process_tags", (), kwargs)


def process_maas_config(**kwargs: Any) -> Any:
    """Give MAAS the settings in the pillar's ``maas_config``."""
    return _run("process_maas_config", (), kwargs)


def process_domain(**kwargs: Any) -> Any:
    """Give MAAS the pillar's default domain."""
    return _run("process_domain", (), kwargs)


def process_sshprefs(**kwargs: Any) -> Any:
    """Add those of the pillar's SSH keys that the API key's user lacks."""
    return _run("process_sshprefs", (), kwargs)


def process_boot_resources(**kwargs: Any) -> Any:
    """Fail if the pillar has ``boot_resources``: maasflow uploads no images."""
    return _run("process_boot_resources", (), kwargs)
