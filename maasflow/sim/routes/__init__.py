"""The API's endpoints. A new route module is added to this one list."""

from maasflow.sim.routes import (
    assemblies,
    boot_images,
    devices,
    fabrics,
    groups,
    history,
    interfaces,
    links,
    listing,
    machines,
    operations,
    region,
    repositories,
    script_library,
    settings,
    snippets,
    storage_layout,
    subnets,
    volumes,
)
from maasflow.sim.routing import Router

ROUTER = Router(
    [
        boot_images.routes,
        devices.routes,
        fabrics.routes,
        groups.routes,
        history.routes,
        interfaces.routes,
        links.routes,
        assemblies.routes,
        storage_layout.routes,
        volumes.routes,
        listing.routes,
        machines.routes,
        operations.routes,
        region.routes,
        repositories.routes,
        script_library.routes,
        settings.routes,
        snippets.routes,
        subnets.routes,
    ]
)
