"""The one function that moves a machine: from what is wanted, seen and done, to what comes next."""

from __future__ import annotations

from maasflow.decide import configure, reasons, recipes, release, safety, stages, verify
from maasflow.decide.configure import MOST_ROUNDS, shaping
from maasflow.decide.context import MachineContext
from maasflow.decide.guard import guard, unconfirmed
from maasflow.model import actions
from maasflow.model.decision import Act, Ask, Decision, Done, Wait
from maasflow.model.history import History
from maasflow.model.observed import Claim, Fact, Machine, Observation
from maasflow.model.policy import Policy
from maasflow.model.recipe import Step
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec
from maasflow.model.status import IN_PROGRESS, MAY_STALL, Status

#: How long past its deadline a machine may take to leave a state in which we must not abandon it.
OVERTIME = 300.0
#: The writes after which MAAS puts a machine back in each of these statuses, if its BMC does not answer.
_TRIES = {Status.NEW: {"create", "commission", "fio"}, Status.ALLOCATED: {"deploy"}}


def decide(spec: MachineSpec, observed: Observation, history: History, policy: Policy, now: float) -> Decision:
    """What to do next with one machine. `history` must have `seen` this observation."""
    case = MachineContext(spec, observed, history, policy, now)
    decision = _next(case)
    if isinstance(decision, Act) and not (history.todo or history.keepsake):
        decision = configure.missing(case) or decision
    if policy.errand:
        decision = stages.within(policy.errand, case, decision)
    deadline = policy.deadline(history)
    if isinstance(decision, Done) or now < deadline:
        return decision
    if now < deadline + min(OVERTIME, policy.allowance(history)):
        if isinstance(decision, Ask) or _halfway(history):
            return decision
        if observed.machine and observed.evidence is None:
            return Ask(Fact.EVIDENCE)
    return reasons.timed_out(case)


def _halfway(history: History) -> bool:
    """Whether stopping now would leave the machine deleted, stripped or Broken by our hand."""
    return history.keepsake is not None or (bool(history.todo) and Status.BROKEN in history.expected)


def _next(case: MachineContext) -> Decision:
    machine = case.observed.machine
    if exception := (machine and release.give_up(case, machine)) or safety.wrong_box(case):
        return exception
    if machine is None:
        return _absent(case)
    if not safety.is_named(machine, case.spec):
        return _adopt(case, machine)
    if restore := _give_back(case, machine):
        return restore
    if machine.status in case.policy.goal and not case.history.todo:
        return verify.misshapen(case, machine) or Done(Outcome.REACHED)
    if machine.status in IN_PROGRESS:
        return _moving(case, machine)
    return _watch(case, machine) or guard(case, machine) or unconfirmed(case) or _move(case, machine)


def _moving(case: MachineContext, machine: Machine) -> Decision:
    """A machine that MAAS is working on is left to it, unless a recipe answers a hang."""
    if machine.status is Status.UNKNOWN:
        return Wait("a status that maasflow does not know")
    step_due = case.history.todo and machine.status in case.history.expected
    if not step_due and not case.has_failed(machine):
        return Wait("", case.hangs_at(machine))
    if held := guard(case, machine) or unconfirmed(case):
        return Wait() if isinstance(held, Done) else held
    return recipes.next_step(case, machine) if step_due else recipes.unhang(case, machine)


def _absent(case: MachineContext) -> Decision:
    spec, history = case.spec, case.history
    if held := unconfirmed(case):
        return held
    if history.todo[:1] == (Step.CREATE,):
        return Act(configure.creation(case), Step.CREATE)
    if history.system_id:
        return Done(Outcome.FAILED, "somebody deleted it from MAAS during the run", "Run `maasflow deploy` again.")
    if not case.driving:
        if case.now < case.grace_ends:
            return Wait("not in MAAS", case.grace_ends)
        return Done(Outcome.FAILED, "MAAS has no such machine", "Only `maasflow deploy` creates machines.")
    if not spec.macs:
        reason = "MAAS has no such machine, and the pillar has no MAC to create it with"
        return Done(Outcome.FAILED, reason, "Add pxe_interface_mac to it in the pillar.")
    if not case.policy.site.is_admin:
        reason = f"MAAS shows {case.policy.site.user} no such machine, and only an administrator can commission one"
        return Done(Outcome.BLOCKED, reason, "Use an administrator's API key.")
    return Act(configure.creation(case))


def _adopt(case: MachineContext, machine: Machine) -> Decision:
    """A box with our MAC under another name: usually it enlisted itself."""
    if veto := safety.not_for_adoption(case, machine):
        return veto
    if not case.driving:
        return Done(Outcome.FAILED, f"MAAS knows this box as {machine.hostname}", "`maasflow deploy` renames it.")
    if machine.status in IN_PROGRESS:
        return Wait(f"enlisting as {machine.hostname}")
    if held := guard(case, machine) or unconfirmed(case):
        return held
    return _update(case, machine) or Done(Outcome.FAILED, f"MAAS still calls it {machine.hostname} after a rename")


