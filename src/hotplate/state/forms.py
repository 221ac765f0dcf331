"""The base of every record that is stored as a document, in JSON or sealed.

A field names its stored key with `field(name=...)`. That key is the format and never changes, so
the field itself can be renamed freely. A new field needs a default. A reader passes over keys that
it does not know, so raise a form's `VERSION` when an older reader must not do that.
"""

from __future__ import annotations

from typing import Any, ClassVar, Self

import msgspec

from hotplate.errors import HotplateError

_VERSION_KEY = "v"  # absent from the first version


class Form(msgspec.Struct, omit_defaults=True):
    """A typed record with an explicit, versioned stored form."""

    VERSION: ClassVar[int] = 1

    def evolve(self, **fields: Any) -> Self:
        """A copy with other values for these fields."""
        return msgspec.structs.replace(self, **fields)

    def dump(self) -> Any:
        stored = msgspec.to_builtins(self, builtin_types=[bytes])
        if self.VERSION > 1:
            stored[_VERSION_KEY] = self.VERSION
        return stored

    @classmethod
    def load(cls, stored: Any) -> Self:
        if isinstance(stored, dict) and stored.get(_VERSION_KEY, 1) > cls.VERSION:
            raise HotplateError(
                f"a stored {cls.__name__} record is from a newer hotplate", "Upgrade hotplate."
            )
        try:
            return msgspec.convert(stored, cls)
        except msgspec.ValidationError as error:
            raise HotplateError(
                f"a stored {cls.__name__} record is damaged: {error}",
                "Restore the database from a backup.",
            ) from None
