"""Each safety rule by name, and the replacement that takes it out."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from inspect import getmodule
from pkgutil import resolve_name, walk_packages

from maasflow import api, engine
from maasflow.decide import images, statuses, steps
from maasflow.decide.erasure import Erasure
from maasflow.maas.redact import Redactor
from maasflow.model import actions
from maasflow.model.decision import Act
from maasflow.model.errors import ApiError
from maasflow.model.history import History
from maasflow.model.hooks import Hook
from maasflow.model.observed import EventType
from maasflow.model.spec import Fio
from maasflow.model.status import Status

# A module that was first imported under a mutant would keep the replacement after it is undone.
for package in (api, engine):
    for module in walk_packages(package.__path__, f"{package.__name__}."):
        resolve_name(module.name)


@dataclass(frozen=True)
class Replace:
    """Calls `instead(original, *arguments)` in place of a function, method or property, named as `module:name`.

    A function is replaced for every caller. If `module` only imports it, it is replaced for that module alone.
    """

    name: str
    instead: Callable

    @property
    def rule_name(self):
        return self.name.rpartition(":")[2]

    def apply(self, monkeypatch):
        path, _, attribute = self.name.replace(":", ".").rpartition(".")
        owner = resolve_name(f"maasflow.{path}")
        original = getattr(owner, attribute)
        function = original.fget if isinstance(original, property) else original

        def replacement(*arguments, **keywords):
            return self.instead(function, *arguments, **keywords)

        monkeypatch.setattr(owner, attribute, property(replacement) if function is not original else replacement)
        if getmodule(function) is owner:
            _replace_references(monkeypatch, original, replacement)


def _replace_references(monkeypatch, original, replacement):
    modules = [vars(module) for name, module in sys.modules.items() if name.startswith("maasflow.")]
    for table in (*modules, statuses.HANDLERS):
        for key in [key for key, value in table.items() if value is original]:
            monkeypatch.setitem(table, key, replacement)
    for table in (steps.STEP_RULES, steps.WRITE_RULES):
        for kind, rules in table.items():
            monkeypatch.setitem(table, kind, tuple(replacement if rule is original else rule for rule in rules))


@dataclass(frozen=True)
class DropRule:
    """Takes one rule from one action's entry in `STEP_RULES`."""

    kind: type
    rule: Callable

    @property
    def rule_name(self):
        return self.rule.__name__

    def apply(self, monkeypatch):
        rules = list(steps.STEP_RULES[self.kind])
        rules.remove(self.rule)
        monkeypatch.setitem(steps.STEP_RULES, self.kind, tuple(rules))


class Mutant:
    """The product without one rule, and the scenario that shows the harm. `also` names other rules that go too."""

    def __init__(self, scenario, *patches, also=""):
        self.scenario, self.patches, self.also = scenario, patches, also

    def apply(self, monkeypatch):
        for patch in self.patches:
            patch.apply(monkeypatch)


def returns(name, value=None):
    return Replace(name, lambda *_: value)


def given(name, change):
    """The function gets `change(*arguments)` for its arguments, and so misses what one of its conditions tests."""
    return Replace(name, lambda original, *arguments, **keywords: original(*change(*arguments), **keywords))


def result_with(name, **fields):
    return Replace(name, lambda original, *arguments: replace(original(*arguments), **fields))


def changed(context, part, **fields):
    return replace(context, **{part: replace(getattr(context, part), **fields)})


def protection_ignoring(name, **fields):
    return given(f"decide.safety:{name}", lambda machine, maas: (replace(machine, **fields), maas))


def with_context(name, part, **fields):
    return given(name, lambda context, *rest: (changed(context, part, **fields), *rest))


def with_machine(name, **fields):
    return given(name, lambda context, machine: (context, replace(machine, **fields)))


def without_option(name):
    return given("api._selection:select", lambda fleet, options: (fleet, {**options, name: None}))


def without_hook(hook):
    return Replace("decide.hooks:step", lambda step, context, each: None if each is hook else step(context, each))


def _fio_is_never_off(spec, machine):
    return replace(spec, recovery=replace(spec.recovery, fio=Fio.ALL)), machine


def _deploy_without_claim(original, context):
    decision = original(context)
    return Act(images.deployment(context)) if decision == Act(actions.Allocate()) else decision