def _give_back(case: MachineContext, machine: Machine) -> Decision | None:
    """Restore a recreated machine's tags at once, so that they survive whatever happens to it next."""
    keepsake = case.history.keepsake
    write = configure.missing_tag(case, machine, keepsake.tags) if keepsake else None
    if write is None or safety.bystander(machine, case.policy.site):
        return None
    return guard(case, machine) or unconfirmed(case) or Act(write)


def _watch(case: MachineContext, machine: Machine) -> Wait | None:
    """Wait, where a machine at rest may still be moved: by whoever drives it, or by a try that we have just begun."""
    ours = not safety.bystander(machine, case.policy.site)
    if case.driving:
        put_back = _TRIES.get(machine.status, set()) & set(case.history.done) and not case.history.todo
        return Wait("", case.grace_ends) if ours and put_back and case.now < case.grace_ends else None
    if machine.status in MAY_STALL:
        if case.now < min(case.grace_ends, case.policy.deadline(case.history)):
            return Wait("", case.grace_ends)
        return Wait() if ours and not (case.may_recover and case.has_failed(machine)) else None
    return Wait() if ours and machine.status is Status.READY else None


def _move(case: MachineContext, machine: Machine) -> Decision:
    done = case.history.done
    if case.history.todo:
        return recipes.next_step(case, machine)
    if machine.status is Status.BROKEN:
        return recipes.finish_broken(case, machine)
    if machine.status is Status.READY:
        return _claim(case, machine)
    if case.driving and machine.status is Status.NEW and not _TRIES[Status.NEW] & set(done):
        return _correct(case, machine) or Act(configure.commissioning(case.spec, machine))
    if case.driving and machine.status is Status.ALLOCATED and _unused_claim(case):
        return _deploy(case, machine)
    if machine.status in MAY_STALL and not case.has_failed(machine):
        return Wait("", case.grace_ends)
    return _recover(case, machine)


def _recover(case: MachineContext, machine: Machine) -> Decision:
    """Start a recipe. The pillar's settings go to the old record first: after a delete, a refusal comes too late."""
    start = recipes.recover(case, machine)
    steps = start.starts.steps if isinstance(start, Act) and start.starts else ()
    if Step.DELETE in steps or (case.policy.drives and Step.COMMISSION in steps):
        return _update(case, machine, commissions=Step.DELETE not in steps) or start
    return start


def _unused_claim(case: MachineContext) -> bool:
    done = case.history.done
    ours = case.observed.claim is Claim.OURS or "abort" in done
    return ours and "deploy" not in done and case.policy.deploys


def _claim(case: MachineContext, machine: Machine) -> Decision:
    if {"allocate", "deploy"} & set(case.history.done):
        return Done(Outcome.FAILED, "somebody released it during the run", "Ask them why, then run again.")
    shape = shaping(case, machine)
    return shape if isinstance(shape, Done) else _correct(case, machine) or shape or Act(actions.Allocate())


def _deploy(case: MachineContext, machine: Machine) -> Decision:
    """A claim may predate a change to the pillar or to the machine, and only a Ready machine can be reshaped."""
    shape = shaping(case, machine)
    if not isinstance(shape, Act):
        return shape or Act(configure.deployment(case))
    if case.history.times_in(Status.ALLOCATED) > MOST_ROUNDS:
        return Done(Outcome.FAILED, "its network or storage differs each time that it is claimed", "Run again.")
    site = case.policy.site
    objection = None if site.is_admin else f"{site.user} may not change them"
    if objection := objection or safety.unsafe_step(Step.RELEASE, case, machine):
        reason = f"claimed with another network or storage than the pillar's; {objection}"
        return Done(Outcome.BLOCKED, reason, "Release it with `maasflow release`, and run again.")
    return Act(actions.Release())


def _correct(case: MachineContext, machine: Machine) -> Ask | Act | None:
    """Bring the record in line with the pillar. Only `deploy` does: a wait repairs, and changes nothing else."""
    if not case.policy.drives:
        return None
    tag = configure.missing_tag(case, machine, case.spec.tags)
    return _update(case, machine) or (Act(tag) if tag else None)


def _update(case: MachineContext, machine: Machine, commissions: bool = True) -> Ask | Act | None:
    if case.policy.site.is_admin and configure.needs_power_read(case):
        return Ask(Fact.POWER)
    write = configure.update(case, machine, commissions)
    return Act(write) if write else None
