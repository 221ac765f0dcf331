"""What a project's file declares about one stack, beside its templates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import field

from hotplate.errors import UsageError
from hotplate.patterns import SNAPSHOT_PREFIX, parse_pattern
from hotplate.state.forms import Form

IgnoredChanges = Mapping[str, Sequence[str]]  # by pattern: the names of properties


class Declarations(Form):
    """Changes that are reviewed in git. Each is harmless once it has been applied."""

    # From an old address to a new one. Each `*` stands for the same name on both sides.
    moved: Mapping[str, str] = field(name="moved", default={})
    # By address: the id of an existing object, to take in place of a new one.
    adopt: Mapping[str, str] = field(name="adopt", default={})
    protect: Sequence[str] = field(name="protect", default=())
    ignore_changes: IgnoredChanges = field(name="ignore_changes", default={})
    # By address: the id of the one object whose stored data may be lost.
    allow_data_loss: Mapping[str, str] = field(name="allow_data_loss", default={})
    # Where each is written, as "hotplate.toml:12": by "moved.KEY", or else by "moved".
    places: Mapping[str, str] = field(name="places", default={})

    def about(self, section: str, key: str, text: str) -> str:
        """A message about one entry, which starts with its place."""
        place = self.places.get(f"{section}.{key}") or self.places.get(section)
        return f"{place}: {section}: {text}" if place else f"{section}: {text}"


def validated(given: Declarations) -> Declarations:
    """The declarations, with each address in its one spelling. It raises `UsageError`."""

    def refuse(section: str, key: str, text: str) -> UsageError:
        return UsageError(given.about(section, key, text))

    def pattern(section: str, key: str, text: str | None = None) -> str:
        try:
            parsed = parse_pattern(key if text is None else text)
        except UsageError as error:
            raise refuse(section, key, f"{error.message} of addresses") from None
        if any(
            "*" in name and name != "*" for name in parsed.removeprefix(SNAPSHOT_PREFIX).split("/")
        ):
            raise refuse(section, key, f"in {parsed}, a * must stand for a whole name")
        return parsed

    def ids(section: str, entries: Mapping[str, str]) -> dict[str, str]:
        for key, id in entries.items():
            if not id.isprintable() or not id.strip():
                raise refuse(section, key, f"{id!r} cannot be the id of a cloud object")
        return {pattern(section, key): id.strip() for key, id in entries.items()}

    moved = {pattern("moved", old): pattern("moved", old, new) for old, new in given.moved.items()}
    for old, new in moved.items():
        if old.count("*") != new.count("*"):
            raise refuse("moved", old, f"{old} and {new} must have the same number of *")
        if _comes_back(old, moved):
            raise refuse("moved", old, f"{old} would end where it began")
    return given.evolve(
        moved=moved,
        adopt=ids("adopt", given.adopt),
        protect=[pattern("protect", each) for each in given.protect],
        ignore_changes={
            pattern("ignore_changes", key): sorted({*names})
            for key, names in given.ignore_changes.items()
            if names
        },
        allow_data_loss=ids("allow_data_loss", given.allow_data_loss),
    )


def _comes_back(start: str, moved: Mapping[str, str]) -> bool:
    at = start
    for _ in moved:
        at = moved.get(at, "")
        if at == start:
            return True
    return False
