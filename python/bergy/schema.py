"""A table's columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from bergy import _native, _pyiceberg
from bergy._display import html_table
from bergy._frames import ArrowStream, capsules_of, library_of, pyarrow_reader
from bergy._pandas import pandas_as_arrow
from bergy._records import is_records, records_as_arrow
from bergy.errors import NotFoundError, ValidationError
from bergy.quoting import Name, identifier, parts_of

if TYPE_CHECKING:
    import pyarrow


class ArrowSchema(Protocol):
    """Whatever gives a schema by the PyCapsule protocol."""

    def __arrow_c_schema__(self) -> object: ...


SchemaLike = str | Mapping[str, Any] | ArrowSchema | ArrowStream
"""`"id: long not null, tags: list<string>"`, a dictionary of such types, a PyArrow, Polars or PyIceberg
schema, or a frame, of which only the columns are taken."""


@dataclass(frozen=True)
class NestedField:
    """A column, or a member of one. `field_type` is Iceberg's name, such as "decimal(9, 2)"."""

    field_id: int
    name: str
    field_type: str
    required: bool
    doc: str | None
    fields: tuple[NestedField, ...]
    """A struct's members, a list's "element", or a map's "key" and "value"."""

    @property
    def optional(self) -> bool:
        """Whether it may hold nulls."""
        return not self.required


def _field_of(members: dict[str, Any]) -> NestedField:
    return NestedField(**members | {"fields": tuple(map(_field_of, members["fields"]))})


class Schema:
    """A table's columns. It is an Arrow schema to whatever knows the PyCapsule protocol."""

    def __init__(self, native: _native.Schema) -> None:
        self._native = native
        self.schema_id: int = native.id
        self.identifier_field_ids: list[int] = native.identifier_field_ids
        self.fields: tuple[NestedField, ...] = tuple(map(_field_of, native.fields()))

    @property
    def column_names(self) -> list[str]:
        """Of the top-level columns."""
        return [field.name for field in self.fields]

    @property
    def columns(self) -> tuple[NestedField, ...]:
        """The same as `fields`."""
        return self.fields

    def identifier_field_names(self) -> set[str]:
        """Of the columns that are the table's key."""
        return {name for each in self.identifier_field_ids if (name := self.find_column_name(each))}

    def find_column_name(self, column_id: int) -> str | None:
        """Dotted, for a member. None if there is none."""
        return next(
            (".".join(path) for path, field in _walk(self.fields, ()) if field.field_id == column_id), None
        )

    def find_type(self, name_or_id: Name | int) -> str:
        """The `field_type` of `find_field`."""
        return self.find_field(name_or_id).field_type

    def find_field(self, name_or_id: Name | int) -> NestedField:
        """At any depth."""
        wanted = name_or_id if isinstance(name_or_id, int) else parts_of(name_or_id)
        for path, field in _walk(self.fields, ()):
            if wanted in (path, field.field_id):
                return field
        raise NotFoundError(f"no column {name_or_id}")

    def as_arrow(self) -> pyarrow.Schema:
        """As a scan has it."""
        schema: pyarrow.Schema = pyarrow_reader(self._native.no_rows()).schema
        return schema

    def to_json(self) -> str:
        """As in table metadata."""
        return self._native.to_json()

    def __arrow_c_schema__(self) -> object:
        return self._native.no_rows().__arrow_c_schema__()

    def __len__(self) -> int:
        return len(self.fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and (self.fields, self.identifier_field_ids) == (
            other.fields,
            other.identifier_field_ids,
        )

    def __hash__(self) -> int:
        return hash(self.fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return _schema_of_json, (self.to_json(),)

    def _lines(self) -> list[tuple[str, str, str]]:
        return [
            (field.name, field.field_type + " not null" * field.required, field.doc or "")
            for field in self.fields
        ]

    def __repr__(self) -> str:
        return "\n".join(
            f"{name}: {kind}" + (f"  -- {doc}" if doc else "") for name, kind, doc in self._lines()
        )

    def _repr_html_(self) -> str:
        return html_table(["column", "type", "comment"], self._lines())


def _schema_of_json(text: str) -> Schema:
    return Schema(_native.Schema.parse(text))


def _walk(
    fields: tuple[NestedField, ...], above: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], NestedField]]:
    for field in fields:
        yield (*above, field.name), field
        yield from _walk(field.fields, (*above, field.name))


def native_schema(given: Any, format_version: int) -> _native.Schema:
    """From any of the forms of `SchemaLike`."""
    if isinstance(given, Schema):
        return given._native
    if isinstance(given, str):
        return _native.Schema.parse(given)
    if _pyiceberg.is_theirs(given):
        return _native.Schema.parse(given.model_dump_json())
    if library_of(given) == "polars" and hasattr(given, "collect_schema"):
        given = given.collect_schema()
    if library_of(given) == "polars" and isinstance(given, Mapping):
        import polars

        # Older schemas have no export of their own.
        return _native.Schema.from_arrow(next(capsules_of(polars.DataFrame(schema=given))), format_version)
    if library_of(given) == "pandas" and hasattr(given, "columns"):
        (given,) = pandas_as_arrow(given, in_pieces=False)
    if is_records(given):
        given = records_as_arrow(given)
    given = getattr(given, "base_schema", given)  # Ray wraps pyarrow's.
    if library_of(given) == "pyarrow":
        given = getattr(given, "schema", given)
        given = given.empty_table() if hasattr(given, "empty_table") else given
    if hasattr(given, "__arrow_c_schema__"):
        return _native.Schema.from_arrow(given.__arrow_c_schema__(), format_version)
    if isinstance(given, Mapping):
        return _native.Schema.joined(
            [(name, native_type(kind, format_version)) for name, kind in given.items()]
        )
    if library_of(given) and isinstance(given, Sized) or hasattr(given, "__arrow_c_stream__"):
        return _native.Schema.from_arrow(next(capsules_of(given)), format_version)
    raise TypeError(f"{type(given).__name__} is no schema; give one such as 'id: long, name: string'")


def native_type(given: Any, format_version: int) -> _native.Schema:
    """Iceberg's name of a type, or a PyArrow, Polars or PyIceberg type, as a schema of one column."""
    if _pyiceberg.is_theirs(given):
        field = f'{{"id": 0, "name": "type", "required": false, "type": {given.model_dump_json()}}}'
        return _native.Schema.parse(f'{{"type": "struct", "fields": [{field}]}}')
    if library_of(given) == "pyarrow":
        import pyarrow

        return native_schema(pyarrow.schema([("type", given)]), format_version)
    if library_of(given) == "polars":
        import polars

        return native_schema(polars.Schema({"type": given}), format_version)
    if not isinstance(given, str):
        raise TypeError(f"{given!r} is no type; give one such as 'long' or 'list<string>'")
    schema = _native.Schema.parse(f"{identifier(given)}: {given}")
    if len(schema.fields()) != 1:
        raise ValidationError(f"{given} is more than one type")
    return schema
