"""What the name of a parameter, a resource or a key says of its value."""

from __future__ import annotations

import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_ENDING = re.compile(
    r"(password|passwd|passphrase|secret|token|(^| )(pass|pwd|pw|psk)"
    r"|(private|secret|api|auth|encryption) ?key)$"
)
_PUBLIC_ENDING = re.compile(
    r"(name|user|login|tenant|project|domain|url|host|suffix|prefix|postfix|public key"
    r"|(^| )(id|uuid|ip|port|tag))$"
)


def names_a_secret(name: str) -> bool:
    """True of `db_password` and `DBPassword`, and not of `password_length` or `key_name`."""
    return _SECRET_ENDING.search(_words(name)) is not None


def names_no_secret(name: str) -> bool:
    """True of `db_user` and `name_suffix`, which templates often hide or draw at random too."""
    return _PUBLIC_ENDING.search(_words(name)) is not None


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
