"""Each safety rule, and the change to the source that takes it out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cut:
    """A piece of a module's source, and what stands in its place."""

    module: str
    old: str
    new: str


@dataclass(frozen=True)
class Mutant:
    """The product without one rule. `scenario` is tried first; `also` names a second rule that goes too."""

    scenario: str
    cuts: tuple[Cut, ...]
    also: str = ""


def cut(scenario, module, old, new):
    return Mutant(scenario, (Cut(f"maasflow.{module}", old, new),))


def never(scenario, condition, module="decide.safety"):
    """Without the branch that has this condition."""
    return cut(scenario, module, f"if {condition}:", "if False:")


def with_backing(why, rule, *backing):
    """For a rule whose loss alone is harmless, because another one stands behind it."""
    return Mutant(rule.scenario, tuple(cut for mutant in (rule, *backing) for cut in mutant.cuts), why)


def safety(scenario, old, new):
    return cut(scenario, "decide.safety", old, new)


_VM_STEPS = "step in (Step.DELETE, Step.MARK_BROKEN, Step.RELEASE) and machine.in_vm_host"
_RECREATABLE = "not spec.pxe_macs or spec.power is None"
_ADOPTABLE = "idle and same_box and not (spoken_for or renamed_under_us or bystander(machine, policy.site))"
_UNGUARDED_RENAME = cut(
    "",
    "decide.road",
    "if held := guard(case, machine) or unconfirmed(case):\n        return held\n",
    "if held := unconfirmed(case):\n        return held\n",
)


def _vm_except(scenario, step):
    return safety(scenario, _VM_STEPS, f"{_VM_STEPS} and step is not Step.{step}")


def _adopts(scenario, old, new):
    return safety(scenario, _ADOPTABLE, _ADOPTABLE.replace(old, new))


