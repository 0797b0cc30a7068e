"""What commissioning leaves in a machine's network and storage: the box's hardware, as MAAS sets it up by default."""

from __future__ import annotations

from maasflow.sim.machine import Machine
from maasflow.sim.network import unlink_all
from maasflow.sim.site import Site
from maasflow.sim.storage import BlockDevice


def probe(site: Site, machine: Machine, *, network: bool = True, storage: bool = True) -> None:
    """Record the box's hardware, with MAAS's default configuration on it."""
    machine.probed, machine.boot_method = True, "uefi"
    machine.architecture = machine.architecture or "amd64/generic"
    if network:
        _find_nics(site, machine)
    if storage:
        _find_disks(site, machine)


def _find_nics(site: Site, machine: Machine) -> None:
    unlink_all(machine.interfaces)
    machine.interfaces = [interface for interface in machine.interfaces if interface.type == "physical"]
    known = {interface.mac: interface for interface in machine.interfaces}
    subnet = site.network.boot_subnet
    for name, mac in machine.box.nics().items():
        if site.by_mac.get(mac, machine) is not machine:
            continue
        interface = known.get(mac) or site.add_nic(machine, name, mac)
        interface.name, interface.probed, interface.vlan = name, True, subnet.vlan
        if interface is not machine.boot_interface:
            site.network.link(interface, "link_up")
    if machine.boot_interface:
        machine.boot_interface.vlan = subnet.vlan
        site.network.link(machine.boot_interface, "auto", subnet)


def _find_disks(site: Site, machine: Machine) -> None:
    storage = machine.storage
    if not storage.devices:
        stem = machine.box.macs[0].replace(":", "")
        for name, disk in machine.box.hardware.disks.items():
            serial = disk.serial or f"{stem}-{name}"
            device = BlockDevice(site.next_id("device"), name, disk.size, "physical", disk.model, serial, [*disk.tags])
            storage.devices.append(device)
        storage.boot_disk = next(iter(storage.devices), None)
    if site.config["default_storage_layout"] == "blank":
        storage.clear()
    else:
        storage.lay_out_flat(site.next_id)
