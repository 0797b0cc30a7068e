"""Hand the Deployed machines on to Ansible, Salt or SSH."""

from dataclasses import replace

from typing_extensions import Unpack

from maasflow.api._connection import open_maas
from maasflow.api._options import HostInventoryOptions, parses_options
from maasflow.api._pillar import valid_fleet
from maasflow.api._selection import select
from maasflow.decide.safety import has_other_macs, has_other_serial, named_machine
from maasflow.engine.locate import locate
from maasflow.model.inventory import Inventory
from maasflow.model.status import Status
from maasflow.report.inventory import inventory_of


@parses_options
def host_inventory(**options: Unpack[HostInventoryOptions]) -> Inventory:
    """The pillar's Deployed machines with their addresses, as `.text` in one of three formats. It sends no write."""
    fleet = valid_fleet(options["pillar"])
    selection = select(fleet, options)
    with open_maas(options, fleet) as (maas, _):
        found = locate(maas, selection.specs)
    deployed, warnings = [], list(selection.warnings)
    for spec in selection.specs:
        machine = named_machine(spec, found[spec.name])
        if machine is None or machine.status is not Status.DEPLOYED:
            continue
        if has_other_macs(machine, spec) or has_other_serial(machine, spec):
            warnings.append(f"{spec.name} is left out: it has other MACs or another serial in MAAS than in the pillar.")
        else:
            deployed.append((spec, machine))
    written = inventory_of(deployed, options["format"], options["user"])
    return replace(written, warnings=(*warnings, *written.warnings))
