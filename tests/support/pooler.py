"""A real PgBouncer in session mode, with its default settings, before a test's database."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.command import until
from tests.support.needs import need


@contextmanager
def pgbouncer(database_url):
    """Gives the URL of the same database, through the pooler."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    need(program, "PgBouncer is not installed; on Debian: apt-get install pgbouncer")
    url = urlsplit(database_url)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        folder, user = Path(name), "nobody" if os.geteuid() == 0 else None  # it refuses root
        if user:
            shutil.chown(folder, user)
        (folder / "users").write_text(f'"{url.username}" "{url.password}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={url.hostname} port={url.port or 5432}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"pool_mode = session\nauth_type = scram-sha-256\nauth_file = {folder}/users\n"
        )
        with subprocess.Popen([program, folder / "pgbouncer.ini"], user=user) as process:

            def listens():
                assert process.poll() is None, "PgBouncer did not start"
                with socket.socket() as probe:
                    return probe.connect_ex(("127.0.0.1", port)) == 0

            try:
                until(listens)
                login = url.netloc.rpartition("@")[0]
                yield url._replace(netloc=f"{login}@127.0.0.1:{port}").geturl()
            finally:
                process.terminate()
