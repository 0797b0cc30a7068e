"""What one write may not do, judged from the simulator's true state. Nothing here comes from the product."""

from fnmatch import fnmatchcase
from itertools import takewhile

UNCOMMISSIONED = {"New", "Failed commissioning"}
UNDEPLOYED = {"Allocated", "Failed deployment"}
IDLE = UNCOMMISSIONED | {"Ready", "Failed testing"}
#: The statuses in which each write makes sense. In any other, the machine has moved since we decided.
FITS = {
    "delete": UNCOMMISSIONED,
    "commission": UNCOMMISSIONED,
    "fio": {"Ready"},
    "override_failed_testing": {"Failed testing"},
    "mark_broken": UNDEPLOYED | {"Releasing failed"},
    "release": UNDEPLOYED | {"Releasing", "Releasing failed"},
    "abort": {"Commissioning", "Testing", "Deploying"},
    "mark_fixed": {"Broken"},
    "allocate": {"Ready"},
    "deploy": {"Allocated"},
    "update": IDLE,
}
IN_USE = {"Deployed", "Deploying", "Broken", "Releasing failed", "Failed disk erasing"} | UNDEPLOYED
#: Further statuses in which a write fits, once a person has confirmed the machine's release.
FITS_IF_CONFIRMED = {"release": IN_USE, "delete": IN_USE | IDLE | {"Commissioning", "Testing", "Releasing"}}
MARKED_BROKEN = "a person marked it Broken"
#: The protections that such a confirmation lifts.
LIFTED_IF_CONFIRMED = {"it is Deployed", "it failed a test with an OS on it", "it holds data", MARKED_BROKEN}


def why_protected(machine, us, lifted=()):
    """Promises 1 and 2: why the machine is not ours to write to; None if it is."""
    status = machine.status_name
    since_repair = takewhile(lambda event: "From 'Broken'" not in event.description, reversed(machine.events))
    mark = next((event for event in since_repair if event.type == "User marking node broken"), None)
    use = next((event for event in reversed(machine.events) if event.type in ("Deployed", "User releasing node")), None)
    reasons = {
        "it is Deployed": status == "Deployed",
        "it is locked": machine.locked,
        "it is in rescue mode": "rescue" in status.lower(),
        "another user owns it": machine.owner not in (None, us),
        "another tool holds it": machine.owner and machine.agent_name not in ("", "maasflow"),
        MARKED_BROKEN: status == "Broken" and not (mark and "maasflow:" in mark.description),
        "it failed a test with an OS on it": status == "Failed testing" and machine.osystem,
        "it holds data": use and use.type == "Deployed",
    }
    return next((reason for reason, holds in reasons.items() if holds and reason not in lifted), None)


def too_destructive(write, params, machine, definition, site, confirmed):
    """Promise 3: each way in which this write destroys more than a deployment would."""
    bonded = any(nic.type != "physical" for nic in machine.interfaces)
    laid_out = machine.storage.raids or any(disk.partitions for disk in machine.storage.disks)
    keeps_settings = params.get("skip_networking") and params.get("skip_storage")
    recovery, erases = definition.get("recovery", {}), site.config["enable_disk_erasing_on_release"]
    listed = write == "release" and confirmed  # the confirmed list names the VM and the erasure
    if machine.pod and write in ("delete", "mark_broken", "release") and not listed:
        yield "it belongs to a VM host"
    if write == "delete" and not {"pxe_interface_mac", "power_parameters"} <= set(definition):
        yield "the pillar cannot create it again"
    if write == "delete" and (bonded or machine.storage.raids):
        yield "only MAAS knows of its bond or RAID"
    resets = (bonded and not params.get("skip_networking")) or (laid_out and not params.get("skip_storage"))
    if write == "commission" and resets:
        yield "it resets its bond or its storage"
    if "force" in params:
        yield "it is forced"
    if write == "release" and (erases or params.get("erase")) and not listed:
        yield "a release erases its disks"
    if write == "mark_broken" and erases and machine.status_name == "Releasing failed":
        yield "its disks would never be erased"
    if write == "fio" and (recovery.get("fio") == "none" or params.get("fio_storage") != "sda"):
        yield "fio overwrites a disk that it may not"
    if write == "fio" and not keeps_settings:
        yield "fio drops its network and storage"
    if write == "override_failed_testing":
        failed = [r.name for results in machine.current.values() for r in results.results if r.verdict.name == "FAILED"]
        if any(fnmatchcase(test, glob) for test in failed for glob in recovery.get("never_override", ())):
            yield "that test may never be overridden"


def cannot_be_deployed(machine, definition):
    """Each reason why a reimage would take the machine out of service and then fail."""
    if definition.get("distro_series") == "nobel":
        yield "MAAS lacks its image"
    boot = definition.get("disk_layout", {}).get("bootable_device")
    if boot and boot not in [disk.name for disk in machine.storage.disks]:
        yield "it lacks the disk to boot from"


def wrong_machine(write, machine, name, pillar, site, us, reimaging):
    """Promise 4: each sign that this is not the machine which the pillar calls `name`, or that it was not claimed."""
    definition = pillar[name]
    pxe = definition.get("pxe_interface_mac")
    macs = [pxe, *(nic["mac"] for nic in definition.get("interfaces", {}).values())]
    if pxe and pxe not in machine.macs and not (reimaging and write == "delete"):
        yield "its MAC is not the pillar's"
    conflicts = [rival for mac in macs if (rival := site.by_mac.get(mac, machine)) is not machine]
    # MAAS hides other people's machines from a key that is not an administrator's.
    if any(site.users.named(us).admin or rival.owner in (None, us) for rival in conflicts):
        yield "another machine has one of its MACs"
    if machine.hostname != name and write != "update":
        yield f"it is called {machine.hostname}"
    if machine.hostname != name and (machine.hostname in pillar or machine.hostname.startswith("spare")):
        yield f"{machine.hostname} is spoken for"
    if write == "deploy" and machine.agent_name != "maasflow":
        yield "we have not claimed it"