def _record_only_outcomes(original, services, run):
    pending = run.history.pending
    if pending is None or pending.error:
        original(services, run)


def _stay_fresh(original, reconciler, fact):
    fresh = reconciler._fresh
    original(reconciler, fact)
    reconciler._fresh |= fresh


def _unless_pending(original, reconciler, *arguments):
    return not reconciler.run.history.pending and original(reconciler, *arguments)


def _resend(original, *arguments, **keywords):
    try:
        return original(*arguments, **keywords)
    except ApiError:
        return original(*arguments, **keywords)


def _forget_api_key(original, transport, *arguments, **keywords):
    original(transport, *arguments, **keywords)
    transport.redactor = Redactor()


def _without_marks(context, machine):
    log = tuple(event for event in context.observed.log if event.kind is not EventType.MARKED_BROKEN)
    return changed(context, "observed", log=log), machine


ADOPTION, RELEASE = "decide.safety:not_for_adoption", "decide.phases.release"
RECONCILER = "engine.reconcile:Reconciler"

MUTANTS = {
    # 1. Machines that are in use, or somebody else's.
    "locked": Mutant("locked", protection_ignoring("locked_or_foreign", locked=False)),
    "another-user": Mutant("owned", protection_ignoring("locked_or_foreign", owner=None)),
    "rescue-mode": Mutant("rescue", protection_ignoring("locked_or_foreign", status=Status.READY)),
    "deployed": Mutant(
        "deployed",
        Replace(
            "decide.safety:protected_reason",
            lambda rule, machine, maas: None if machine.status is Status.DEPLOYED else rule(machine, maas),
        ),
    ),
    "tested-with-os": Mutant("tested-in-service", protection_ignoring("protected_reason", osystem="")),
    "another-tool": Mutant("other-tool", returns("decide.safety:foreign_claim")),
    "broken-by-a-person": Mutant("marked-broken", returns("decide.safety:broken_by_others")),
    "our-mark-is-an-old-one": Mutant(
        "broken-again",
        given("decide.safety:broken_comment", lambda log: [[e for e in log if e.before is not Status.BROKEN]]),
    ),
    "annotation-only-on-ours": Mutant("locked-before-verify", returns("decide.steps:is_ours")),
    "not-selected": Mutant("left-out", without_option("machines")),
    "ignored": Mutant("ignored", without_option("ignore_machines")),
    # 2. Ready does not mean empty.
    "holds-data": Mutant("repaired", returns("decide.retained_data:holds_data")),
    # 3. A recovery destroys no more than the deployment would.
    "fio-none": Mutant("encrypted-no-fio", given("decide.steps:fio_disks", _fio_is_never_off)),
    "fio-only-used-disks": Mutant("encrypted", Replace("decide.steps:fio_disks", lambda _, __, m: m.disks)),
    "fio-needs-a-disk": Mutant("encrypted-no-fio", DropRule(actions.RunFio, steps.has_fio_disks)),
    "fio-keeps-settings": Mutant("encrypted", returns("maas.operations:_commission_form", {})),
    "commission-keeps-network": Mutant("bond", result_with("decide.record:commissioning", keep_network=False)),
    "commission-keeps-storage": Mutant("raid", result_with("decide.record:commissioning", keep_storage=False)),
    "vm-not-deleted": Mutant("vm-uncommissioned", DropRule(actions.Delete, steps.not_in_vm_host)),
    "vm-not-marked": Mutant("vm-undeployed", DropRule(actions.MarkBroken, steps.not_in_vm_host)),
    "vm-not-released": Mutant("vm-ownerless", DropRule(actions.Release, steps.not_in_vm_host)),
    "recreate-needs-mac": Mutant("no-mac", DropRule(actions.Delete, steps.can_be_created_again)),
    "recreate-needs-power": Mutant("no-power", DropRule(actions.Delete, steps.can_be_created_again)),
    "bmc-login": Mutant("bmc-login-in-maas", DropRule(actions.Delete, steps.keeps_bmc_login)),
    "architecture": Mutant("arm", DropRule(actions.Delete, steps.keeps_architecture)),
    "boot-disk": Mutant("boot-disk-moved", DropRule(actions.Delete, steps.keeps_boot_disk)),
    "fio-not-for-memory": Mutant("in-memory", DropRule(actions.RunFio, steps.deploys_to_disk)),
    "raid": Mutant("raid", DropRule(actions.Delete, steps.keeps_bonds_and_raids)),
    "bond": Mutant("bond", with_machine("decide.steps:keeps_bonds_and_raids", network=())),
    "release-erases": Mutant("ownerless-erasing", DropRule(actions.Release, steps.causes_no_erasure)),
    "mark-skips-erasing": Mutant("failed-release", DropRule(actions.MarkBroken, steps.skips_no_erasure)),
    "never-override": Mutant("final-test", DropRule(actions.OverrideTesting, steps.test_may_be_overridden)),
    "never-override-unread": Mutant(
        "final-test-unread",
        Replace(
            "decide.steps:test_may_be_overridden",
            lambda rule, context, machine: rule(context, machine) if context.observed.details.failed_tests else None,
        ),
    ),
    "attributes-saved": Mutant("failed-commissioning", returns("decide.history:save_attributes")),
    "tags-restored": Mutant("failed-commissioning", returns("decide.phases.enrol:restore_tags")),
    "tags-not-taken-for-granted": Mutant("tag-lost", returns("decide.history:shows_in_status", True)),
    # 4. The right machine.
    "wrong-mac": Mutant("wrong-mac", returns("decide.safety:has_other_macs", False)),
    "mac-of-another-machine": Mutant(
        "shared-mac", with_context("decide.safety:identity_conflict", "observed", conflicts=())
    ),
    "serial-before-destructive-test": Mutant(
        "wrong-serial",
        returns("decide.steps:serial_is_confirmed"),
        returns("decide.hardware.objection:wrong_hardware"),
        also="the check of the hardware at Ready",
    ),
    "adopt-only-idle": Mutant("mac-in-use", with_machine(ADOPTION, status=Status.NEW)),
    "adopt-only-same-hardware": Mutant("second-mac-only", with_context(ADOPTION, "spec", pxe_macs=())),
    "adopt-not-from-pillar": Mutant("mac-of-a-neighbour", with_context(ADOPTION, "policy", pillar_hostnames=())),
    "adopt-not-ignored": Mutant("mac-of-the-ignored", with_context(ADOPTION, "policy", ignored=())),
    "adopt-not-renamed": Mutant("renamed-under-us", given(ADOPTION, lambda c, m: (replace(c, history=History()), m))),
    "adopt-not-protected": Mutant(
        "mac-of-a-colleague",
        with_machine(ADOPTION, owner=None),
        returns("decide.phases.enrol:guard"),
        returns("decide.steps:not_in_use"),
        also="the two checks before every write",
    ),
    "adopt-once-enlisted": Mutant("enlisting", returns("decide.safety:still_enlisting")),
    "allocate-before-deploy": Mutant("ready", Replace("decide.state_machine:_next", _deploy_without_claim)),
    # 5. The budget, and the read before a destructive write.
    "budget": Mutant("hopeless", with_context("decide.recipes:recover", "policy", attempts=9)),
    "budget-for-broken": Mutant(
        "our-mark-no-budget", with_context("decide.recipes:finish_broken", "policy", attempts=9)
    ),
    "budget-across-crashes": Mutant("killed-with-budget-spent", result_with("decide.history:resumed", attempts=())),
    "intent-before-write": Mutant(
        "killed-after-delete", Replace("engine.reconcile:Services.record", _record_only_outcomes)
    ),
    "read-before-write": Mutant("taken-before-delete", returns(f"{RECONCILER}._must_read_first", False)),
    "read-after-other-reads": Mutant("taken-before-fio", Replace(f"{RECONCILER}._ask", _stay_fresh)),
    # 6. No blind repeat.
    "write-not-resent": Mutant("create-lost", Replace("maas.transport:Transport.write", _resend)),
    "read-before-repeat": Mutant(
        "create-lost",
        Replace(f"{RECONCILER}._read", _unless_pending),
        Replace(f"{RECONCILER}._must_read_first", _unless_pending),
        returns("decide.guard:pending_write_decision"),
        also="the pause before a repeat, and the read that begins one",
    ),
    "try-that-reverted": Mutant("deploy-lost", returns("decide.history:was_reverted", False)),
    # 7. Only what the key can finish, and only what was asked for.
    "admin-for-recipes": Mutant("no-admin", returns("decide.steps:needs_admin")),
    "admin-for-create": Mutant("no-admin-absent", returns("decide.safety:may_not_create")),
    "wait-only-watches": Mutant("only-watched", returns("decide.context:MachineContext.managed", True)),
    # 8. Secrets.
    "secrets-masked": Mutant("hopeless", Replace("maas.redact:Redactor.redact", lambda _, __, text: text)),
    "pillar-secrets-known": Mutant("failed-testing", returns("api._connection:_secrets", ())),
    "api-key-known": Mutant("hopeless", Replace("maas.transport:Transport.__init__", _forget_api_key)),
    # 9. Release, erase and reimage.
    "release-only-ours": Mutant("reimage-owned", with_machine(f"{RELEASE}:next_release_step", owner=None)),
    "release-not-another-tools": Mutant("reimage-other-tool", returns(f"{RELEASE}:claim_guard")),
    "release-only-listed": Mutant("reimage-not-listed", returns("decide.safety:release_confirmed", True)),
    "release-not-in-new-use": Mutant("reimage-in-new-use", returns("decide.safety:used_since_confirmation")),
    "release-not-newly-broken": Mutant(
        "reimage-marked-broken", given("decide.safety:used_since_confirmation", _without_marks)
    ),
    "release-deletes-nothing": Mutant(
        "release-wrong-mac",
        Replace(f"{RELEASE}:has_new_board", lambda _, context, machine: context.spec.macs[0] not in machine.macs),
    ),
    "release-once": Mutant(
        "reimage-killed", result_with("decide.history:resumed", released_or_deployed=False, completed=(), pending=None)
    ),
    "erase-not-failed": Mutant("erase-failed", returns(f"{RELEASE}:check_release_result")),
    "erase-is-ours": Mutant("erase-twice-at-once", returns("decide.erasure:latest", Erasure.FINISHED)),
    "reimage-needs-image": Mutant("reimage-no-image", returns("decide.images:missing")),
    "reimage-needs-hardware": Mutant("reimage-no-disk", returns("decide.preflight:config_changes")),
    "reimage-never-override": Mutant(
        "reimage-final-test", DropRule(actions.OverrideTesting, steps.test_may_be_overridden)
    ),
    "new-board-holds-no-data": Mutant("reimage-mistyped-mac", returns("decide.safety:replacement_holds_data")),
    # The rollout limits and the breaker.
    "max-in-flight": Mutant("one-at-a-time", returns("decide.rollout:free_slots", 9)),
    "canary": Mutant("canary-fails", returns("decide.canaries:Canaries.counting", False)),
    "max-failures": Mutant("too-many-failures", returns("decide.rollout:stopped")),
    "breaker": Mutant("site-fault", returns("decide.breaker:applies", False)),
    # A new rack.
    "accept": Mutant("too-few-cpus", returns("decide.phases.accept:wrong_hardware")),
    "no-recipe-on-wrong-hardware": Mutant("too-few-cpus-failed", returns("decide.hardware.objection:wrong_hardware")),
    "hardware-before-release": Mutant("too-few-cpus-in-service", returns("decide.preflight:wrong_hardware")),
    "destructive-test-waits": Mutant("burn-in-wrong-serial", returns("decide.scripts:held_back", [])),
    "held-back-test-runs": Mutant("burn-in", returns("decide.phases.testing:_was_in_service", True)),
    "named-test-is-final": Mutant("named-test-fails", returns("decide.scripts:named_among", [])),
    "adopt-only-that-serial": Mutant("by-serial-other-server", returns("decide.safety:has_other_serial", False)),
    "bmc-of-another": Mutant(
        "by-serial-bmc-in-use",
        returns("decide.safety:bmc_of_another"),
        returns("decide.phases.enrol:_must_search", False),
        also="the search for a machine to adopt",
    ),
    "spare-not-deployed": Mutant("spare", Replace("model.policy:Policy.for_machine", lambda _, policy, __: policy)),
    "other-role": Mutant("other-role", without_option("role")),
    # Upgrades.
    "max-unavailable": Mutant("upgrade", returns("decide.rollout:free_slots", 9)),
    "one-zone": Mutant("upgrade-by-zone", returns("decide.rollout:_other_zone")),
    "only-outdated": Mutant("upgrade-current", returns("decide.upgrade:keeps", False)),
    "failure-keeps-its-slot": Mutant("upgrade-no-mirror", returns("decide.availability:stays_down", False)),
    "unverified-keeps-its-slot": Mutant("upgrade-verify-fails", returns("decide.availability:stays_down", False)),
    "down-counts": Mutant("upgrade-one-is-down", returns("decide.availability:is_out_of_service", False)),
    "gate": Mutant("upgrade-gate-fails", without_hook(Hook.GATE)),
    "drain": Mutant("upgrade", without_hook(Hook.DRAIN)),
    "verify": Mutant("upgrade", without_hook(Hook.VERIFY)),
    "restore": Mutant("upgrade", without_hook(Hook.RESTORE)),
    "failed-drain-halts": Mutant("upgrade-drain-hangs", returns("decide.rollout:stopped")),
    "drain-undone": Mutant("upgrade-locked-in-drain", Replace("decide.phases.drain:undo", lambda _, __, end: end)),
    "drain-in-maas": Mutant("upgrade-drained-elsewhere", returns("decide.annotations:before_drain")),
    "awaited-hooks-in-maas": Mutant("upgrade-from-another-host", returns("decide.annotations:before_deployment")),
    # Settings, and retiring a machine.
    "sync-not-locked": Mutant("sync-locked", returns("decide.safety:locked_or_foreign")),
    "sync-not-another-tools": Mutant("sync-other-tool", returns("decide.safety:foreign_claim")),
    "sync-right-machine": Mutant("sync-wrong-mac", returns("decide.safety:identity_conflict")),
    "sync-no-login": Mutant("sync", given("decide.settings:_power_change", lambda want, has, _: (want, has, True))),
    "retire-no-vm": Mutant("retire-vm", returns("decide.preflight:not_deletable")),
    "retire-only-erased": Mutant(
        "retire-unerased",
        returns(f"{RELEASE}:next_release_step"),
        returns("decide.phases.delete:_hold"),
        also="the release phase's own check",
    ),
    # The rules of evidence.
    "unanswered-write-is-running": Mutant("bmc-dead-reply-lost", returns("decide.unconfirmed:running_until")),
    "unexplained-status-is-a-slip": Mutant("undone", returns("decide.unconfirmed:undone_to")),
    "deployment-is-ours": Mutant("deployed-by-another", returns("decide.phases.deploy:check_deployment")),
    "deployment-on-our-claim-is-ours": Mutant("deployed-on-our-claim", returns("decide.phases.deploy:_not_ours")),
    "deployment-is-the-pillars": Mutant("layout-changed", returns("decide.drift:differences", {})),
    "doubt-protects": Mutant("pruned", returns("decide.retained_data:_sign_of_deployment")),
    "server-down-keeps-its-slot": Mutant("in-service-no-mirror", returns("decide.availability:is_down", False)),
    "limits-asked-before-first-write": Mutant("failure-while-others-queue", returns("decide.limits:FleetState.halt")),
    "read-grows-old": Mutant("paused-in-journal", returns("engine.freshness:Freshness.is_stale", False)),
    "read-grows-old-before-release": Mutant(
        "paused-before-release", returns("engine.freshness:Freshness.is_stale", False)
    ),
    "checked-before-release": Mutant("reimage-no-zone", returns("decide.preflight:missing_groups", ())),
    "resumed-recipe-checked-again": Mutant("fio-turned-off", returns("decide.recipes:_is_withdrawn", False)),
    "fio-only-where-it-can-help": Mutant("no-mirror", returns("decide.recipes:_fio_cannot_help", False)),
    "bmc-password-kept": Mutant("no-bmc-password", DropRule(actions.Delete, steps.keeps_bmc_login)),
    "no-release-after-breaker": Mutant("site-fault-in-reimage", returns("decide.breaker:stops_release")),
    "restored-however-late": Mutant("paused-past-timeout", returns("decide.state_machine:_restores", False)),
}
