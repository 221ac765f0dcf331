"""What a URL says about the way to it."""

from __future__ import annotations

from ipaddress import ip_address
from urllib.parse import urlsplit


def is_in_the_clear(url: str | None) -> bool:
    """Whether it is plain HTTP to anywhere but loopback, so that others can listen in."""
    parts = urlsplit(url or "")
    host = parts.hostname or ""
    return parts.scheme == "http" and host != "hotplate.invalid" and not is_loopback(host)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
