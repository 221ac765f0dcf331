"""Notes the statements of a transaction, and which of their effects its author has looked at."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from hotplate.store.bucket.working_copy import Effect, Statement


class Recording(sa.Connection):
    """A connection that keeps every statement that it has run."""

    def __init__(self, engine: sa.Engine) -> None:
        super().__init__(engine)
        self.statements: list[Statement] = []
        self._counts_read: set[int] = set()  # indexes of statements
        sa.event.listen(self, "after_cursor_execute", self._note, named=True)

    def _note(self, statement: str, parameters: Any, **_: Any) -> None:
        runs = parameters if isinstance(parameters, list) else [parameters]
        self.statements.append(Statement(statement, runs))

    def execute(self, *arguments: Any, **options: Any) -> Any:
        return self._watched(super().execute(*arguments, **options))

    def exec_driver_sql(self, *arguments: Any, **options: Any) -> Any:
        return self._watched(super().exec_driver_sql(*arguments, **options))

    def _watched(self, result: sa.CursorResult[Any]) -> _WatchedResult:
        return _WatchedResult(result, self._counts_read, len(self.statements) - 1)

    @property
    def writes(self) -> list[Statement]:
        reads = ("SELECT", "PRAGMA")
        return [each for each in self.statements if not each.sql.lstrip().startswith(reads)]

    def look_alike(self, first: Sequence[Effect], second: Sequence[Effect]) -> bool:
        """Whether the transaction's author could not have told two runs of it apart.

        A count that nobody read may differ. So a run can end by dropping its cancellations just
        as another arrives, and two stacks can each store one file unless it is there.
        """
        return all(
            one.rows == other.rows
            and (one.rowcount == other.rowcount or index not in self._counts_read)
            for index, (one, other) in enumerate(zip(first, second, strict=True))
        )


class _WatchedResult:
    """A result that notes when its `rowcount` is read."""

    def __init__(self, result: sa.CursorResult[Any], counts_read: set[int], index: int) -> None:
        self._result, self._counts_read, self._index = result, counts_read, index

    @property
    def rowcount(self) -> int:
        self._counts_read.add(self._index)
        return self._result.rowcount

    def __getattr__(self, name: str) -> Any:
        return getattr(self._result, name)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._result)
