"""Settings shared by every API server."""

import os
import sys

worker_class = "gthread"
threads = 16
timeout = 300
graceful_timeout = 5
keepalive = 300  # the 2 s default races with pooled client connections
limit_request_line = 8190
control_socket_disable = True
accesslog = "-"
access_log_format = '%(t)s "%(r)s" %(s)s %(b)s %(M)sms "%(a)s"'


def post_fork(server, worker):
    # OpenStack applications parse sys.argv on import: hide gunicorn's arguments.
    sys.argv[1:] = ["--config-file", os.environ["LAB_SERVICE_CONF"]]
