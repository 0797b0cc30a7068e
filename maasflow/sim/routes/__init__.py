"""The API's endpoints. A new route module is added to this one list."""

from maasflow.sim.routes import groups, history, listing, machines, operations, region
from maasflow.sim.routing import Router

ROUTER = Router([groups.routes, history.routes, listing.routes, machines.routes, operations.routes, region.routes])
