"""One Ready machine in the simulator, whose storage a test changes write by write."""

from contextlib import suppress
from dataclasses import replace

from maasflow.decide import storage
from maasflow.maas import connect, find_credentials
from maasflow.maas.storage import StorageWriter, with_cache_modes
from maasflow.model.errors import MaasflowError
from maasflow.pillar import load
from tests.harness import Lab, definition, held

DISKS = {
    "sda": {"size": "240G", "serial": "S3", "model": "FAST ONE", "tags": ["ssd"]},
    "sdb": {"size": "240G", "serial": "S2", "model": "FAST ONE", "tags": ["ssd"]},
    "sdc": {"size": "4T", "serial": "S4", "model": "BIG", "tags": ["rotary"]},
    "sdd": {"size": "4T", "serial": "S1", "model": "BIG", "tags": ["rotary"]},
}


def spec_of(layout):
    checked = load(
        [{"maas": {"region": {"machines": {"kvm01": definition(1, **({"disk_layout": layout} if layout else {}))}}}}]
    )
    assert checked.errors == ()
    return checked.fleet.machines["kvm01"]


def whole(mount, **keys):
    return {"fs_type": "ext4", "mount": mount, **keys}


def shape(machine):
    """Its storage without ids."""
    devices = {
        device.name: replace(device, id=0, partitions=tuple(replace(part, id=0) for part in device.partitions))
        for device in machine.storage.devices
    }
    return machine.boot_disk, devices, set(machine.storage.groups)


def mounts(machine):
    return {filesystem.mount: str(place) for place, filesystem in machine.storage.filesystems()}


class StorageLab:
    def __init__(self, disks=DISKS, *layouts):
        self.at(Lab(machines={"kvm01": held(1, "Ready")}, hardware={"kvm01": {"disks": disks}}), "kvm01")
        for layout in layouts:
            self.apply(spec_of(layout))

    def at(self, lab, hostname):
        """Turn to this machine."""
        self.sim, self.system_id = lab.sim, lab.sim.machine(hostname).system_id
        credentials = find_credentials(lab.connection["url"], lab.sim.api_key)
        self.maas = connect(credentials, adapter=lab.sim.adapter())
        return self

    def read(self):
        return with_cache_modes(self.maas.transport, self.maas.read(self.system_id))

    def changes(self, spec):
        return storage.changes(spec, self.read())

    def summaries(self, layout):
        return [change.summary for change in self.changes(spec_of(layout))]

    def apply(self, spec, stop_after=None, twice=False):
        """Send the changes, or the first few of them, and perhaps the last of those again. The machine afterwards."""
        machine = self.read()
        writer, changes = StorageWriter(self.maas.transport, machine), storage.changes(spec, machine)[:stop_after]
        before = len(self.sim.writes)
        for change in changes:
            writer.send(change)
        assert len(self.sim.writes) - before == len(changes)
        if twice and changes:
            with suppress(MaasflowError):
                writer.send(changes[-1])
        return self.read()
