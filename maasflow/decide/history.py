"""How a machine's History changes with each read, each write and each reply."""

from dataclasses import replace

from maasflow.decide import annotations, erasure, hooks
from maasflow.decide.erasure import Erasure
from maasflow.decide.images import image_of
from maasflow.decide.recipes import without_owner
from maasflow.decide.safety import our_mark, protected_reason
from maasflow.decide.state_machine import budget_in
from maasflow.decide.unconfirmed import MAX_REWINDS, running_until, undone_to, was_reverted
from maasflow.model import actions
from maasflow.model.decision import Act
from maasflow.model.errors import ApiError, MaasUnavailable, PowerFailed, RequestRejected
from maasflow.model.failure import Failure
from maasflow.model.history import Attempt, Budget, Checkpoint, History, PendingWrite, SavedAttributes, Timers
from maasflow.model.hooks import Hook
from maasflow.model.observed import Claim, EventType, MaasEvent, Machine, Observation
from maasflow.model.policy import Policy
from maasflow.model.result import Span
from maasflow.model.retry import backoff
from maasflow.model.status import IN_PROGRESS, Status

#: How often MAAS may reject a write for a reason that may pass before that counts as final. The pauses between add
#: up to a minute, in which the power-off that follows `mark_broken` ends, and stops blocking the next power-on.
MAX_TRANSIENT_ERRORS = 5
#: The same after a failed power command. Each may be several refused logins, which can lock the BMC's account.
MAX_POWER_FAILURES = 2

#: A machine that waits in a queue for more seconds than this goes through its gate again.
_GATE_LASTS = 60.0
_ERASING = frozenset({Status.DISK_ERASING, Status.FAILED_DISK_ERASING})
_FREE = frozenset({Status.READY, Status.NEW})  # a release ends in New unless the last commissioning passed
_RELEASED = _ERASING | _FREE | {Status.RELEASING, Status.FAILED_RELEASING}


def on_observed(history: History, observed: Observation, policy: Policy, now: float) -> History:
    """The history after a read of the machine."""
    machine = observed.machine
    status = machine.status if machine else None
    history = _with_status(history, machine, policy, now)
    if running_until(history, machine, policy.maas.features, now):
        return history
    if history.pending:
        history = _resolve_pending(history, history.pending, observed, policy, now)
    if point := undone_to(history, observed):
        history = _rewound(history, point, policy)
    broken_since = status is Status.BROKEN and erasure.latest(history, observed) is Erasure.FINISHED
    if history.erasing_since is not None and (status in _FREE or broken_since) and observed.log is not None:
        history = _with_erasure(history, observed, policy)
    history = _with_status(history, machine, policy, now)
    if history.remaining_steps and status not in history.next_step_statuses and status not in IN_PROGRESS:
        history = replace(history, remaining_steps=())  # a step failed, or a person stepped in: decide again
    if machine is None:
        return history
    if status is Status.DEPLOYING and hooks.has_passed(history, Hook.VERIFY):
        history = hooks.without_passed(history, Hook.VERIFY)  # that was an earlier deployment
    if annotations.may_lose_restore(machine, policy):
        history = hooks.with_restore_due(history)
    if policy.provisions and history.budget is Budget.TO_READY and budget_in(machine.status) is Budget.TO_DEPLOYED:
        history = replace(history, budget=Budget.TO_DEPLOYED, timers=replace(history.timers, started=now))
    if history.saved and not history.pending and _is_restored(history, history.saved, machine, policy):
        history = replace(history, saved=None)
    earlier = history.hostnames if machine.system_id == history.system_id else frozenset()
    return replace(
        history,
        remaining_steps=without_owner(history.remaining_steps, machine),
        system_id=machine.system_id,
        hostnames=earlier | {machine.hostname.lower()},
    )


def _rewound(history: History, point: Checkpoint, policy: Policy) -> History:
    """The history without the writes that MAAS has undone. Attempts stay as they are, so none is spent on these."""
    return replace(
        history,
        completed=point.completed,
        remaining_steps=point.remaining_steps,
        next_step_statuses=frozenset({point.status}),
        released_or_deployed=point.released_or_deployed,
        checkpoints=history.checkpoints[: history.checkpoints.index(point)],
        rewinds=history.rewinds + 1,
        stale_workflow=policy.maas.features.deploys_by_workflow
        and (history.stale_workflow or history.has_completed(actions.Deploy)),
        pending=None,
        timers=replace(history.timers, restart=True),
    )


