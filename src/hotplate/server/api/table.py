"""Every route of the API. The first that matches is taken."""

from hotplate.server.api import (
    events,
    exports,
    guests,
    listing,
    operations,
    previews,
    reference,
    resources,
    showing,
    snapshots,
    software,
    validation,
)
from hotplate.server.api.routing import Route

# /stacks/detail and /stacks/preview come before the look-up of a stack by its name.
ROUTES: list[Route] = [
    *listing.routes,
    *previews.routes,
    *showing.routes,
    *operations.routes,
    *events.routes,
    *resources.routes,
    *guests.routes,
    *snapshots.routes,
    *exports.routes,
    *software.routes,
    *validation.routes,
    *reference.routes,
]
