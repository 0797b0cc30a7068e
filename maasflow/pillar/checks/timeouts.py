"""Timeouts that defeat recovery."""

from maasflow.model.policy import Policy
from maasflow.model.spec import DEFAULT_DEPLOYED, DEFAULT_READY, Fleet
from maasflow.model.text import duration
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.region import RegionSection

_TIMEOUT = ("maas", "region", "timeout")


def _too_short(fleet: Fleet, key: str, seconds: float, attempts: int, by_default: bool = False) -> str | None:
    """A warning if MAAS would fail a machine that hangs only after this timeout, `ready` or `deployed`."""
    # From 3.6, MAAS gives a deployment twice its node_timeout.
    limit = 60 * int(str(fleet.region.config.get("node_timeout", 30))) * (2 if key == "deployed" else 1)
    if not attempts or seconds > limit:
        return None
    return (
        f"The timeout is {duration(seconds)}{' by default' if by_default else ''}, but MAAS takes up to "
        f"{duration(limit)} to declare that a machine which hangs has failed (node_timeout), so no recipe "
        f"could fire for it. Set {duration(limit * (attempts + 1))} to allow every attempt."
    )


def _in_pillar(fleet: Fleet) -> dict[str, str | None]:
    timeouts = fleet.timeouts
    given = {"ready": (timeouts.ready, DEFAULT_READY), "deployed": (timeouts.deployed, DEFAULT_DEPLOYED)}
    return {
        key: _too_short(fleet, key, seconds or default, timeouts.attempts, not seconds)
        for key, (seconds, default) in given.items()
    }


def _timeouts_leave_room_for_recovery(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for key, warning in _in_pillar(fleet).items():
        if warning and not problems.has_error((*_TIMEOUT, key)):
            problems.warn((*_TIMEOUT, key), warning)


def option_warnings(fleet: Fleet, policy: Policy) -> list[str]:
    """The same warning, where a run's options cause it and `check` has not given it."""
    if policy.provisions:
        used = {"ready": policy.timeout, **({"deployed": policy.deploy_timeout} if policy.deploys else {})}
    else:
        used = {"deployed" if policy.deploys else "ready": policy.timeout}
    given = _in_pillar(fleet)
    warnings = (_too_short(fleet, key, seconds, policy.attempts) for key, seconds in used.items() if not given[key])
    return [warning for warning in warnings if warning][:1]


CHECKS = (_timeouts_leave_room_for_recovery,)
