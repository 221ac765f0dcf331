"""What a URL says about the way to it."""

from __future__ import annotations

from ipaddress import ip_address
from urllib.parse import urlsplit


def is_in_the_clear(url: str | None) -> bool:
    """Whether it is plain HTTP to anywhere but loopback, so that others can listen in."""
    parts = urlsplit(url or "")
    if parts.scheme != "http" or parts.hostname in ("localhost", "hotplate.invalid"):
        return False
    try:
        return not ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return True
