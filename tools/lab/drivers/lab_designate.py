"""designate-worker without DNS: it sends no packet, and takes every change as published."""

import dns.exception
from designate import context, dnsutils, exceptions
from designate.cmd import worker  # first, because it chooses the threading back end
from designate.worker.tasks import zone


def published_serial(poll):
    """What a name server that had just copied the zone would answer; 0 for no such zone."""
    if poll.zone.action == "DELETE":
        return 0
    admin = context.DesignateContext.get_admin_context(all_tenants=True)
    return poll.storage.get_zone(admin, poll.zone.id).serial


# These two would otherwise reach whatever masters a secondary zone names.
def no_answer(*args, **kwargs):
    raise dns.exception.Timeout


def no_transfer(*args, **kwargs):
    raise exceptions.XFRFailure("the lab transfers no zones")


if __name__ == "__main__":
    zone.PollForZone._get_serial = published_serial
    dnsutils.notify = lambda *args, **kwargs: None
    dnsutils.send_dns_message = no_answer
    dnsutils.do_axfr = no_transfer
    worker.main()
