"""Keeping a table fast and small."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Self, TypeVar

from bergy import _native
from bergy._arguments import Filter, Properties, filter_text, milliseconds, names_list, properties_text
from bergy.errors import ValidationError

if TYPE_CHECKING:
    from bergy.table import Table

T = TypeVar("T")


@dataclass(frozen=True)
class Rewritten:
    """`failed_files` were left as they are, since another writer changed them meanwhile."""

    files: int
    bytes: int
    added_files: int
    added_bytes: int
    failed_files: int
    removed_delete_files: int


@dataclass(frozen=True)
class Expired:
    """What was removed."""

    snapshots: int
    refs: int
    data_files: int
    delete_files: int
    manifests: int
    manifest_lists: int
    statistics_files: int
    bytes: int


@dataclass(frozen=True)
class MaintenanceStep:
    """`gain` is for people: "2,000 data files into 1"."""

    name: str
    gain: str


@dataclass(frozen=True)
class Ailment:
    """Something that slows the table down, with the command that fixes it."""

    kind: str
    evidence: str
    fix: str


def rewrite_options(
    table: Table,
    where: Filter,
    sort_order: str,
    options: Properties | None,
    branch: str,
    dry_run: bool = False,
) -> _native.RewriteOptions:
    """As the library takes those of `Maintenance.rewrite_data_files`."""
    return _native.RewriteOptions(
        filter_text(where, table.schema), sort_order, properties_text(options), dry_run, branch
    )


class Maintenance:
    """Each job works on the table as it is now, commits by itself, and may run beside other writers.

    With `dry_run` it changes nothing, and counts what it would do.
    """

    def __init__(self, table: Table) -> None:
        self._table = table

    def _job(self, job: Callable[[_native.Table], T]) -> T:
        outcome = job(self._table._native)
        self._table.refresh()
        return outcome

    def maintain(
        self, *, keep: timedelta | None = None, keep_snapshots: int | None = None, dry_run: bool = False
    ) -> list[MaintenanceStep]:
        """Does what the table needs.

        Unless told otherwise here or by the table, keeps 7 days and 100 snapshots.
        """
        keep_ms = milliseconds("keep", keep, timedelta)
        steps = self._job(lambda table: _native.maintain(table, keep_ms, keep_snapshots, dry_run))
        return [MaintenanceStep(**step) for step in steps]

    def doctor(self) -> list[Ailment]:
        """What slows the table down, by its metadata alone."""
        return [Ailment(**each) for each in _native.diagnose(self._table._native)]

    def rewrite_data_files(
        self,
        where: Filter = "true",
        *,
        sort_order: str = "",
        options: Properties | None = None,
        branch: str = "main",
        dry_run: bool = False,
    ) -> Rewritten:
        """Compaction.

        `sort_order` is "x DESC, y" or "zorder(x, y)"; `options` are Java's, such as "rewrite-all".
        """
        native = rewrite_options(self._table, where, sort_order, options, branch, dry_run)
        return Rewritten(**self._job(lambda table: _native.rewrite_data_files(table, native)))

    def rewrite_position_delete_files(
        self, where: Filter = "true", *, options: Properties | None = None, dry_run: bool = False
    ) -> Rewritten:
        """Joins position delete files, and drops those that delete nothing."""
        native = rewrite_options(self._table, where, "", options, "main", dry_run)
        return Rewritten(**self._job(lambda table: _native.rewrite_position_deletes(table, native)))

    def convert_equality_deletes(self, *, dry_run: bool = False) -> Rewritten:
        """Puts position deletes, which every engine can read, in their place."""
        return Rewritten(**self._job(lambda table: _native.convert_equality_deletes(table, dry_run)))

    def rewrite_manifests(self, *, dry_run: bool = False) -> Rewritten:
        """Gathers the entries of neighbouring partitions into manifests of the target size."""
        return Rewritten(**self._job(lambda table: _native.rewrite_manifests(table, dry_run)))

    def expire_snapshots(self) -> ExpireSnapshots:
        """Collects what to expire, for `commit()`."""
        return ExpireSnapshots(self)

    def remove_orphan_files(self, older_than: datetime | None = None, *, dry_run: bool = False) -> list[str]:
        """Deletes the files that no metadata leads to, and returns them.

        By default they must be three days old.
        """
        older_than_ms = milliseconds("older_than", older_than, datetime)
        return _native.remove_orphan_files(self._table._native, older_than_ms, dry_run)

    def compute_table_stats(self, columns: Iterable[str] = ()) -> str:
        """Writes estimates of distinct values for other engines' optimizers, and returns their file."""
        return self._job(lambda table: _native.compute_table_stats(table, names_list(columns)))

    def compute_partition_stats(self) -> str:
        """Writes the partitions' totals, and returns their file."""
        return self._job(_native.compute_partition_stats)


class ExpireSnapshots:
    """Removes snapshots, and then the files that only they needed.

    With no choice, the table's retention decides.
    """

    def __init__(self, maintenance: Maintenance) -> None:
        self._maintenance = maintenance
        self._older_than_ms: int | None = None
        self._retain_last: int | None = None
        self._ids: list[int] | None = None

    def older_than(self, dt: datetime) -> Self:
        """A time without a zone is local."""
        self._older_than_ms = milliseconds("older_than", dt, datetime)
        return self

    def retain_last(self, count: int) -> Self:
        """Of each branch, whatever their age."""
        if count < 1:
            raise ValidationError("at least one snapshot must be retained")
        self._retain_last = count
        return self

    def by_id(self, snapshot_id: int) -> Self:
        """Whatever its age."""
        return self.by_ids([snapshot_id])

    def by_ids(self, snapshot_ids: Iterable[int]) -> Self:
        """Whatever their age."""
        self._ids = [*(self._ids or ()), *snapshot_ids]
        return self

    def commit(self, *, dry_run: bool = False) -> Expired:
        """Does it."""
        # Naming snapshots must not take others for their age.
        only_named = self._ids is not None and self._older_than_ms is None and self._retain_last is None
        older_than_ms = 0 if only_named else self._older_than_ms
        return Expired(
            **self._maintenance._job(
                lambda table: _native.expire_snapshots(
                    table, older_than_ms, self._retain_last, self._ids or [], dry_run
                )
            )
        )
