"""How a machine's history grows: with each look, each write, and each reply."""

from __future__ import annotations

from dataclasses import replace

from maasflow.decide.configure import image_of
from maasflow.decide.recipes import without_owner
from maasflow.decide.safety import bystander
from maasflow.decide.verify import last_erasure
from maasflow.model import actions
from maasflow.model.decision import Act
from maasflow.model.errors import ApiError, MaasUnavailable, RequestRejected
from maasflow.model.failure import Failure
from maasflow.model.history import Attempt, History, PendingWrite, SavedAttributes, Stretch, Timers
from maasflow.model.observed import Machine, Observation
from maasflow.model.policy import Policy
from maasflow.model.recipe import LEAVES, Step
from maasflow.model.result import Span
from maasflow.model.status import BEFORE_READY, IN_PROGRESS, Status

#: How often MAAS may turn a write down for a passing reason before we take it at its word. The pauses between add
#: up to a minute, in which the power-off that follows `mark_broken` ends, and stops refusing the next power-on.
MOST_STUMBLES = 5

#: Writes that start a try. MAAS may take the machine through this status and back to where it was, unseen.
_TRIES = {"commission": Status.COMMISSIONING, "fio": Status.COMMISSIONING, "deploy": Status.DEPLOYING}

#: Writes that show in the status. Any other is worked out again from the record, so it is never taken as done.
_MOVES = frozenset({"allocate", "deploy", *(step.value for step in Step)})
_ERASING = frozenset({Status.DISK_ERASING, Status.FAILED_DISK_ERASING})
_RELEASED = _ERASING | {Status.RELEASING, Status.READY, Status.FAILED_RELEASING}


def seen(history: History, observed: Observation, policy: Policy, now: float) -> History:
    """The history after a look at the machine."""
    machine = observed.machine
    status = machine.status if machine else None
    if history.pending:
        history = _settle(history, history.pending, observed)
    if status is Status.READY and not history.cleared and last_erasure(history, observed) is Status.DISK_ERASING:
        history = replace(history, pending=None, cleared=True, done=("release",))  # it went through unseen
    if history.timers.status is Status.DISK_ERASING and status is Status.READY and policy.drives:
        history = replace(history, timers=replace(history.timers, started=now))  # erasing has a clock of its own
    if status is not history.timers.status:
        history = replace(history, timers=replace(history.timers, status=status, since=now))
    name = machine.status_name if machine else None
    if not history.timeline or history.timeline[-1].status != name:
        history = replace(history, timeline=(*history.timeline, Span(now, name)))
    if history.todo and status not in history.expected and status not in IN_PROGRESS:
        history = replace(history, todo=())  # a step failed, or a person stepped in: decide afresh
    if machine is None:
        return history
    if policy.drives and history.stretch is Stretch.TO_READY and status not in BEFORE_READY:
        history = replace(history, stretch=Stretch.TO_DEPLOYED, timers=replace(history.timers, started=now))
    if history.keepsake and not history.pending and _has_back(history, history.keepsake, machine, policy):
        history = replace(history, keepsake=None)
    earlier = history.hostnames if machine.system_id == history.system_id else frozenset()
    hostnames = earlier | {machine.hostname.lower()}
    return replace(history, todo=without_owner(history.todo, machine), system_id=machine.system_id, hostnames=hostnames)


def _has_back(history: History, keepsake: SavedAttributes, machine: Machine, policy: Policy) -> bool:
    """Whether nothing is owed any more. The write that names a machine also gives it its zone, pool and domain."""
    if machine.hostname.lower() != keepsake.hostname.lower():
        return False
    tagged = all(tag in machine.tags or actions.AddTag(tag).summary in history.done for tag in keepsake.tags)
    return tagged or bystander(machine, policy.site) is not None


def _settle(history: History, pending: PendingWrite, observed: Observation) -> History:
    """Promise 6: tell from the machine whether an unconfirmed write took effect."""
    machine = observed.machine
    same_box = (machine.system_id if machine else None) == pending.system_id
    moved = not same_box or (machine is not None and machine.status is not pending.status)
    if not moved:
        via = _TRIES.get(pending.action)
        went_round = via and any(e.id > pending.newest_event and e.after is via for e in observed.log or ())
        return _landed(history) if went_round and not pending.answered else history
    if pending.action in ("create", "delete"):
        # A refusal of a repeat means that the first one landed late.
        took_effect = not same_box and (not pending.refused or pending.tries > 1)
    elif pending.action == "release":
        # A Deploying machine also moves by itself, and somebody else's release erases nothing.
        shows_in = _ERASING if pending.summary == actions.Release(erase=True).summary else _RELEASED
        took_effect = same_box and not pending.refused and machine is not None and machine.status in shows_in
    else:
        took_effect = same_box and not pending.refused and pending.action in _MOVES
    return _landed(history) if took_effect else replace(history, pending=None)


def _landed(history: History) -> History:
    return replace(confirmed(history), complaint=None if history.pending is None else _complaint(history.pending))


def _complaint(pending: PendingWrite) -> str | None:
    return pending.error if pending.stumbles and pending.action in (*_TRIES, "create") else None