def _with_erasure(history: History, observed: Observation, policy: Policy) -> History:
    """Note a finished erasure. If our release led to none, as when somebody else's came first, it is sent again."""
    if history.erased:
        return history
    latest = erasure.latest(history, observed)
    if latest is Erasure.FINISHED and not history.released_or_deployed:  # all of it ran between two reads
        history = _released(replace(history, pending=None), actions.Release(erase=True).record)
    if erasure.has_finished(history, observed):
        shown = erasure.finished(observed, policy) if latest is Erasure.FINISHED else None
        return replace(history, erased=history.released_or_deployed, erasure=shown)
    if latest is Erasure.NOT_SHOWN and history.released_or_deployed and history.rewinds < MAX_REWINDS:
        return replace(history, released_or_deployed=False, completed=(), rewinds=history.rewinds + 1)
    return history


def _with_status(history: History, machine: Machine | None, policy: Policy, now: float) -> History:
    timers, status = history.timers, machine.status if machine else None
    if timers.status is Status.DISK_ERASING and status is Status.READY and policy.provisions and not timers.restart:
        timers = replace(timers, started=now)  # erasing has a timeout of its own
    if machine and status is Status.DEPLOYING and timers.restart and timers.seen_idle:
        timers = replace(timers, installation_id=machine.installation_id)
    if timers.restart or status is not timers.status:
        history = replace(history, timers=replace(timers, status=status, since=now, restart=False))
    if status is not Status.DEPLOYED and not timers.seen_idle:
        timers = replace(history.timers, seen_undeployed=True, seen_idle=status is not Status.DEPLOYING)
        history = replace(history, timers=timers)
    name = machine.status_name if machine else None
    if not history.timeline or history.timeline[-1].status != name:
        history = replace(history, timeline=(*history.timeline, Span(now, name)))
    return history


def _is_restored(history: History, saved: SavedAttributes, machine: Machine, policy: Policy) -> bool:
    """True once the recreated machine has its hostname and tags back. Zone, pool and domain come with the hostname."""
    if machine.hostname.lower() != saved.hostname.lower():
        return False
    tagged = all(tag in machine.tags or actions.AddTag(tag).record in history.completed for tag in saved.tags)
    return tagged or protected_reason(machine, policy.maas) is not None


def _resolve_pending(
    history: History, pending: PendingWrite, observed: Observation, policy: Policy, now: float
) -> History:
    """Tell from the machine whether an unconfirmed write took effect."""
    machine, write = observed.machine, pending.write
    same_record = (machine.system_id if machine else None) == pending.system_id
    if same_record and (machine is None or machine.status is pending.status):
        if not was_reverted(pending, observed):
            return history
        if write.kind.runs_in:
            return _took_effect(history)
        return on_write_failed(history, PowerFailed("its events show the old status again"), policy, now)
    if write.is_a(actions.Create, actions.Delete):
        # A refusal of a repeat means that the first one took effect late.
        took_effect = not same_record and (not pending.refused or pending.tries > 1)
    elif write.is_a(actions.Release):
        # A Deploying machine also moves by itself, and somebody else's release erases nothing.
        hidden = policy.maas.features.erases_by_script  # such an erasure can run in the status Releasing
        shows_in = _ERASING if "erase" in write.options and not hidden else _RELEASED
        took_effect = same_record and not pending.refused and machine is not None and machine.status in shows_in
    else:
        took_effect = same_record and not pending.refused and shows_in_status(write)
    return _took_effect(history) if took_effect else replace(history, pending=None)


def shows_in_status(write: actions.WriteRecord) -> bool:
    """True if a change of status can confirm the write. Any other is worked out again from the record."""
    return bool(write.kind.ends_in)


def _took_effect(history: History) -> History:
    pending = history.pending
    assert pending is not None
    could_not_start = pending.transient_errors and pending.write.kind.stalls_in
    return replace(on_write_succeeded(history), start_error=pending.error if could_not_start else None)


