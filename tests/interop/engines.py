"""Spark, Java and PyIceberg, giving rows in the form of `Bergy.rows`, so that `==` compares engines."""

import math
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID, uuid4

import pyarrow as pa
from py4j.java_gateway import JavaObject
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


def metrics(spark, table):
    """Of the table's only file. An absent map and an empty one both say that nothing is known."""
    counts = "record_count, value_counts, null_value_counts, nan_value_counts"
    (row,) = spark.sql(f"SELECT {counts}, lower_bounds, upper_bounds FROM {table}.files")
    return {name: {} if value is None else value for name, value in row.items()}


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


class Java:
    """Iceberg's own library in Spark's JVM, for the types and files that Spark's SQL does not reach."""

    def __init__(self, session):
        self.session = session
        self.jvm = session._jvm
        self.iceberg = self.jvm.org.apache.iceberg

    def table(self, name):
        return self.iceberg.spark.Spark3Util.loadIcebergTable(self.session._jsparkSession, name)

    def records(self, name, where=None):
        scan = self.iceberg.data.IcebergGenerics.read(self.table(name))
        return list((scan.where(where) if where else scan).build().iterator())

    def contents(self, name, where=None):
        """Values that Python has no type for come as Java prints them."""
        columns = [field.name() for field in self.table(name).schema().columns()]
        return by_id(
            {key: self.plain(row.getField(key)) for key in columns} for row in self.records(name, where)
        )

    def plain(self, value):
        if not isinstance(value, JavaObject):
            return plain(value)
        if "ByteBuffer" in value.getClass().getName():
            return plain(self.iceberg.util.ByteBuffers.toByteArray(value))
        return value.toString()

    def rewrite(self, name, kind):
        """Replaces the files of an unpartitioned table by one that Java wrote from what it read."""
        table = self.table(name)
        factory = self.factory(table).dataFileFormat(self.iceberg.FileFormat.fromString(kind)).build()
        written = self.write(
            factory.newDataWriter(self.output(table, kind), table.spec(), None), self.records(name)
        )
        everything = self.iceberg.expressions.Expressions.alwaysTrue()
        table.newOverwrite().overwriteByRowFilter(everything).addFile(written.toDataFile()).commit()

    def delete_equal(self, name, keys, kind="parquet", partition=None):
        """Commits one equality delete file. Without a partition it is global: spec 0 must have no fields."""
        table = self.table(name)
        schema = table.schema().select(list(keys[0]))
        field_ids = self.session.sparkContext._gateway.new_array(self.jvm.int, len(keys[0]))
        for n, column in enumerate(keys[0]):
            field_ids[n] = schema.findField(column).fieldId()
        factory = self.factory(table).deleteFileFormat(self.iceberg.FileFormat.fromString(kind))
        factory = factory.equalityFieldIds(field_ids).equalityDeleteRowSchema(schema).build()
        spec = table.spec() if partition else table.specs()[0]
        place = partition and self.record(spec.partitionType(), partition)
        writer = factory.newEqualityDeleteWriter(self.output(table, kind), spec, place)
        written = self.write(writer, [self.record(schema, key) for key in keys])
        table.newRowDelta().addDeletes(written.toDeleteFile()).commit()

    @contextmanager
    def zone(self, name):
        zones = self.jvm.java.util.TimeZone
        before = zones.getDefault()
        zones.setDefault(zones.getTimeZone(name))
        try:
            yield
        finally:
            zones.setDefault(before)

    def record(self, schema, cells):
        record = self.iceberg.data.GenericRecord.create(schema)
        for column, value in cells.items():
            record.setField(column, value)
        return record

    def factory(self, table):
        return self.iceberg.data.GenericFileWriterFactory.Builder(table)

    def output(self, table, kind):
        file = table.io().newOutputFile(f"{table.location()}/data/{uuid4()}.{kind}")
        return self.iceberg.encryption.EncryptedFiles.plainAsEncryptedOutput(file)

    @staticmethod
    def write(writer, records):
        for record in records:
            writer.write(record)
        writer.close()
        return writer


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
