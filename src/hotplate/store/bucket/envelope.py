"""How an object of the log is encrypted.

It starts with the key file's fingerprint and the log's own key, sealed with the key file. The
rest is compressed, and sealed with the log's key, bound to that start and to the object's name.
"""

from __future__ import annotations

import os
import zlib
from pathlib import Path
from typing import Any

import msgpack

from hotplate.errors import HotplateError
from hotplate.state.vault import KEY_BYTES, Key, MissingKeyError, pack, read_key_file
from hotplate.store.database import StoreError

_FORMAT = 1
_LOG_KEY = "key of a bucket's log"


class AlteredError(Exception):
    """An object is not what a holder of the key wrote under that name."""


class Envelope:
    """Seals and opens the objects of one log.

    Until it has opened one, it has a random key, which is that of a log that it begins.
    """

    def __init__(self, key_file: Path) -> None:
        try:
            self._key_file, self._file_key = key_file, read_key_file(key_file)
        except MissingKeyError as error:
            advice = (
                f"A bucket needs a file of {KEY_BYTES} or more random bytes in HOTPLATE_KEY_FILE."
            )
            raise MissingKeyError(error.message, advice) from None
        self._secret, self._is_known = os.urandom(KEY_BYTES), False
        self._header = self._header_for(self._file_key)

    def _header_for(self, file_key: Key) -> list[Any]:
        return [_FORMAT, file_key.fingerprint, file_key.seal(self._secret, _LOG_KEY)]

    def seal(self, name: str, value: Any, new_file_key: Key | None = None) -> bytes:
        header = self._header if new_file_key is None else self._header_for(new_file_key)
        body = Key(self._secret).seal(zlib.compress(pack(value), 1), _context(name, header))
        return pack([*header, body])

    def follow(self, name: str, newest: bytes) -> None:
        """Seal from now on as the log's newest commit is sealed, which passes a new key file on."""
        *header, _ = _split(name, newest)
        if not self._is_known:
            self._secret = self._unlock(name, *header)
        self.open(name, newest)
        self._header, self._is_known = header, True

    def _unlock(self, name: str, format: int, fingerprint: str, sealed: bytes) -> bytes:
        if format > _FORMAT:
            raise StoreError(
                f"the state has format {format}, of a newer hotplate", "Upgrade hotplate."
            )
        if fingerprint != self._file_key.fingerprint:
            raise MissingKeyError(
                f"{self._key_file} is not the key of this bucket's state: its fingerprint is "
                f"{self._file_key.fingerprint}, not {fingerprint}",
                "Name the right key in HOTPLATE_KEY_FILE.",
            )
        return _decrypt(self._file_key, name, sealed, _LOG_KEY)

    def open(self, name: str, data: bytes) -> Any:
        *header, body = _split(name, data)
        packed = _decrypt(Key(self._secret), name, body, _context(name, header))
        return msgpack.unpackb(zlib.decompress(packed), use_list=False)


def _context(name: str, header: list[Any]) -> str:
    return f"{name} {pack(header).hex()}"


def _split(name: str, data: bytes) -> list[Any]:
    try:
        parts: list[Any] = msgpack.unpackb(data)
    except ValueError:
        raise AlteredError(name) from None
    if not isinstance(parts, list) or list(map(type, parts)) != [int, str, bytes, bytes]:
        raise AlteredError(name)
    return parts


def _decrypt(key: Key, name: str, sealed: bytes, context: str) -> bytes:
    try:
        opened: bytes = key.open(sealed, context)
    except (HotplateError, ValueError):
        raise AlteredError(name) from None
    return opened
