"""Several changes to a table that land together."""

from __future__ import annotations

from types import TracebackType
from typing import TYPE_CHECKING, Self

from bergy import _native
from bergy.changes import Changes, RowCounts, Step, T, UpsertResult
from bergy.errors import TableAlreadyExistsError, ValidationError, _narrowed
from bergy.schema import Schema

if TYPE_CHECKING:
    from bergy.catalog import Catalog
    from bergy.table import Table

# Programs and pickles know the first three by this module's name too.
__all__ = ["Changes", "RowCounts", "UpsertResult", "Transaction", "commit_together"]


class Transaction(Changes):
    """Steps that land together or not at all. For one thread at a time.

    A `with` block commits at its end, unless it raises. Files of a transaction that does not commit are
    deleted.
    """

    def __init__(self, native: _native.Transaction, catalog: Catalog, origin: Table | None = None) -> None:
        self._native = native
        self._catalog = catalog
        self._origin = origin  # Moved on by the commit. None if that creates the table.
        self._is_spoilt = False

    def _run(self, step: Step[T], *, takes_turns: bool = True, may_run_again: bool = True) -> T:
        before = self._open().table()
        try:
            return step(self._native)
        except BaseException as error:
            # A call of several steps, such as add_files, cannot take the earlier ones back.
            if self._native.is_open() and _outline(self._native.table()) != _outline(before):
                self._native.abort()
                self._is_spoilt = True
                error.add_note("the call was half done, so the whole transaction was rolled back")
            raise

    def _open(self) -> _native.Transaction:
        if self._is_spoilt:
            raise ValidationError("the transaction was rolled back when a call failed half done")
        return self._native

    @property
    def table(self) -> Table:
        """The table with the steps so far applied, to read from."""
        return self._catalog._table(self._native.table())

    def schema(self) -> Schema:
        """The columns, with the steps so far applied."""
        return self.table.schema()

    def commit_transaction(self) -> Table:
        """Commits on top of other writers' commits, unless one conflicts. Ends the transaction either way."""
        return commit_together(self)[0]

    def abort(self) -> None:
        """Ends the transaction, if it has not ended, and deletes the files that it wrote."""
        self._native.abort()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None and self._open().is_open():
            self.commit_transaction()
        self.abort()


def _outline(table: _native.Table) -> object:
    return table.refs(), table.partitioning()


def commit_together(*transactions: Transaction) -> list[Table]:
    """Commits transactions on different tables of one catalog, all or none."""
    if len(set(transactions)) < len(transactions):
        raise ValidationError("a transaction is given twice")
    if not all(each._open().is_open() for each in transactions):
        raise ValidationError("the transaction has ended")
    with _narrowed(TableAlreadyExistsError):
        committed = _native.commit([each._native for each in transactions])
    tables = []
    for transaction, native in zip(transactions, committed, strict=True):
        tables.append(transaction._origin or transaction._catalog._table(native))
        tables[-1]._move_to(native)
    return tables
