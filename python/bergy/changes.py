"""The changes that a table and a transaction can both make."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import tzinfo
from typing import TYPE_CHECKING, Any, Self, TypeVar

from bergy import _native
from bergy._arguments import Filter, Properties, append_options, filter_text, names_list, properties_text
from bergy._frames import Frame, can_be_read_again, capsules_of, is_ray_dataset
from bergy.evolution import UpdateSchema, UpdateSortOrder, UpdateSpec
from bergy.schema import Schema
from bergy.snapshots import ManageSnapshots

if TYPE_CHECKING:
    from bergy.tasks import Mode

T = TypeVar("T")
Step = Callable[[_native.Transaction], T]


@dataclass(frozen=True)
class RowCounts:
    """An updated row counts as both."""

    added: int
    removed: int


@dataclass(frozen=True)
class UpsertResult:
    """`rows_updated` were replaced, if only by equal ones, and `rows_inserted` is what the table grew by.

    Where the table had a key in several rows, all count as updated, and it grows by that much less.
    """

    rows_updated: int
    rows_inserted: int


class Changes:
    """What a table and a transaction can both do. On a table, each call is one commit.

    Rows are streamed. Columns are matched by name, and one that is left out takes its default or null. A
    value that does not fit fails the whole call: none is cut, and none is rounded unless `allow_rounding` is
    set. Times without a zone that go into a timestamptz column are in `timezone`.
    """

    def _run(self, step: Step[T], *, takes_turns: bool = True, may_run_again: bool = True) -> T:
        raise NotImplementedError

    def schema(self) -> Schema:
        """The current columns."""
        raise NotImplementedError

    def _change_rows(
        self,
        step: Step[T],
        snapshot_properties: Properties | None,
        branch: str,
        *,
        df: object = (),
        appends: bool = False,
    ) -> T:
        summary = properties_text(snapshot_properties)

        def on_branch(transaction: _native.Transaction) -> T:
            transaction.use_branch(branch)
            transaction.set_snapshot_properties(summary)
            return step(transaction)

        return self._run(on_branch, takes_turns=not appends, may_run_again=can_be_read_again(df))

    def _on_ray(
        self,
        dataset: Any,
        mode: Mode,
        where: Filter | None,
        snapshot_properties: Properties | None,
        branch: str,
        timezone: str | tzinfo,
        allow_rounding: bool,
    ) -> RowCounts:
        import bergy.ray

        return bergy.ray.write(
            dataset,
            self,
            mode,
            overwrite_filter=where,
            snapshot_properties=snapshot_properties,
            branch=branch,
            timezone=timezone,
            allow_rounding=allow_rounding,
        )

    def append(
        self,
        df: Frame,
        snapshot_properties: Properties | None = None,
        branch: str = "main",
        *,
        timezone: str | tzinfo = "UTC",
        allow_rounding: bool = False,
    ) -> RowCounts:
        """Adds the rows. No rows make no snapshot."""
        if is_ray_dataset(df):
            return self._on_ray(df, "append", None, snapshot_properties, branch, timezone, allow_rounding)
        options = append_options(timezone, allow_rounding)
        counts = self._change_rows(
            lambda tx: tx.append(capsules_of(df, tx.table().schema()), options),
            snapshot_properties,
            branch,
            df=df,
            appends=True,
        )
        return RowCounts(*counts)

    def overwrite(
        self,
        df: Frame,
        overwrite_filter: Filter = "true",
        snapshot_properties: Properties | None = None,
        *,
        branch: str = "main",
        timezone: str | tzinfo = "UTC",
        allow_rounding: bool = False,
    ) -> RowCounts:
        """Replaces the rows that the filter keeps, in one snapshot."""
        where = filter_text(overwrite_filter, self.schema)
        if is_ray_dataset(df):
            return self._on_ray(df, "overwrite", where, snapshot_properties, branch, timezone, allow_rounding)
        options = append_options(timezone, allow_rounding)
        added, removed = self._change_rows(
            lambda tx: tx.overwrite(capsules_of(df, tx.table().schema()), where, options),
            snapshot_properties,
            branch,
            df=df,
        )
        if removed and not added and not can_be_read_again(df):
            logging.getLogger("bergy").warning(
                "overwrite removed %s rows and added none: was its stream read before?", removed
            )
        return RowCounts(added, removed)

    def dynamic_partition_overwrite(
        self,
        df: Frame,
        snapshot_properties: Properties | None = None,
        branch: str = "main",
        *,
        timezone: str | tzinfo = "UTC",
        allow_rounding: bool = False,
    ) -> RowCounts:
        """Replaces the partitions that `df` has rows of."""
        if is_ray_dataset(df):
            return self._on_ray(
                df, "dynamic_partition_overwrite", None, snapshot_properties, branch, timezone, allow_rounding
            )
        options = append_options(timezone, allow_rounding)
        return RowCounts(
            *self._change_rows(
                lambda tx: tx.overwrite_partitions(capsules_of(df, tx.table().schema()), options),
                snapshot_properties,
                branch,
                df=df,
            )
        )

    def upsert(
        self,
        df: Frame,
        join_cols: str | Iterable[str] | None = None,
        *,
        key: str | Iterable[str] | None = None,
        snapshot_properties: Properties | None = None,
        branch: str = "main",
        timezone: str | tzinfo = "UTC",
        allow_rounding: bool = False,
    ) -> UpsertResult:
        """Replaces the rows that have the same key, whole, and adds the others.

        The key is the table's identifier fields unless it is given, as `key` or as PyIceberg's `join_cols`.
        Null equals null, and a key that is in `df` twice is an error. A column that `df` lacks takes its
        default or null, in replaced rows too. To keep its values, or for other rules, use MERGE:
        `catalog.sql("MERGE INTO db.t t USING $df s ON ...", frames={"df": df})`.
        """
        if key is not None and join_cols is not None:
            raise TypeError("give key or join_cols, not both")
        columns = names_list(join_cols if key is None else key)
        options = append_options(timezone, allow_rounding)
        added, removed = self._change_rows(
            lambda tx: tx.upsert(capsules_of(df, tx.table().schema()), columns, options),
            snapshot_properties,
            branch,
            df=df,
        )
        return UpsertResult(rows_updated=removed, rows_inserted=max(added - removed, 0))

    def delete(
        self,
        delete_filter: Filter = "true",
        snapshot_properties: Properties | None = None,
        *,
        branch: str = "main",
    ) -> RowCounts:
        """Removes the rows that the filter keeps. Whole files go by metadata alone."""
        where = filter_text(delete_filter, self.schema)
        return RowCounts(*self._change_rows(lambda tx: tx.delete(where), snapshot_properties, branch))

    def add_files(
        self,
        file_paths: Iterable[str | os.PathLike[str]],
        snapshot_properties: Properties | None = None,
        check_duplicate_files: bool = True,
        branch: str = "main",
    ) -> RowCounts:
        """Makes Parquet, ORC or Avro files, or folders of them, part of the table where they are."""
        given = [file_paths] if isinstance(file_paths, str | os.PathLike) else file_paths
        paths = [os.fspath(path) for path in given]
        added = self._change_rows(
            lambda tx: sum(tx.add_files(path, check_duplicate_files) for path in paths),
            snapshot_properties,
            branch,
        )
        return RowCounts(added, 0)

    def set_properties(self, properties: Properties | None = None, **more: str | int | bool) -> Self:
        """Of the table. "format-version" upgrades it."""
        texts = properties_text({**(properties or {}), **more})
        self._run(lambda tx: tx.set_properties(texts), takes_turns=False)
        return self

    def remove_properties(self, *removals: str) -> Self:
        """Of the table."""
        self._run(lambda tx: tx.remove_properties(list(removals)), takes_turns=False)
        return self

    def upgrade_table_version(self, format_version: int) -> Self:
        """To a newer format. There is no way back."""
        return self.set_properties({"format-version": format_version})

    def update_schema(self) -> UpdateSchema:
        """Collects changes to the columns, for a `with` block or `commit()`."""
        return UpdateSchema(self._run)

    def update_spec(self) -> UpdateSpec:
        """Collects changes to the partitioning, for a `with` block or `commit()`."""
        return UpdateSpec(self._run)

    def update_sort_order(self) -> UpdateSortOrder:
        """Collects a new sort order, for a `with` block or `commit()`."""
        return UpdateSortOrder(self._run)

    def manage_snapshots(self) -> ManageSnapshots:
        """Collects rollbacks and changes to branches and tags, for a `with` block or `commit()`."""
        return ManageSnapshots(self._run)
