"""What commissioning leaves in a machine's network and storage: the box's hardware, as MAAS sets it up by default."""

from __future__ import annotations

from maasflow.sim.layouts import LayoutOptions, lay_out
from maasflow.sim.machine import Machine
from maasflow.sim.network import unlink_all
from maasflow.sim.partitioner import Partitioner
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
        interface.name, interface.probed, interface.enabled = machine.box.name_of(name), True, True
        if interface is not machine.boot_interface:
            unplaced = machine.box.hardware.unplaced_nics
            interface.vlan = interface.vlan or (site.network.add_fabric() if unplaced else subnet.vlan)
            site.network.link(interface, "link_up")
    if machine.boot_interface:
        machine.boot_interface.vlan = subnet.vlan
        site.network.link(machine.boot_interface, "auto", subnet)


def _find_disks(site: Site, machine: Machine) -> None:
    storage, box = machine.storage, machine.box
    stem = box.macs[0].replace(":", "")
    # MAAS knows a disk by its serial, and meets new ones in the order of their names.
    known = {disk.serial: disk for disk in storage.disks}
    places = {name: place for place, name in enumerate(box.hardware.disks)}
    for name in sorted(places, key=lambda name: places.get(box.name_of(name), places[name])):
        disk = box.hardware.disks[name]
        serial = disk.serial or f"{stem}-{name}"
        if serial in known:
            known[serial].name = box.name_of(name)
        else:
            number = site.next_id("device")
            storage.devices.append(BlockDevice(number, box.name_of(name), disk.size, disk.model, serial, [*disk.tags]))
    storage.boot_disk = storage.boot_disk or next(iter(storage.disks), None)
    lay_out(Partitioner(storage, site.next_id), site.config["default_storage_layout"], LayoutOptions())
