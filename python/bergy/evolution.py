"""Changing columns, partitioning and sort order. None of it rewrites a file."""

import json
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, Self
from uuid import UUID

from bergy import _native, _pyiceberg
from bergy._builder import Builder
from bergy._native import SchemaChange
from bergy.quoting import Name, dotted, identifier, parts_of
from bergy.schema import SchemaLike, native_schema, native_type


def _as_json_text(value: object) -> str:
    if isinstance(value, datetime) and value.utcoffset() is not None:
        return value.astimezone(UTC).isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | bytes):
        return value.hex() if isinstance(value, bytes) else str(value)
    raise TypeError(f"{value!r} cannot be a default")


def _default_json(value: object) -> str:
    return "" if value is None else json.dumps(value, default=_as_json_text)


class UpdateSchema(Builder[Callable[[int], SchemaChange]]):
    """Changes to columns, made in order. An unsafe one is refused with the reason, and then none is made.

    A column is named as "origin.lat", "stops.element.city" or `("odd.name",)`. A type is Iceberg's name for
    it, such as "decimal(9, 2)", or a PyArrow, Polars or PyIceberg type.
    """

    def _apply(self, transaction: _native.Transaction, changes: list[Callable[[int], SchemaChange]]) -> None:
        version = transaction.table().format_version()
        transaction.change_schema([change(version) for change in changes])

    def add_column(
        self,
        path: Name,
        field_type: Any,
        doc: str | None = None,
        required: bool = False,
        default_value: object = None,
    ) -> Self:
        """A default, which a required column needs, takes format 3."""
        *parent, name = parts_of(path)
        default = _default_json(default_value)
        return self._then(
            lambda version: SchemaChange.add(
                identifier(*parent), name, native_type(field_type, version), required, doc or "", default
            )
        )

    def delete_column(self, path: Name) -> Self:
        """Its values stay in the files, for time travel."""
        return self._then(lambda _: SchemaChange.drop(dotted(path)))

    def rename_column(self, path_from: Name, new_name: str) -> Self:
        """Later changes know it by the new name."""
        return self._then(lambda _: SchemaChange.rename(dotted(path_from), new_name))

    def update_column(
        self, path: Name, field_type: Any = None, required: bool | None = None, doc: str | None = None
    ) -> Self:
        """A type can only be widened. Making a column required reads it, to see that it holds no null."""
        if field_type is not None:
            self._then(lambda version: SchemaChange.set_type(dotted(path), native_type(field_type, version)))
        if required is not None:
            self._then(lambda _: SchemaChange.set_required(dotted(path), required))
        if doc is not None:
            self._then(lambda _: SchemaChange.set_comment(dotted(path), doc))
        return self

    def make_column_optional(self, path: Name) -> Self:
        """Lets it hold nulls."""
        return self.update_column(path, required=False)

    def set_default_value(self, path: Name, default_value: object) -> Self:
        """For new rows only. None removes it."""
        default = _default_json(default_value)
        return self._then(lambda _: SchemaChange.set_default(dotted(path), default))

    def set_identifier_fields(self, *fields: Name) -> Self:
        """The key of `upsert`, unless that is given one."""
        return self._then(lambda _: SchemaChange.set_identifiers(list(map(dotted, fields))))

    def move_first(self, path: Name) -> Self:
        """Among its siblings."""
        return self._then(lambda _: SchemaChange.move(dotted(path), ""))

    def move_after(self, path: Name, after_name: Name) -> Self:
        """Of a sibling."""
        return self._then(lambda _: SchemaChange.move(dotted(path), parts_of(after_name)[-1]))

    def move_before(self, path: Name, before_path: Name) -> Self:
        """Of a sibling."""
        sibling = (*parts_of(path)[:-1], parts_of(before_path)[-1])
        return self.move_after(path, sibling).move_after(sibling, path)

    def union_by_name(self, new_schema: SchemaLike) -> Self:
        """Adds, as optional, the columns that the table lacks, and widens those that are wider here."""
        return self._then(lambda version: SchemaChange.union(native_schema(new_schema, version)))


class UpdateSpec(Builder[tuple[str, str]]):
    """Changes to the partitioning of later writes. Files stay in the partitions that they were written to."""

    def _apply(self, transaction: _native.Transaction, changes: list[tuple[str, str]]) -> None:
        for old, new in changes:
            transaction.replace_partition_field(old, new)

    def add_field(
        self, source_column_name: str, transform: object = None, partition_field_name: str | None = None
    ) -> Self:
        """Takes a term, "bucket(16, id)", or a column and a transform: `add_field("ts", "day")`."""
        term = (
            source_column_name if transform is None else _pyiceberg.term_text(source_column_name, transform)
        )
        return self._then(
            ("", f"{term} AS {identifier(partition_field_name)}" if partition_field_name else term)
        )

    def add_identity(self, source_column_name: str) -> Self:
        """Partitions by a column's own values."""
        return self.add_field(source_column_name, "identity")

    def remove_field(self, name: str) -> Self:
        """By its name or its term."""
        return self._then((name, ""))

    def replace_field(self, name: str, term: str) -> Self:
        """As in `replace_field("day(ts)", "hour(ts)")`."""
        return self._then((name, term))


class UpdateSortOrder(Builder[str]):
    """The order of later writes, in the place of the current one. No fields remove it."""

    def _apply(self, transaction: _native.Transaction, changes: list[str]) -> None:
        transaction.set_sort_order(", ".join(changes))

    def asc(
        self, source_column_name: str, transform: object = "identity", null_order: object = "nulls-last"
    ) -> Self:
        """Adds a field that ascends."""
        return self._then(_pyiceberg.sort_field_text(source_column_name, transform, "ASC", null_order))

    def desc(
        self, source_column_name: str, transform: object = "identity", null_order: object = "nulls-last"
    ) -> Self:
        """Adds a field that descends."""
        return self._then(_pyiceberg.sort_field_text(source_column_name, transform, "DESC", null_order))
