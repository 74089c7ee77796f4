"""The metrics, bloom filters and sort orders that let one engine skip what another wrote."""

import pyarrow.parquet as pq
import pytest
from interop.engines import ids, properties
from interop.samples import EVERYTHING, PRIMITIVES, fill, values
from pyiceberg.expressions import EqualTo, IsNull

METRICS = "record_count, value_counts, null_value_counts, nan_value_counts, lower_bounds, upper_bounds"


def metrics(spark, table):
    """Of the table's only file. An absent map and an empty one both say that nothing is known."""
    (row,) = spark.sql(f"SELECT {METRICS} FROM {table}.files")
    return {name: {} if value is None else value for name, value in row.items()}


@pytest.mark.parametrize("mode", ["truncate(16)", "truncate(2)", "full", "counts", "none"])
def test_metrics_equal_sparks(mode, bergy, spark, table):
    clause = properties({"write.metadata.metrics.default": mode})
    fill(bergy, table, EVERYTHING, clause)
    fill(spark, f"{table}_spark", EVERYTHING, clause)
    assert metrics(spark, table) == metrics(spark, f"{table}_spark")


def test_bounds_leave_out_nan_and_tell_zeros_apart(bergy, spark, table):
    cells = [("NaN", "-0.0", "NaN"), ("1.5", "0.0", "NaN")]
    rows = ", ".join("(" + ", ".join(f"CAST('{text}' AS DOUBLE)" for text in row) + ")" for row in cells)
    for engine, name in ((bergy, table), (spark, f"{table}_spark")):
        engine.sql(f"CREATE TABLE {name} (some_nan DOUBLE, zeros DOUBLE, all_nan DOUBLE) USING iceberg")
        engine.sql(f"INSERT INTO {name} VALUES {rows}")
    assert metrics(spark, table) == metrics(spark, f"{table}_spark")
    assert metrics(spark, table)["nan_value_counts"] == {"1": 1, "2": 0, "3": 2}


def test_filters_find_rows_in_bergys_files(bergy, spark, pyiceberg, table):
    # With a file for each row, a wrong bound loses a row.
    fill(bergy, table, PRIMITIVES, "PARTITIONED BY (id)")
    for n, row in enumerate(values(PRIMITIVES)[:2]):
        where = " AND ".join(f"{name} = {cells[n][0]}" for name, (_, cells) in PRIMITIVES.items())
        assert ids(spark, table, where) == [row["id"]]
        for name in PRIMITIVES:
            scan = pyiceberg.table(table).scan(EqualTo(name, row[name]))
            assert [task.file.partition[0] for task in scan.plan_files()] == [row["id"]], name
    assert pyiceberg.ids(table, "s = '' AND dt < '1970-01-01'") == [1]
    assert pyiceberg.ids(table, IsNull("large")) == ids(spark, table, "large IS NULL") == [3]


def test_bergy_prunes_by_sparks_bounds(bergy, spark, table):
    fill(spark, table, PRIMITIVES, "PARTITIONED BY (id)")
    for name, (_, cells) in PRIMITIVES.items():
        where = f"{name} = {cells[1][0]}"
        assert bergy.plan(table, where)["files"] == 1, where
        assert ids(bergy, table, where) == [2], where


def test_bloom_filters(writer, bergy, spark, table):
    columns = {"l": "BIGINT", "i": "INT", "d": "DECIMAL(9, 0)", "wide": "DECIMAL(30, 0)", "s": "STRING"}
    clause = properties({f"write.parquet.bloom-filter-enabled.column.{name}": "true" for name in columns})
    cells = ", ".join(f"CAST(id * 2 AS {kind}) AS {name}" for name, kind in columns.items())
    writer.sql(f"CREATE TABLE {table} USING iceberg {clause} AS SELECT id, {cells} FROM range(5000)")
    for name, kind in columns.items():
        literal = "'{}'" if kind == "STRING" else "{}"
        present, absent = (f"{name} = {literal.format(number)}" for number in (2468, 2469))
        assert ids(spark, table, present) == ids(bergy, table, present) == [1234], name
        summary = bergy.plan(table, absent, "--row-groups")
        assert (summary["row_groups"], summary["row_groups_skipped_by_bloom_filter"]) == (1, 1), name


def test_each_engine_sorts_as_the_other_declared(writer, bergy, spark, pyiceberg, table):
    other = spark if writer is bergy else bergy
    other.sql(f"CREATE TABLE {table} (id INT, k STRING) USING iceberg")
    other.sql(f"ALTER TABLE {table} WRITE ORDERED BY k DESC NULLS FIRST, id")
    writer.sql(f"INSERT INTO {table} VALUES (2, 'a'), (NULL, 'a'), (4, NULL), (1, 'a'), (3, 'b')")
    loaded = pyiceberg.table(table)
    order = [(f.source_id, f.direction.value, f.null_order.value) for f in loaded.sort_order().fields]
    assert order == [(2, "desc", "nulls-first"), (1, "asc", "nulls-first")]
    (task,) = loaded.scan().plan_files()
    assert pq.read_table(task.file.file_path)["id"].to_pylist() == [4, 3, None, 1, 2]
    assert task.file.sort_order_id == loaded.sort_order().order_id
