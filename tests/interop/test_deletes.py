"""bergy reads the deletes that Spark and Java wrote, and gives each row the lineage that Spark gives it."""

import pytest
from interop.engines import contents, ids, properties

MERGE_ON_READ = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update", "merge")}
# Format version, file format and granularity.
LAYOUTS = [
    (2, "parquet", "file"),
    (2, "parquet", "partition"),
    (2, "orc", "file"),
    (2, "orc", "partition"),
    (2, "avro", "file"),
    (2, "avro", "partition"),
    (3, "parquet", "file"),
    (3, "orc", "file"),
    (3, "avro", "file"),
]
LINEAGE = "id, _row_id, _last_updated_sequence_number, _partition, _spec_id, _pos"


def create(engine, table, settings, spec="PARTITIONED BY (part)"):
    columns = "(id INT, part INT, name STRING)"
    engine.sql(f"CREATE TABLE {table} {columns} USING iceberg {spec} {properties(settings)}")


def insert(engine, table, start, stop):
    engine.sql(f"INSERT INTO {table} SELECT id, id % 2, 'first' FROM range({start}, {stop}) ORDER BY id")


def same_lineage(bergy, spark, table, where="true"):
    query = f"SELECT {LINEAGE} FROM {table} WHERE {where} ORDER BY id"
    rows = bergy.sql(query)
    assert rows == spark.sql(query), where
    return {row["id"]: (row["_row_id"], row["_last_updated_sequence_number"]) for row in rows}


@pytest.fixture(scope="module", params=LAYOUTS, ids=lambda layout: "v{}_{}_{}".format(*layout))
def thinned(request, bergy, spark):
    """Two files in each partition, one by each engine; then a delete, an update, and an insert by bergy."""
    version, kind, granularity = request.param
    table = f"db.thinned_{version}_{kind}_{granularity}"
    settings = {"format-version": version, "write.format.default": kind}
    create(bergy, table, MERGE_ON_READ | settings | {"write.delete.granularity": granularity})
    insert(bergy, table, 0, 5000)
    insert(spark, table, 5000, 5100)
    spark.sql(f"DELETE FROM {table} WHERE id % 3 = 0 OR id BETWEEN 100 AND 4900")
    spark.sql(f"UPDATE {table} SET name = 'second' WHERE id % 5 = 0")
    insert(bergy, table, 3, 4)
    formats = bergy.column(f"SELECT DISTINCT file_format FROM {table}.delete_files")
    assert formats == ["PUFFIN" if version == 3 else kind.upper()]
    return table


KEPT = [n for n in range(5100) if n % 3 and not 100 <= n <= 4900]


def test_position_deletes_and_vectors(thinned, bergy):
    rows = [{"id": n, "part": n % 2, "name": "first" if n % 5 else "second"} for n in sorted([*KEPT, 3])]
    assert contents(bergy, thinned) == rows
    assert bergy.value(f"SELECT count(*) FROM {thinned}") == len(rows)
    assert bergy.value(f"SELECT min(id) FROM {thinned}") == 1
    assert ids(bergy, thinned, "part = 1 AND id > 4950") == [n for n in KEPT if n % 2 and n > 4950]


def test_time_travel_over_deletes(thinned, bergy):
    snapshots = bergy.column(f"SELECT snapshot_id FROM {thinned}.snapshots ORDER BY committed_at")
    expected = [list(range(5000)), list(range(5100)), KEPT, KEPT, sorted([*KEPT, 3])]
    assert [ids(bergy, f"{thinned} VERSION AS OF {snapshot}") for snapshot in snapshots] == expected


def test_metadata_tables_of_deletes_equal_sparks(thinned, bergy, spark):
    orders = {
        "position_deletes": "file_path, pos, delete_file_path",
        "delete_files": "file_path, content_offset",
        "partitions": "partition",
    }
    for name, order in orders.items():
        query = f"SELECT * FROM {thinned}.{name} ORDER BY {order}"
        rows = bergy.sql(query)
        assert rows == spark.sql(query), name
        assert len(rows) > (4800 if name == "position_deletes" else 1)


@pytest.mark.parametrize("kind", ["parquet", "orc", "avro"])
def test_equality_deletes(kind, bergy, spark, java, table):
    create(bergy, table, {"write.format.default": kind}, spec="")
    bergy.sql(f"INSERT INTO {table} VALUES (1, 0, 'a'), (2, 0, NULL), (3, 1, NULL), (4, 1, 'a'), (5, 0, '')")
    java.delete_equal(table, [{"id": 1}, {"id": 9}], kind)
    java.delete_equal(table, [{"part": 0, "name": None}, {"part": 1, "name": "a"}], kind)
    assert ids(bergy, table) == ids(spark, table) == [3, 5]
    # A delete does not reach rows that came after it.
    bergy.sql(f"INSERT INTO {table} VALUES (1, 0, NULL), (9, 1, 'a')")
    assert ids(bergy, table) == ids(spark, table) == [1, 3, 5, 9]
    assert bergy.value(f"SELECT count(*) FROM {table}") == 4


