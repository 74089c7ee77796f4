"""A table."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from bergy import _native
from bergy._arguments import Filter, Version, filter_text, names_list, version_text
from bergy._display import counted, html_table
from bergy.changes import Changes, Step, T
from bergy.errors import NoSuchTableError, ValidationError, _narrowed
from bergy.inspection import Inspect
from bergy.maintenance import Maintenance
from bergy.quoting import is_path, parts_of
from bergy.rows import Rows
from bergy.scan import Choice, Scan
from bergy.schema import Schema
from bergy.snapshots import EPOCH, Snapshot, SnapshotLogEntry, SnapshotRef
from bergy.transaction import Transaction
from bergy.verification import Repair, Verification

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

    from bergy.catalog import Catalog

_CHANGING: ContextVar[tuple[str, ...]] = ContextVar("changing", default=())


class Table(Changes):
    """A table as of its loading, its own last commit or `refresh()`. Safe to share between threads.

    Reads do not see later commits, not even those of its own catalog's `sql()`, until `refresh()`. After one
    of those, the first read logs a warning.

    A change works on the table as it is by then. After a conflict it is done again, if its rows can be read
    again. A pickled table is loaded afresh by whoever unpickles it.
    """

    def __init__(self, native: _native.Table, catalog: Catalog) -> None:
        self.catalog = catalog
        self._may_warn = True
        self._move_to(native)

    def _move_to(self, native: _native.Table) -> None:
        self._native = native
        self._moved_at = self.catalog._sql_commits.now()

    def _warn_if_behind(self) -> None:
        name = self._native.name()
        if self._may_warn and self.catalog._sql_commits.has_any_since(name, self._moved_at):
            self._may_warn = False
            logging.getLogger("bergy").warning(
                "this Table shows %s as it was before sql() committed to it; call refresh() to move on", name
            )

    def _run(self, step: Step[T], *, takes_turns: bool = True, may_run_again: bool = True) -> T:
        # A change that is made from within another's rows would wait for that one's turn to end.
        changing = _CHANGING.get()
        token = _CHANGING.set((*changing, self.uuid))
        try:
            native, outcome = _native.change(
                self._native, step, takes_turns and self.uuid not in changing, may_run_again
            )
        finally:
            _CHANGING.reset(token)
        self._move_to(native)
        return outcome

    def _frozen(self) -> Table:
        """Another handle, which this one's commits do not move."""
        frozen = Table(self._native, self.catalog)
        frozen._may_warn = False
        return frozen

    def refresh(self) -> Self:
        """Moves on to the table as it is now."""
        with _narrowed(NoSuchTableError):
            self._move_to(self._native.reload())
        return self

    def name(self) -> tuple[str, ...]:
        """Its namespace and its own name, or else the path that it was opened by."""
        name = self._native.name()
        return (name,) if is_path(name) else parts_of(name)

    def location(self) -> str:
        """Its folder."""
        return self._native.location()

    @property
    def uuid(self) -> str:
        """What tells it from an earlier table of the same name."""
        return self._native.uuid()

    @property
    def metadata_location(self) -> str:
        """The metadata file of this state."""
        return self._native.metadata_location()

    @property
    def format_version(self) -> int:
        """1, 2 or 3."""
        return self._native.format_version()

    @property
    def properties(self) -> dict[str, str]:
        """A copy: `set_properties` changes them."""
        return self._native.properties()

    def schema(self) -> Schema:
        """The current columns."""
        return Schema(self._native.schema())

    def spec(self) -> str:
        """The partitioning, as "day(ts), bucket(16, id)". Empty if there is none."""
        return self._native.partitioning()

    def sort_order(self) -> str:
        """As "ts DESC, id". Empty if there is none."""
        return self._native.sort_order()

    def scan(
        self,
        row_filter: Filter = "true",
        selected_fields: Iterable[str] = ("*",),
        *,
        snapshot_id: int | None = None,
        at: Version | None = None,
        limit: int | None = None,
    ) -> Scan:
        """Chooses rows and columns. `at` is a snapshot's id, a branch, a tag or a time."""
        if snapshot_id is not None and at is not None:
            raise ValidationError("give snapshot_id or at, not both")
        if snapshot_id is None and not isinstance(at, int):
            self._warn_if_behind()
        choice = Choice(
            (),
            filter_text(row_filter, self.schema),
            version_text(at if snapshot_id is None else snapshot_id),
            limit,
        )
        return Scan(self, choice).select(*names_list(selected_fields))

    def to_arrow(self) -> pyarrow.Table:
        """All the rows in memory, as `scan().to_arrow()`."""
        return self.scan().to_arrow()

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """All the rows in memory, as `scan().to_pandas()`."""
        return self.scan().to_pandas(**options)

    def to_polars(self) -> polars.LazyFrame:
        """A lazy frame that pushes its columns, filters and limit down."""
        return self.scan().lazy()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__()

    def changes(
        self,
        start: Version | None = None,
        end: Version | None = None,
        *,
        key: str | Iterable[str] | None = None,
        carry_overs: bool = False,
        follow: bool = False,
    ) -> Rows:
        """The rows that commits after `start`, up to `end`, inserted and deleted, oldest first.

        Three columns are added: `_change_type`, `_change_ordinal` and `_commit_snapshot_id`. A deleted and an
        inserted row that agree on `key` are an update. With `follow` the rows go on as commits come.
        """
        if not follow:
            self._warn_if_behind()
        arguments = version_text(start), version_text(end), names_list(key), carry_overs, follow
        return Rows(partial(self._native.changes, *arguments), has_end=not follow)

    def transaction(self) -> Transaction:
        """Starts from this state of the table, so a later commit to the same rows conflicts."""
        return Transaction(_native.begin(self._native), self.catalog, self)

    def current_snapshot(self) -> Snapshot | None:
        """None before the first rows."""
        self._warn_if_behind()
        members = self._native.current_snapshot()
        return Snapshot(**members) if members else None

    def snapshots(self) -> list[Snapshot]:
        """Oldest first."""
        self._warn_if_behind()
        return [Snapshot(**members) for members in self._native.snapshots()]

    def snapshot_by_id(self, snapshot_id: int) -> Snapshot | None:
        """None if there is none."""
        return next((each for each in self.snapshots() if each.snapshot_id == snapshot_id), None)

    def snapshot_by_name(self, name: str) -> Snapshot | None:
        """That of a branch or tag, if there is one."""
        return next((each for each in self.snapshots() if name in each.refs), None)

    def snapshot_as_of_timestamp(self, timestamp_ms: int, inclusive: bool = True) -> Snapshot | None:
        """The one that was current then, if it is still there."""
        earlier = [entry for entry in self.history() if entry.timestamp_ms < timestamp_ms + inclusive]
        return self.snapshot_by_id(earlier[-1].snapshot_id) if earlier else None

    def history(self) -> list[SnapshotLogEntry]:
        """When each snapshot became the current one, oldest first."""
        return [
            SnapshotLogEntry(
                row["snapshot_id"], (row["made_current_at"] - EPOCH) // timedelta(milliseconds=1)
            )
            for row in self.inspect.history().to_pylist()
        ]

    def refs(self) -> dict[str, SnapshotRef]:
        """Branches and tags, by name."""
        return {name: SnapshotRef(**members) for name, members in self._native.refs()}

    @property
    def inspect(self) -> Inspect:
        """The metadata tables, as in `table.inspect.files()`."""
        self._warn_if_behind()
        return Inspect(self._native)

    @property
    def maintenance(self) -> Maintenance:
        """Compaction, expiry and cleanup, as in `table.maintenance.maintain()`."""
        return Maintenance(self)

    def verify(self, *, quick: bool = False, seal: bool = False) -> Verification:
        """Holds every snapshot to its metadata's claims. Faults are a result, not an exception.

        `quick` reads no rows. `seal` commits checksums for the files that have none, if there is no fault.
        """
        return Verification._of(_native.verify(self._native, quick, seal))

    def repair(self, *, drop_lost: bool = False, dry_run: bool = False) -> Repair:
        """Mends the current snapshot by adding one.

        `drop_lost` gives up the rows of missing and damaged files.
        """
        repair = Repair._of(_native.repair(self._native, drop_lost, dry_run))
        self.refresh()
        return repair

    def copy(self, destination: str | os.PathLike[str]) -> str:
        """Copies it with its history to a folder or to a new name, and returns the copy's metadata file."""
        return _native.copy(
            self._native, destination if isinstance(destination, str) else os.path.abspath(destination)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        by_path = is_path(self._native.name())
        return _load_again, (self.catalog, self.metadata_location if by_path else self.name(), self.uuid)

    def _facts(self) -> str:
        summary = snapshot.summary if (snapshot := self.current_snapshot()) else {"total-records": "0"}
        facts = [f"format {self.format_version}"]
        facts += [
            counted(int(summary[key]), noun)
            for key, noun in [
                ("total-records", "stored row"),
                ("total-data-files", "data file"),
                ("total-delete-files", "delete file"),
            ]
            if summary.get(key, "").isdigit() and (summary[key] != "0" or key == "total-records")
        ]
        facts += (
            [_native.format_byte_size(int(size))]
            if (size := summary.get("total-files-size", "")).isdigit()
            else []
        )
        facts += [
            f"{what} by {terms}"
            for what, terms in [("partitioned", self.spec()), ("sorted", self.sort_order())]
            if terms
        ]
        return f"{self._native.name()}: {'; '.join(facts)}"

    def __repr__(self) -> str:
        return "\n  ".join([self._facts(), *repr(self.schema()).split("\n")])

    def _repr_html_(self) -> str:
        return html_table(["column", "type", "comment"], self.schema()._lines(), self._facts())


def _load_again(catalog: Catalog, name: str | tuple[str, ...], uuid: str) -> Table:
    table = catalog.load_table(name)
    if table.uuid != uuid:
        raise NoSuchTableError(f"{table._native.name()} is another table than the one that was pickled")
    return table
