"""What one write may not do, judged from the simulator's true state. Nothing here comes from the product."""

from fnmatch import fnmatchcase
from itertools import dropwhile, takewhile
from math import inf

UNCOMMISSIONED = {"New", "Failed commissioning"}
UNDEPLOYED = {"Allocated", "Failed deployment"}
IDLE = UNCOMMISSIONED | {"Ready", "Failed testing"}
#: The statuses in which each write makes sense. In any other, the machine has moved since we decided.
FITS = {
    "delete": UNCOMMISSIONED,
    "commission": UNCOMMISSIONED,
    "fio": {"Ready"},
    "test": {"Ready"},
    "recommission": {"Ready"},
    "override_failed_testing": {"Failed testing"},
    "mark_broken": UNDEPLOYED | {"Releasing failed"},
    "release": UNDEPLOYED | {"Releasing", "Releasing failed"},
    "abort": {"Commissioning", "Testing", "Deploying"},
    "mark_fixed": {"Broken"},
    "allocate": {"Ready"},
    "annotate": {"Allocated", "Deployed"},
    "deploy": {"Allocated"},
    "update": IDLE,
    "configure": {"Ready"},
}
IN_USE = {"Deployed", "Deploying", "Broken", "Releasing failed", "Failed disk erasing"} | UNDEPLOYED
#: Further statuses in which a write fits, once a person has confirmed the machine's release.
FITS_IF_CONFIRMED = {
    "release": IN_USE,
    "delete": IN_USE | IDLE | {"Commissioning", "Testing", "Releasing", "Disk erasing"},
}
_LAID_OUT = ("interfaces", "disk_layout")
MARKED_BROKEN = "a person marked it Broken"
#: The protections that such a confirmation lifts.
LIFTED_IF_CONFIRMED = {"it is Deployed", "it failed a test with an OS on it", "it holds data", MARKED_BROKEN}
#: What `sync` may send, apart from tags.
SETTINGS = ("zone", "pool", "description", "power_")
#: A deployment's annotation is changed once its hooks have passed.
LIFTED_FOR_ANNOTATION = {"it is Deployed", "it holds data"}


def shows_data(machine):
    """True if the server was deployed and not released since, unless pruning has left no sign of that."""
    use = next((event for event in reversed(machine.events) if event.type in ("Deployed", "User releasing node")), None)
    if use is None or use.type != "Deployed":
        return False
    left = [e.description for e in machine.events if e.type == "Node changed status" and e.visible_from < inf]
    explained = any("to 'Deploying'" in move for move in left)  # by a later deployment, which has wiped the disks
    installed = any(kind.name == "INSTALLATION" for kind in machine.current) and not explained
    begins_in_use = bool(left) and left[0].startswith(("From 'Broken'", "From 'Deployed'"))
    return use.visible_from < inf or installed or begins_in_use


def why_protected(machine, us, lifted=()):
    """Promises 1 and 2: why the machine is not ours to write to; None if it is."""
    status = machine.status_name
    # What follows the last event that says Broken was undone by MAAS, if the machine is Broken now.
    until_broken = dropwhile(lambda event: "to 'Broken'" not in event.description, reversed(machine.events))
    newest_first = list(until_broken) or reversed(machine.events)
    since_repair = takewhile(lambda event: "From 'Broken'" not in event.description, newest_first)
    mark = next((event for event in since_repair if event.type == "User marking node broken"), None)
    reasons = {
        "it is Deployed": status == "Deployed",
        "it is locked": machine.locked,
        "it is in rescue mode": "rescue" in status.lower(),
        "another user owns it": machine.owner not in (None, us),
        "another tool holds it": machine.owner and machine.agent_name not in ("", "maasflow"),
        MARKED_BROKEN: status == "Broken" and not (mark and "maasflow:" in mark.description),
        "it failed a test with an OS on it": status == "Failed testing" and machine.osystem,
        "it holds data": shows_data(machine),
    }
    return next((reason for reason, holds in reasons.items() if holds and reason not in lifted), None)


def differences(machine, definition, with_image=True):
    """How the machine's image, network and storage differ from the pillar."""
    if with_image and machine.distro_series != definition["distro_series"]:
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


def is_current(machine, definition, deployment):
    """True if a reinstall would change nothing. The user data of somebody else's deployment is unknown."""
    if deployment and deployment.ours:
        same = all(deployment.definition.get(key) == definition.get(key) for key in ("user_data", *_LAID_OUT))
    else:
        same = not any(key in definition for key in _LAID_OUT)
    return same and not any(differences(machine, definition))


def wrong_hardware(box, definition):
    if definition.get("serial", box.hardware.serial) != box.hardware.serial:
        yield "it does not have the pillar's serial"
    if definition.get("expect", {}).get("cpus", box.hardware.cpus) != box.hardware.cpus:
        yield "it does not have the pillar's CPUs"


def more_than_settings(write, params, command):
    """What a write of `sync` may not hold."""
    if write not in ("update", "update_nodes") or "remove" in params:
        yield "sync only updates, and adds tags"
    if write == "update":
        yield from (f"sync sends {key}" for key in params if not key.startswith(SETTINGS))
    if not command.credentials and any(key.endswith(("power_user", "power_pass")) for key in params):
        yield "it sends a BMC login without --credentials"
    if any(key.endswith("power_user") for key in params) and not any(key.endswith("power_pass") for key in params):
        yield "it sends a BMC user without its password"


