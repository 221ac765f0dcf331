"""Multipart documents for cloud-init, byte for byte as Heat writes them but for the boundary.

The `email` package would take many times longer, and pick a random boundary.
"""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote


class Part(NamedTuple):
    text: str
    subtype: str = "plain"
    filename: str = ""


def multipart(parts: Iterable[Part]) -> str:
    written = [_write(part) for part in parts]
    # Text cannot hold its own hash, so no part holds the boundary.
    digest = hashlib.sha256("".join(written).encode()).digest()
    boundary = f"{'=' * 15}{int.from_bytes(digest[:8]) >> 1:019d}=="
    body = f"\n--{boundary}\n".join(written)
    return (
        f'Content-Type: multipart/mixed; boundary="{boundary}"\nMIME-Version: 1.0\n\n'
        f"--{boundary}\n{body}\n--{boundary}--\n"
    )


def parts_of(document: str) -> Iterator[Part]:
    """The parts of a multipart document. Any other text has none."""
    from email import message_from_bytes

    message = message_from_bytes(document.encode(errors="replace"))
    if not message.is_multipart():
        return
    for part in message.walk():
        if isinstance(payload := part.get_payload(decode=True), bytes):
            try:
                text = payload.decode(part.get_content_charset("utf-8"))
            except (LookupError, UnicodeError):
                text = payload.decode(errors="replace")
            yield Part(text, part.get_content_subtype(), part.get_filename(""))


def _write(part: Part) -> str:
    if part.text.isascii():
        charset, encoding = "us-ascii", "7bit"
        body = part.text.replace("\r\n", "\n").replace("\r", "\n")
    else:
        charset, encoding = "utf-8", "base64"
        body = base64.encodebytes(part.text.encode(errors="replace")).decode()
    return (
        f'Content-Type: text/{quote(part.subtype, safe="/+ ")}; charset="{charset}"\n'
        f"MIME-Version: 1.0\nContent-Transfer-Encoding: {encoding}\n"
        f"{_disposition(part.filename)}\n{body}"
    )


def _disposition(filename: str) -> str:
    if not filename:
        return ""
    if filename.isascii() and filename.isprintable():
        escaped = filename.replace("\\", "\\\\").replace('"', '\\"')
        return f'Content-Disposition: attachment; filename="{escaped}"\n'
    return f"Content-Disposition: attachment; filename*=utf-8''{quote(filename, safe='')}\n"
