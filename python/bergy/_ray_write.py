"""A Ray dataset as one snapshot."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import pyarrow
import ray.data
from ray.data.block import BlockAccessor

from bergy import tasks
from bergy._arguments import Filter, Properties
from bergy._frames import Frame
from bergy._ray_job import Receipts, TableTicket, commit_or_discard, discard_after, own_errors
from bergy.changes import Changes, RowCounts
from bergy.errors import BergyError, CancelledError, UnsupportedError
from bergy.table import Table
from bergy.transaction import Transaction


@dataclass(frozen=True)
class Job:
    mode: tasks.Mode
    overwrite_filter: Filter | None
    snapshot_properties: Properties | None
    branch: str
    timezone: str | tzinfo
    allow_rounding: bool

    def write(self, table: Table, rows: Frame) -> tasks.Parcel:
        return tasks.write(table, rows, timezone=self.timezone, allow_rounding=self.allow_rounding)

    def commit(self, target: Changes, outputs: list[tasks.Parcel]) -> RowCounts:
        return tasks.commit(
            target,
            outputs,
            self.mode,
            overwrite_filter=self.overwrite_filter,
            snapshot_properties=self.snapshot_properties,
            branch=self.branch,
        )


class Sink(ray.data.Datasink):  # type: ignore[misc]
    """Writes files and commits nothing. Ray keeps one output of each task, however often it ran."""

    def __init__(self, table: Table, job: Job, task_bytes: int) -> None:
        self._ticket = TableTicket.of(table)
        self._job = job
        self._task_bytes = task_bytes
        self._receipts = ray.remote(Receipts).options(num_cpus=0).remote()
        self.outputs: list[tasks.Parcel] = []

    def get_name(self) -> str:
        return "Bergy"

    @property
    def min_bytes_per_write(self) -> int:
        return self._task_bytes

    def write(self, blocks: Iterable[Any], ctx: object) -> tasks.Parcel | None:
        # An empty block may have no columns at all.
        rows = [block.to_arrow() for block in map(BlockAccessor.for_block, blocks) if block.num_rows()]
        if not rows:
            return None
        table = self._ticket.table()
        output = self._job.write(table, rows)
        # Receipts only serve to tidy up, so the job outlives their loss.
        with suppress(ray.exceptions.RayActorError):
            if not ray.get(self._receipts.add.remote(output)):
                tasks.discard(table, [output])
                raise CancelledError("the job has ended")
        return output

    def on_write_complete(self, write_result: Any) -> None:
        self.outputs = [output for output in write_result.write_returns if output is not None]

    def close(self) -> list[tasks.Parcel]:
        """The outputs of every attempt that got to its end."""
        with suppress(ray.exceptions.RayError):
            return list(ray.get(self._receipts.close.remote(), timeout=60))
        return []


def write(
    dataset: ray.data.Dataset,
    target: Changes,
    job: Job,
    task_bytes: int,
    concurrency: int | None,
    remote_args: dict[str, Any],
) -> RowCounts:
    table = _as_workers_see(target)
    _check(dataset, table, job)
    with ExitStack() as stack:
        # Begun before the job, so that what others commit while it runs is checked for conflicts.
        own = table.transaction() if isinstance(target, Table) and job.mode != "append" else None
        if own:
            stack.callback(own.abort)
        outputs = _run(dataset, table, Sink(table, job, task_bytes), concurrency, remote_args)

        def commit() -> RowCounts:
            counts = job.commit(own or target, outputs)
            if own and isinstance(target, Table):
                target._move_to(own.commit_transaction()._native)
            return counts

        return commit_or_discard(table, outputs, commit)


def _as_workers_see(target: Changes) -> Table:
    if isinstance(target, Table):
        return target._frozen().refresh()
    if not isinstance(target, Transaction):
        raise TypeError(f"rows go to a table or a transaction, not to {type(target).__name__}")
    if target._origin is None:
        raise UnsupportedError("Ray's workers cannot see a table that is not committed yet: create it first")
    table, staged = target._origin._frozen().refresh(), target.table
    if (table.schema(), table.spec(), table.sort_order()) != (
        staged.schema(),
        staged.spec(),
        staged.sort_order(),
    ):
        raise UnsupportedError(
            "Ray's workers write with the committed columns, partitioning and sort order, "
            "and those of this transaction differ"
        )
    return table


def _check(dataset: ray.data.Dataset, table: Table, job: Job) -> None:
    """Whatever can fail without rows does so before the job."""
    tasks.check_mode(job.mode, job.overwrite_filter)
    # With either, Ray leaves rows out and reports success.
    if dataset.context.max_errored_blocks != 0:
        raise UnsupportedError("a write is all or nothing, so DataContext.max_errored_blocks must be 0")
    if dataset.context.checkpoint_config is not None:
        raise UnsupportedError("a write is all or nothing, so DataContext.checkpoint_config must be None")
    if job.overwrite_filter is not None:
        table.scan(job.overwrite_filter, limit=0).count()
    trial = table.transaction()
    try:
        tasks.commit(trial, [], snapshot_properties=job.snapshot_properties, branch=job.branch)
    finally:
        trial.abort()
    known = getattr(dataset.schema(fetch_if_missing=False), "base_schema", None)
    job.write(
        table,
        (known if isinstance(known, pyarrow.Schema) and known else table.schema().as_arrow()).empty_table(),
    )


def _run(
    dataset: ray.data.Dataset, table: Table, sink: Sink, concurrency: int | None, remote_args: dict[str, Any]
) -> list[tasks.Parcel]:
    try:
        with own_errors():
            dataset.write_datasink(sink, concurrency=concurrency, ray_remote_args=remote_args)
    except BaseException as error:
        discard_after(error, table, sink.close())
        raise
    # Attempts that Ray repeated. Their files are only litter, which is no reason to fail.
    with suppress(BergyError):
        tasks.discard(table, set(sink.close()) - set(sink.outputs))
    return sink.outputs
