"""Rows on their way out."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from bergy import _native
from bergy._display import html_table
from bergy._frames import pyarrow_reader
from bergy._pandas import arrow_as_pandas
from bergy.errors import BergyError, ValidationError

if TYPE_CHECKING:
    import duckdb
    import pandas
    import polars
    import pyarrow

T = TypeVar("T")

_SHOWN_ROWS = 10


class Rows:
    """An Arrow stream that starts afresh each time it is read, unless it is a large query's.

    Whatever knows the PyCapsule protocol takes it as it is, with no copy: `pyarrow.table(rows)`,
    `polars.DataFrame(rows)`, `duckdb.sql("SELECT * FROM rows")`, or another table's `append`.
    """

    def __init__(self, open_stream: Callable[[], _native.Stream], *, has_end: bool = True) -> None:
        self._open = open_stream
        self._has_end = has_end

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._open().__arrow_c_stream__()

    def __arrow_c_schema__(self) -> object:
        return self._open().__arrow_c_schema__()

    @property
    def column_names(self) -> list[str]:
        """In order."""
        return self._open().names()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Streams a tuple of Python's own values for each row. Times with a zone are in UTC."""
        return _tuples_of(self._open())

    def to_pylist(self) -> list[dict[str, Any]]:
        """A dictionary for each row. Needs no other package."""
        return self._read_all(_dictionaries_of)

    def to_pydict(self) -> dict[str, list[Any]]:
        """A list for each column. Needs no other package."""
        rows = self.to_pylist()
        return {name: [row[name] for row in rows] for name in (rows[0] if rows else self.column_names)}

    def count(self) -> int:
        """The number of rows."""
        return self._read_all(_native.Stream.count)

    def to_arrow(self) -> pyarrow.Table:
        """All the rows in memory."""
        return self._read_all(lambda stream: pyarrow_reader(stream).read_all())

    def to_arrow_batch_reader(self) -> pyarrow.RecordBatchReader:
        """Streams the rows within the memory limit. A failure comes out of pyarrow, as an OSError."""
        return pyarrow_reader(self._open())

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """All the rows in memory. The options are those of `pyarrow.Table.to_pandas`.

        No long is rounded, as floats would do: a column of them that has a null becomes `Int64`, and within a
        list, map or struct they stay Python's integers.
        """
        frame: pandas.DataFrame = arrow_as_pandas(self.to_arrow(), options)
        return frame

    def to_polars(self) -> polars.DataFrame:
        """All the rows in memory. Needs no pyarrow."""
        import polars

        return self._read_all(polars.DataFrame)

    def to_duckdb(
        self, table_name: str, connection: duckdb.DuckDBPyConnection | None = None
    ) -> duckdb.DuckDBPyConnection:
        """Makes the rows a view, which streams them for each query, in a new database unless one is given."""
        import duckdb

        connection = connection or duckdb.connect(":memory:")
        connection.register(table_name, self)
        return connection

    def _read_all(self, read: Callable[[_native.Stream], T]) -> T:
        """A failure keeps its class, though it passed through another library."""
        if not self._has_end:
            raise ValidationError("these rows never end; iterate, or use to_arrow_batch_reader()")
        stream = self._open()
        try:
            return read(stream)
        except Exception as error:
            if not isinstance(error, BergyError):
                stream.raise_if_failed()
            raise

    def _head(self, rows: int) -> _native.Stream:
        return self._open()

    def _caption(self) -> str:
        return ""

    def __repr__(self) -> str:
        if not self._has_end:
            return "<bergy.Rows without an end>"
        lines = self._head(_SHOWN_ROWS + 1).text(_SHOWN_ROWS + 1, False).split("\n")[:-1]
        shown = 2 + _SHOWN_ROWS  # With the names and their rule.
        lines[shown:] = ["…"] * (len(lines) > shown)
        return "\n".join([self._caption(), *lines] if self._caption() else lines)

    def _repr_html_(self) -> str | None:
        if not self._has_end:
            return None
        stream = self._head(_SHOWN_ROWS + 1)
        names = stream.names()
        rows = [_cells_of(line) for line in stream.text(_SHOWN_ROWS + 1, True).split("\n")[:-1]]
        if len(rows) > _SHOWN_ROWS:
            rows[-1] = ["…"] * len(names)
        return html_table(names, rows, self._caption())


def _tuples_of(stream: _native.Stream) -> Iterator[tuple[Any, ...]]:
    return chain.from_iterable(zip(*columns, strict=True) for columns in iter(stream.next_columns, None))


def _dictionaries_of(stream: _native.Stream) -> list[dict[str, Any]]:
    names = stream.names()
    if len(set(names)) < len(names):
        raise ValidationError(f"the columns' names must differ, and they are {', '.join(names)}")
    return [dict(zip(names, row, strict=True)) for row in _tuples_of(stream)]


def _cells_of(line: str) -> list[str]:
    """Of a line of JSON, in which names may repeat."""
    pairs = json.loads(line, object_pairs_hook=list, parse_float=str)
    return [_cell_text(value) for _, value in pairs]


def _cell_text(value: object) -> str:
    if isinstance(value, tuple):
        return f"{value[0]}: {_cell_text(value[1])}"
    if isinstance(value, list):
        return ("{%s}" if value and isinstance(value[0], tuple) else "[%s]") % ", ".join(
            map(_cell_text, value)
        )
    return value if isinstance(value, str) else json.dumps(value)
