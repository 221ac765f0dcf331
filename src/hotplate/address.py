"""Where a resource stands in the tree of a root stack."""

from __future__ import annotations


class Address(tuple[str, ...]):
    """A path of resource names. The empty path is the root stack.

    An address names a slot: during a replacement, several physical resources share it.
    """

    __slots__ = ()

    @classmethod
    def parse(cls, text: str) -> Address:
        return cls(part for part in text.split("/") if part)

    def child(self, name: str) -> Address:
        return Address((*self, name))

    @property
    def parent(self) -> Address:
        return Address(self[:-1])

    @property
    def name(self) -> str:
        return self[-1]

    @property
    def order(self) -> list[str]:
        """A key that sorts as the tree reads, with member 2 before member 10."""
        return [name.zfill(10) if name.isdecimal() else name for name in self]

    def contains(self, other: Address) -> bool:
        """Whether `other` is this address or lies below it."""
        return other[: len(self)] == self

    def moved(self, old: Address, new: Address) -> Address:
        """This address, once all that is at or below `old` stands under `new`."""
        return Address((*new, *self[len(old) :])) if old.contains(self) else self

    def __str__(self) -> str:
        return "/".join(self)


ROOT = Address()
