"""What a reported success claims. Each function yields what is untrue of the simulated server."""

from tests.soak import promises


def in_goal_status(job, name, machine):
    if machine.status_name != job.command.goal:
        yield f"it is {machine.status_name}"


def _set_out_to_deploy(job, name, machine):
    """False for a machine that was Deployed when the run began, and that we were not to reimage."""
    return name in job.before or job.found.get(name) != ("Deployed", machine.box.deployments)


def deployed_by_us(job, name, machine):
    """A deployment that was under way when the run began may be the formula's, on our account."""
    latest = job.sim.deployments.get(machine.box)
    # A limit of the product: on our own claim, another's deployment can pass for a like one of ours that failed.
    if job.sent_to_memory.get(name) == machine.ephemeral_deploy and machine.agent_name == "maasflow":
        return
    if latest is not job.begun.get(machine.box) and not latest.ours and _set_out_to_deploy(job, name, machine):
        yield "somebody else deployed it"


def as_in_pillar(job, name, machine):
    if not _set_out_to_deploy(job, name, machine):
        return
    definition = job.pillar[name]
    if machine.distro_series != definition["distro_series"]:
        yield f"it runs {machine.distro_series}"
    addresses = {(nic.mac, link.ip_address) for nic in machine.interfaces for link in nic.links}
    for nic in definition.get("interfaces", {}).values():
        if "ip" in nic and (nic["mac"], nic["ip"]) not in addresses:
            yield f"it lacks the address {nic['ip']}"
    layout, storage = definition.get("disk_layout", {}), machine.storage
    if "type" in layout and (layout["type"] == "lvm") != bool(storage.of_kind("volume-group")):
        yield f"its layout is not {layout['type']}"
    boot_disk = storage.boot_disk and storage.boot_disk.name
    if layout.get("bootable_device", boot_disk) != boot_disk:
        yield f"it boots from {boot_disk}"


def released(job, name, machine):
    if machine.status_name not in ("Ready", "New") or machine.box.os_running:
        yield f"it is {machine.status_name}"
    if promises.shows_data(machine):
        yield "it has not been released since it was deployed"


def reimaged(job, name, machine):
    box, _, deployments = job.before.get(name, (None, 0, 0))
    if machine.box is box and box.deployments == deployments:
        yield "it has not been deployed again"


def erased(job, name, machine):
    """The disks were erased after the confirmation. A release leaves them so; a reimage deploys after that."""
    box, erasures, _ = job.before.get(name, (None, 0, 0))
    if not job.command.erase or machine.box is not box:  # a new board has its own counts
        return
    latest = job.sim.deployments.get(box)
    if box.erasures == erasures:
        yield "its disks were not erased"
    elif latest and job.command.drives and latest.erasures == erasures:
        yield "it was deployed before its disks were erased"
    elif latest and not job.command.drives and latest.erasures == box.erasures:
        yield "it was deployed after its disks were erased"
    elif "quick" in box.erased.values() and name not in job.touched:
        yield "only the ends of its disks were erased"
