"""Work that any engine can share out among processes or machines. `bergy.ray` is built on this.

One process plans and commits, and others run the tasks, each on its own `Table`: a pickled one will do. Tasks
and their outputs are small, can be pickled, and hold no secrets. A task may run any number of times, since
only the outputs that are committed count.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import partial
from typing import Literal

from bergy import _native
from bergy._arguments import Filter, Properties, append_options, filter_text
from bergy._frames import Frame, capsules_of
from bergy.changes import Changes, RowCounts
from bergy.errors import UnsupportedError, ValidationError
from bergy.maintenance import Rewritten, rewrite_options
from bergy.rows import Rows
from bergy.scan import Scan
from bergy.table import Table

Mode = Literal["append", "overwrite", "dynamic_partition_overwrite"]


@dataclass(frozen=True)
class Parcel:
    """A task, or the output of one, with the totals of its data files.

    `records` includes those not wanted.
    """

    encoded: bytes = field(repr=False)
    files: int
    records: int
    bytes: int


def _encoded(outputs: Iterable[Parcel]) -> list[bytes]:
    return [output.encoded for output in outputs]


def plan_reads(scan: Scan, *, task_bytes: int = 128 << 20, task_files: int = 1000) -> list[Parcel]:
    """Tasks that give the scan's rows in this order.

    Each takes whole files until it has so many, or so much.
    """
    tasks = _native.plan_read_tasks(scan.table._native, scan._options, task_bytes, task_files)
    return [Parcel(**task) for task in tasks]


def read(table: Table, task: Parcel) -> Rows:
    """The task's rows as they were planned, whatever has been committed since."""
    return Rows(partial(_native.run_read_task, table._native, task.encoded))


def write(table: Table, df: Frame, *, timezone: str | tzinfo = "UTC", allow_rounding: bool = False) -> Parcel:
    """Writes the files that `Table.append` would, and commits nothing."""
    options = append_options(timezone, allow_rounding)
    return Parcel(**_native.write_files(table._native, capsules_of(df, table._native.schema()), options))


def check_mode(mode: Mode, overwrite_filter: Filter | None) -> None:
    """Fails as `commit` would for these two, so that a job can know before it starts."""
    if mode not in ("append", "overwrite", "dynamic_partition_overwrite"):
        raise UnsupportedError(
            f"the mode must be append, overwrite or dynamic_partition_overwrite, not {mode}"
        )
    if overwrite_filter is not None and mode != "overwrite":
        raise ValidationError("overwrite_filter needs the mode overwrite")


def commit(
    target: Changes,
    outputs: Iterable[Parcel],
    mode: Mode = "append",
    *,
    overwrite_filter: Filter | None = None,
    snapshot_properties: Properties | None = None,
    branch: str = "main",
) -> RowCounts:
    """Makes one snapshot of outputs of `write`, on a table or in a transaction. No output can land twice."""
    check_mode(mode, overwrite_filter)
    encoded = _encoded(outputs)
    where = filter_text("true" if overwrite_filter is None else overwrite_filter, target.schema)

    def step(transaction: _native.Transaction) -> tuple[int, int]:
        if mode == "overwrite":
            return _native.overwrite_with_written(transaction, encoded, where)
        add = _native.append_written if mode == "append" else _native.overwrite_partitions_with_written
        return add(transaction, encoded)

    return RowCounts(*target._change_rows(step, snapshot_properties, branch, appends=mode == "append"))


def discard(table: Table, outputs: Iterable[Parcel]) -> int:
    """Deletes the files of outputs that will not be committed, but for any that a snapshot has.

    Not for use after `CommitStateUnknownException`. Files of lost outputs are left to `remove_orphan_files`.
    """
    return _native.discard_outputs(table._native, _encoded(outputs))


class Compaction:
    """`Maintenance.rewrite_data_files` in three steps: plan here, `rewrite` each task, and commit once."""

    def __init__(
        self,
        table: Table,
        where: Filter = "true",
        *,
        sort_order: str = "",
        options: Properties | None = None,
        branch: str = "main",
    ) -> None:
        self._table = table
        self._native = _native.Compaction.plan(
            table._native, rewrite_options(table, where, sort_order, options, branch)
        )
        self.tasks = [Parcel(**task) for task in self._native.tasks()]

    def commit(self, outputs: Iterable[Parcel]) -> Rewritten:
        """Takes at most one output for each task. Can be called once."""
        counts = Rewritten(**self._native.commit(_encoded(outputs)))
        self._table.refresh()
        return counts


def rewrite(table: Table, task: Parcel) -> Parcel:
    """Runs a task of a `Compaction`. The table must have been loaded since that was planned."""
    return Parcel(**_native.run_rewrite_task(table._native, task.encoded))
