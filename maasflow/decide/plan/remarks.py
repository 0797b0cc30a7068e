"""What a plan says of a machine beside its writes: drift and warnings."""

from collections.abc import Iterator
from dataclasses import replace

from maasflow.decide import drift, record, retained_data
from maasflow.decide.annotations import awaited
from maasflow.decide.context import MachineContext
from maasflow.decide.hardware.expected import differences
from maasflow.decide.settings import has_password
from maasflow.model import actions
from maasflow.model.hooks import Hook
from maasflow.model.observed import Claim, Machine
from maasflow.model.plan import Remark
from maasflow.model.scripts import override_warning
from maasflow.model.status import UNDEPLOYED, Status

_NO_AGENT_NAME = (
    "{} on the account {} with no agent_name, so it is taken for ours. Terraform, and a person who allocates by hand, "
    "set none either: if it is theirs, --ignore it, and give each tool an account of its own"
)


def warnings(context: MachineContext, writes: bool) -> Iterator[Remark]:
    """What the user should know of the machine as it is now. `writes`: its plan has a write."""
    name, machine = context.spec.name, context.observed.machine
    if machine is None:
        return
    if machine.status is Status.DEPLOYED and (due := awaited(machine)):
        state = "left drained" if Hook.DRAIN in due else "Deployed"
        yield Remark(name, "warning", f"{state}, and awaits its {' and '.join(due)} hook")
    if writes and machine.owner and machine.status in UNDEPLOYED and context.observed.claim is Claim.NONE:
        yield Remark(name, "warning", _NO_AGENT_NAME.format(machine.status_name, machine.owner))
    yield from (Remark(name, "warning", override_warning(part)) for part in machine.overridden_parts)
    if writes and (warning := retained_data.pruned_warning(context)):
        yield Remark(name, "warning", warning)


def drifted(context: MachineContext, machine: Machine) -> Iterator[Remark]:
    """How a Deployed machine differs from the pillar, with the command that ends each difference."""
    spec = context.spec
    update = record.update(context, machine, commissions=False)
    found = list(_setting_drift(update.settings, machine)) if update else []
    found += [(actions.AddTag(tag).summary, "sync") for tag in spec.tags if tag not in machine.tags]
    found += [(text, "upgrade") for texts in drift.differences(context, machine).values() for text in texts]
    found += [(f"correct its hardware: it {each.text}", "") for each in differences(spec, machine)]
    return (Remark(spec.name, "drift", text, command) for text, command in found)


def _setting_drift(changes: actions.Settings, machine: Machine) -> Iterator[tuple[str, str]]:
    """`sync` sends some of the settings. The rest need a reinstall, but do not make a machine outdated."""
    synced = actions.Settings(
        power=changes.power, zone=changes.zone, pool=changes.pool, description=changes.description
    )
    rest = replace(changes, power=None, zone=None, pool=None, description=None)
    new_login = changes.power and changes.power.type != machine.power_type and has_password(changes.power)
    for part, command in ((synced, "sync --credentials" if new_login else "sync"), (rest, "upgrade --all")):
        if part != actions.Settings():
            yield actions.Update(part).summary, command
