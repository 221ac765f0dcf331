"""Finds planted secrets in text. It shares no code with hotplate's own masking."""

import re
from base64 import b64encode
from functools import cache

_PIECE = 12  # docs/secrets.md promises to mask any piece of this length
_WORD = re.compile(r"[A-Za-z0-9+/~]{4,}")


def _pieces(word, length):
    return {word[at : at + length] for at in range(len(word) - length + 1)}


@cache
def _needles(secret):
    """JSON, repr, HTML and URLs leave letters, digits and `~` alone, so only base64 needs more."""
    found = set()
    for word in re.findall(r"[A-Za-z0-9~]+", secret):
        found |= _pieces(word, _PIECE)
        # Nine bytes from each offset meet an encoded text at whichever place it starts.
        if len(word) >= _PIECE:
            found |= {b64encode(each.encode()).decode() for each in _pieces(word, 9)}
        elif "~" in word:
            found.add(word)
    if len(secret) < _PIECE:
        found.add(b64encode(secret.encode()).decode().rstrip("="))
    assert found, f"{secret!r} cannot be told from other text"
    return found


def leaks(secrets, texts):
    """A line for each secret in each text. Both arguments are pairs of a label and a text."""
    labels = {needle: label for label, secret in secrets for needle in _needles(secret)}
    short = [needle for needle in labels if len(needle) < _PIECE]

    @cache
    def within(word):
        return [*(_pieces(word, _PIECE) & labels.keys()), *(each for each in short if each in word)]

    found = {}
    for place, text in texts:
        for needle in (needle for word in set(_WORD.findall(text)) for needle in within(word)):
            at = text.index(needle)
            found.setdefault((place, labels[needle]), text[max(at - 120, 0) : at + 40])
    return [f"{place} shows {label}: {around!r}" for (place, label), around in found.items()]


def text_in(data):
    """The readable stretches of a file. Shorter ones turn up by chance in encrypted bytes."""
    return b"\n".join(re.findall(rb"[ -~\n]{12,}", data)).decode()
