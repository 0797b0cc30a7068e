"""The formula's `process_*` functions and `deploy_machines`. Each runs one stage or one section, and does not wait."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from maasflow import api
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.plan import Plan
from maasflow.model.region import RegionSpec
from maasflow.model.region_state import Ref, ResourceType, key_ref, source_ref
from maasflow.model.result import Outcome, Result, WaitFailed
from maasflow.model.text import printable
from maasflow.report.salt_comment import comment
from maasflow.sls.arguments import Data, Function, salt_options, valid_pillar
from maasflow.sls.context import Context, taken_by
from maasflow.sls.returns import Return, Writes, plain, plan_errors, reached_statuses, skipped_notes


def processed(names: Mapping[str, str], done: Collection[str], errors: Mapping[str, str], comment: str) -> Return:
    """Lists each target by name: under `errors`, under `success` if it is among `done`, else under `updated`."""
    sound = {target: name for target, name in names.items() if target not in errors}
    answer: Return = plain(
        {
            "success": [name for target, name in sound.items() if target in done],
            "updated": [name for target, name in sound.items() if target not in done],
            "errors": {names.get(target, target): why for target, why in errors.items()},
        }
    )
    if errors:
        return answer | {"result": False, "retcode": 1, "comment": comment}
    return answer | ({"comment": comment} if comment else {})


@dataclass(frozen=True)
class _Step:
    stage: str
    counts: str | None = None  # the action that puts a machine under `success`; None for any
    expects: tuple[str, ...] = ()  # the statuses in which it should leave a machine; none for any
    strict: bool = False  # whether another status is an error, or only a note

    def __call__(self, context: Context, given: Data) -> Return:
        return self._plan(context, given) if context.test else self._run(context, given)

    def _plan(self, context: Context, given: Data) -> Return:
        plan = context.call(api.plan_advance, self.stage, **given)
        done = {change.target for change in plan.changes if self.counts in (None, change.action)}
        names, errors = {change.target: change.target for change in plan.changes}, plan_errors(plan)
        if self.strict:
            found = context.call(api.status, **taken_by(api.status, given))
            errors = (
                skipped_notes({name: each.status_name for name, each in found.items() if each}, self.expects) | errors
            )
        return processed(names, done, errors, comment(plan))

    def _run(self, context: Context, given: Data) -> Return:
        writes = Writes(context.on_event)
        try:
            result = context.call(api.advance, self.stage, on_event=writes, **given)
        except WaitFailed as missed:
            result = missed.result
        names = {name: name for name, each in result.machines.items() if each.outcome is not Outcome.IGNORED}
        done = {
            name for name in names for sent in writes.to_machine(name, result) if self.counts in (None, sent.action)
        }
        errors = {name: each.reason or str(each.outcome) for name, each in result.machines.items() if not each.ok}
        if result.error and not errors:
            raise WaitFailed(result)
        passed = skipped_notes(reached_statuses(result), self.expects) if self.expects else {}
        lines = [] if result.ok else [comment(result)]
        lines += [printable(f"{name}: {why}") for name, why in passed.items()]
        return processed(names, done, errors | (passed if self.strict else {}), "\n".join(lines))


@dataclass(frozen=True)
class _Section:
    key: str
    items: Callable[[RegionSpec], dict[Ref, str]]  # each item, and what the formula calls it

    def __call__(self, context: Context, given: Data) -> Return:
        pillar = _with_devices(valid_pillar(context), given.pop("names", None))
        outcome = self._outcome(context, pillar, given)
        if isinstance(outcome, Plan):
            changes, errors = outcome.changes, tuple(plan_errors(outcome).items())
        else:
            changes, errors = outcome.region, outcome.region_errors
        names = {printable(str(ref)): name for ref, name in self.items(pillar.fleet.region).items()}
        owners = {target: owner for target, owner in outcome.region_owners if owner in names}
        reasons: dict[str, list[str]] = defaultdict(list)
        for target, why in errors:
            reasons[owners.get(target, target)].append(why)
        return processed(
            names,
            {change.target for change in changes if change.action == "create"},
            {target: " ".join(said) for target, said in reasons.items()},
            comment(outcome) if errors or context.test else "",
        )

    def _outcome(self, context: Context, pillar: Checked, given: dict[str, Any]) -> Result | Plan:
        given = given | {"pillar": pillar, "sections": [self.key]}
        if context.test:
            return context.call(api.plan_region, **given)
        try:
            return context.call(api.configure_region, **given)
        except WaitFailed as missed:
            if not missed.result.region_errors:
                raise
            return missed.result


def _with_devices(pillar: Checked, names: list[str] | None) -> Checked:
    if names is None:
        return pillar
    devices = {device.hostname.casefold(): device for device in pillar.fleet.region.devices}
    for name in names:
        if name.casefold() not in devices:
            raise BadInput(f'The pillar has no device "{name}".{did_you_mean(name, devices)}')
    chosen = tuple(devices[name] for name in dict.fromkeys(map(str.casefold, names)))
    return replace(pillar, fleet=replace(pillar.fleet, region=replace(pillar.fleet.region, devices=chosen)))


def _named(thing: ResourceType, names: Iterable[str | None]) -> dict[Ref, str]:
    return {Ref(thing, name): name for name in names if name}


def _sources(region: RegionSpec) -> dict[Ref, str]:
    return {ref: ref.name for ref in (source_ref(source.url) for source in region.boot_sources)}


def _boot_resources(context: Context, _given: Data) -> Return:
    """Succeed only if there is nothing to upload."""
    if any(warning.key == "maas:region:boot_resources" for warning in valid_pillar(context).warnings):
        raise BadInput(
            "maasflow uploads no images, and the pillar has maas:region:boot_resources. "
            "Upload them with `maas PROFILE boot-resources create`, and remove that key."
        )
    return processed({}, (), {}, "")


_SECTIONS = (
    _Section("fabrics", lambda region: _named(ResourceType.FABRIC, (each.name for each in region.fabrics))),
    _Section(
        "subnets", lambda region: {Ref(ResourceType.SUBNET, each.cidr): key for key, each in region.subnets.items()}
    ),
    _Section("boot_sources", _sources),
    _Section("dhcp_snippets", lambda region: _named(ResourceType.SNIPPET, (each.name for each in region.snippets))),
    _Section(
        "package_repositories", lambda region: _named(ResourceType.REPOSITORY, (r.name for r in region.repositories))
    ),
    _Section("devices", lambda region: _named(ResourceType.DEVICE, (each.hostname for each in region.devices))),
    _Section("maas_config", lambda region: _named(ResourceType.SETTING, region.config)),
    _Section(
        "commissioning_scripts", lambda region: _named(ResourceType.SCRIPT, (each.name for each in region.scripts))
    ),
    _Section("domain", lambda region: _named(ResourceType.DOMAIN, [region.default_domain])),
    _Section("sshprefs", lambda region: {key_ref(key): key[:10] for key in region.ssh_keys}),
    _Section("tags", lambda region: _named(ResourceType.TAG, (each.name for each in region.tags))),
)
_STAGE_OPTIONS = salt_options(api.advance, "attempts", "grace")
_STEPS = {
    "process_machines": _Step("created", counts="create"),
    "process_assign_machines_ip": _Step("network", expects=("Ready", "Deploying", "Deployed"), strict=True),
    "deploy_machines": _Step("deploying", counts="deploy", expects=("Deploying", "Deployed")),
}
_REGION_OPTIONS = salt_options(api.configure_region, "sections")
FUNCTIONS = (
    *(Function(f"maas.{name}", step, _STAGE_OPTIONS, takes_names=True) for name, step in _STEPS.items()),
    *(
        Function(f"maas.process_{each.key}", each, _REGION_OPTIONS, takes_names=each.key == "devices")
        for each in _SECTIONS
    ),
    Function("maas.process_boot_resources", _boot_resources),
)
