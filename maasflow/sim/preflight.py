"""What MAAS checks before it boots a machine."""

from maasflow.sim.config import kernels
from maasflow.sim.http import Refusal, invalid, not_one_of
from maasflow.sim.machine import Machine
from maasflow.sim.site import Site
from maasflow.sim.storage import on_bcache


def power_refused(machine: Machine, state: str) -> Refusal:
    """The 503 that MAAS returns while the machine's BMC is busy."""
    busy = "another action is already in progress for that node."
    return Refusal(503, f"Unable to change power state to {state} for node {machine.hostname}: {busy}")


def require_image(site: Site, purpose: str = "Ephemeral", image: str = "") -> None:
    """Refuse as MAAS does if it lacks the image, or if no rack controller is connected."""
    image = image or f"ubuntu/{site.config['commissioning_distro_series']}"
    if site.faults.no_rack_connected(site.now) or image not in site.images.held:
        raise Refusal(400, f"{purpose} operating system {image.replace('/', ' ', 1)} is unavailable.")


def choose_image(site: Site, machine: Machine, series: str, kernel: str) -> tuple[str, str]:
    """The image and kernel for a deployment. An aborted deployment leaves its kernel as the default."""
    series = series or site.config["default_distro_series"]
    matches = [image for image in site.images.held if series in (image, image.split("/", 1)[1])]
    if not matches:
        raise invalid("distro_series", not_one_of(series, "distro_series", ["", *site.images.held]))
    osystem, series = matches[-1].split("/", 1)
    offered = kernels(series if osystem == "ubuntu" else site.config["commissioning_distro_series"])
    if kernel and kernel not in offered:
        raise invalid("hwe_kernel", f"{kernel} is not available for {matches[-1]} on {machine.architecture}.")
    least = machine.min_hwe_kernel
    new_enough = [name for name in offered if _age(name) >= _age(least)]
    if kernel and kernel not in new_enough:
        raise invalid(
            "hwe_kernel", f"chosen kernel ({kernel}) is older than minimal kernel required by the machine ({least})."
        )
    if not new_enough:
        raise invalid("hwe_kernel", f"{series} has no kernels available which meet min_hwe_kernel({least}).")
    return matches[-1], kernel or machine.hwe_kernel or new_enough[0]


def _age(kernel: str) -> tuple[str, bool]:
    """A key that sorts kernels from old to new: by release, and ga before hwe."""
    channel, _, rest = kernel.partition("-")
    return rest.partition("-")[0], channel == "hwe"


def check_hardware_sync(image: str) -> None:
    """Refuse hardware sync for an image that MAAS does not take for Linux."""
    if not image.startswith(("ubuntu/", "centos/", "rhel/", "ol/", "custom/")):
        raise invalid("enable_hw_sync", "Hardware sync is only supported for Linux based image deploys.")


def check_network(machine: Machine) -> None:
    """Refuse to deploy a machine that has no network."""
    links = [link for nic in machine.interfaces for link in nic.links]
    # MAAS compares address families only while it can tell which rack the machine boots from.
    boot = machine.boot_interface
    rackless = boot and boot.probed and not (boot.vlan and boot.vlan.primary_rack)
    if not rackless and not any(link.subnet or link.mode == "dhcp" for link in links):
        raise invalid("network", "Node has no address family in common with the server")
    if not any(link.subnet and link.mode != "link_up" for link in links):
        raise invalid("network", "Node must be configured to use a network")


def check_storage(machine: Machine, image: str) -> None:
    """Refuse to install an image on storage that it cannot boot from. Some systems bring their own layout."""
    osystem, series = image.split("/", 1)
    if not machine.storage.devices:
        raise invalid(
            "storage",
            "There are currently no storage devices.  Please add a storage device to be able to deploy this node.",
        )
    if osystem not in ("ubuntu", "centos", "rhel"):
        return
    types = {volume.filesystem.fstype for volume in machine.storage.volumes if volume.filesystem}
    cannot = "This node cannot be deployed because the selected deployment OS"
    for fstype, name in {"bcache-cache": "Bcache", "zfsroot": "ZFS"}.items():
        if osystem != "ubuntu" and fstype in types:
            raise invalid("storage", f"{cannot}, {osystem}, does not support {name}.")
    if osystem != "ubuntu" and "btrfs" in types and "8" in series:
        raise invalid("storage", f"{cannot} release, {osystem} {series}, does not support BTRFS.")
    mounted = machine.storage.mount_points
    if "/" not in mounted:
        raise invalid("storage", "Mount the root '/' filesystem to be able to deploy this node.")
    if on_bcache(mounted["/"]) and on_bcache(mounted.get("/boot", mounted["/"])):
        raise invalid(
            "storage",
            "This node cannot be deployed because it cannot boot from a bcache volume. "
            "Mount /boot on a non-bcache device to be able to deploy this node.",
        )
