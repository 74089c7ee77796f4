"""Apache Iceberg tables, at native speed.

Start at `connect`. Rows come and go as Arrow streams, so pandas, Polars, DuckDB and PyArrow all work, and
none is required. `bergy.ray` and `bergy.tasks` spread the work over machines.
"""

from bergy import _native
from bergy.catalog import Catalog, connect, load_catalog
from bergy.errors import (
    AlreadyExistsError,
    BergyError,
    CancelledError,
    CommitFailedException,
    CommitStateUnknownException,
    CorruptError,
    ForbiddenError,
    InternalError,
    NamespaceAlreadyExistsError,
    NamespaceNotEmptyError,
    NoSuchNamespaceError,
    NoSuchTableError,
    NotFoundError,
    StorageError,
    TableAlreadyExistsError,
    UnsupportedError,
    ValidationError,
)
from bergy.quoting import identifier, literal
from bergy.rows import Rows
from bergy.scan import Scan
from bergy.schema import NestedField, Schema
from bergy.snapshots import Snapshot
from bergy.sql import Session
from bergy.table import Table
from bergy.transaction import Transaction, commit_together

__version__: str = _native.version()

__all__ = [
    "AlreadyExistsError",
    "BergyError",
    "CancelledError",
    "Catalog",
    "CommitFailedException",
    "CommitStateUnknownException",
    "CorruptError",
    "ForbiddenError",
    "InternalError",
    "NamespaceAlreadyExistsError",
    "NamespaceNotEmptyError",
    "NestedField",
    "NoSuchNamespaceError",
    "NoSuchTableError",
    "NotFoundError",
    "Rows",
    "Scan",
    "Schema",
    "Session",
    "Snapshot",
    "StorageError",
    "Table",
    "TableAlreadyExistsError",
    "Transaction",
    "UnsupportedError",
    "ValidationError",
    "commit_together",
    "connect",
    "identifier",
    "literal",
    "load_catalog",
]
