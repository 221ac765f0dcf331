"""Every route of the API. The first that matches is taken."""

from hotplate.server.api.routing import Route

ROUTES: list[Route] = []
