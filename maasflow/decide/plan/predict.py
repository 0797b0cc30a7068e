"""What MAAS would show once a write had gone well."""

from dataclasses import replace
from typing import Any

from maasflow.decide import history, safety
from maasflow.decide.context import MachineContext
from maasflow.decide.storage import fio
from maasflow.model import actions
from maasflow.model.decision import Act
from maasflow.model.observed import Claim, FailureDetails, MaasEvent, Machine, Observation, ServerMatches
from maasflow.model.spec import Power
from maasflow.model.status import Status
from maasflow.model.storage_actions import TagDisk, UntagDisk


def after_write(context: MachineContext, act: Act) -> MachineContext:
    """The context once this write has taken effect, and MAAS has finished what it starts."""
    action, machine = act.action, context.observed.machine
    context = replace(
        context,
        history=history.on_write_succeeded(
            history.on_write_started(context.history, act, context.observed, context.now)
        ),
    )
    if machine and isinstance(action, TagDisk | UntagDisk):
        return _after_read(
            context, replace(machine, storage=fio.with_tag_changes(machine.storage, (action, *act.then)))
        )
    if isinstance(action, actions.Release) and action.erase:
        context = replace(context, history=replace(context.history, erased=True))
    if isinstance(action, actions.ConfigChange):
        return replace(context, spec=replace(context.spec, interfaces=(), storage=None))
    if isinstance(action, actions.Delete):
        return _after_read(context, next(iter(context.observed.conflicts), None))
    if isinstance(action, actions.Create):
        blank = Machine("to come", "", Status.READY, Status.READY.value, macs=action.macs)
        return _with_tests_run(_after_read(context, _updated(blank, action.settings)), ())
    assert machine is not None
    if isinstance(action, actions.RunTests):
        return _with_tests_run(context, (*(context.observed.tests_run or ()), *(action.scripts.tests or ())))
    if isinstance(action, actions.Update):
        return _after_read(context, _updated(machine, action.settings))
    if isinstance(action, actions.Annotate):
        return _after_read(
            context, replace(machine, annotations=tuple(dict((*machine.annotations, *action.values)).items()))
        )
    if isinstance(action, actions.Commission) and not machine.storage.boot_method:
        machine = replace(machine, storage=replace(machine.storage, boot_method="to come"))
    if isinstance(action, actions.Deploy):
        osystem, _, series = (action.distro_series or machine.distro_series).rpartition("/")
        kernel = action.hwe_kernel or ""
        machine = replace(machine, osystem=osystem or machine.osystem, distro_series=series, hwe_kernel=kernel)
    if isinstance(action, actions.MarkBroken):
        return _after_read(context, _with_status(machine, Status.BROKEN, context), (safety.our_mark(action, machine),))
    return _after_read(context, _with_next_status(machine, action, context))


def once_ready(context: MachineContext) -> MachineContext:
    """The context once MAAS has finished its work on the machine."""
    return _after_read(context, _with_status(context.machine, Status.READY, context))


def _with_next_status(machine: Machine, action: actions.Action, context: MachineContext) -> Machine:
    status = action.status_after(machine.status, bool(machine.osystem))
    if isinstance(action, actions.Release) and machine.releases_to_new:
        status = Status.NEW
    elif isinstance(action, actions.Commission):
        machine = replace(machine, releases_to_new=False)
    return _with_status(machine, status or machine.status, context)


def _with_status(machine: Machine, status: Status, context: MachineContext) -> Machine:
    if status is machine.status:
        return machine
    owner = context.policy.maas.user if status in (Status.ALLOCATED, Status.DEPLOYED) else None
    return replace(
        machine,
        status=status,
        status_name=status.value,
        owner=owner,
        annotations=machine.annotations if owner else (),
        installation_id=0,
    )


def _with_tests_run(context: MachineContext, tests: tuple[str, ...]) -> MachineContext:
    return replace(context, observed=replace(context.observed, tests_run=frozenset(tests)))


def _updated(machine: Machine, changes: actions.Settings) -> Machine:
    fields: dict[str, Any] = changes.plain
    return replace(machine, power_type=changes.power.type if changes.power else machine.power_type, **fields)


def _after_read(
    context: MachineContext, machine: Machine | None, log: tuple[MaasEvent, ...] | None = None
) -> MachineContext:
    if log is None:
        # Until it is released, a server's old deployment is still in its events.
        same = machine and context.observed.machine and machine.system_id == context.observed.machine.system_id
        log = context.observed.log or () if same and not context.history.released_or_deployed else ()
    observed = Observation(machine, (), log, Claim.OURS, FailureDetails(), context.observed.power or Power())
    observed = replace(observed, matches=ServerMatches(), tests_run=context.observed.tests_run or frozenset())
    return replace(
        context, observed=observed, history=history.on_observed(context.history, observed, context.policy, context.now)
    )
