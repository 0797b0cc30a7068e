"""The formula's functions that take machines one step on, and do not wait."""

from __future__ import annotations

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
from maasflow.sls.arguments import SELECTION, names_in, parse_arguments, valid_pillar
from maasflow.sls.context import Context
from maasflow.sls.returns import Return, Writes, obstacles, passed_over, plain, reached


@dataclass(frozen=True)
class _Step:
    stage: str
    counts: str | None = None  # the action that puts a machine under `success`; None for any
    expects: tuple[str, ...] = ()  # the statuses in which it should leave a machine; none for any
    strict: bool = False  # whether another status is an error, or only worth a word

    def __call__(self, context: Context, /, *args: Any, **kwargs: Any) -> Return:
        if names := names_in(args):
            if kwargs.get("machines") is not None:
                raise BadInput("Name the machines once: by position, or as machines.")
            kwargs["machines"] = names
        context, given = parse_arguments(context, kwargs, (*SELECTION, "timeout", "poll_time"))
        given["pillar"] = context.pillar
        return self._foreseen(context, given) if context.test else self._taken(context, given)

    def _foreseen(self, context: Context, given: Mapping[str, Any]) -> Return:
        plan = api.plan_advance(self.stage, **given, **context.without_journal)
        done = {change.target for change in plan.changes if self.counts in (None, change.action)}
        names, errors = {change.target: change.target for change in plan.changes}, obstacles(plan)
        if self.strict:
            selection = {key: given[key] for key in ("pillar", *SELECTION) if key in given}
            found = api.status(**selection, **context.without_journal)
            errors = (
                passed_over({name: each.status_name for name, each in found.items() if each}, self.expects) | errors
            )
        return processed(names, done, errors, comment(plan))

    def _taken(self, context: Context, given: Mapping[str, Any]) -> Return:
        writes = Writes(context.on_event)
        try:
            result = api.advance(self.stage, on_event=writes, **given, **context.connection)
        except WaitFailed as missed:
            result = missed.result
        names = {name: name for name, each in result.machines.items() if each.outcome is not Outcome.IGNORED}
        done = {
            name for name in names for sent in writes.to_machine(name, result) if self.counts in (None, sent.action)
        }
        errors = {name: each.reason or str(each.outcome) for name, each in result.machines.items() if not each.ok}
        if result.error and not errors:
            raise WaitFailed(result)
        passed = passed_over(reached(result), self.expects) if self.expects else {}
        lines = [] if result.ok else [comment(result)]
        lines += [printable(f"{name}: {why}") for name, why in passed.items()]
        return processed(names, done, errors | (passed if self.strict else {}), "\n".join(lines))


MACHINE_FUNCTIONS: dict[str, Callable[..., Return]] = {
    "process_machines": _Step("created", counts="create"),
    "process_assign_machines_ip": _Step("network", expects=("Ready", "Deploying", "Deployed"), strict=True),
    "deploy_machines": _Step("deploying", counts="deploy", expects=("Deploying", "Deployed")),
}


@dataclass(frozen=True)
class _Section:
    key: str
    items: Callable[[RegionSpec], dict[Ref, str]]  # each item, and what the formula calls it

    def __call__(self, context: Context, /, *args: Any, **kwargs: Any) -> Return:
        context, given = parse_arguments(context, kwargs, ("timeout",))
        pillar = _with_devices(valid_pillar(context), names_in(args))
        outcome = self._outcome(context, pillar, given)
        if isinstance(outcome, Plan):
            changes, errors = outcome.changes, tuple(obstacles(outcome).items())
        else:
            changes, errors = outcome.region, outcome.region_errors
        names = {printable(str(ref)): name for ref, name in self.items(pillar.fleet.region).items()}
        whys: dict[str, list[str]] = defaultdict(list)
        owners = {target: owner for target, owner in outcome.region_owners if owner in names}
        for target, why in errors:
            whys[owners.get(target, target)].append(why)
        return processed(
            names,
            {change.target for change in changes if change.action == "create"},
            {target: " ".join(said) for target, said in whys.items()},
            comment(outcome) if errors or context.test else "",
        )

    def _outcome(self, context: Context, pillar: Checked, given: dict[str, Any]) -> Result | Plan:
        shared = {"pillar": pillar, "sections": [self.key], **context.without_journal}
        if context.test:
            return api.plan_region(**shared)
        try:
            return api.configure_region(on_event=context.on_event, **given, **shared)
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


def process_boot_resources(context: Context, /, **kwargs: Any) -> Return:
    """Succeed only if there is nothing to upload."""
    context, _ = parse_arguments(context, kwargs, ())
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
REGION_FUNCTIONS: dict[str, Callable[..., Return]] = {
    **{f"process_{section.key}": section for section in _SECTIONS},
    "process_boot_resources": process_boot_resources,
}


def processed(names: Mapping[str, str], done: Collection[str], errors: Mapping[str, str], comment: str) -> Return:
    """Each target goes by its name: under `errors`, under `success` if it is among `done`, else under `updated`."""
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
