"""The way in."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from bergy import _native, _pyiceberg
from bergy._arguments import Properties, names_list, properties_text
from bergy._display import counted
from bergy._frames import Frame, rows_in_memory
from bergy._placeholders import Params
from bergy._sql_commits import SqlCommits
from bergy.errors import (
    NamespaceAlreadyExistsError,
    NamespaceNotEmptyError,
    NoSuchNamespaceError,
    NoSuchTableError,
    NotFoundError,
    TableAlreadyExistsError,
    UnsupportedError,
    ValidationError,
    _narrowed,
)
from bergy.quoting import Name, dotted, is_path, parts_of
from bergy.schema import SchemaLike, native_schema
from bergy.sql import Session, SqlResult
from bergy.table import Table
from bergy.transaction import Transaction

Path = str | os.PathLike[str]

_CATALOG_SCHEMES = (
    "sqlite:",
    "sqlite+",
    "jdbc:",
    "postgres:",
    "postgresql:",
    "postgresql+",
    "http:",
    "https:",
    "glue:",
)


def connect(
    warehouse: Path | None = None,
    *,
    catalog: str | None = None,
    properties: Properties | None = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    relocate: Mapping[str, Path] | None = None,
) -> Catalog:
    """Opens a catalog, as the command's options do. Nothing is created before a first write.

    So a mistyped folder is an empty warehouse, not an error: the catalog's `repr` shows the absolute path.

    `warehouse` is a folder or a bucket's URL: $BERGY_WAREHOUSE, or else ./warehouse. `catalog` is a SQLite,
    PostgreSQL or REST URI, "glue:", or a name from .bergy.yaml or .pyiceberg.yaml: $BERGY_CATALOG, or else
    the warehouse's own. A catalog's URI may also be the first argument. `properties` have Iceberg's usual
    names, such as "s3.endpoint". `memory_limit`, such as "2GB", is for each call; the default is half of what
    there is.
    """
    place = os.environ.get("BERGY_WAREHOUSE", "") if warehouse is None else os.fspath(warehouse)
    if catalog is None and place.startswith(_CATALOG_SCHEMES):
        place, catalog = os.environ.get("BERGY_WAREHOUSE", ""), place
    limit = _native.parse_byte_size(memory_limit) if isinstance(memory_limit, str) else memory_limit
    if limit is not None and limit < 1:
        raise ValidationError(f"a memory limit of {memory_limit} leaves no room to work in")
    moves = {
        old: new if "://" in (new := os.fspath(path)) else os.path.abspath(new)
        for old, path in (relocate or {}).items()
    }
    named = os.environ.get("BERGY_CATALOG", "") if catalog is None else catalog
    return Catalog(place, named, properties_text(properties), moves, threads or 0, limit or 0)


def load_catalog(name: str | None = None, **properties: str | int | bool) -> Catalog:
    """As PyIceberg's: a catalog from its configuration, its environment variables or these properties."""
    name, texts = name or "default", properties_text(properties)
    try:
        return Catalog("", name, texts, {}, 0, 0)
    except NotFoundError:
        if not texts:
            raise
    kind = texts.get("type", "sql").lower()
    if kind not in ("sql", "rest", "glue") or (kind != "glue" and "uri" not in texts):
        raise UnsupportedError(f"catalog {name} must be of the type sql or rest, with a uri, or glue")
    return Catalog("", "", {"catalog-name": name} | texts, {}, 0, 0)


def _table_name(name: Name | Path) -> str:
    if isinstance(name, os.PathLike):
        return os.path.abspath(name)
    return name if isinstance(name, str) and is_path(name) else dotted(name)


