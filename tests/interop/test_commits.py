"""Engines take turns on one table, and race for it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from interop.engines import ids, properties
from pyiceberg.exceptions import CommitFailedException

MERGE_EARLY = {"commit.manifest.min-count-to-merge": 2}


def create(engine, table, settings):
    engine.sql(
        f"CREATE TABLE {table} (id INT) USING iceberg PARTITIONED BY (bucket(2, id)) {properties(settings)}"
    )


def row_lineage(spark, table):
    rows = spark.sql(f"SELECT id, _row_id, _last_updated_sequence_number FROM {table}")
    return {key: (row_id, sequence) for key, row_id, sequence in map(dict.values, rows)}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_engines_append_in_turn(writer, version, bergy, spark, pyiceberg, table):
    create(writer, table, {"format-version": version})
    # PyIceberg reads version 3 but does not write it.
    turns = [bergy, spark, pyiceberg if version < 3 else spark, bergy]
    for n, engine in enumerate(turns):
        if engine is pyiceberg:
            pyiceberg.append(table, [{"id": n}])
        else:
            engine.sql(f"INSERT INTO {table} VALUES ({n})")
    assert ids(bergy, table) == ids(spark, table) == pyiceberg.ids(table) == [0, 1, 2, 3]
    snapshots = pyiceberg.table(table).snapshots()
    assert [s.summary["total-records"] for s in snapshots] == ["1", "2", "3", "4"]
    assert [s.parent_snapshot_id for s in snapshots] == [None] + [s.snapshot_id for s in snapshots[:-1]]
    assert [s.sequence_number for s in snapshots] == ([0, 0, 0, 0] if version == 1 else [1, 2, 3, 4])


@pytest.mark.parametrize("version", [1, 2, 3])
def test_merged_manifests_keep_each_files_origin(version, bergy, spark, pyiceberg, table):
    create(bergy, table, MERGE_EARLY | {"format-version": version})
    spark.sql(f"INSERT INTO {table} VALUES (0)")
    bergy.sql(";".join(f"INSERT INTO {table} VALUES ({n})" for n in (1, 2, 3)))
    counts = f"SELECT added_data_files_count, existing_data_files_count FROM {table}.manifests"
    assert [list(row.values()) for row in spark.sql(counts)] == [[1, 3]]
    entries = spark.sql(
        f"SELECT snapshot_id, sequence_number, file_sequence_number FROM {table}.entries "
        "ORDER BY readable_metrics.id.lower_bound"
    )
    origins = [
        [s.snapshot_id, s.sequence_number, s.sequence_number] for s in pyiceberg.table(table).snapshots()
    ]
    assert [list(entry.values()) for entry in entries] == origins
    assert ids(spark, table) == pyiceberg.ids(table) == [0, 1, 2, 3]


@pytest.mark.parametrize("settings", [{}, MERGE_EARLY], ids=["apart", "merged"])
def test_row_ids_stay_unique_and_stable(settings, bergy, spark, table):
    create(bergy, table, settings | {"format-version": 3})
    before = {}
    for turn, engine in enumerate([bergy, bergy, spark, bergy]):
        engine.sql(f"INSERT INTO {table} SELECT id + {5 * turn} FROM range(5)")
        after = row_lineage(spark, table)
        assert before.items() <= after.items()
        assert len({row_id for row_id, _ in after.values()} - {None}) == 5 * (turn + 1)
        assert {after[key][1] for key in after.keys() - before.keys()} == {turn + 1}
        before = after


def test_rows_from_before_an_upgrade_get_ids(bergy, spark, table):
    create(spark, table, MERGE_EARLY | {"format-version": 2})
    spark.sql(f"INSERT INTO {table} VALUES (0), (1), (2)")
    bergy.sql(f"ALTER TABLE {table} SET {properties({'format-version': 3})}; INSERT INTO {table} VALUES (3)")
    first = row_lineage(spark, table)
    bergy.sql(f"INSERT INTO {table} VALUES (4)")
    second = row_lineage(spark, table)
    assert first.items() <= second.items()
    assert len({row_id for row_id, _ in second.values()} - {None}) == 5


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_table_that_spark_rewrote(version, bergy, spark, table):
    create(bergy, table, {"format-version": version})
    bergy.sql(";".join(f"INSERT INTO {table} SELECT id + {n} FROM range(4)" for n in (0, 4, 8)))
    (report,) = spark.sql(f"CALL system.rewrite_manifests(table => '{table}', use_caching => false)")
    assert report["rewritten_manifests_count"] == 3
    assert ids(bergy, table) == list(range(12))

    # Copy-on-write leaves entries marked as deleted, which a merge must not bring back.
    spark.sql(f"DELETE FROM {table} WHERE id = 5")
    bergy.sql(f"ALTER TABLE {table} SET {properties(MERGE_EARLY)}; INSERT INTO {table} VALUES (12)")
    assert ids(bergy, table) == ids(spark, table) == [n for n in range(13) if n != 5]


def test_concurrent_appends_all_land(bergy, pyiceberg, table):
    create(bergy, table, {"commit.retry.num-retries": 50, "commit.retry.max-wait-ms": 200})

    def append_with_bergy(numbers):
        for n in numbers:
            bergy.sql(f"INSERT INTO {table} VALUES ({n})")

    def append_with_pyiceberg(n):
        for _ in range(100):
            with suppress(CommitFailedException):
                return pyiceberg.append(table, [{"id": n}])
        pytest.fail("PyIceberg lost every race")

    with ThreadPoolExecutor() as pool:
        rivals = [pool.submit(append_with_bergy, range(start, 30, 3)) for start in (0, 1)]
        for n in range(2, 30, 3):
            append_with_pyiceberg(n)
        for rival in rivals:
            rival.result()
    assert ids(bergy, table) == pyiceberg.ids(table) == list(range(30))
    assert [s.sequence_number for s in pyiceberg.table(table).snapshots()] == list(range(1, 31))
