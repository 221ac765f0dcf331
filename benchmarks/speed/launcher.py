"""Runs the command in its arguments, and prints the CPU, peak memory and time that it used.

Linux counts a parent's peak memory in its child's, so the parent must be this small process.
"""

import os
import sys
import time

quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
started = time.perf_counter()
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(pid, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, time.perf_counter() - started)
sys.exit(status != 0)
