"""The formula's functions that each configure one section of the region."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from maasflow import api
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.plan import Plan
from maasflow.model.region import RegionSpec
from maasflow.model.region_state import Ref, Thing
from maasflow.model.result import Result, WaitFailed
from maasflow.model.text import printable
from maasflow.sls.arguments import names_in, understood, valid_pillar
from maasflow.sls.context import Context
from maasflow.sls.processed import processed
from maasflow.sls.returns import Return, comment, obstacles


@dataclass(frozen=True)
class _Section:
    key: str
    thing: Thing
    items: Callable[[RegionSpec], Iterable[tuple[str, str]]]  # what the formula calls each, and what identifies it

    def __call__(self, context: Context, /, *args: Any, **kwargs: Any) -> Return:
        context, given = understood(context, kwargs, ("timeout",))
        pillar = _with_devices(valid_pillar(context), names_in(args))
        outcome = self._outcome(context, pillar, given)
        if isinstance(outcome, Plan):
            changes, errors = outcome.changes, obstacles(outcome)
        else:
            changes, errors = outcome.region, dict(outcome.region_errors)
        names = {printable(str(Ref(self.thing, own))): name for name, own in self.items(pillar.fleet.region)}
        return processed(
            names.values(),
            {names[change.target] for change in changes if change.action == "create" and change.target in names},
            {_owner(target, names): why for target, why in errors.items()},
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


def _owner(target: str, names: dict[str, str]) -> str:
    """The item that a target is, or is a part of, as a VLAN is of a fabric."""
    return next((name for own, name in names.items() if target == own or target.endswith(f" of {own}")), target)


def _with_devices(pillar: Checked, names: list[str] | None) -> Checked:
    if names is None:
        return pillar
    devices = {device.hostname.casefold(): device for device in pillar.fleet.region.devices}
    for name in names:
        if name.casefold() not in devices:
            raise BadInput(f'The pillar has no device "{name}".{did_you_mean(name, devices)}')
    chosen = tuple(devices[name] for name in dict.fromkeys(map(str.casefold, names)))
    return replace(pillar, fleet=replace(pillar.fleet, region=replace(pillar.fleet.region, devices=chosen)))


def _same(names: Iterable[object]) -> list[tuple[str, str]]:
    return [(str(name), str(name)) for name in names if name]


def process_boot_resources(context: Context, /, **kwargs: Any) -> Return:
    """Succeed only if there is nothing to upload."""
    context, _ = understood(context, kwargs, ())
    if any(warning.key == "maas:region:boot_resources" for warning in valid_pillar(context).warnings):
        raise BadInput(
            "maasflow uploads no images, and the pillar has maas:region:boot_resources. "
            "Upload them with `maas PROFILE boot-resources create`, and remove that key."
        )
    return processed((), (), {}, "")


_SECTIONS = (
    _Section("fabrics", Thing.FABRIC, lambda region: _same(each.name for each in region.fabrics)),
    _Section("subnets", Thing.SUBNET, lambda region: [(key, each.cidr) for key, each in region.subnets.items()]),
    _Section("boot_sources", Thing.SOURCE, lambda region: _same(each.url for each in region.boot_sources)),
    _Section("dhcp_snippets", Thing.SNIPPET, lambda region: _same(each.name for each in region.snippets)),
    _Section("package_repositories", Thing.REPOSITORY, lambda region: _same(each.name for each in region.repositories)),
    _Section("devices", Thing.DEVICE, lambda region: _same(each.hostname for each in region.devices)),
    _Section("maas_config", Thing.SETTING, lambda region: _same(region.config)),
    _Section("commissioning_scripts", Thing.SCRIPT, lambda region: _same(each.name for each in region.scripts)),
    _Section("domain", Thing.DOMAIN, lambda region: _same([region.default_domain])),
    _Section("sshprefs", Thing.SSH_KEY, lambda region: [(key[:10], key) for key in region.ssh_keys]),
    _Section("tags", Thing.TAG, lambda region: _same(each.name for each in region.tags)),
)
FUNCTIONS: dict[str, Callable[..., Return]] = {
    **{f"process_{section.key}": section for section in _SECTIONS},
    "process_boot_resources": process_boot_resources,
}
