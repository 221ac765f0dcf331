"""A moment as OpenStack writes it: ISO 8601, in UTC, to the second."""

import time


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
