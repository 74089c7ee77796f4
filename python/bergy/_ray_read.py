"""A scan as a source of Ray Data."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import pyarrow
import ray.data
from ray.data.block import BlockAccessor, BlockMetadata
from ray.data.expressions import Expr

from bergy import tasks
from bergy._frames import pyarrow_reader
from bergy._ray_filter import columns_of, covering_filter
from bergy._ray_job import TableTicket
from bergy.errors import UnsupportedError, ValidationError
from bergy.scan import Choice, Scan
from bergy.table import Table

_TASK_BYTES, _TASK_FILES = 128 << 20, 1000


class Source(ray.data.Datasource):  # type: ignore[misc]
    """The scan's rows for which `predicate` holds, cut down to `columns`. A pushdown makes a new one."""

    def __init__(
        self, scan: Scan, columns: Sequence[str] | None = None, predicate: Expr | None = None
    ) -> None:
        super().__init__()
        self._scan = scan
        self._offered = scan.limit(0).to_arrow().schema
        self._columns = list(self._offered.names if columns is None else columns)
        self._predicate = predicate
        self._is_projected = columns is not None
        self._planned_for = 0
        self._parcels: list[tasks.Parcel] | None = None

    def get_name(self) -> str:
        return "Bergy"

    def supports_projection_pushdown(self) -> bool:
        return True

    def get_projection_map(self) -> dict[str, str] | None:
        return {name: name for name in self._columns} if self._is_projected else None

    def apply_projection(self, projection_map: dict[str, str] | None) -> Source:
        if projection_map is None:
            return self
        if missing := [name for name in projection_map if name not in self._columns]:
            raise ValidationError(f"no column {missing[0]}; the dataset has {', '.join(self._columns)}")
        return Source(self._scan, list(projection_map), self._predicate)

    def supports_predicate_pushdown(self) -> bool:
        # A scan filters before its limit, and this filter comes after.
        return self._scan._choice.limit is None

    def get_current_predicate(self) -> Expr | None:
        return self._predicate

    def apply_predicate(self, predicate_expr: Expr) -> Source:
        needed = columns_of(predicate_expr)
        if not needed or not needed <= set(self._columns):
            return self  # Ray then filters by itself.
        both = predicate_expr if self._predicate is None else self._predicate & predicate_expr
        return Source(self._scan, self._columns if self._is_projected else None, both)

    @cached_property
    def _pushed(self) -> Scan:
        """The scan that the tasks run."""
        scan, needed = self._scan._with(limit=None), set(self._columns)
        if self._predicate is not None:
            needed |= columns_of(self._predicate) or set()
            scan = scan.filter(covering_filter(self._predicate, self._offered))
        # For a count, a column that takes no reading.
        return scan._with(columns=[name for name in self._offered.names if name in needed] or ["_spec_id"])

    @cached_property
    def _counts_are_exact(self) -> bool:
        """Ray answers count() from the tasks' numbers of rows."""
        keeps_all = self._predicate is None and self._scan._choice.filter == "true"
        return keeps_all and self._pushed.plan().delete_files == 0

    def _plan(self, parallelism: int) -> list[tasks.Parcel]:
        """Ray asks several times. Planning is done again only to cut few tasks into more."""
        if self._parcels is None:
            self._parcels = tasks.plan_reads(self._pushed, task_bytes=_TASK_BYTES, task_files=_TASK_FILES)
        files = sum(parcel.files for parcel in self._parcels)
        if len(self._parcels) < min(parallelism, files) and self._planned_for < parallelism:
            size = sum(parcel.bytes for parcel in self._parcels)
            self._planned_for = parallelism
            self._parcels = tasks.plan_reads(
                self._pushed,
                task_bytes=min(max(size // parallelism, 1), _TASK_BYTES),
                task_files=min(max(files // parallelism, 1), _TASK_FILES),
            )
        return self._parcels

    def estimate_inmemory_data_size(self) -> int | None:
        # The size on disk: nothing better is known without reading.
        return None if self._scan._choice.limit is not None else sum(parcel.bytes for parcel in self._plan(1))

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: object = None
    ) -> list[ray.data.ReadTask]:
        # Only one task can know which rows are the first.
        limit = self._scan._choice.limit
        parallelism = parallelism if limit is None else 1
        parcels = self._plan(parallelism)
        if limit is not None and self._counts_are_exact:
            parcels = _first(parcels, limit)
        # Even no files make a task, which carries the schema.
        count = max(min(parallelism, len(parcels)), 1)
        cuts = [math.ceil(len(parcels) * number / count) for number in range(count + 1)]
        ticket = TableTicket.of(self._scan.table)
        return [self._task(ticket, parcels[start:end], per_task_row_limit) for start, end in pairwise(cuts)]

    def _task(
        self, ticket: TableTicket, parcels: list[tasks.Parcel], row_limit: int | None
    ) -> ray.data.ReadTask:
        schema = pyarrow.schema([self._offered.field(name) for name in self._columns])
        predicate, limit = self._predicate, self._scan._choice.limit
        rows = sum(parcel.records for parcel in parcels) if self._counts_are_exact else None
        metadata = BlockMetadata(
            num_rows=rows if rows is None or limit is None else min(rows, limit),
            size_bytes=sum(parcel.bytes for parcel in parcels) if limit is None else None,
            exec_stats=None,
            input_files=None,
        )
        return ray.data.ReadTask(
            lambda: _blocks(ticket, parcels, schema, predicate, limit), metadata, schema, row_limit
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Ray Train and `streaming_split` plan in another process."""
        table = self._scan.table
        columns = self._columns if self._is_projected else None
        return _same_source, (table, _state_of(table), self._scan._choice, columns, self._predicate)


def _state_of(table: Table) -> tuple[str, int, dict[str, int]]:
    heads = {name: ref.snapshot_id for name, ref in table.refs().items()}
    return table.metadata_location, table.schema().schema_id, heads


def _same_source(
    table: Table, state: tuple[Any, ...], choice: Choice, columns: list[str] | None, predicate: Expr | None
) -> Source:
    if table.metadata_location != state[0]:
        table = table.catalog.load_table(state[0])
    if _state_of(table)[1:] != state[1:]:
        raise UnsupportedError("a dataset of an uncommitted transaction cannot be sent to another process")
    return Source(Scan(table, choice), columns, predicate)


def _first(parcels: list[tasks.Parcel], rows: int) -> list[tasks.Parcel]:
    for number, parcel in enumerate(parcels):
        if rows <= 0:
            return parcels[:number]
        rows -= parcel.records
    return parcels


def _batches(table: Table, parcels: list[tasks.Parcel]) -> Iterator[pyarrow.Table]:
    for parcel in parcels:
        stream = tasks.read(table, parcel)._open()
        try:
            for batch in pyarrow_reader(stream):
                yield pyarrow.Table.from_batches([batch])
        except Exception:
            stream.raise_if_failed()  # In its own class, and not pyarrow's.
            raise


def _blocks(
    ticket: TableTicket,
    parcels: list[tasks.Parcel],
    schema: pyarrow.Schema,
    predicate: Expr | None,
    limit: int | None,
) -> Iterator[pyarrow.Table]:
    rows = 0
    for batch in _batches(ticket.table(), parcels) if parcels else ():
        block = batch if predicate is None else BlockAccessor.for_block(batch).filter(predicate)
        block = block if limit is None else block.slice(0, limit - rows)
        if block.num_rows:
            rows += block.num_rows
            yield BlockAccessor.for_block(block).select(schema.names)
        if rows == limit:
            break
    if rows == 0:
        yield schema.empty_table()
