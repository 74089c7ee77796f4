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
        self._unmade: list[Change] | None = None  # Those of a commit, until it succeeds.

    def _then(self, change: Change) -> Self:
        self._changes.append(change)
        self._is_pending = True
        return self

    def _apply(self, transaction: _native.Transaction, changes: list[Change]) -> None:
        raise NotImplementedError

    def commit(self) -> None:
        """Makes the changes. Within a transaction, they land when that does.

        After a failure, another call tries the same changes again, unless new ones have taken their place.
        """
        if self._is_pending:
            self._unmade, self._changes, self._is_pending = self._changes, [], False
        if (changes := self._unmade) is not None:
            self._run(lambda transaction: self._apply(transaction, changes))
            self._unmade = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None and self._is_pending:
            self.commit()
