"""A run's policy: an argument beats the pillar, which beats the default."""

from __future__ import annotations

from dataclasses import replace

from maasflow.api import arguments
from maasflow.api.arguments import Number
from maasflow.api.selection import Names
from maasflow.model.actions import Release
from maasflow.model.errors import BadInput
from maasflow.model.policy import Mode, Policy, ReleaseRequest, Selection
from maasflow.model.spec import DEFAULT_DEPLOYED, DEFAULT_READY, Fleet, Rollout, parse_share
from maasflow.model.status import Status


def watching(fleet: Fleet, selection: Selection, attempts: Number, poll_time: Number, grace: Number) -> Policy:
    """What every run has."""
    return Policy(
        attempts=arguments.count("attempts", attempts, fleet.timeouts.attempts),
        poll=arguments.seconds("poll", poll_time, fleet.timeouts.poll),
        grace=arguments.seconds("grace", grace, fleet.timeouts.grace, zero=True),
        pillar_hostnames=frozenset(spec.hostname.lower() for spec in fleet.machines.values()),
        ignored=selection.ignore_patterns,
    )


def driving(policy: Policy, fleet: Fleet, timeout: Number) -> Policy:
    """The policy of `deploy`."""
    return replace(
        policy,
        goal=frozenset({Status.DEPLOYED}),
        mode=Mode.DEPLOY,
        timeout=arguments.seconds("timeout", timeout, fleet.timeouts.ready or DEFAULT_READY),
        deploy_timeout=arguments.seconds("timeout", timeout, fleet.timeouts.deployed or DEFAULT_DEPLOYED),
    )


def rollout(pillar: Rollout, max_in_flight: Number, canary: Number, max_failures: Number) -> Rollout:
    """The limits on starting machines."""
    return Rollout(
        arguments.count("max_in_flight", max_in_flight, pillar.max_in_flight),
        arguments.count("canary", canary, pillar.canary),
        pillar.max_failures if max_failures is None else arguments.parsed("max_failures", max_failures, parse_share),
    )


def forfeit(asked: bool, machines: Names, erase: bool, secure_erase: bool, quick_erase: bool) -> ReleaseRequest | None:
    """How machines are taken out of use, if that is asked for. A kind of erasure implies `erase`."""
    switches = (asked, erase, secure_erase, quick_erase)
    if not all(isinstance(switch, bool) for switch in switches):
        raise BadInput('reimage and the erase options take True or False. Text such as "no" would count as true.')
    if not asked:
        if any(switches):
            raise BadInput("Disks are erased only on a release: add --reimage, or leave out the erase options.")
        return None
    if not machines:
        raise BadInput("Name the machines with --machine: this takes them out of use, and so is never done to all.")
    return ReleaseRequest(Release(erase or secure_erase or quick_erase, secure_erase, quick_erase))