def on_write_started(history: History, act: Act, observed: Observation, now: float) -> History:
    """The history just before a write goes out. If the process dies now, this is what the next one needs."""
    machine, action, before = observed.machine, act.action, history.pending
    if machine and machine.distro_series and action.destructive and machine.status is not Status.BROKEN:
        history = replace(history, image=image_of(machine))
    if act.starts and machine:
        history, before = _start_recipe(history, act, machine, now), None
    if machine and isinstance(action, actions.Delete):
        history = replace(history, saved=None if action.retires else save_attributes(machine, history.saved))
    erases = isinstance(action, actions.Release) and (action.erase or action.awaits_site_erasure)
    if erases and history.erasing_since is None:
        history = replace(history, erasing_since=observed.newest_event)
    if isinstance(action, actions.Deploy):  # a resumed run may have passed these for an earlier deployment
        history = hooks.without_passed(history, *annotations.AFTER_DEPLOYMENT)
    if isinstance(action, actions.OverrideTesting):
        tests = (observed.details.failed_tests if observed.details else ()) or ("a test that MAAS did not name",)
        history = replace(history, overridden_tests=tuple(dict.fromkeys((*history.overridden_tests, *tests))))
    pending = PendingWrite(
        action.record,
        action.summary,
        act.step,
        machine.system_id if machine else None,
        machine.status if machine else None,
        observed.newest_event,
        sent_at=now,
    )
    if machine and action.ends_in and not isinstance(action, actions.Delete):
        history = _with_checkpoint(history, machine, observed)
    if before and before.write == pending.write:
        pending = replace(pending, tries=before.tries + 1, transient_errors=before.transient_errors)
    return replace(history, pending=pending, ending=act.ending)


def _with_checkpoint(history: History, machine: Machine, observed: Observation) -> History:
    point = Checkpoint(
        machine.status,
        observed.newest_event,
        history.completed,
        history.remaining_steps,
        history.released_or_deployed,
        machine.installation_id,
    )
    others = (other for other in history.checkpoints if other.status is not machine.status)
    return replace(history, checkpoints=(*others, point))


def _start_recipe(history: History, act: Act, machine: Machine, now: float) -> History:
    assert act.starts is not None
    return replace(
        history,
        attempts=(*history.attempts, Attempt(act.starts.name, history.budget)),
        remaining_steps=act.starts.steps,
        next_step_statuses=frozenset({machine.status}),
        completed=(),
        checkpoints=(),
        stale_workflow=False,
        start_error=None,
        timeline=(*history.timeline, Span(now, machine.status_name, act.starts.name)),
    )


def save_attributes(machine: Machine, earlier: SavedAttributes | None) -> SavedAttributes:
    """What must survive the machine's deletion, with the tags that an earlier one has not restored yet."""
    tags = tuple(dict.fromkeys((*machine.tags, *(earlier.tags if earlier else ()))))
    groups = machine.zone, machine.pool, machine.domain
    return SavedAttributes(
        machine.system_id, machine.hostname, *groups, machine.description, tags, machine.min_hwe_kernel
    )


def on_write_succeeded(history: History) -> History:
    """The history once the pending write is known to have taken effect."""
    pending = history.pending
    assert pending is not None
    write, step = pending.write, pending.step
    history = replace(
        history,
        pending=None,
        completed=(*history.completed, write),
        confirmed_writes=history.confirmed_writes + 1,
        timers=replace(history.timers, restart=True),
    )
    if step is not None and history.remaining_steps[:1] == (step,):
        history = replace(history, remaining_steps=history.remaining_steps[1:], next_step_statuses=step.action.ends_in)
    if write.kind.runs_in:
        history = replace(history, start_error=None)  # it was about an earlier try
    if write.is_a(actions.Create):
        return replace(history, created=True)
    if write.is_a(actions.Delete):
        return replace(history, system_id=None, deleted=True, checkpoints=())
    if write.is_a(actions.Abort) and history.stale_workflow:
        completed = tuple(each for each in history.completed if not each.is_a(actions.Deploy))
        return replace(history, stale_workflow=False, completed=completed)
    if write.is_a(actions.Release) and step is None:
        return _released(history, write)
    return replace(history, released_or_deployed=True) if write.is_a(actions.Deploy) else history


