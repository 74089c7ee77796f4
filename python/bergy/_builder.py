"""What the builders of changes share."""

from collections.abc import Callable
from types import TracebackType
from typing import Generic, Self, TypeVar

from bergy import _native

Change = TypeVar("Change")


class Builder(Generic[Change]):
    """Collects changes, and makes them at `commit()` or at the end of a `with` block that does not raise."""

    def __init__(self, run: Callable[[Callable[[_native.Transaction], None]], None]) -> None:
        self._run = run
        self._changes: list[Change] = []
        self._is_pending = True

    def _then(self, change: Change) -> Self:
        self._changes.append(change)
        self._is_pending = True
        return self

    def _apply(self, transaction: _native.Transaction, changes: list[Change]) -> None:
        raise NotImplementedError

    def commit(self) -> None:
        """Makes the changes. Within a transaction, they land when that does."""
        changes, self._changes = self._changes, []
        if self._is_pending:
            self._is_pending = False
            self._run(lambda transaction: self._apply(transaction, changes))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None:
            self.commit()