def sending(history: History, act: Act, observed: Observation, now: float) -> History:
    """The history just before a write goes out. If the process dies now, this is what the next one needs."""
    machine, action, before = observed.machine, act.action, history.pending
    if machine and machine.distro_series and action.destructive and machine.status is not Status.BROKEN:
        history = replace(history, image=image_of(machine))
    if act.starts and machine:
        history, before = _begin(history, act, machine, now), None
    if machine and isinstance(action, actions.Delete):
        history = replace(history, keepsake=_keepsake(machine, history.keepsake))
    if isinstance(action, actions.Release) and action.erase and history.erasing_since is None:
        history = replace(history, erasing_since=observed.newest_event)
    if isinstance(action, actions.OverrideTesting):
        tests = (observed.evidence.failed_tests if observed.evidence else ()) or ("a test that MAAS did not name",)
        history = replace(history, overridden_tests=tuple(dict.fromkeys((*history.overridden_tests, *tests))))
    pending = PendingWrite(
        action.name,
        action.summary,
        act.step,
        machine.system_id if machine else None,
        machine.status if machine else None,
        observed.newest_event,
    )
    if before and before.summary == pending.summary:
        pending = replace(pending, tries=before.tries + 1, stumbles=before.stumbles)
    return replace(history, pending=pending)


def _begin(history: History, act: Act, machine: Machine, now: float) -> History:
    assert act.starts is not None
    return replace(
        history,
        attempts=(*history.attempts, Attempt(act.starts.name, history.stretch)),
        todo=act.starts.steps,
        expected=frozenset({machine.status}),
        done=(),
        complaint=None,
        timeline=(*history.timeline, Span(now, machine.status_name, act.starts.name)),
    )


def _keepsake(machine: Machine, earlier: SavedAttributes | None) -> SavedAttributes:
    tags = tuple(dict.fromkeys((*machine.tags, *(earlier.tags if earlier else ()))))
    return SavedAttributes(
        machine.system_id, machine.hostname, machine.zone, machine.pool, machine.domain, machine.description, tags
    )


def confirmed(history: History) -> History:
    """The history once the pending write is known to have taken effect."""
    pending = history.pending
    assert pending is not None
    history = replace(history, pending=None, done=(*history.done, pending.action, pending.summary))
    if pending.step is not None and history.todo[:1] == (pending.step,):
        history = replace(history, todo=history.todo[1:], expected=LEAVES[pending.step])
    if pending.action == "create":
        history = replace(history, created=True)
    if pending.action == "delete":
        history = replace(history, system_id=None, deleted=True)
    if pending.action == "release" and pending.step is None:
        history = replace(history, cleared=True, done=(pending.action,))
    if pending.action == "deploy":
        history = replace(history, cleared=True)
    # The grace time starts again with each write, even if the machine seems never to have left its status.
    return replace(history, timers=replace(history.timers, status=Status.UNKNOWN))


def unconfirmed(history: History, error: ApiError, policy: Policy, now: float) -> History:
    """The history after a write that MAAS refused, or whose reply never came."""
    pending = history.pending
    assert pending is not None
    answered, refused = not isinstance(error, MaasUnavailable), isinstance(error, RequestRejected)
    stumbles = pending.stumbles + (answered and not refused)
    pending = replace(pending, error=str(error), stumbles=stumbles, answered=answered, refused=refused)
    if stumbles >= MOST_STUMBLES:
        if pending.action in _TRIES:
            # MAAS cannot power the machine on. That is a failed try like any other, for the recipes to answer.
            return _landed(replace(history, pending=pending))
        pending = replace(pending, refused=True)
    pause = 0.0 if pending.refused else min(policy.poll, 2.0 ** min(pending.tries + 1, 10))
    return replace(history, pending=pending, timers=replace(history.timers, retry_at=now + pause))


def queued(history: History, seconds: float) -> History:
    """The history after a time in a queue, which does not count against the machine's timeout."""
    return replace(history, timers=replace(history.timers, started=history.timers.started + seconds))


def reconnected(history: History, now: float) -> History:
    """The history after an outage. Nobody could move the machine meanwhile, so its grace time starts again."""
    return replace(history, timers=replace(history.timers, since=now))


def diagnosed(history: History, failure: Failure | None) -> History:
    """The history with a failed try on record, once."""
    last = history.failures[-1] if history.failures else None
    if failure is None or (last and (last.attempt, last.status) == (failure.attempt, failure.status)):
        return history
    return replace(history, failures=(*history.failures, failure))


def carried(history: History, policy: Policy, now: float) -> History:
    """A stored history, for the run that carries it on. The dead run's last write gets a moment to show."""
    # The pillar may have been corrected since, so the record is compared with it again.
    pending = history.pending if history.pending and not history.pending.refused else None
    return replace(
        history, pending=pending, created=False, timers=Timers(None, now, now, retry_at=now + min(policy.poll, 4.0))
    )


def first_seen(history: History, observed: Observation) -> History:
    """A carried history after the first look. Whoever deleted or released the machine meanwhile now runs us again."""
    machine = observed.machine
    released = machine and machine.status is Status.READY and {"allocate", "deploy"} & set(history.done)
    if released or (machine is None and history.system_id):
        return replace(history, system_id=machine.system_id if machine else None, done=())
    return history
