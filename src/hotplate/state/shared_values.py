"""The stored form of large values, each of which is kept once for all the documents that hold it.

A document is stored with null in the place of each large value. Under its key `shared` it lists
those places, each as a path and the name of a value. A large value is itself stored as such a
document, so a map that differs from member to member can still share the list inside it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hotplate.errors import HotplateError
from hotplate.large_values import is_large, once_if_large, remembering
from hotplate.state.vault import Vault, pack

Document = dict[str, Any]
Path = tuple[Any, ...]

_LINKS, _VALUE, _INCLUDED = "shared", "value", "shared_values"
_MANY_LINKS = 32  # take about as much room as a large value


class Cut(NamedTuple):
    """A list or a map without the large values in it, and those values with their places."""

    rest: Any
    links: Sequence[tuple[Path, Piece]] = ()


class Piece(NamedTuple):
    """One large value."""

    digest: str  # unkeyed, so it is never stored in the clear
    document: Cut
    value: Any


def cut(container: Any, only: Container[int] | None = None) -> Cut:
    """Take the large values out of a list or a map. Raises TypeError if one cannot be stored.

    The container may change later, but its items must not. Where they may, give `only` the ids of
    the lists and maps that never do. Then just those are taken out, and text.
    """
    is_map = isinstance(container, dict)
    rest: Any = dict(container) if is_map else list(container)
    links: list[tuple[Path, Piece]] = []
    for key, item in container.items() if is_map else enumerate(container):
        if is_large(item):
            is_fixed = only is None or isinstance(item, str) or id(item) in only
            rest[key], inner = _cut_large(item) if is_fixed else cut(item, only)
            links += (((key, *path), piece) for path, piece in inner)
    return Cut(rest, links)


@once_if_large
def _cut_large(value: Any) -> Cut:
    """What stays of a large value. That is null, unless only its parts have made it large."""
    inner = Cut(value) if isinstance(value, str) else cut(value)
    if len(inner.links) < _MANY_LINKS and not is_large(inner.rest):
        return inner
    document = merged({_VALUE: inner})
    digest = hashlib.sha256(pack(with_digests(document))).hexdigest()
    return Cut(None, [((), Piece(digest, document, value))])


def merged(parts: Mapping[str, Cut]) -> Cut:
    """A document that has each of the parts under its key."""
    links = [((key, *path), piece) for key, part in parts.items() for path, piece in part.links]
    return Cut({key: part.rest for key, part in parts.items()}, links)


def with_digests(document: Cut) -> Document:
    """The document with digests for names. It is short, and differs whenever the whole does."""
    return _linked(document, lambda piece: piece.digest)


def _linked(document: Cut, name_of: Callable[[Piece], str]) -> Document:
    links = [[path, name_of(piece)] for path, piece in document.links]
    rest: Document = document.rest
    return rest | {_LINKS: links} if links else rest


def _joined(document: Document, value_named: Callable[[str], Any]) -> Document:
    """Put the large values back into a document that has just been unpacked."""
    for (*above, key), name in document.pop(_LINKS, ()):
        holder = document
        for step in above:
            holder = holder[step]
        holder[key] = value_named(name)
    return document


# Values that are kept in a table, for all the documents of one stack.


class ValuesToWrite:
    """Gathers the large values of the documents that one transaction writes for one stack."""

    def __init__(self, vault: Vault, stack_id: str) -> None:
        self.vault, self.stack_id = vault, stack_id
        self.pending: dict[str, Piece] = {}  # by name

    def link(self, document: Cut) -> tuple[Document, str | None]:
        """The document as it is stored, and the names of its values, for its column `shared`."""
        if not document.links:
            return document.rest, None
        stored = _linked(document, self._name_of)
        return stored, " ".join(sorted({name for _, name in stored[_LINKS]}))

    def seal(self, document: Cut, context: str) -> tuple[bytes, str | None]:
        """As `link`, with the document encrypted."""
        stored, names = self.link(document)
        return self.vault.key.seal(stored, context), names

    def _name_of(self, piece: Piece) -> str:
        # Keyed, so that it confirms no guess. With the stack, so that nobody can store a guess in
        # a stack of their own and compare the names.
        name = self.vault.key.digest([self.stack_id, piece.digest])
        self.pending[name] = piece
        return name


class StoredValues:
    """The large values of the documents that one query has read. Each is decrypted on first use."""

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.sealed: dict[str, bytes] = {}  # by name
        self._opened: dict[str, Any] = {}

    def open(self, sealed: bytes, context: str) -> Document:
        """A document, whole."""
        return _joined(self.vault.key.open(sealed, context), self._value_named)

    def _value_named(self, name: str) -> Any:
        if name not in self._opened:
            if name not in self.sealed:
                raise HotplateError(
                    "a large value is missing from the database",
                    "Restore the database from a backup.",
                )
            self._opened[name] = self.open(self.sealed[name], name)[_VALUE]
        return self._opened[name]


def names_in(columns: Iterable[str | None]) -> set[str]:
    """The names that some `shared` columns hold."""
    return {name for column in set(columns) if column for name in column.split()}


# Values that a single document carries along.


@remembering()
def folded(form: Any) -> Any:
    """A record's stored form, with each large value once, however often it holds it. Seal this."""
    included: dict[str, Document] = {}

    def include(piece: Piece) -> str:
        if piece.digest not in included:
            included[piece.digest] = _linked(piece.document, include)
        return piece.digest

    document = _linked(cut({_VALUE: form}), include)
    return document | {_INCLUDED: included} if included else form


def unfolded(stored: Any) -> Any:
    """What `folded` was given. A form that was never folded stays as it is."""
    if not isinstance(stored, dict) or _INCLUDED not in stored:
        return stored

    # A value gives up its links as it is joined, so that happens once.
    def value_named(digest: str) -> Any:
        return _joined(stored[_INCLUDED][digest], value_named)[_VALUE]

    return _joined(stored, value_named)[_VALUE]
