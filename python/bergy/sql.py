"""SQL: Spark's statements around DuckDB's queries."""

from __future__ import annotations

from bergy import _native
from bergy.errors import BergyError
from bergy.rows import Rows

_HELD_BYTES = 16 << 20


class SqlResult(Rows):
    """The rows of a script's last statement, which may have none.

    Up to 16 MB of them are kept, and can be read at any time. More are streamed: once, and before the
    session's next statement.
    """

    def __init__(self, held: _native.HeldRows | None, committed: list[str]) -> None:
        super().__init__(held.open if held else _native.Schema.joined([]).no_rows)
        self._has_rows = held is not None
        self.committed = committed
        """What the script committed, for people: "inserted 3 rows into db.t"."""

    def __repr__(self) -> str:
        return super().__repr__() if self._has_rows else "\n".join(self.committed) or "nothing was committed"

    def _repr_html_(self) -> str | None:
        return super()._repr_html_() if self._has_rows else None


class Session:
    """Keeps what USE, SET and BEGIN say from one statement to the next. Dropping it rolls back."""

    def __init__(self, native: _native.Session) -> None:
        self._native = native

    def sql(self, script: str) -> SqlResult:
        """Runs the statements in order, and stops at the first that fails.

        Its error notes what was committed.
        """
        statements = _native.split_sql(script)
        was_in_transaction = len(statements) > 1 and self.in_transaction
        held = None
        committed: list[str] = []
        for number, (text, line) in enumerate(statements, 1):
            try:
                held, change = self._native.execute(text, _HELD_BYTES)
                committed += [change] if change else []
                if held and number < len(statements):
                    held.open().count()  # It may fail further on.
            except (BergyError, KeyboardInterrupt) as error:
                if len(statements) > 1:
                    error.add_note(f"in the statement at line {line}")
                    # Its COMMIT will never come, and later statements would seem to be done.
                    if self.in_transaction and not was_in_transaction:
                        self._native.execute("ROLLBACK", 0)
                        error.add_note("the script's transaction was rolled back")
                if committed:
                    error.add_note("committed before the error: " + "; ".join(committed))
                raise
        return SqlResult(held, committed)

    @property
    def in_transaction(self) -> bool:
        """Between BEGIN and its COMMIT or ROLLBACK."""
        return self._native.in_transaction()
