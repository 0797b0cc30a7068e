"""Finds the machines of the pillar in MAAS, by hostname and by MAC, without listing the whole site."""

from collections import defaultdict
from collections.abc import Sequence

from maasflow.decide.safety import named_machine
from maasflow.maas import Maas
from maasflow.model.observed import Machine, Observation
from maasflow.model.result import Outcome
from maasflow.model.spec import Fleet, MachineSpec
from maasflow.model.status import Status


def locate(maas: Maas, specs: Sequence[MachineSpec]) -> dict[str, Observation]:
    """What MAAS has under each machine's hostname and MACs."""
    # Hostnames are case-sensitive to MAAS, but not to people or to DNS.
    spellings = {spelling for spec in specs for spelling in (spec.hostname, spec.hostname.lower())}
    machines = {machine.system_id: machine for machine in maas.find(hostnames=sorted(spellings))}
    accounted = {mac for machine in machines.values() for mac in machine.macs}
    stray = [mac for spec in specs for mac in spec.macs if mac not in accounted]
    machines.update({machine.system_id: machine for machine in maas.find(macs=stray)})

    index: dict[str, list[Machine]] = defaultdict(list)
    for machine in machines.values():
        for key in {machine.hostname.lower(), *machine.macs}:
            index[key].append(machine)
    return {spec.name: _observation(spec, index) for spec in specs}


def _observation(spec: MachineSpec, index: dict[str, list[Machine]]) -> Observation:
    named = sorted(index.get(spec.hostname.lower(), ()), key=lambda machine: machine.hostname != spec.hostname)
    holders = [machine for mac in spec.macs for machine in index.get(mac, ())]
    found = list({machine.system_id: machine for machine in (*named, *holders)}.values())
    if named or len(found) == 1:
        return Observation(found[0], tuple(found[1:]))
    return Observation(None, tuple(found))


def external_dependencies(maas: Maas, fleet: Fleet, specs: Sequence[MachineSpec]) -> dict[str, Outcome]:
    """An outcome for each machine that `after` names but that is not selected: REACHED if it is at its goal."""
    names = {name for spec in specs for name in spec.after} - {spec.name for spec in specs}
    outcomes = dict.fromkeys(names, Outcome.IGNORED)
    for name, observed in locate(maas, [fleet.machines[name] for name in names]).items():
        machine = named_machine(fleet.machines[name], observed)
        if machine and machine.status in (Status.DEPLOYED, fleet.machines[name].goal):
            outcomes[name] = Outcome.REACHED
    return outcomes
