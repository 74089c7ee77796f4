"""Choosing what to read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self, overload

from bergy import _native
from bergy._arguments import Filter, Version, filter_text, version_text
from bergy._display import counted, html_table
from bergy.errors import ValidationError
from bergy.quoting import is_balanced
from bergy.rows import Rows

if TYPE_CHECKING:
    import polars
    import ray.data

    from bergy.table import Table


@dataclass(frozen=True)
class Plan:
    """What is left to read, and what pruning skipped. `records` includes those that are deleted."""

    snapshot_id: int | None
    files: int
    records: int
    bytes: int
    delete_files: int
    skipped_manifests: int
    skipped_files: int
    skipped_row_groups: int
    lines: list[str] = field(compare=False)

    def __repr__(self) -> str:
        return "\n".join(self.lines)

    def _repr_html_(self) -> str:
        return html_table(["level", "outcome"], [line.split("  ", 1) for line in self.lines])


class FileScanTask(NamedTuple):
    """A data file of a scan. Its deletes are not listed: `bergy.tasks` has tasks that can be run."""

    partition: str
    record_count: int
    file_size_in_bytes: int
    file_path: str

    @property
    def file(self) -> Self:
        """PyIceberg has the fields one level down."""
        return self


class PlannedFiles(Rows):
    """A list of `FileScanTask` that is kept as Arrow columns."""

    def __init__(self, held: _native.HeldRows) -> None:
        super().__init__(held.open)
        self._length = held.count() or 0

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[FileScanTask]:
        # Calls no Python function for each of what may be millions.
        return map(tuple.__new__, repeat(FileScanTask), super().__iter__())

    @overload
    def __getitem__(self, index: int) -> FileScanTask: ...
    @overload
    def __getitem__(self, index: slice) -> list[FileScanTask]: ...
    def __getitem__(self, index: int | slice) -> FileScanTask | list[FileScanTask]:
        return self._tasks[index]

    @cached_property
    def _tasks(self) -> list[FileScanTask]:
        return list(self)

    def _caption(self) -> str:
        return counted(len(self), "file")


@dataclass(frozen=True)
class Choice:
    """No columns means all."""

    columns: Sequence[str] = ()
    filter: str = "true"
    at: str = ""
    limit: int | None = None


class Scan(Rows):
    """Some rows and columns of one state of a table. Nothing is read until they are asked for."""

    def __init__(self, table: Table, choice: Choice) -> None:
        self.table = table._frozen()
        self._choice = choice
        native, options = (
            self.table._native,
            _native.ScanOptions(list(choice.columns), choice.filter, choice.at, choice.limit),
        )
        self._options = options
        super().__init__(lambda: native.scan(options))

    def _with(self, **changes: Any) -> Scan:
        return Scan(self.table, replace(self._choice, **changes))

    def select(self, *field_names: str) -> Scan:
        """Only these top-level columns, in this order. Hidden ones such as `_file` may be named."""
        if not field_names:
            raise ValidationError("select at least one column, or '*'")
        if not all(isinstance(name, str) for name in field_names):
            raise TypeError("select() takes each column's name as an argument")
        if field_names == ("*",):
            return self
        chosen = (self.column_names if name == "*" else [name] for name in field_names)
        return self._with(columns=[name for names in chosen for name in names])

    def filter(self, expr: Filter) -> Scan:
        """Only the rows that this keeps too. Filters come before the limit."""
        texts = [
            text for text in (self._choice.filter, filter_text(expr, self.table.schema)) if text != "true"
        ]
        if len(texts) > 1 and not all(map(is_balanced, texts)):
            raise ValidationError("filter: a parenthesis is not closed, or not opened")
        # A text may end in a comment.
        return self._with(
            filter="({}\n) AND ({}\n)".format(*texts) if len(texts) > 1 else (texts or ["true"])[0]
        )

    def limit(self, rows: int) -> Scan:
        """No more than so many."""
        return self._with(limit=rows if self._choice.limit is None else min(rows, self._choice.limit))

    def use_ref(self, name: Version) -> Scan:
        """Reads a branch, a tag, a snapshot or the table as of a time."""
        return self._with(at=version_text(name))

    def count(self) -> int:
        """The number of rows, from metadata alone where that is enough."""
        self._head(0)  # Fails for a column that the table lacks.
        if self._choice.filter == "true" and self._choice.limit is None:
            plan = self.plan()
            if plan.delete_files == 0:
                return plan.records
        return self.select("_spec_id")._open().count()  # A column that takes no reading.

    def plan(self, *, row_groups: bool = False) -> Plan:
        """Runs the planner to the end, in bounded memory.

        With `row_groups` it opens the files' footers too.
        """
        return Plan(**self.table._native.plan(self._options, row_groups))

    def plan_files(self) -> PlannedFiles:
        """The data files that would be read."""
        return PlannedFiles(self.table._native.plan_files(self._options))

    def lazy(self) -> polars.LazyFrame:
        """A Polars frame that pushes its columns, filters and limit down into this scan."""
        from bergy._polars import lazy_frame

        return lazy_frame(self)

    def to_ray(self) -> ray.data.Dataset:
        """Reads on a Ray cluster: see `bergy.ray.read`."""
        import bergy.ray

        return bergy.ray.read(self)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a scan cannot be sent to another process; send the tasks of bergy.tasks.plan_reads")

    def _head(self, rows: int) -> _native.Stream:
        return self.limit(rows)._open()

    def _caption(self) -> str:
        at, where = self._choice.at, " ".join(self._choice.filter.split("\n"))
        return (
            self.table._native.name()
            + (f" at {at}" if at else "")
            + (f" where {where}" if where != "true" else "")
        )
