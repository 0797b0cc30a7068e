"""Sends a machine's network and storage changes, each to the part of the client that knows its ids."""

from __future__ import annotations

from maasflow.maas.network import NetworkWriter
from maasflow.maas.storage import StorageWriter
from maasflow.maas.transport import Transport
from maasflow.model.actions import Action, NetworkChange, StorageChange
from maasflow.model.observed import Machine


class Bench:
    """Good for one list of changes, which was worked out from this record."""

    def __init__(self, transport: Transport, machine: Machine) -> None:
        self._interfaces, self._disks = NetworkWriter(transport, machine), StorageWriter(transport, machine)

    def send(self, change: Action) -> None:
        """Send one write."""
        if isinstance(change, NetworkChange):
            self._interfaces.send(change)
        else:
            assert isinstance(change, StorageChange)
            self._disks.send(change)
