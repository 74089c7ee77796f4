"""SQL: Spark's statements around DuckDB's queries."""

from __future__ import annotations

from collections.abc import Mapping

from bergy import _native
from bergy._frames import Frame
from bergy._placeholders import Params, check_places, filled, tokens_of
from bergy._sql_commits import SqlCommits
from bergy._staging import Staging
from bergy.errors import BergyError, ValidationError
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
        self._is_streamed = held is not None and held.count() is None
        self._staging: Staging | None = None
        self.committed = committed
        """What the script committed, for people: "inserted 3 rows into db.t"."""

    def __repr__(self) -> str:
        return super().__repr__() if self._has_rows else "\n".join(self.committed) or "nothing was committed"

    def _repr_html_(self) -> str | None:
        return super()._repr_html_() if self._has_rows else None


class Session:
    """Keeps what USE, SET and BEGIN say from one statement to the next. Dropping it rolls back."""

    def __init__(
        self, native: _native.Session, commits: SqlCommits | None = None, limits: tuple[int, int] = (0, 0)
    ) -> None:
        self._native = native
        self._commits = commits or SqlCommits()
        self._limits = limits  # Threads and memory.
        self._staging: Staging | None = None  # The frames that a streamed result still reads.

    def sql(
        self, script: str, params: Params | None = None, *, frames: Mapping[str, Frame] | None = None
    ) -> SqlResult:
        """Runs the statements in order, and stops at the first that fails.

        Its error notes what was committed.

        `params` are values: a list for each `?`, or a dictionary for each `$name`. Each is quoted as
        `bergy.literal` does, so text stays text. A value that is a list is only for `IN ?`: elsewhere `[1]`
        gives `1`. Each of `frames` is a table called `$name`, for this call only. It is copied to the
        temporary folder first.
        """
        statements = _native.split_sql(script)
        if params is None and not frames:
            return self._run(statements)
        texts, lines = [text for text, _ in statements], [line for _, line in statements]
        params, frames = () if params is None else params, frames or {}
        check_places(texts, params, list(frames))
        if not frames:
            return self._run(list(zip(filled(texts, params, {}), lines, strict=True)))
        for text in texts:
            _check_no_view_of(frames, text)
        staging = Staging(*self._limits)
        try:
            sources = {name: staging.add(name, frame) for name, frame in frames.items()}
            result = self._run(list(zip(filled(texts, params, sources), lines, strict=True)))
            if result._is_streamed:
                self._staging = result._staging = staging
            return result
        finally:
            if self._staging is not staging:
                staging.remove()

    def _run(self, statements: list[tuple[str, int]]) -> SqlResult:
        was_in_transaction = len(statements) > 1 and self.in_transaction
        held = None
        committed: list[str] = []
        for number, (text, line) in enumerate(statements, 1):
            try:
                held, change = self._execute(text)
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

    def _execute(self, statement: str) -> tuple[_native.HeldRows | None, str]:
        try:
            held, change = self._native.execute(statement, _HELD_BYTES)
        finally:
            if self._staging:  # Its result ended when this statement began.
                self._staging.remove()
                self._staging = None
        self._commits.note(change)
        return held, change

    @property
    def in_transaction(self) -> bool:
        """Between BEGIN and its COMMIT or ROLLBACK."""
        return self._native.in_transaction()


def _check_no_view_of(frames: Mapping[str, Frame], statement: str) -> None:
    words = [token[0] for token in tokens_of(statement)]
    start = " ".join(words[:4]).upper()
    if start.startswith(("CREATE VIEW ", "CREATE OR REPLACE VIEW", "ALTER VIEW ")):
        for name in frames:
            if f"${name}" in words:
                raise ValidationError(f"a view cannot read ${name}, which is gone after this call")