def _released(history: History, write: actions.WriteRecord) -> History:
    return replace(history, released_or_deployed=True, completed=(write,))


def observed_after(action: actions.Action, observed: Observation, reply: Machine | None) -> Observation:
    """What is known once MAAS has confirmed a write. `reply` is the machine's record, if MAAS's reply has it."""
    if isinstance(action, actions.Delete):
        return Observation(next(iter(observed.conflicts), None), observed.conflicts[1:])
    if isinstance(action, actions.Create):
        return Observation(reply, log=(), claim=Claim.NONE)
    if isinstance(action, actions.Allocate | actions.MarkBroken) and reply and observed.log is not None:
        # Our own events, which need no request.
        log = (MaasEvent(0, reply.system_id, EventType.STATUS_CHANGED, after=reply.status), *observed.log)
        if isinstance(action, actions.Allocate):
            return Observation(reply, log=log, claim=Claim.OURS)
        return Observation(reply, log=(log[0], our_mark(action, reply), *log[1:]))
    if reply is None or (observed.machine and reply.status is observed.machine.status):
        return replace(observed, machine=reply or observed.machine)
    return Observation(reply)


def on_write_failed(history: History, error: ApiError, policy: Policy, now: float) -> History:
    """The history after a write that MAAS rejected, or whose reply never came."""
    pending = history.pending
    assert pending is not None
    answered, refused = not isinstance(error, MaasUnavailable), isinstance(error, RequestRejected)
    errors = pending.transient_errors + (answered and not refused)
    pending = replace(pending, error=str(error), transient_errors=errors, answered=answered, refused=refused)
    history = replace(history, power_failed=isinstance(error, PowerFailed) if answered else history.power_failed)
    if errors >= (MAX_POWER_FAILURES if isinstance(error, PowerFailed) else MAX_TRANSIENT_ERRORS):
        if pending.write.kind.runs_in:
            # MAAS cannot power the machine on. That is a failed try like any other, and recipes apply to it.
            return replace(_took_effect(replace(history, pending=pending)), confirmed_writes=history.confirmed_writes)
        pending = replace(pending, refused=True)
    pause = 0.0 if pending.refused else backoff(pending.tries, 4.0, policy.poll)
    return replace(history, pending=pending, timers=replace(history.timers, retry_at=now + pause))


def on_dequeued(history: History, seconds: float) -> History:
    """The history after this long in a queue, which does not count against the machine's timeout."""
    if seconds > _GATE_LASTS and not history.touched:
        history = hooks.without_passed(history, Hook.GATE)
    return replace(history, timers=replace(history.timers, started=history.timers.started + seconds))


def on_reconnected(history: History, now: float) -> History:
    """The history after an outage. Nobody could move the machine meanwhile, so its grace time starts again."""
    return replace(history, timers=replace(history.timers, since=now))


def on_diagnosed(history: History, failure: Failure | None) -> History:
    """The history with a failed try on record, once."""
    last = history.failures[-1] if history.failures else None
    if failure is None or (last and (last.attempt, last.status) == (failure.attempt, failure.status)):
        return history
    return replace(history, failures=(*history.failures, failure))


def resumed(history: History, policy: Policy, now: float) -> History:
    """A stored history, for the run that resumes it. The dead run's last write gets a moment to show."""
    # The pillar may have been corrected since, so the record is compared with it again.
    pending = history.pending if history.pending and not history.pending.refused else None
    if pending and not pending.sent_at:  # journal format 1 did not keep it
        pending = replace(pending, sent_at=now)
    if replace(history, pending=pending).only_annotated:  # MAAS shows these, and they give it no slot
        history, pending = replace(history, completed=()), None
    timers = Timers(None, now, now, retry_at=now + min(policy.poll, 4.0))
    return replace(history, pending=pending, created=False, timers=timers, hooks=hooks.resumed(history, now))


def on_first_observed(history: History, observed: Observation) -> History:
    """If the machine was deleted or released between runs, start again instead of failing it."""
    machine = observed.machine
    released = machine and machine.status is Status.READY and history.has_completed(actions.Allocate, actions.Deploy)
    if released or (machine is None and history.system_id):
        return replace(history, system_id=machine.system_id if machine else None, completed=())
    return history
