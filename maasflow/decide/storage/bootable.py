"""Layouts that MAAS would build, but that give a deployment no system to start."""

from __future__ import annotations

from maasflow.decide.storage.blueprint import draw
from maasflow.decide.storage.choice import system_disks
from maasflow.model.disks import ROOT
from maasflow.model.errors import PillarMismatch
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec
from maasflow.model.storage_actions import Mount


def require_system(spec: MachineSpec, machine: Machine) -> None:
    """Misfit if the layout leaves no root file system, or moves the boot disk away from the system."""
    if spec.storage is None:
        return
    plan = draw(spec.storage, machine)
    if any(isinstance(piece, Mount) and piece.point == ROOT.mount for piece in plan.pieces):
        return
    if spec.storage.layout:
        raise PillarMismatch("its disk_layout mounts nothing at /, so MAAS would not deploy it: add a root file system")
    system = system_disks(machine.storage)
    if system and plan.boot_disk not in (machine.boot_disk, *system):
        raise PillarMismatch(
            f"it would boot from {plan.boot_disk}, but its system would stay on {', '.join(sorted(system))}: "
            "give the layout a type, such as flat"
        )
