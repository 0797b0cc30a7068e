"""What comes before and after the loop: the journal's lock, first contact, and the verdict."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from maasflow.api.connection import Connection
from maasflow.api.selection import Selection
from maasflow.decide.safety import is_named
from maasflow.engine.journal import Journal, Ledger
from maasflow.engine.locate import locate
from maasflow.engine.run import Job, Run
from maasflow.maas import Maas
from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.events import Listener, Notice
from maasflow.model.policy import Policy
from maasflow.model.result import MachineResult, Outcome, Result, WaitFailed
from maasflow.model.spec import Fleet
from maasflow.model.status import Status

StateDir = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Keeping:
    """Whether a run keeps a journal, and where."""

    journal: bool
    state_dir: StateDir

    def ledger(
        self, maas: Maas, selection: Selection, policy: Policy, now: float
    ) -> AbstractContextManager[Ledger | None]:
        """This run's part of the journal, with its machines locked."""
        if not self.journal:
            return nullcontext()
        command = "deploy" if policy.goal == {Status.DEPLOYED} and policy.drives else f"wait {policy.goal_name}"
        hostnames = {spec.name: spec.hostname.lower() for spec in selection.specs}
        return Journal(self.state_dir, maas.urls).begin(command, policy.goal_name, hostnames, now, policy.writes)


def run(
    fleet: Fleet,
    selection: Selection,
    policy: Policy,
    connection: Connection,
    keeping: Keeping,
    on_event: Listener | None,
) -> Result:
    """Take the selected machines to the policy's goal, or raise WaitFailed."""
    clock = connection.clock
    for warning in selection.warnings:
        if on_event:
            on_event(Notice(clock.now(), warning))
    if not selection.specs:
        return Result(policy.goal_name, {name: MachineResult(Outcome.IGNORED) for name in selection.ignored})
    with connection.open(fleet) as (maas, site):
        maas.transport.patience = min(policy.timeout, policy.deploy_timeout)
        _refuse_misspelt(maas, fleet, selection)
        elsewhere = _elsewhere(maas, fleet, selection) if policy.drives else {}
        specs = selection.specs if policy.drives else [replace(spec, after=()) for spec in selection.specs]
        job = Job(specs, replace(policy, site=site), selection.ignored, elsewhere)
        with keeping.ledger(maas, selection, policy, clock.now()) as ledger:
            result = Run(job, maas, clock, on_event, ledger)()
    if not result.ok:
        raise WaitFailed(result)
    return result


def _refuse_misspelt(maas: Maas, fleet: Fleet, selection: Selection) -> None:
    """A name that neither the pillar nor MAAS knows could only time out."""
    outside = set(selection.outside)
    for name, observed in locate(maas, [spec for spec in selection.specs if spec.name in outside]).items():
        if observed.machine is None:
            raise BadInput(f'Neither the pillar nor MAAS has a machine "{name}".{did_you_mean(name, fleet.machines)}')


def _elsewhere(maas: Maas, fleet: Fleet, selection: Selection) -> dict[str, Outcome]:
    """How the machines stand that selected ones come after, but that are not selected themselves."""
    names = {name for spec in selection.specs for name in spec.after} - {spec.name for spec in selection.specs}
    outcomes = dict.fromkeys(names, Outcome.IGNORED)
    for name, observed in locate(maas, [fleet.machines[name] for name in names]).items():
        machine = observed.machine
        if machine and machine.status is Status.DEPLOYED and is_named(machine, fleet.machines[name]):
            outcomes[name] = Outcome.REACHED
    return outcomes
