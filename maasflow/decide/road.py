"""The one function that moves a machine: from what is wanted, seen and done, to what comes next."""

from __future__ import annotations

from maasflow.decide import reasons, recipes, safety, settings
from maasflow.decide.case import Case
from maasflow.decide.causes import REFUSED
from maasflow.model import actions
from maasflow.model.decision import Act, Ask, Decision, Done, Wait
from maasflow.model.history import History
from maasflow.model.observed import Claim, Fact, Machine, Observation
from maasflow.model.policy import Policy
from maasflow.model.recipe import Step
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec
from maasflow.model.status import LINGERING, MOVING, Status

#: How long past its deadline a machine may take to leave a state in which we must not abandon it.
OVERTIME = 300.0


def decide(spec: MachineSpec, observed: Observation, history: History, policy: Policy, now: float) -> Decision:
    """What to do next with one machine. `history` must have `seen` this observation."""
    case = Case(spec, observed, history, policy, now)
    decision = _next(case)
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


def _next(case: Case) -> Decision:
    machine = case.observed.machine
    if veto := safety.wrong_box(case):
        return veto
    if machine is None:
        return _absent(case)
    if not safety.is_named(machine, case.spec):
        return _adopt(case, machine)
    if restore := _give_back(case, machine):
        return restore
    if machine.status in case.policy.goal and not case.history.todo:
        return Done(Outcome.REACHED)
    if machine.status in MOVING:
        return _moving(case, machine)
    return _watch(case, machine) or _guard(case, machine) or _unconfirmed(case) or _move(case, machine)


def _moving(case: Case, machine: Machine) -> Decision:
    """A machine that MAAS is working on is left to it, unless a recipe answers a hang."""
    if machine.status is Status.UNKNOWN:
        return Wait("a status that maasflow does not know")
    step_due = case.history.todo and machine.status in case.history.expected
    if not step_due and not case.has_failed(machine):
        return Wait("", case.hangs_at(machine))
    if held := _guard(case, machine) or _unconfirmed(case):
        return Wait() if isinstance(held, Done) else held
    return recipes.next_step(case, machine) if step_due else recipes.unhang(case, machine)


def _absent(case: Case) -> Decision:
    spec, history = case.spec, case.history
    if unconfirmed := _unconfirmed(case):
        return unconfirmed
    if history.todo[:1] == (Step.CREATE,):
        return Act(settings.creation(case), Step.CREATE)
    if history.system_id:
        return Done(Outcome.FAILED, "somebody deleted it from MAAS during the run", "Run `maasflow deploy` again.")
    if not case.driving:
        if case.now < case.grace_ends:
            return Wait("not in MAAS", case.grace_ends)
        return Done(Outcome.FAILED, "MAAS has no such machine", "`maasflow deploy` creates it; `wait` only watches.")
    if not spec.macs:
        reason = "MAAS has no such machine, and the pillar has no MAC to create it with"
        return Done(Outcome.FAILED, reason, "Add pxe_interface_mac to it in the pillar.")
    if not case.policy.site.is_admin:
        reason = f"MAAS shows {case.policy.site.user} no such machine, and only an administrator can commission one"
        return Done(Outcome.BLOCKED, reason, "Use an administrator's API key.")
    return Act(settings.creation(case))


def _adopt(case: Case, machine: Machine) -> Decision:
    """A box with our MAC under another name: usually it enlisted itself."""
    if veto := safety.not_for_adoption(case, machine):
        return veto
    if not case.driving:
        return Done(Outcome.FAILED, f"MAAS knows this box as {machine.hostname}", "`maasflow deploy` renames it.")
    if machine.status in MOVING:
        return Wait(f"enlisting as {machine.hostname}")
    if held := _guard(case, machine) or _unconfirmed(case):
        return held
    return _update(case, machine) or Done(Outcome.FAILED, f"MAAS still calls it {machine.hostname} after a rename")


def _give_back(case: Case, machine: Machine) -> Decision | None:
    """Restore a recreated machine's tags at once, so that they survive whatever happens to it next."""
    keepsake = case.history.keepsake
    write = settings.missing_tag(case, machine, keepsake.tags) if keepsake else None
    if write is None or safety.bystander(machine, case.policy.site):
        return None
    return _guard(case, machine) or _unconfirmed(case) or Act(write)


