"""Keeps secrets out of text that somebody else wrote, such as a guest's output or a cloud's error.

What hotplate computes itself is masked by where it came from (`tree/masked.py`). Foreign text has
no such history, so here each secret is looked for in it: whole, in pieces, and encoded.
"""

from __future__ import annotations

import html
import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Final
from urllib.parse import quote, quote_plus

from hotplate.large_values import once_if_large

MASK: Final = "******"

_SHORT = 4  # a secret shorter than this is masked only where it stands as a whole word
# Any run of twice this many characters from a secret holds one of the secret's aligned blocks.
_BLOCK = 6
_PIECE = 2 * _BLOCK


class Masker:
    """A growing set of secrets."""

    def __init__(self, secrets: Iterable[Any] = ()) -> None:
        self._known: set[str] = set()
        self._whole: set[str] = set()  # spellings that are too short to have pieces
        self._blocks: dict[str, list[tuple[str, int]]] = {}  # with a spelling, and a place in it
        self._unindexed: list[str] = []  # those that are not yet among the blocks
        self.learn(secrets)

    def __bool__(self) -> bool:
        return bool(self._known)

    def learn(self, secrets: Iterable[Any]) -> None:
        """Each may be text, a number, or a list or a map of those."""
        for secret in (leaf for each in secrets for leaf in leaves(each)):
            if secret not in self._known:
                self._known.add(secret)
                for spelling in _spellings(secret):
                    self._add(spelling)

    def _add(self, spelling: str) -> None:
        if len(spelling) < _PIECE:
            self._whole.add(spelling)
        else:
            self._unindexed.append(spelling)

    def _index(self) -> None:
        """Put off until a text is searched, since a large secret has a great many blocks."""
        while self._unindexed:
            spelling = self._unindexed.pop()
            for start in range(0, len(spelling) - _BLOCK + 1, _BLOCK):
                block = spelling[start : start + _BLOCK]
                self._blocks.setdefault(block, []).append((spelling, start))

    def mask(self, text: str) -> str:
        """The text with every secret, and every long piece of one, masked. Clip only after this."""
        pieces, end = [], None
        for low, high in sorted([*self._find_whole(text), *self._find_pieces(text)]):
            if end is None or low > end:
                pieces += [text[end or 0 : low], MASK]
            end = max(high, end or 0)
        return "".join([*pieces, text[end or 0 :]])

    def finds(self, text: str) -> bool:
        return any(self._find_whole(text)) or any(self._find_pieces(text))

    def _find_whole(self, text: str) -> Iterator[tuple[int, int]]:
        for spelling in self._whole:
            if spelling in text:
                pattern = re.escape(spelling)
                pattern = pattern if len(spelling) >= _SHORT else rf"(?<!\w){pattern}(?!\w)"
                yield from (found.span() for found in re.finditer(pattern, text))

    def _find_pieces(self, text: str) -> Iterator[tuple[int, int]]:
        if len(text) < _PIECE:
            return
        self._index()
        at = 0
        while self._blocks and at <= len(text) - _BLOCK:
            reach = at + 1
            for spelling, start in self._blocks.get(text[at : at + _BLOCK], ()):
                low, high = _common_run(text, at, spelling, start)
                if high - low >= _PIECE:
                    yield low, high
                    reach = max(reach, high - _BLOCK + 1)
            at = reach


@once_if_large
def masker_of(*secrets: str) -> Masker:
    """A masker that others may share, so it must learn nothing more."""
    return Masker(secrets)


def _common_run(text: str, at: int, other: str, start: int) -> tuple[int, int]:
    """The stretch of `text` around `at` that agrees with `other` around `start`."""
    low, high, shift = at, at + _BLOCK, start - at
    while low > 0 and low + shift > 0 and text[low - 1] == other[low + shift - 1]:
        low -= 1
    while high < len(text) and high + shift < len(other) and text[high] == other[high + shift]:
        high += 1
    return low, high


def leaves(value: Any) -> Iterator[str]:
    """The texts and numbers in a value, as text. A boolean keeps no secret."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value)


@once_if_large
def distinct_leaves(value: Any) -> frozenset[str]:
    return frozenset(leaves(value))


def mask_within(value: Any, mask: Callable[[str], str]) -> Any:
    """The value with `mask` applied to each text in it, the keys of its maps among them."""
    if isinstance(value, dict):
        return {mask_within(key, mask): mask_within(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [mask_within(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


def _spellings(secret: str) -> set[str]:
    """As it was given, line by line, and as Python, JSON, HTML, a URL or base64 would write it."""
    bare = secret.strip()
    lines = (line.strip() for line in bare.splitlines())
    found = {bare, *(line for line in lines if _SHORT <= len(line) < _PIECE)}
    found |= {repr(bare)[1:-1], json.dumps(bare)[1:-1], html.escape(bare)}
    found |= {escape(bare, errors="replace") for escape in (quote, quote_plus)}
    found |= {each for each in _in_base64(secret.encode(errors="replace")) if len(each) > _SHORT}
    return found - {""}


def _in_base64(data: bytes) -> Iterator[str]:
    """At each of the three places at which it can start, without what its neighbours decide."""
    for before in range(3):
        encoded = b64encode(bytes(before) + data).decode()
        yield encoded[(before * 4 + 2) // 3 : (before + len(data)) * 4 // 3]


@once_if_large
def hidden_parts(value: Any, masked: Any) -> Sequence[Any]:
    """What the masks in the masked form of a value stand for."""
    return () if value is masked else tuple(_hidden_parts(value, masked))


def _hidden_parts(value: Any, masked: Any) -> Iterator[Any]:
    if isinstance(value, dict) and isinstance(masked, dict):
        for key, item in value.items():
            yield from hidden_parts(item, masked.get(key, MASK))
    elif isinstance(value, list) and isinstance(masked, list) and len(value) == len(masked):
        for item, shown in zip(value, masked, strict=True):
            yield from hidden_parts(item, shown)
    elif isinstance(value, str) and isinstance(masked, str) and value != masked:
        yield from _between(value, masked.split(MASK))
    elif value != masked:
        yield value


def _between(text: str, shown: list[str]) -> list[str]:
    """The stretches of the text that lie between these parts of it."""
    first, *middle, last = shown if len(shown) > 1 else ["", ""]
    if not (text.startswith(first) and text.endswith(last)):
        return [text]
    rest, found = text[len(first) : len(text) - len(last)], []
    for part in filter(None, middle):
        hidden, matched, rest = rest.partition(part)
        if not matched:
            return [text]
        found.append(hidden)
    return [*found, rest]
