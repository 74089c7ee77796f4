"""bergy and Spark give the same metadata tables for the same table."""

import json

import pytest
from interop.engines import properties

HISTORY = ["snapshots", "history", "refs", "metadata_log_entries", "manifests", "all_manifests"]
FILES = ["entries", "all_entries", "files", "data_files", "all_files", "all_data_files", "partitions"]
DELETES = ["delete_files", "all_delete_files", "position_deletes"]
LAYOUTS = {
    "v1_flat": (1, ""),
    "v2_partitioned": (2, "days(ts), name"),
    "v3_partitioned": (3, "bucket(2, id)"),
}


@pytest.fixture(scope="module", params=LAYOUTS)
def lived_in(request, bergy, spark):
    """A table with commits by both engines, a deleted file, a rollback and a tag."""
    table = f"db.{request.param}"
    version, spec = LAYOUTS[request.param]
    bergy.sql(
        f"CREATE TABLE {table} (id INT, ts TIMESTAMP, name STRING, p STRUCT<x: DOUBLE>, tags ARRAY<INT>) "
        f"{spec and f'PARTITIONED BY ({spec})'} {properties({'format-version': version})}"
    )
    for n, engine in enumerate([bergy, spark, bergy, bergy]):
        row = f"{n}, TIMESTAMP '2024-01-1{n % 2} 10:00:00', 'a', named_struct('x', {n}.5), array({n})"
        engine.sql(f"INSERT INTO {table} VALUES ({row})")
    snapshots = bergy.column(f"SELECT snapshot_id FROM {table}.snapshots ORDER BY committed_at")
    bergy.run("rollback", table, "--to", snapshots[2])
    spark.sql(f"ALTER TABLE {table} CREATE TAG kept RETAIN 7 DAYS")
    spark.sql(f"DELETE FROM {table} WHERE id = 0")
    return table


def in_any_order(rows):
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True, default=str))


@pytest.mark.parametrize("name", HISTORY + FILES + DELETES)
def test_columns_and_rows_equal_sparks(name, lived_in, bergy, spark):
    query = f"SELECT * FROM {lived_in}.{name}"
    assert bergy.column(f"DESCRIBE {query}") == spark.session.sql(query).columns
    expected = spark.sql(query)
    assert bool(expected) == (name not in DELETES)
    assert in_any_order(bergy.sql(query)) == in_any_order(expected)
