"""The causes that a failure is put down to, each with what to check."""

from dataclasses import replace

from maasflow.model.failure import Cause

BMC_UNREACHABLE = Cause(
    "bmc-unreachable",
    "BMC unreachable",
    "Check power_address, the BMC's cable, and the route to it from a rack controller.",
)
BMC_PASSWORD = Cause(
    "bmc-password",
    "BMC refuses the login",
    "Check power_user, power_pass and the user's privilege level. Commissioning replaces them unless "
    "skip_bmc_config is true.",
)
POWER = Cause(
    "power",
    "Power control failed",
    "Check power_type, the BMC's address and login, and that the rack controller has the driver's tools. Its log "
    "has the driver's error. Try resetting the BMC.",
)
NOT_STARTED = Cause(
    "not-started",
    "MAAS could not start the deployment",
    "Check that the subnet has free addresses, then the BMC: MAAS blames the power credentials for both.",
)
NO_PXE = Cause(
    "no-pxe",
    "No PXE boot",
    "Check that the machine boots from the network first, that this NIC is cabled to the right VLAN, and that DHCP "
    "is on there.",
)
NO_METADATA = Cause(
    "no-metadata",
    "Booted, but never reached MAAS",
    "Check that the machine's network reaches the rack and region controllers on ports 5248 and 5240, DNS and "
    "maas_url, and the console for a kernel that hangs or lacks the NIC's driver.",
)
NO_RACK = Cause(
    "no-rack", "No rack controller connected", "Check that a rack controller is running, and can reach the region."
)
MISSING_IMAGE = Cause(
    "missing-image",
    "Image missing",
    "Check that this series, kernel and architecture are imported and synced. MAAS says the same while no rack "
    "controller is connected.",
)
BAD_IMAGE = Cause(
    "bad-image",
    "Image unusable",
    "Check that the image is whole, that it was uploaded with the right file type, and that it was built for MAAS.",
)
NO_FREE_ADDRESS = Cause(
    "no-free-address",
    "No free address",
    "Check the subnet's usage and its reserved ranges, and that no other host has the machine's static address.",
)
NO_NETWORK = Cause(
    "no-network",
    "No network configured",
    "Check that one of the machine's interfaces is linked to a subnet from which MAAS can be reached.",
)
STORAGE = Cause(
    "storage",
    "Storage could not be set up",
    "Check the layout against the real disks, the disks' health, and what an earlier install left on them: "
    "encryption, RAID or LVM.",
)
MIRROR = Cause(
    "mirror",
    "Package mirror or proxy",
    "Check that the machine's network reaches the package mirror, the proxy and DNS, and that its clock is right.",
)
CLOUD_INIT = Cause(
    "cloud-init",
    "cloud-init failed",
    "Check user_data, MAAS's package repositories and proxy, and the machine's console or syslog.",
)
HARDWARE_TEST = Cause(
    "hardware-test", "Hardware test failed", "Read the test's output, and check the part that it names."
)
COMMISSIONING_SCRIPT = Cause(
    "commissioning-script",
    "Commissioning script failed",
    "Read the script's output. If it is one of your own, run it by hand in rescue mode.",
)
INSTALLER = Cause(
    "installer",
    "Installer failed",
    "Read the installation log, and check the image and any curtin preseed of your own.",
)
NO_DISK_BOOT = Cause(
    "no-disk-boot",
    "Installed, but did not come back",
    "Check the console, the boot disk, UEFI or legacy mode, and that the installed network settings reach MAAS.",
)
ERASE = Cause(
    "erase",
    "Disks could not be erased",
    "The disks may still hold data. Read the output of wipe-disks or the console, and check for a failing, frozen or "
    "locked disk.",
)
MAAS_TIMEOUT = Cause(
    "maas-timeout",
    "MAAS gave up waiting",
    "Check the console for where it hangs. If it is only slow, raise MAAS's node_timeout.",
)
STILL_MOVING = Cause(
    "still-moving",
    "Still under way when time ran out",
    "Check the machine's last events. If it is only slow, raise the timeout.",
)
REFUSED = Cause(
    "refused",
    "MAAS refuses or lacks what the pillar asks for",
    "Correct the pillar or MAAS as the reason says, and run again.",
)
MISFIT = Cause(
    "misfit", "The pillar does not fit the machine", "Compare its NICs, disks and subnets in MAAS with the pillar."
)
WRONG_HARDWARE = Cause(
    "wrong-hardware",
    "The hardware is not as expected",
    "Repair the server, or correct expect or serial. MAAS shows what the last commissioning found, so after a repair "
    "commission it again in MAAS.",
)
HOOK = Cause("hook", "A hook failed", "Read the hook's last lines, fix what it complains of, and run again.")
UNKNOWN = Cause(
    "unknown", "Cause not recognised", "Read the machine's events and logs in MAAS, and look at its console."
)


def _either(likelier: Cause, other: Cause, title: str) -> Cause:
    return replace(likelier, title=title, check=f"{likelier.check} {other.check}", alternative=other.key)


# Where MAAS's words fit two causes. Each has the key of the first.
UNREACHABLE_OR_PASSWORD = _either(BMC_UNREACHABLE, BMC_PASSWORD, "BMC unreachable, or it refuses the login")
POWER_OR_PASSWORD = _either(POWER, BMC_PASSWORD, "Power control failed, or the BMC refuses the login")
POWER_OR_NO_PXE = _either(POWER, NO_PXE, "Power control failed, or no PXE boot")
NO_PXE_OR_POWER = _either(NO_PXE, POWER, "No PXE boot, or power control failed")

#: Every cause, in the manual's order.
CAUSES = (
    BMC_UNREACHABLE,
    BMC_PASSWORD,
    POWER,
    NOT_STARTED,
    NO_PXE,
    NO_METADATA,
    NO_RACK,
    MISSING_IMAGE,
    BAD_IMAGE,
    NO_FREE_ADDRESS,
    NO_NETWORK,
    STORAGE,
    MIRROR,
    CLOUD_INIT,
    HARDWARE_TEST,
    COMMISSIONING_SCRIPT,
    INSTALLER,
    NO_DISK_BOOT,
    ERASE,
    MAAS_TIMEOUT,
    STILL_MOVING,
    REFUSED,
    MISFIT,
    WRONG_HARDWARE,
    HOOK,
    UNKNOWN,
)
