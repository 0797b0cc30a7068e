"""The commands that a history can give.

To add one, put a `Verb` in `VERBS` and give it a scenario. Add what its success claims to `proofs.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import maasflow
from tests.soak import proofs
from tests.soak.hooks import HOOKS

WAIT_TIMEOUT, DEPLOY_TIMEOUT = 80, 1500


@dataclass(frozen=True)
class Verb:
    """How a command is called, what it may do, and what must be true when it reports success."""

    call: Callable  # takes the Command and the keywords that all commands share
    goal: str | None  # None: any status
    claims: tuple[Callable, ...]
    drives: bool = False  # it takes machines to Deployed, with a budget for each half of the way
    releases: bool = False  # it asks for confirmation, which lifts some protections
    hooks: tuple[str, ...] = ()  # those that it takes


def _deploy(command, **arguments):
    return maasflow.deploy(timeout=DEPLOY_TIMEOUT, attempts=command.attempts, **dict(command.rollout), **arguments)


def _reimage(command, **arguments):
    return _deploy(command, reimage=True, erase=command.erase, **arguments)


def _until_ready(command, **arguments):
    return _deploy(command, until="ready", **arguments)


def _upgrade(command, **arguments):
    arguments |= dict(command.rollout, all=command.verb == "upgrade-all")
    return maasflow.upgrade(timeout=DEPLOY_TIMEOUT, attempts=command.attempts, **arguments)


def _sync(command, grace, **arguments):
    return maasflow.sync(timeout=WAIT_TIMEOUT, credentials=command.credentials, **arguments)


def _wait(command, **arguments):
    arguments |= {"req_status": command.goal, "attempts": command.attempts}
    return maasflow.wait_for_machine_status(timeout=WAIT_TIMEOUT, **arguments)


def _release(command, grace, **arguments):
    return maasflow.release(timeout=WAIT_TIMEOUT, erase=command.erase, delete=command.retires, **arguments)


_DEPLOYED = (proofs.in_goal_status, proofs.deployed_by_us, proofs.as_in_pillar, proofs.accepted, proofs.hooks_passed)
_REIMAGED, _UPGRADED = (*_DEPLOYED, proofs.reimaged, proofs.erased), (*_DEPLOYED, proofs.up_to_date)
VERBS = {
    "deploy": Verb(_deploy, "Deployed", _DEPLOYED, drives=True, hooks=("verify",)),
    "until-ready": Verb(_until_ready, "Ready", _DEPLOYED, drives=True),
    "reimage": Verb(_reimage, "Deployed", _REIMAGED, drives=True, releases=True, hooks=("verify",)),
    "upgrade": Verb(_upgrade, "Deployed", _UPGRADED, drives=True, releases=True, hooks=HOOKS),
    "upgrade-all": Verb(_upgrade, "Deployed", (*_UPGRADED, proofs.reimaged), drives=True, releases=True, hooks=HOOKS),
    "sync": Verb(_sync, None, (proofs.settings_as_in_pillar,)),
    "retire": Verb(_release, None, (proofs.retired,), releases=True),
    "wait-ready": Verb(_wait, "Ready", (proofs.in_goal_status,)),
    "wait-deployed": Verb(_wait, "Deployed", (proofs.in_goal_status,)),
    "release": Verb(_release, "Ready", (proofs.released, proofs.erased), releases=True),
}


@dataclass(frozen=True)
class Command:
    """What the operator types."""

    verb: str = "deploy"
    attempts: int = 2
    left_out: int | None = None  # the number of a machine that is not selected
    ignored: int | None = None
    rollout: tuple[tuple[str, int], ...] = ()
    erase: bool = False
    hooks: tuple[str, ...] = ()
    by_role: bool = False  # `left_out` is left out by --role, and not by --machine
    credentials: bool = False

    @property
    def goal(self):
        return VERBS[self.verb].goal

    @property
    def drives(self):
        return VERBS[self.verb].drives

    @property
    def releases(self):
        return VERBS[self.verb].releases

    @property
    def upgrades(self):
        return VERBS[self.verb].call is _upgrade

    @property
    def resumes_as(self):
        return "deploy" if self.verb == "until-ready" else self.verb

    @property
    def retires(self):
        return self.verb == "retire"

    @property
    def syncs(self):
        return self.verb == "sync"

    @property
    def only_reads(self):
        return not (self.drives or self.releases or self.syncs or self.attempts)

    def limit(self, name):
        return dict(self.rollout).get(name) if self.drives else None