MUTANTS = {
    # 1. Bystanders.
    "locked": never("locked", "machine.locked"),
    "another-user": never("owned", "machine.owner not in (None, site.user)"),
    "deployed": never("deployed", "machine.status is Status.DEPLOYED"),
    "rescue-mode": never("rescue", "machine.status in RESCUE"),
    "tested-with-os": never(
        "tested-in-service", "machine.status in (Status.TESTING, Status.FAILED_TESTING) and machine.osystem"
    ),
    "another-tool": never("other-tool", "claim is Claim.OTHER"),
    "broken-by-a-person": safety("marked-broken", 'if comment.startswith(f"{AGENT}:"):', "if True:"),
    "our-mark-is-an-old-one": never("broken-again", "entry.before is Status.BROKEN"),
    "not-selected": cut("left-out", "api.selection", "{} if wanted else dict(fleet.machines)", "dict(fleet.machines)"),
    "ignored": cut("ignored", "api.selection", "chosen.items() if name not in ignored)", "chosen.items())"),
    # 2. Ready does not mean empty.
    "holds-data": never("repaired", "entry.kind is Happening.DEPLOYED or entry.after is Status.DEPLOYED"),
    # 3. A recovery destroys no more than the deployment would.
    "fio-none": never("encrypted-no-fio", "spec.recovery.fio is Fio.NONE"),
    "fio-only-used-disks": safety("encrypted", "if disk in used or spec.recovery.fio is Fio.ALL", "if True"),
    "fio-needs-a-disk": never("encrypted-no-fio", "step is Step.FIO and not fio_disks(case.spec, machine)"),
    "fio-keeps-settings": cut("encrypted", "maas.writes", "_commission_form(True,", "_commission_form(False,"),
    "commission-keeps-settings": cut(
        "bond", "decide.settings", "wired or bool(network.not_in_pillar(spec, machine))", "False"
    ),
    "commission-keeps-storage": cut("raid", "decide.settings", ", laid_out, ", ", False, "),
    "vm-not-deleted": _vm_except("vm-uncommissioned", "DELETE"),
    "vm-not-marked": _vm_except("vm-undeployed", "MARK_BROKEN"),
    "vm-not-released": _vm_except("vm-ownerless", "RELEASE"),
    "recreate-needs-mac": safety("no-mac", _RECREATABLE, "spec.power is None"),
    "recreate-needs-power": safety("no-power", _RECREATABLE, "not spec.pxe_macs"),
    "raid": safety("raid", ", *storage.not_in_pillar(spec, machine))", ",)"),
    "bond": safety("bond", "(*network.not_in_pillar(spec, machine), ", "(*(), "),
    "release-erases": never("ownerless-erasing", "step is Step.RELEASE and site.erases_on_release"),
    "mark-skips-erasing": never(
        "failed-release",
        "step is Step.MARK_BROKEN and site.erases_on_release and machine.status in _BEING_RELEASED",
    ),
    "never-override": safety("final-test", 'recovery:never_override" if final', 'recovery:never_override" if False'),
    "never-override-unread": never("final-test-unread", "never and not failed"),
    "keepsake": never("failed-commissioning", "machine and isinstance(action, actions.Delete)", "decide.remember"),
    "keepsake-tags": never("failed-commissioning", "restore := _give_back(case, machine)", "decide.road"),
    "tags-not-taken-for-granted": cut("tag-lost", "decide.remember", " and pending.action in _MOVES", ""),
    # 4. The right box.
    "wrong-mac": safety("wrong-mac", "and has_other_macs(machine, spec):", "and False:"),
    "mac-of-another-machine": never("shared-mac", "case.observed.rivals"),
    "adopt-only-idle": _adopts("mac-in-use", "idle and ", ""),
    "adopt-only-same-box": _adopts("second-mac-only", "same_box and ", ""),
    "adopt-not-from-pillar": safety("mac-of-a-neighbour", "name in policy.pillar_hostnames or ", ""),
    "adopt-not-ignored": safety("mac-of-the-ignored", "for glob in policy.ignored", "for glob in ()"),
    "adopt-not-renamed": _adopts("renamed-under-us", "renamed_under_us or ", ""),
    "adopt-no-bystander": with_backing(
        "the guard before every write",
        _adopts("mac-of-a-colleague", " or bystander(machine, policy.site)", ""),
        _UNGUARDED_RENAME,
    ),
    "adopt-once-enlisted": cut("enlisting", "decide.road", 'return Wait(f"enlisting as {machine.hostname}")', "pass"),
    "allocate-before-deploy": cut("ready", "decide.road", "Act(actions.Allocate())", "Act(settings.deployment(case))"),
    # 5. The budget, and the read before a destructive write.
    "budget": never("hopeless", "len(spent) >= budget", "decide.recipes"),
    "budget-for-broken": never(
        "our-mark-no-budget",
        "not case.may_recover or len(case.history.spent) >= case.policy.attempts",
        "decide.recipes",
    ),
    "budget-across-crashes": cut(
        "killed-with-budget-spent", "decide.remember", "created=False, timers=Timers(",
        "attempts=(), created=False, timers=Timers(",
    ),
    "intent-before-write": cut(
        "killed-after-delete", "engine.turn", "self._record()\n        if act.starts", "if act.starts"
    ),
    "read-before-write": never("taken-before-delete", "self._must_read_first(decision.action)", "engine.turn"),
    "read-after-other-reads": cut(
        "taken-before-fio", "engine.turn", "self._fresh = False\n        if fact is", "if fact is"
    ),
    # 6. No blind repeat.
    "write-not-resent": cut(
        "create-lost", "maas.transport", "self._mind_the_key(outcome)\n",
        'self._ask(self._region.working, _Call(method, where, {"op": op}, form or {}, shape))\n',
    ),
    "read-before-repeat": with_backing(
        "the pause before a repeat, and the read that begins one",
        cut("create-lost", "engine.turn", "track.forget_facts()\n            self._read()\n", "pass\n"),
        cut("", "engine.turn", "self.track.history.pending is not None or ", ""),
        never("", "case.now < retry_at", "decide.guard"),
    ),
    "try-that-went-round": cut("deploy-lost", "decide.remember", "if went_round and not pending.answered", "if False"),
    # 7. Only what the key can finish, and only what was asked for.
    "admin-for-recipes": never("no-admin", "step not in (Step.RELEASE, Step.MARK_BROKEN) and not site.is_admin"),
    "admin-for-create": never("no-admin-absent", "not case.policy.site.is_admin", "decide.road"),
    "wait-only-watches": cut("only-watched", "decide.case", "return self.policy.drives or ", "return True or "),
    # 8. Secrets.
    "secrets-masked": cut("hopeless", "maas.secrecy", 'return "".join(pieces) + text[done:]', "return text"),
    "pillar-secrets-known": cut("failed-testing", "api.connection", "maas.add_secrets(_secrets(fleet))", "pass"),
    "api-key-known": cut("hopeless", "maas.transport", "[credentials.key, consumer, token, secret]", "[]"),
}  # fmt: skip
