"""Spark and PyIceberg, giving rows in the form of `Bergy.rows`, so that `==` compares engines."""

import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog
from pyspark.sql import types


def plain(value):
    """A Python value as bergy prints it in JSON."""
    match value:
        case dict():
            return {str(plain(key)): plain(item) for key, item in value.items()}
        case list():
            return [plain(item) for item in value]
        case bytes() | bytearray():
            return value.hex().upper()
        case float():
            return Decimal(repr(value)) if math.isfinite(value) else str(Decimal(value))
        case datetime() | time():
            in_millis = value.microsecond and value.microsecond % 1000 == 0
            return value.isoformat(timespec="milliseconds" if in_millis else "auto")
        case date() | UUID():
            return str(value)
    return value


def from_spark(value, kind):
    """Spark's rows become dictionaries, and its instants, which arrive without a zone, get theirs."""
    if value is None:
        return None
    match kind:
        case types.StructType():
            fields = zip(kind.fields, value, strict=True)
            return {field.name: from_spark(item, field.dataType) for field, item in fields}
        case types.ArrayType():
            return [from_spark(item, kind.elementType) for item in value]
        case types.MapType():
            return {key: from_spark(item, kind.valueType) for key, item in value.items()}
        case types.TimestampType():
            return value.replace(tzinfo=UTC)
    return value


def from_arrow(table):
    return plain(table.to_pylist(maps_as_pydicts="strict"))


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def ids(engine, table, where="true"):
    return engine.column(f"SELECT id FROM {table} WHERE {where} ORDER BY id")


def contents(engine, table):
    return engine.sql(f"SELECT * FROM {table} ORDER BY id")


def properties(settings):
    return "TBLPROPERTIES (" + ", ".join(f"'{key}' = '{value}'" for key, value in settings.items()) + ")"


class Spark:
    """Has the query methods of `Bergy`."""

    def __init__(self, session):
        self.session = session

    def sql(self, statement):
        frame = self.session.sql(statement)
        return [plain(from_spark(row, frame.schema)) for row in frame.collect()]

    def column(self, query):
        return [next(iter(row.values())) for row in self.sql(query)]

    def value(self, query):
        (only,) = self.column(query)
        return only


class PyIceberg:
    def __init__(self, warehouse):
        warehouse.mkdir(exist_ok=True)
        uri = f"sqlite:///{warehouse}/catalog.db"
        self.catalog = SqlCatalog("bergy", uri=uri, warehouse=f"file://{warehouse}")

    def table(self, name):
        return self.catalog.load_table(name)

    def append(self, name, rows):
        table = self.table(name)
        table.append(pa.Table.from_pylist(rows, schema=table.schema().as_arrow()))

    def contents(self, name, **scan):
        return by_id(from_arrow(self.table(name).scan(**scan).to_arrow()))

    def ids(self, name, where="true", **scan):
        return [row["id"] for row in self.contents(name, row_filter=where, **scan)]
