"""Compare the hardware of the machines in a MAAS."""

from dataclasses import replace
from pathlib import Path

from typing_extensions import Unpack

from maasflow.api._connection import open_maas
from maasflow.api._options import AuditOptions, parses_options
from maasflow.api._pillar import valid_fleet
from maasflow.api._selection import select_in_maas
from maasflow.decide.hardware import audit as hardware
from maasflow.model.audit import Audit
from maasflow.model.spec import Fleet
from maasflow.pillar.export.expect import expect_pillar, expect_roles


@parses_options
def audit(**options: Unpack[AuditOptions]) -> Audit:
    """Group like machines, and name each one that differs from its group or its `expect`. It sends no write.

    It needs no pillar. One that is given, or else `./pillar`, adds each machine's role, `expect` and `serial`.
    """
    has_pillar = options["pillar"] is not None or Path("pillar").exists()
    fleet = valid_fleet(options["pillar"]) if has_pillar else Fleet()
    specs = {spec.hostname.lower(): spec for spec in fleet.machines.values()}
    with open_maas(options, fleet) as (maas, site):
        machines, warnings = select_in_maas(maas.everything(), options, specs)
    hidden = () if site.is_admin else (f"MAAS may hide other users' machines: {site.user} is no administrator.",)
    found = hardware.audit(machines, specs)
    roles = expect_roles(found)
    return replace(found, warnings=(*warnings, *hidden), roles=roles, text=expect_pillar(found, roles))
