"""From a call's options to the engine's request. An argument beats the pillar, which beats the default."""

from dataclasses import replace
from functools import partial
from typing import Any

from maasflow.api._connection import open_maas
from maasflow.api._options import BadArgument, Given
from maasflow.api._pillar import valid_fleet
from maasflow.api._selection import SELECTOR_FLAGS, names_machines, select
from maasflow.engine.request import RunRequest
from maasflow.model.actions import Release
from maasflow.model.errors import BadInput
from maasflow.model.hooks import Hook, Hooks
from maasflow.model.policy import Mode, Policy, ReleaseRequest, Selection, Sync, Upgrade
from maasflow.model.region import RegionSpec
from maasflow.model.spec import DEFAULT_DEPLOYED, DEFAULT_READY, Fleet, Rollout
from maasflow.model.status import Status
from maasflow.pillar.checks.timeouts import option_warnings
from maasflow.pillar.machine_index import canaries_among
from maasflow.report.event_file import EventFile


def request_for(mode: Mode, given: Given, **fixed: Any) -> RunRequest:
    """The request for a run of this kind. `fixed` are fields of the policy that beat the options and the pillar.

    A function that has no `machines` option selects no machine.
    """
    fleet, release = valid_fleet(given["pillar"]), fixed.pop("release", None) or _release(mode, given)
    provisions = mode in (Mode.DEPLOY, Mode.REIMAGE)
    selection = Selection()
    if "machines" in given:
        selection = select(fleet, given, any_hostname=mode in (Mode.WAIT, Mode.RELEASE))
    policy = Policy(
        mode=mode,
        attempts=_value(given, "attempts", fleet.timeouts.attempts),
        poll=_value(given, "poll_time", fleet.timeouts.poll),
        grace=_value(given, "grace", fleet.timeouts.grace),
        pillar_hostnames=frozenset(spec.hostname.lower() for spec in fleet.machines.values()),
        ignored=selection.ignore_patterns,
        release=release,
        hooks=_hooks(given),
        **(_provisioning(given, fleet) if provisions else _waiting(mode, given, fleet)),
    )
    policy = replace(policy, **fixed)
    request = RunRequest(
        fleet=fleet,
        selection=replace(selection, warnings=(*selection.warnings, *option_warnings(fleet, policy))),
        policy=policy,
        connect=partial(open_maas, given, fleet),
        region=fleet.region if provisions and not given.get("no_region") else RegionSpec(),
        **{name: given[name] for name in ("clock", "journal", "state_dir", "on_event", "confirm") if name in given},
    )
    if not given.get("events"):
        return request
    events = EventFile(given["events"], request.clock.now, request.on_event)
    return replace(request, on_event=events, on_end=events.end)


def upgrade_request(given: Given) -> RunRequest:
    """The request for an upgrade, or its plan. It leaves spares alone."""
    if any(given.get(name) for name in ("reimage", "until", "erase", "secure_erase", "quick_erase")):
        raise BadInput("--upgrade does not go with --reimage, --until or the erase options.")
    request = request_for(Mode.REIMAGE, given, release=ReleaseRequest(Release()), upgrade=Upgrade(given["all"]))
    policy, selection = request.policy, request.selection
    rollout = replace(
        policy.rollout, max_in_flight=given["max_unavailable"] or 1, one_zone=bool(given["one_at_a_time"])
    )
    spares = [spec.name for spec in selection.specs if spec.goal is Status.READY]
    specs = tuple(spec for spec in selection.specs if spec.goal is not Status.READY)
    selection = replace(selection, specs=specs, ignored=(*selection.ignored, *spares))
    return replace(request, policy=replace(policy, rollout=rollout), selection=selection)


def sync_request(given: Given) -> RunRequest:
    """The request for a sync, or its plan."""
    request = request_for(Mode.SYNC, given, attempts=0, sync=Sync(given["credentials"]))
    selection = request.selection
    specs = tuple(replace(spec, domain=None, interfaces=()) for spec in selection.specs)  # it needs neither to exist
    warnings = selection.warnings
    if given["credentials"] and (kept := [spec.name for spec in specs if spec.power and spec.power.credentials_kept]):
        warnings += (f"The pillar leaves the BMC's login to MAAS, so none is sent, for: {', '.join(kept)}.",)
    return replace(request, selection=replace(selection, specs=specs, warnings=warnings))


def _hooks(given: Given) -> Hooks | None:
    commands = {hook: given[hook.name.lower()] for hook in Hook if given.get(hook.name.lower())}
    return Hooks(commands, given["hook_timeout"]) if "hook_timeout" in given else None


def _value(given: Given, name: str, otherwise: Any) -> Any:
    return otherwise if given.get(name) is None else given[name]


def _provisioning(given: Given, fleet: Fleet) -> dict[str, Any]:
    """The policy's goal and limits for a run that takes machines to Deployed."""
    return {
        "goal": frozenset({Status.DEPLOYED}),
        "timeout": _value(given, "timeout", fleet.timeouts.ready or DEFAULT_READY),
        "deploy_timeout": _value(given, "timeout", fleet.timeouts.deployed or DEFAULT_DEPLOYED),
        "rollout": rollout_of(given, fleet),
        "until_ready": given.get("until") is Status.READY,
    }


def rollout_of(given: Given, fleet: Fleet) -> Rollout:
    """The rollout limits of a call. Raises BadArgument for a canary that the pillar lacks."""
    limits = {name: _value(given, name, getattr(fleet.rollout, name)) for name in ("max_in_flight", "max_failures")}
    rollout = replace(fleet.rollout, **limits)
    if given.get("canary") is not None:
        rollout = rollout.with_canary(given["canary"])
    try:
        return replace(rollout, canary_names=canaries_among(rollout.canary_names, fleet.machines))
    except ValueError as error:
        raise BadArgument(f"canary: {error}", "canary") from None


def _waiting(mode: Mode, given: Given, fleet: Fleet) -> dict[str, Any]:
    """The policy's goal and timeout for a wait or a release."""
    goal = given.get("req_status", frozenset({Status.READY}))
    is_long = mode is Mode.RELEASE or goal == {Status.DEPLOYED}
    from_pillar = fleet.timeouts.deployed if is_long else fleet.timeouts.ready
    return {"goal": goal, "timeout": _value(given, "timeout", from_pillar or DEFAULT_DEPLOYED)}


def _release(mode: Mode, given: Given) -> ReleaseRequest | None:
    """How machines are released; None if the run releases none. A kind of erasure implies `erase`."""
    secure, quick = given.get("secure_erase", False), given.get("quick_erase", False)
    erase = given.get("erase", False) or secure or quick
    if mode not in (Mode.RELEASE, Mode.REIMAGE):
        if erase:
            raise BadInput("Disks are erased only on a release: add --reimage, or leave out the erase options.")
        return None
    if not names_machines(given):
        raise BadInput(f"Name the machines with {SELECTOR_FLAGS}: this releases them, and so is never done to all.")
    return ReleaseRequest(Release(erase, secure, quick), delete=given.get("delete", False))
