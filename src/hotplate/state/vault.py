"""Encryption at rest.

Data is sealed with AES-GCM under a data key. The database keeps that key, encrypted with the key
file, so changing the key file rewrites one row.
"""

from __future__ import annotations

import hmac
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hotplate.errors import HotplateError

KEY_BYTES = 32
_NONCE_BYTES = 12
_FORMAT = b"\x01"
_BIG_INTEGER = 1


class MissingKeyError(HotplateError):
    """Something encrypted is needed, and the key that opens it is not at hand."""


def pack(value: Any) -> bytes:
    """MessagePack, because JSON would turn the number keys of a template's maps into text."""
    packed: bytes = msgpack.packb(value, default=_pack_other, unicode_errors="surrogatepass")
    return packed


def _pack_other(value: Any) -> Any:
    if isinstance(value, int):
        return msgpack.ExtType(_BIG_INTEGER, hex(value).encode())
    raise TypeError(f"cannot store a value of type {type(value).__name__}")


def _unpack(packed: bytes) -> Any:
    return msgpack.unpackb(
        packed,
        strict_map_key=False,
        ext_hook=lambda _, digits: int(digits, 16),
        unicode_errors="surrogatepass",
    )


class Key:
    """An encryption key, with the keys that are derived from it."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._cipher = AESGCM(self.derive("encryption"))
        self._digest_key = self.derive("digests")

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self._secret, purpose.encode(), "sha256")

    @property
    def fingerprint(self) -> str:
        return self.derive("fingerprint").hex()[:16]

    def digest(self, value: Any) -> str:
        return hmac.digest(self._digest_key, pack(value), "sha256").hex()[:32]

    def seal(self, value: Any, context: str) -> bytes:
        """The value, encrypted. `context` names its owner, so that it opens for no other."""
        nonce = os.urandom(_NONCE_BYTES)
        return _FORMAT + nonce + self._cipher.encrypt(nonce, pack(value), context.encode())

    def open(self, sealed: bytes, context: str) -> Any:
        nonce, body = sealed[1 : 1 + _NONCE_BYTES], sealed[1 + _NONCE_BYTES :]
        if sealed.startswith(_FORMAT) and body:
            with suppress(InvalidTag):
                return _unpack(self._cipher.decrypt(nonce, body, context.encode()))
        raise HotplateError(
            "encrypted data in the database is damaged", "Restore the database from a backup."
        )


class Vault:
    """The data key, or the reason why there is none."""

    def __init__(self, key: Key | MissingKeyError) -> None:
        self._key = key

    @property
    def is_open(self) -> bool:
        return isinstance(self._key, Key)

    @property
    def key(self) -> Key:
        if isinstance(self._key, MissingKeyError):
            raise MissingKeyError(self._key.message, self._key.advice)
        return self._key


def read_key_file(path: Path) -> Key:
    try:
        secret = path.read_bytes()
    except OSError as error:
        raise MissingKeyError(
            f"cannot read the encryption key {path}: {error.strerror}",
            "Put the key back, or name it in HOTPLATE_KEY_FILE. `hotplate down` works without it.",
        ) from None
    if len(secret) < KEY_BYTES:
        raise MissingKeyError(
            f"the encryption key {path} has fewer than {KEY_BYTES} bytes",
            f"For a new database, make one with: head -c {KEY_BYTES} /dev/urandom > FILE",
        )
    return Key(secret)


def ensure_key_file(path: Path) -> None:
    """Make the file whole and durable before it gets its name. Of two makers, the first wins."""
    if path.exists():
        return
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(os.urandom(KEY_BYTES))
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
