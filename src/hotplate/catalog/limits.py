"""What Nova and Octavia take beyond the schemas. Check, the drivers and the sandbox all read it."""

from __future__ import annotations

import re

SERVER_METADATA_KEY = re.compile(r"[a-zA-Z0-9_:. -]{1,255}")
LONGEST_SERVER_METADATA = 255
LONGEST_ENCODED_USER_DATA = 65535

_PROXIES = ("PROXY", "PROXYV2")
# By a listener's protocol, those that its pool may speak.
POOL_PROTOCOLS = {
    "TCP": ("TCP", "HTTP", "HTTPS", *_PROXIES),
    "HTTP": ("HTTP", *_PROXIES),
    "HTTPS": ("HTTPS", "TCP", *_PROXIES),
    "TERMINATED_HTTPS": ("HTTP", *_PROXIES),
    "UDP": ("UDP",),
    "SCTP": ("SCTP",),
}
