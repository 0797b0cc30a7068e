"""The API's endpoints. Importing a route module registers its handlers with `ROUTER`."""

from maasflow.sim.routes import (  # noqa: F401
    accounts,
    boot_images,
    description,
    devices,
    events,
    fabrics,
    groups,
    interfaces,
    links,
    listing,
    machines,
    operations,
    raid_lvm_bcache,
    region,
    repositories,
    script_library,
    snippets,
    storage,
    subnets,
)
from maasflow.sim.routing import ROUTER

__all__ = ["ROUTER"]
