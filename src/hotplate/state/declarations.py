"""What a project's file declares about one stack, beside its templates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import field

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
