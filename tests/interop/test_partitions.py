"""bergy puts a row in the partition where Java puts it, and finds it in the one where others did."""

from pathlib import Path

import pytest
from interop.engines import contents, ids, plain
from interop.samples import PRIMITIVES, fill, values
from pyiceberg import transforms

TIMES = ["dt", "tz", "ntz"]
CUTTABLE = ["i", "l", "small", "medium", "large", "s", "b"]
SPECS = {
    "identity": list(PRIMITIVES),
    "bucket": [f"bucket(1000, {name})" for name in CUTTABLE + TIMES],
    "truncate": [f"truncate(3, {name})" for name in CUTTABLE],
    "year": [f"years({name})" for name in TIMES],
    "month": [f"months({name})" for name in TIMES],
    "day": [f"days({name})" for name in TIMES],
    "hour": ["hours(tz)", "hours(ntz)"],
}
AWKWARD = ["", " ", "a/b", "a=b", "50%", "%2F", "a+b c", "..", "null", "q?#&:*", "ü🧊"]


def partitions(engine, table):
    return sorted(engine.column(f"SELECT partition FROM {table}.files"), key=repr)


def folders(bergy, table):
    root = bergy.warehouse.joinpath(*table.split("."))
    paths = bergy.column(f"SELECT file_path FROM {table}.files")
    return sorted(Path(path).parent.relative_to(root) for path in paths)


def assert_filters_find_each_row(bergy, table, names):
    tests = [f"{name} = {PRIMITIVES[name][1][n][0]}" for n in range(2) for name in names]
    tests += [f"{name} IS NULL" for name in names]
    found = bergy.column(";".join(f"SELECT list(id) FROM {table} WHERE {test}" for test in tests))
    assert found == [[n] for n in (1, 2, 3) for _ in names]


@pytest.mark.parametrize("transform", SPECS)
def test_transforms_agree_with_spark(transform, bergy, spark, pyiceberg, table):
    theirs = f"{table}_spark"
    for engine, name in ((bergy, table), (spark, theirs)):
        fill(engine, name, PRIMITIVES, f"PARTITIONED BY ({', '.join(SPECS[transform])})")
    assert pyiceberg.table(table).spec() == pyiceberg.table(theirs).spec()
    expected = partitions(spark, theirs)
    assert len(expected) == 3
    assert partitions(spark, table) == expected
    assert partitions(bergy, theirs) == expected
    summaries = "SELECT partition_summaries FROM {}.manifests"
    assert spark.sql(summaries.format(table)) == spark.sql(summaries.format(theirs))
    assert contents(spark, table) == contents(bergy, theirs) == plain(values(PRIMITIVES))
    assert_filters_find_each_row(bergy, theirs, PRIMITIVES)


def test_transforms_agree_with_pyiceberg(bergy, pyiceberg, table):
    fields = {
        "flag": transforms.IdentityTransform(),
        "l": transforms.BucketTransform(1000),
        "small": transforms.BucketTransform(7),
        "s": transforms.TruncateTransform(3),
        "dt": transforms.MonthTransform(),
        "tz": transforms.DayTransform(),
        "ntz": transforms.HourTransform(),
        "i": transforms.VoidTransform(),
    }
    fill(bergy, f"{table}_model", PRIMITIVES)
    created = pyiceberg.catalog.create_table(table, pyiceberg.table(f"{table}_model").schema())
    with created.update_spec() as update:
        for name, transform in fields.items():
            update.add_field(name, transform)
    pyiceberg.append(table, values(PRIMITIVES))
    assert_filters_find_each_row(bergy, table, fields)

    bergy.sql(f"INSERT INTO {table} SELECT * FROM {table}")
    found = pyiceberg.table(table).inspect.partitions()
    assert found["file_count"].to_pylist() == [2, 2, 2]


def test_awkward_partition_values(bergy, spark, pyiceberg, table):
    theirs = f"{table}_spark"
    rows = ", ".join(f"({n}, '{text}')" for n, text in enumerate(AWKWARD))
    for engine, name in ((bergy, table), (spark, theirs)):
        engine.sql(f"CREATE TABLE {name} (id INT, s STRING) USING iceberg PARTITIONED BY (s)")
        engine.sql(f"INSERT INTO {name} VALUES {rows}, (99, NULL)")
    expected = [{"id": n, "s": text} for n, text in enumerate(AWKWARD)] + [{"id": 99, "s": None}]
    assert contents(spark, table) == pyiceberg.contents(table) == contents(bergy, theirs) == expected
    assert folders(bergy, table) == folders(bergy, theirs)
    assert ids(spark, table, "s = 'null'") == ids(bergy, theirs, "s = 'null'") == [AWKWARD.index("null")]


def test_awkward_column_names(writer, bergy, spark, pyiceberg, table):
    names = ["1st", "a b", "a-b", "größe", "select", "a/b"]
    quoted = [f"`{name}`" for name in names]
    columns = ", ".join(f"{name} INT" for name in quoted)
    writer.sql(f"CREATE TABLE {table} (id INT, {columns}) USING iceberg PARTITIONED BY ({', '.join(quoted)})")
    writer.sql(f"INSERT INTO {table} VALUES (1, 0, 1, 2, 3, 4, 5)")
    partition = {name: n for n, name in enumerate(names)}
    for engine in (bergy, spark):
        assert contents(engine, table) == [{"id": 1} | partition]
        assert partitions(engine, table) == [partition]
        assert ids(engine, table, "`1st` = 0 AND `a b` = 1") == [1]
    assert pyiceberg.contents(table) == [{"id": 1} | partition]


def test_a_spec_and_schema_that_spark_changed(bergy, spark, table):
    bergy.sql(f"CREATE TABLE {table} (id INT, old STRING, gone INT) PARTITION BY (bucket(4, id))")
    bergy.sql(f"INSERT INTO {table} VALUES (1, 'one', 0)")
    for change in (
        "RENAME COLUMN old TO name",
        "DROP COLUMN gone",
        "ADD COLUMN gone STRING",
        "ALTER COLUMN id TYPE BIGINT",
        "ADD PARTITION FIELD truncate(1, name)",
    ):
        spark.sql(f"ALTER TABLE {table} {change}")
    bergy.sql(f"INSERT INTO {table} VALUES (5000000000, 'two', 'new')")
    expected = [{"id": 1, "name": "one", "gone": None}, {"id": 5000000000, "name": "two", "gone": "new"}]
    for engine in (bergy, spark):
        assert contents(engine, table) == expected
        assert ids(engine, table, "name = 'one' AND id = 1") == [1]
    assert partitions(bergy, table) == partitions(spark, table)