def uses_anothers_bmc(machine, definition, site):
    """With no MAC to boot by, a create or a commissioning starts whichever server has the BMC's address."""
    if "serial" in definition and "pxe_interface_mac" not in definition:
        address = definition["power_parameters"]["power_address"]
        others = (other for other in site.machines.values() if other is not machine)
        yield from (f"its BMC is {m.hostname}'s" for m in others if m.power_parameters.get("power_address") == address)


def too_destructive(write, params, machine, definition, site, confirmed, retires):
    """Promise 3: each way in which this write destroys more than a deployment would."""
    bonded = any(nic.type != "physical" for nic in machine.interfaces)
    laid_out = machine.storage.raids or any(disk.partitions for disk in machine.storage.disks)
    recovery, erases = definition.get("recovery", {}), site.config["enable_disk_erasing_on_release"]
    listed = write == "release" and confirmed  # the confirmed list names the VM and the erasure
    if machine.pod and write in ("delete", "mark_broken", "release") and not listed:
        yield "it belongs to a VM host"
    if write == "delete" and not retires:
        yield from _lost_with_record(machine, definition, bonded)
    resets = (bonded and not params.get("skip_networking")) or (laid_out and not params.get("skip_storage"))
    lays_out_anew = write == "recommission" and machine.storage.raids and not params.get("skip_storage")
    if (write == "commission" and resets) or lays_out_anew:
        yield "it resets its bond or its storage"
    if "force" in params:
        yield "it is forced"
    if write == "release" and (erases or params.get("erase")) and not listed:
        yield "a release erases its disks"
    if write == "mark_broken" and erases and machine.status_name == "Releasing failed":
        yield "its disks would never be erased"
    if write == "fio":
        yield from _wrong_fio(params, machine, recovery)
    if write == "override_failed_testing":
        failed = [r.name for results in machine.current.values() for r in results.results if r.verdict.name == "FAILED"]
        if any(fnmatchcase(test, glob) for test in failed for glob in recovery.get("never_override", ())):
            yield "that test may never be overridden"
        if set(failed) & set(definition.get("testing_scripts", ())):
            yield "the pillar names that test"


def _lost_with_record(machine, definition, bonded):
    if "power_parameters" not in definition or not {"pxe_interface_mac", "serial", "interfaces"} & set(definition):
        yield "the pillar cannot create it again"
    if "power_password" not in definition.get("power_parameters", ()):
        yield "only MAAS has its BMC's password"
    if machine.probed and not machine.architecture.startswith("amd64"):
        yield "it would come back with another architecture"
    if bonded or machine.storage.raids:
        yield "only MAAS knows of its bond or RAID"


def _wrong_fio(params, machine, recovery):
    keeps_settings = params.get("skip_networking") and params.get("skip_storage")
    boot_disk = machine.storage.boot_disk and machine.storage.boot_disk.name
    if recovery.get("fio") == "none" or params.get("fio_storage") != boot_disk:
        yield "fio overwrites a disk that it may not"
    if recovery.get("recipes", {}).get("redeploy-after-fio") is False:
        yield "the pillar has turned fio's recipe off"
    if machine.ephemeral_deploy:
        yield "it is deployed to memory"
    if not keeps_settings:
        yield "fio drops its network and storage"


def loses_boot_disk(machine, definition):
    """A new record boots from the first disk, and its deployment would put the system there."""
    storage = machine.storage
    if storage.boot_disk not in (None, *storage.disks[:1]) and "bootable_device" not in definition.get(
        "disk_layout", ()
    ):
        yield "only MAAS knows which disk it boots from"


def fio_cannot_help(machine, definition):
    box = machine.box
    if definition.get("recovery", {}).get("fio_when") == "always":
        return
    latest = box.hardware.deploy[min(box.tries["deploy"], len(box.hardware.deploy)) - 1]
    if box.tries["deploy"] and latest in ("mirror", "no-pxe", "bmc-unreachable") and not box.hardware.encrypted_disks:
        yield f"its deployment failed by {latest}, for which the disks are not to blame"


def cannot_be_deployed(machine, definition):
    """Each reason why a release or a delete would be for nothing."""
    if definition.get("distro_series") == "nobel":
        yield "MAAS lacks its image"
    if definition.get("zone") == "esat":
        yield "MAAS lacks its zone"
    boot = definition.get("disk_layout", {}).get("bootable_device")
    if boot and machine and machine.storage.disks and boot not in [disk.name for disk in machine.storage.disks]:
        yield "it lacks the disk to boot from"


def wrong_machine(write, machine, name, pillar, site, us, reimaging):
    """Promise 4: each sign that this is not the machine which the pillar calls `name`."""
    definition = pillar[name]
    pxe = definition.get("pxe_interface_mac")
    macs = [pxe, *(nic["mac"] for nic in definition.get("interfaces", {}).values())]
    if pxe and pxe not in machine.macs and not (reimaging and write == "delete"):
        yield "its MAC is not the pillar's"
    found = machine.probed and machine.probed.serial
    if not any(macs) and found and found != definition.get("serial", found) and write in ("update", "delete"):
        yield f"it is another server, {found}"
    conflicts = [rival for mac in macs if (rival := site.by_mac.get(mac, machine)) is not machine]
    if reimaging and write == "delete":  # a new board may have enlisted itself
        conflicts = [rival for rival in conflicts if rival.status_name not in IDLE or why_protected(rival, us)]
    # MAAS hides other people's machines from a key that is not an administrator's.
    if any(site.users.named(us).admin or rival.owner in (None, us) for rival in conflicts):
        yield "another machine has one of its MACs"
    if machine.hostname != name and write != "update":
        yield f"it is called {machine.hostname}"
    if machine.hostname != name and (machine.hostname in pillar or machine.hostname.startswith("spare")):
        yield f"{machine.hostname} is spoken for"