class Catalog:
    """Namespaces and tables. Made by `connect`, and safe to share between threads.

    A name is dotted, as "db.events", or a tuple of its parts. An exact match wins; failing that, case is
    ignored. A pickled catalog holds its properties, secrets too.
    """

    def __init__(
        self,
        warehouse: str,
        catalog: str,
        properties: dict[str, str],
        relocate: dict[str, str],
        threads: int,
        memory_limit: int,
    ) -> None:
        self._native = _native.Warehouse.open(warehouse, catalog, properties, relocate, threads, memory_limit)
        self._limits = relocate, threads, memory_limit
        self._local = threading.local()
        self._sql_commits = SqlCommits()

    def _table(self, native: _native.Table) -> Table:
        return Table(native, self)

    @property
    def name(self) -> str:
        """Its name in a SQLite or PostgreSQL database, and in SQL."""
        return self._native.settings()["catalog-name"]

    def sql(
        self, script: str, params: Params | None = None, *, frames: Mapping[str, Frame] | None = None
    ) -> SqlResult:
        """Runs whatever `bergy sql` does, in this thread's own session.

        `params` are values: a list for each `?`, or a dictionary for each `$name`. `frames` are read as
        tables: `sql("SELECT * FROM $df WHERE id > ?", [5], frames={"df": df})`. See `Session.sql`.

        A `Table` that was loaded before does not show what this commits until its `refresh()`.
        """
        # A forked child lacks the threads of its parent's session.
        if getattr(self._local, "pid", None) != os.getpid():
            self._local.session, self._local.pid = self.session(), os.getpid()
        session: Session = self._local.session
        return session.sql(script, params, frames=frames)

    def session(self) -> Session:
        """A new SQL session, apart from that of `sql`."""
        return Session(_native.Session(self._native), self._sql_commits, self._limits[1:])

    def load_table(self, identifier: Name | Path) -> Table:
        """By its name, or for reading by the path of its folder or of a metadata file."""
        with _narrowed(NoSuchTableError):
            return self._table(self._native.load_table(_table_name(identifier)))

    def table_exists(self, identifier: Name) -> bool:
        """Whether `load_table` would find it."""
        with suppress(NoSuchTableError):
            self.load_table(identifier)
            return True
        return False

    def create_table_transaction(
        self,
        identifier: Name,
        schema: SchemaLike,
        location: Path | None = None,
        partition_spec: Any = "",
        sort_order: Any = "",
        properties: Properties | None = None,
    ) -> Transaction:
        """As `create_table`, but the table appears, with its first rows, when the transaction commits."""
        texts = properties_text(properties)
        if _pyiceberg.is_theirs(partition_spec):
            partition_spec = _pyiceberg.spec_text(partition_spec, schema)
        if _pyiceberg.is_theirs(sort_order):
            sort_order = _pyiceberg.order_text(sort_order, schema)
        columns = native_schema(schema, 3 if texts.get("format-version") == "3" else 2)
        terms = ", ".join(names_list(partition_spec)), ", ".join(names_list(sort_order))
        with _narrowed(TableAlreadyExistsError):
            staged = self._native.stage_table(
                _table_name(identifier), columns, *terms, texts, os.fspath(location or "")
            )
        return Transaction(staged, self)

    def create_table(
        self,
        identifier: Name,
        schema: SchemaLike,
        location: Path | None = None,
        partition_spec: Any = "",
        sort_order: Any = "",
        properties: Properties | None = None,
    ) -> Table:
        """Creates an empty table, and its namespace if that is missing.

        `partition_spec` is as "day(ts), bucket(16, id)" and `sort_order` as "ts DESC, id", or they are
        PyIceberg's. Of a frame only the schema is taken, and a warning says so if it has rows.
        """
        table = self.create_table_transaction(
            identifier, schema, location, partition_spec, sort_order, properties
        ).commit_transaction()
        if rows := rows_in_memory(schema):
            logging.getLogger("bergy").warning(
                "%s is empty: create_table took only the schema of the frame, not its %s; call append(frame) "
                "on the table, or on create_table_transaction() to do both in one commit",
                table._native.name(),
                counted(rows, "row"),
            )
        return table

    def create_table_if_not_exists(
        self, identifier: Name, schema: SchemaLike, *more: Any, **named: Any
    ) -> Table:
        """As `create_table`, but gives an existing table as it is."""
        with suppress(TableAlreadyExistsError):
            return self.create_table(identifier, schema, *more, **named)
        return self.load_table(identifier)

    def load(self, identifier: Name, *files: Path, **options: Any) -> Table:
        """Loads files, folders or patterns in one commit, as `bergy load` does, and creates a missing table.

        The options are `partition_by`, `sort_by`, `properties`, `overwrite`, `key`, `evolve`, `timezone`,
        `format`, `delimiter`, `encoding`, `escape`, `skip_lines`, `skip_footer`, `null_texts`,
        `keep_empty_rows`, `decimal_mark`, `date_order`, `epoch_unit`, `types`, `guess_header` and `columns`.
        """
        native = _native.LoadOptions()
        for name, value in options.items():
            if name.startswith("_") or not hasattr(native, name):
                raise TypeError(f"load() has no option {name}")
            kind = type(getattr(native, name))
            setattr(
                native,
                name,
                properties_text(value) if kind is dict else names_list(value) if kind is list else value,
            )
        return self._table(
            self._native.load_files(_table_name(identifier), [os.fspath(path) for path in files], native)
        )

    def register_table(self, identifier: Name, metadata_location: Path) -> Table:
        """Gives a name to a table that has its files already."""
        with _narrowed(TableAlreadyExistsError):
            return self._table(
                self._native.register_table(_table_name(identifier), os.fspath(metadata_location))
            )

    def rename_table(self, from_identifier: Name, to_identifier: Name) -> Table:
        """Its files stay where they are."""
        with _narrowed(NoSuchTableError, TableAlreadyExistsError):
            self._native.rename_table(_table_name(from_identifier), _table_name(to_identifier))
        return self.load_table(to_identifier)

    def drop_table(self, identifier: Name) -> None:
        """Forgets the table, and leaves its files."""
        with _narrowed(NoSuchTableError):
            self._native.drop_table(_table_name(identifier), False)

    def purge_table(self, identifier: Name) -> None:
        """Drops the table, and deletes the files that it refers to in its own folders."""
        with _narrowed(NoSuchTableError):
            self._native.drop_table(_table_name(identifier), True)

    def list_tables(self, namespace: Name) -> list[tuple[str, ...]]:
        """Full names, sorted."""
        with _narrowed(NoSuchNamespaceError):
            return list(map(parts_of, self._native.list_tables(dotted(namespace))))

    def list_views(self, namespace: Name) -> list[tuple[str, ...]]:
        """Full names, sorted. `sql` creates, reads and drops views."""
        with _narrowed(NoSuchNamespaceError):
            return list(map(parts_of, self._native.list_views(dotted(namespace))))

    def list_namespaces(self, namespace: Name = ()) -> list[tuple[str, ...]]:
        """Those at the top, or right under one."""
        parent = parts_of(namespace or ())
        below = {
            parts[: len(parent) + 1]
            for parts in map(parts_of, self._native.list_namespaces())
            if parts[: len(parent)] == parent
        }
        if parent and not below:
            raise NoSuchNamespaceError(f"no namespace {'.'.join(parent)}")
        return sorted(below - {parent})

    def create_namespace(self, namespace: Name, properties: Properties | None = None) -> None:
        """Fails if it exists."""
        with _narrowed(NamespaceAlreadyExistsError):
            self._native.create_namespace(dotted(namespace), properties_text(properties))

    def create_namespace_if_not_exists(self, namespace: Name, properties: Properties | None = None) -> None:
        """Leaves an existing one as it is."""
        with suppress(NamespaceAlreadyExistsError):
            self.create_namespace(namespace, properties)

    def namespace_exists(self, namespace: Name) -> bool:
        """Whether the catalog has it."""
        with suppress(NoSuchNamespaceError):
            self.load_namespace_properties(namespace)
            return True
        return False

    def drop_namespace(self, namespace: Name) -> None:
        """It must be empty."""
        try:
            with _narrowed(NoSuchNamespaceError):
                self._native.drop_namespace(dotted(namespace))
        except ValidationError as error:
            if "is not empty" in str(error):
                raise NamespaceNotEmptyError(*error.args) from None
            raise

    def load_namespace_properties(self, namespace: Name) -> dict[str, str]:
        """A copy of them."""
        with _narrowed(NoSuchNamespaceError):
            return self._native.namespace_properties(dotted(namespace))

    def update_namespace_properties(
        self, namespace: Name, removals: Iterable[str] | None = None, updates: Properties | None = None
    ) -> None:
        """Removes some and sets others."""
        with _narrowed(NoSuchNamespaceError):
            self._native.update_namespace_properties(
                dotted(namespace), properties_text(updates), names_list(removals)
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalog, ("", "", self._native.settings(), *self._limits)

    def __repr__(self) -> str:
        # Its URI may hold a password.
        warehouse = self._native.settings().get("warehouse")
        return f"<bergy.Catalog {self.name}{f' in {warehouse}' if warehouse else ''}>"
