"""What a release would destroy, as it is listed for confirmation."""

from dataclasses import replace

from maasflow.decide import safety, scripts, settings, upgrade
from maasflow.decide.context import MachineContext
from maasflow.decide.phases.release import RELEASABLE, has_new_board, holds_data
from maasflow.model.observed import Machine, Observation
from maasflow.model.plan import Loss
from maasflow.model.spec import MachineSpec


def loss_of(context: MachineContext) -> Loss | None:
    """What releasing this machine would destroy; None if nothing."""
    machine, lost = context.observed.machine, []
    if upgrade.keeps(context, machine):
        return None
    if machine and safety.is_named(machine, context.spec):
        lost = _what_is_lost(context, machine)
    elif context.policy.erases:
        lost = [f"everything on {f'the disks of {machine.hostname}' if machine else 'its disks'}, by erasure"]
    if not lost:
        return None
    links = (link for interface in (machine.network if machine else ()) for link in interface.links)
    return replace(
        record_at_risk(context.spec, context.observed),
        what="; ".join(lost),
        as_of=context.observed.newest_event,
        auto_addresses=tuple(link.auto_ip for link in links if link.auto_ip),
        max_in_flight=context.policy.rollout.max_in_flight,
        canary=context.policy.rollout.canary,
        one_zone=context.policy.rollout.one_zone,
        why=upgrade.why_released(context, machine) if machine else "",
    )


def record_at_risk(spec: MachineSpec, observed: Observation) -> Loss:
    """A Loss that names the machine's record, and does not say yet what is lost."""
    machine = observed.machine
    return Loss(spec.name, machine.system_id if machine else "", machine.status_name if machine else "Not in MAAS", "")


def _what_is_lost(context: MachineContext, machine: Machine) -> list[str]:
    lost, new_board = [], has_new_board(context, machine)
    if machine.osystem:
        lost.append(f"its {machine.osystem}/{machine.distro_series} system, and whatever runs on it")
    elif holds_data(context, machine):
        lost.append("the data of its earlier deployment")
    elif machine.status in RELEASABLE:
        lost.append(f"its status, {machine.status_name}")
    if new_board:
        lost.append(f"its record in MAAS, whose MAC ({machine.macs[0]}) is not the pillar's")
        lost += [f"the name of {other.hostname}, which takes its place" for other in context.observed.conflicts]
    # An old board's record is deleted, not released, so the site's own erasing does not reach its disks.
    if context.policy.erases or (lost and context.policy.maas.erases_on_release is not False and not new_board):
        lost.append(f"everything on {', '.join(machine.disks) or 'its disks'}, by erasure")
    commissions = context.policy.provisions and (new_board or machine.releases_to_new)
    if lost and commissions and (overwritten := scripts.destructive(context).overwritten):
        lost.append(f"its disks' data, since it must be commissioned: {', '.join(overwritten)}")
    if lost and machine.in_vm_host:
        lost.append("the VM itself, if MAAS composed it on demand")
    if context.policy.deletes:
        lost += ["its record in MAAS, by deletion, with its settings, events and results", *_lost_login(context)]
    return lost


def _lost_login(context: MachineContext) -> list[str]:
    wanted, held = context.spec.power, context.observed.power
    if not (held and held.holds_password):
        return []
    if not (wanted and settings.has_password(wanted)):
        return ["the only copy of its BMC's login, which the pillar lacks"]
    return ["the BMC login that MAAS uses, which is not the pillar's"] if settings.login_differs(wanted, held) else []
