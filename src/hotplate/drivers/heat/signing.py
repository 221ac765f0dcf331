"""EC2 signatures of version 2, which Heat's guests send, and the URLs that carry them."""

from __future__ import annotations

import hmac
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import quote, urlencode, urlsplit

from hotplate.drivers.guests import Pass

VERBS = {"signal": "POST", "waitcondition": "PUT"}
DIGESTS = {"HmacSHA256": "sha256", "HmacSHA1": "sha1"}


def signature(secret: str, verb: str, host: str, path: str, params: Mapping[str, str]) -> str:
    """`path` is not quoted. `params` holds a `SignatureMethod` that is among `DIGESTS`."""
    query = "&".join(
        f"{quote(name, safe='')}={quote(value, safe='')}"
        for name, value in sorted(params.items())
        if name != "Signature"
    )
    text = "\n".join((verb, host, path, query))
    digest = DIGESTS[params["SignatureMethod"]]
    return b64encode(hmac.digest(secret.encode(), text.encode(), digest)).decode()


def plain_url(given: Pass, route: str) -> str:
    return f"{given.url}/v1/{route}/{quote(given.arn)}"


def signed_url(given: Pass, route: str) -> str:
    params = {"SignatureMethod": "HmacSHA256", "SignatureVersion": "2", "AWSAccessKeyId": given.id}
    root = urlsplit(given.url)
    path = f"{root.path}/v1/{route}/{given.arn}"
    params["Signature"] = signature(given.secret, VERBS[route], root.netloc.lower(), path, params)
    return f"{plain_url(given, route)}?{urlencode(params)}"


def token(given: Pass) -> str:
    """What stands in `X-Auth-Token`. Unlike Keystone's, it does not expire."""
    return f"{given.id}.{given.secret}"
