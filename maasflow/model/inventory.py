"""The Deployed machines, for the tools that take over from here."""

from collections.abc import Mapping
from dataclasses import dataclass

from maasflow.model.observed import Machine


@dataclass(frozen=True)
class Inventory:
    """An Ansible inventory, a Salt roster or an SSH configuration."""

    text: str
    machines: Mapping[str, Machine]  # those that are in it, by their names in the pillar
    warnings: tuple[str, ...] = ()
