"""The workers, in the shape of Heat's engines."""

from __future__ import annotations

from hotplate.server.api.call import Call, Json
from hotplate.server.api.routing import Role, Routes
from hotplate.server.api.stack_views import timestamp
from hotplate.server.roster import REPORT_SECONDS, workers_on

routes = Routes()


@routes.add("GET", "/services", Role.ADMIN)
def list_services(call: Call) -> Json:
    services = [
        {
            "id": worker.id,
            "engine_id": worker.id,
            "binary": "hotplate",
            "topic": "engine",
            "host": worker.host,
            "hostname": worker.host,
            "report_interval": REPORT_SECONDS,
            "created_at": timestamp(worker.started_at),
            "updated_at": timestamp(worker.seen_at),
            "deleted_at": None,
            "status": "up" if worker.is_up else "down",
        }
        for worker in workers_on(call.store.database)
    ]
    return {"services": services}
