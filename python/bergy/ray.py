"""Reads, writes and compaction on a Ray cluster. Every worker needs bergy, the catalog and the storage.

A failure in a worker reaches the caller as an instance of bergy's own exception class.
"""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from datetime import tzinfo
from typing import Any

try:
    import ray.data
except ImportError as error:
    raise ImportError(f"bergy.ray needs Ray Data ({error}): pip install 'ray[data]'") from error

from bergy import _ray_compact, _ray_write, tasks
from bergy._arguments import Filter, Properties
from bergy._frames import is_ray_dataset
from bergy._ray_read import Source
from bergy.changes import Changes, RowCounts
from bergy.errors import ValidationError
from bergy.maintenance import Rewritten
from bergy.scan import Scan
from bergy.table import Table

__all__ = ["compact", "read", "write"]


def read(source: Table | Scan, **options: Any) -> ray.data.Dataset:
    """The rows of this state of the table, whatever is committed later.

    `select_columns` and `filter(expr=...)` on the result are pushed down. The options are those of
    `ray.data.read_datasource`, such as `num_cpus`, `memory`, `concurrency` and `override_num_blocks`.
    """
    if not isinstance(source, Table | Scan):
        raise TypeError(f"read() takes a table or a scan, not {type(source).__name__}")
    # Ray would drop an option that it does not know.
    if unknown := options.keys() - inspect.signature(ray.data.read_datasource).parameters.keys():
        raise TypeError(f"read() has no option {min(unknown)}")
    datasource = Source(source.scan() if isinstance(source, Table) else source)
    if datasource.estimate_inmemory_data_size() == 0:
        options["override_num_blocks"] = 1  # Splitting an empty block leaves none, and so no schema.
    return ray.data.read_datasource(datasource, **options)


def write(
    dataset: ray.data.Dataset,
    table: Changes,
    mode: tasks.Mode = "append",
    *,
    overwrite_filter: Filter | None = None,
    snapshot_properties: Properties | None = None,
    branch: str = "main",
    timezone: str | tzinfo = "UTC",
    allow_rounding: bool = False,
    task_bytes: int = 256 << 20,
    concurrency: int | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
) -> RowCounts:
    """Runs the dataset, writes its rows on the cluster, and makes one snapshot of them or none.

    `table` may be a transaction. Blocks are bundled until a task has `task_bytes` of them in memory. An
    overwrite meets other writers' commits as a transaction does that began before the job.
    """
    if not is_ray_dataset(dataset):
        raise TypeError(f"write() takes a Ray dataset, not {type(dataset).__name__}")
    _check_positive(task_bytes=task_bytes, concurrency=concurrency)
    job = _ray_write.Job(mode, overwrite_filter, snapshot_properties, branch, timezone, allow_rounding)
    return _ray_write.write(dataset, table, job, task_bytes, concurrency, dict(ray_remote_args or {}))


def compact(
    table: Table,
    where: Filter = "true",
    *,
    sort_order: str = "",
    options: Properties | None = None,
    branch: str = "main",
    concurrency: int | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
) -> Rewritten:
    """`Maintenance.rewrite_data_files` with a Ray task for each group of files, and one commit.

    At most `concurrency` tasks are in flight: by default, two for each CPU of the cluster.
    """
    _check_positive(concurrency=concurrency)
    compaction = tasks.Compaction(table, where, sort_order=sort_order, options=options, branch=branch)
    return _ray_compact.run(table, compaction, concurrency, dict(ray_remote_args or {}))


def _check_positive(**numbers: int | None) -> None:
    for name, number in numbers.items():
        if number is not None and number < 1:
            raise ValidationError(f"{name} must be at least 1, not {number}")