def _watch(case: Case, machine: Machine) -> Wait | None:
    """Wait, where `wait` finds a machine at rest that whoever drives it may still move."""
    if case.driving:
        return None
    ours = not safety.bystander(machine, case.policy.site)
    if machine.status in LINGERING:
        if case.now < min(case.grace_ends, case.policy.deadline(case.history)):
            return Wait("", case.grace_ends)
        return Wait() if ours and not (case.may_recover and case.has_failed(machine)) else None
    return Wait() if ours and machine.status is Status.READY else None


def _guard(case: Case, machine: Machine) -> Ask | Done | None:
    """Every safety promise that comes before any write. The claim is asked last, since that reads the machine too."""
    observed = case.observed
    if veto := safety.bystander(machine, case.policy.site):
        return veto
    if observed.log is None:
        return Ask(Fact.LOG)
    if veto := safety.broken_by_others(machine, observed.log) or safety.holds_data(machine, observed.log):
        return veto
    if case.has_failed(machine) and observed.evidence is None:
        return Ask(Fact.EVIDENCE)
    if machine.owner is not None and observed.claim is None:
        return Ask(Fact.CLAIM)
    return safety.foreign_claim(machine, observed.claim)


def _unconfirmed(case: Case) -> Wait | Done | None:
    """Promise 6: a write that seems not to have landed gets time to show, and is not repeated without limit."""
    pending, retry_at = case.history.pending, case.history.timers.retry_at
    if pending is None:
        return None
    if case.now < retry_at:
        return Wait(f"{pending.action} was not confirmed: {pending.error}", retry_at)
    if pending.refused:
        reason = f"MAAS refused to {pending.action.replace('-', ' ')}: {pending.error}"
        return reasons.explained(case, Outcome.FAILED, reason, REFUSED.check)
    return None


def _move(case: Case, machine: Machine) -> Decision:
    done = case.history.done
    if case.history.todo:
        return recipes.next_step(case, machine)
    if machine.status is Status.BROKEN:
        return recipes.finish_broken(case, machine)
    if machine.status is Status.READY:
        return _claim(case, machine)
    if case.driving and machine.status is Status.NEW and not {"create", "commission", "fio"} & set(done):
        return _correct(case, machine) or Act(settings.commissioning(case.spec, machine))
    if case.driving and machine.status is Status.ALLOCATED and _unused_claim(case):
        return Act(settings.deployment(case))
    if machine.status in LINGERING and not case.has_failed(machine):
        return Wait("", case.grace_ends)
    return _recover(case, machine)


def _recover(case: Case, machine: Machine) -> Decision:
    """Start a recipe. The pillar's settings go to the old record first: after a delete, a refusal comes too late."""
    start = recipes.recover(case, machine)
    steps = start.starts.steps if isinstance(start, Act) and start.starts else ()
    if Step.DELETE in steps or (case.policy.drives and Step.COMMISSION in steps):
        return _update(case, machine, commissions=Step.DELETE not in steps) or start
    return start


def _unused_claim(case: Case) -> bool:
    done = case.history.done
    ours = case.observed.claim is Claim.OURS or "abort" in done
    return ours and "deploy" not in done and Status.DEPLOYED in case.policy.goal


def _claim(case: Case, machine: Machine) -> Decision:
    if {"allocate", "deploy"} & set(case.history.done):
        return Done(Outcome.FAILED, "somebody released it during the run", "Ask them why, then run again.")
    return _correct(case, machine) or Act(actions.Allocate())


def _correct(case: Case, machine: Machine) -> Ask | Act | None:
    """Bring the record in line with the pillar. Only `deploy` does: a wait repairs, and changes nothing else."""
    if not case.policy.drives:
        return None
    tag = settings.missing_tag(case, machine, case.spec.tags)
    return _update(case, machine) or (Act(tag) if tag else None)


def _update(case: Case, machine: Machine, commissions: bool = True) -> Ask | Act | None:
    if case.policy.site.is_admin and settings.needs_power_read(case):
        return Ask(Fact.POWER)
    write = settings.update(case, machine, commissions)
    return Act(write) if write else None