def test_equality_deletes_keep_to_their_partition_unless_global(bergy, spark, java, table):
    create(bergy, table, MERGE_ON_READ, spec="")
    insert(bergy, table, 0, 4)
    bergy.sql(f"ALTER TABLE {table} ADD PARTITION FIELD part")
    insert(bergy, table, 4, 10)
    java.delete_equal(table, [{"id": 1}, {"id": 4}, {"id": 5}], partition={"part": 1})
    assert ids(bergy, table) == ids(spark, table) == [0, 1, 2, 3, 4, 6, 7, 8, 9]
    java.delete_equal(table, [{"id": 0}, {"id": 7}])
    spark.sql(f"DELETE FROM {table} WHERE id = 8")
    assert ids(bergy, table) == ids(spark, table) == [1, 2, 3, 4, 6, 9]


def test_equality_deletes_outlive_changes_to_their_columns(bergy, spark, java, table):
    create(bergy, table, {"format-version": 3}, spec="")
    bergy.sql(f"INSERT INTO {table} VALUES (1, 0, 'a'), (2, 0, 'b'), (3, 0, 'c')")
    java.delete_equal(table, [{"id": 1}])
    java.delete_equal(table, [{"name": "b"}])
    bergy.sql(
        f"ALTER TABLE {table} ALTER COLUMN id TYPE BIGINT; ALTER TABLE {table} RENAME COLUMN name TO label"
    )
    assert ids(bergy, table) == ids(spark, table) == [3]
    bergy.sql(f"ALTER TABLE {table} DROP COLUMN label")
    assert ids(bergy, table) == [3]


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("parquet", "copy-on-write"),
        ("parquet", "merge-on-read"),
        ("orc", "copy-on-write"),
        ("avro", "copy-on-write"),
    ],
)
def test_row_lineage(kind, mode, bergy, spark, table):
    create(bergy, table, {"format-version": 3, "write.format.default": kind, "write.update.mode": mode})
    for n, engine in enumerate([bergy, spark, bergy]):
        insert(engine, table, 4 * n, 4 * n + 4)
    before = same_lineage(bergy, spark, table)
    assert sorted(before.values()) == [(n, n // 4 + 1) for n in range(12)]
    spark.sql(f"UPDATE {table} SET name = 'second' WHERE id IN (2, 5)")
    insert(bergy, table, 12, 14)
    after = same_lineage(bergy, spark, table)
    assert {n: after[n] for n in before} == before | {n: (before[n][0], 4) for n in (2, 5)}
    assert len({row_id for row_id, _ in after.values()}) == 14
    # A file that is pruned still counts towards the ids of those after it.
    for part in range(2):
        pruned = same_lineage(bergy, spark, table, f"part = {part} AND id > 7")
        assert pruned == {n: after[n] for n in range(8 + part, 14, 2)}
    assert ids(bergy, table, "_last_updated_sequence_number = 4") == [2, 5]
    assert ids(bergy, table, f"_row_id = {before[5][0]}") == [5]


def test_an_upgrade_gives_old_rows_ids_at_the_next_commit(writer, bergy, spark, table):
    create(bergy, table, MERGE_ON_READ)
    insert(bergy, table, 0, 6)
    insert(spark, table, 6, 8)
    spark.sql(f"DELETE FROM {table} WHERE id IN (0, 1)")
    writer.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('format-version' = '3')")
    assert same_lineage(bergy, spark, table) == dict.fromkeys(range(2, 8), (None, None))
    insert(writer, table, 8, 10)
    assigned = same_lineage(bergy, spark, table)
    assert len({row_id for row_id, _ in assigned.values()} - {None}) == 8
    assert [sequence for _, sequence in assigned.values()] == [1, 1, 1, 1, 2, 2, 4, 4]
    # One partition gets a vector, and the other keeps its position delete file.
    spark.sql(f"DELETE FROM {table} WHERE id = 2")
    assert set(bergy.column(f"SELECT file_format FROM {table}.delete_files")) == {"PARQUET", "PUFFIN"}
    assert same_lineage(bergy, spark, table) == {n: assigned[n] for n in range(3, 10)}
