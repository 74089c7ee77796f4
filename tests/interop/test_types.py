"""Every type, written by one engine and read by all."""

from datetime import time
from uuid import UUID

import pyarrow as pa
import pytest
from interop.engines import contents, ids, plain, properties
from interop.samples import EVERYTHING, fill, values
from pyiceberg.expressions import EqualTo

KEYS = [UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7"), UUID(int=1)]
RARE_COLUMNS = "(id INT, t TIME, u UUID, x FIXED(3))"
RARE_ROWS = [
    {"id": 1, "t": time(23, 59, 59, 999999), "u": KEYS[0], "x": b"\xff\x00\x01"},
    {"id": 2, "t": time(0), "u": KEYS[1], "x": b"abc"},
    {"id": 3, "t": None, "u": None, "x": None},
]
RARE_VALUES = (
    f"(1, '23:59:59.999999', '{KEYS[0]}', X'FF0001'), (2, '00:00:00', '{KEYS[1]}', X'616263'), "
    "(3, NULL, NULL, NULL)"
)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_all_engines_read_the_values_written(writer, version, bergy, spark, pyiceberg, table):
    fill(writer, table, EVERYTHING, properties({"format-version": version}))
    expected = plain(values(EVERYTHING))
    assert pyiceberg.table(table).format_version == version
    assert contents(bergy, table) == expected
    assert contents(spark, table) == expected
    assert pyiceberg.contents(table) == expected


def test_a_declaration_gives_the_schema_that_spark_gives(bergy, spark, pyiceberg, table):
    fill(bergy, table, EVERYTHING)
    fill(spark, f"{table}_spark", EVERYTHING)
    assert pyiceberg.table(table).schema() == pyiceberg.table(f"{table}_spark").schema()


@pytest.mark.parametrize("version", [1, 2])
def test_bergy_reads_the_values_that_pyiceberg_wrote(version, bergy, pyiceberg, table):
    fill(bergy, f"{table}_model", EVERYTHING)
    schema = pyiceberg.table(f"{table}_model").schema()
    pyiceberg.catalog.create_table(table, schema, properties={"format-version": str(version)})
    pyiceberg.append(table, values(EVERYTHING))
    assert contents(bergy, table) == plain(values(EVERYTHING))


def test_pyiceberg_reads_and_filters_time_uuid_and_fixed(bergy, pyiceberg, table):
    bergy.sql(f"CREATE TABLE {table} {RARE_COLUMNS}; INSERT INTO {table} VALUES {RARE_VALUES}")
    loaded = pyiceberg.table(table)
    assert [str(field.field_type) for field in loaded.schema().fields] == ["int", "time", "uuid", "fixed[3]"]
    assert pyiceberg.contents(table) == plain(RARE_ROWS)
    for name in ("t", "u", "x"):
        for row in RARE_ROWS[:2]:
            assert len(list(loaded.scan(EqualTo(name, row[name])).plan_files())) == 1, name


def test_bergy_reads_and_filters_time_uuid_and_fixed(bergy, pyiceberg, table):
    schema = pa.schema({"id": pa.int32(), "t": pa.time64("us"), "u": pa.uuid(), "x": pa.binary(3)})
    pyiceberg.catalog.create_table(table, schema)
    pyiceberg.append(table, [row | {"u": row["u"] and row["u"].bytes} for row in RARE_ROWS])
    assert contents(bergy, table) == plain(RARE_ROWS)
    for where in ("t > '12:00:00'", f"u = '{KEYS[0]}'", "x = X'FF0001'"):
        assert ids(bergy, table, where) == [1], where


def test_nan_and_infinities(writer, bergy, spark, pyiceberg, table):
    specials = ["NaN", "Infinity", "-Infinity"]
    writer.sql(f"CREATE TABLE {table} (id INT, d DOUBLE) USING iceberg")
    rows = ", ".join(f"({n}, CAST('{text}' AS DOUBLE))" for n, text in enumerate(specials))
    writer.sql(f"INSERT INTO {table} VALUES {rows}")
    for engine in (bergy, spark):
        assert engine.column(f"SELECT d FROM {table} ORDER BY id") == specials
        assert ids(engine, table, "d = CAST('NaN' AS DOUBLE)") == [0]
    assert pyiceberg.ids(table, "d IS NAN") == [0]
