"""Each engine reads the other's row changes, makes the same ones, and writes while the other does."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from interop.engines import contents, ids
from py4j.protocol import Py4JJavaError
from row_modes import LINEAGE_MODES, MODES, stored_as, tuples

each_mode = pytest.mark.parametrize("mode", MODES)
STATEMENTS = [
    "INSERT INTO {t} SELECT id, CASE WHEN id % 3 > 0 THEN 'k' || id % 3 END, NULL FROM range(18)",
    "DELETE FROM {t} WHERE id IN (0, 1)",
    "UPDATE {t} SET p.a = id WHERE id IN (3, 4, 5)",
    """MERGE INTO {t} t USING (SELECT id * 4 AS n FROM range(7)) s ON t.id = s.n
       WHEN MATCHED AND t.k IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET k = 'moved'
       WHEN NOT MATCHED AND n > 0 THEN INSERT (id, k) VALUES (n, 'k1')
       WHEN NOT MATCHED BY SOURCE AND t.id = 17 THEN UPDATE SET p.b = 'left'""",
    "ALTER TABLE {t} ADD PARTITION FIELD bucket(2, id)",
    "UPDATE {t} SET k = NULL WHERE id IN (7, 8)",
    "DELETE FROM {t} WHERE id IN (6, 7, 14)",
]


def create(engine, table, mode, more=None):
    columns = "id BIGINT, k STRING, p STRUCT<a: BIGINT, b: STRING>"
    engine.sql(f"CREATE TABLE {table} ({columns}) USING iceberg PARTITIONED BY (k) {stored_as(mode, more)}")


def unordered(rows):
    return sorted(map(str, tuples(rows)))


@pytest.mark.parametrize("mode", MODES | LINEAGE_MODES)
def test_engines_change_rows_in_turn(mode, bergy, spark, pyiceberg, table):
    """Two tables get each statement, from one engine each."""
    tables = [table, f"{table}_twin"]
    for name in tables:
        create(bergy, name, mode)
    columns = "id, k, p" + ", _last_updated_sequence_number" * (mode in LINEAGE_MODES)
    row_ids = {}
    for statement in STATEMENTS:
        tables.reverse()
        bergy.sql(statement.format(t=tables[0]))
        spark.sql(statement.format(t=tables[1]))
        expected = bergy.sql(f"SELECT {columns} FROM {tables[1]} ORDER BY id")
        assert spark.sql(f"SELECT {columns} FROM {tables[0]} ORDER BY id") == expected, statement
        if mode in LINEAGE_MODES:
            query = f"SELECT id, _row_id FROM {table} ORDER BY id"
            assert spark.sql(query) == bergy.sql(query)
            assert all(row_ids.setdefault(key, row_id) == row_id for key, row_id in tuples(bergy.sql(query)))
    assert len(set(row_ids.values())) == len(row_ids)
    for name in tables:
        assert ids(spark, name) == pyiceberg.ids(name) == [2, 3, 4, 5, 8, 9, 10, 11, 13, 15, 16, 17, 20, 24]
    operations = "SELECT operation FROM {}.snapshots ORDER BY committed_at"
    assert bergy.column(operations.format(tables[0])) == bergy.column(operations.format(tables[1]))


@pytest.mark.parametrize("kind", ["orc", "avro"])
@pytest.mark.parametrize("granularity", ["file", "partition"])
def test_spark_reads_position_deletes_of_every_kind(kind, granularity, bergy, spark, table):
    create(
        bergy,
        table,
        "position-deletes",
        {"write.format.default": kind, "write.delete.granularity": granularity},
    )
    bergy.sql(";".join([STATEMENTS[0], *STATEMENTS]).format(t=table))
    assert unordered(contents(spark, table)) == unordered(contents(bergy, table))
    assert set(spark.column(f"SELECT file_format FROM {table}.delete_files")) == {kind.upper()}


def test_changes_are_those_of_sparks_changelog(bergy, spark, table):
    create(bergy, table, "copy-on-write")
    bergy.sql(";".join(STATEMENTS).format(t=table))
    spark.sql(f"CALL system.rewrite_data_files(table => '{table}', options => map('rewrite-all', 'true'))")
    spark.sql(f"UPDATE {table} SET k = 'last' WHERE id = 9")
    query = f"SELECT * FROM {table}.changes"
    assert unordered(bergy.sql(query)) == unordered(spark.sql(query))
    for ours, theirs in [([], ""), (["--key", "id"], ", identifier_columns => array('id')")]:
        spark.sql(f"CALL system.create_changelog_view(table => '{table}', changelog_view => 'log'{theirs})")
        assert unordered(bergy.rows("changes", table, *ours)) == unordered(spark.sql("SELECT * FROM log"))


@pytest.mark.parametrize("mode", ["position-deletes", "deletion-vectors"])
def test_changes_of_sparks_deletes_are_those_of_rewritten_files(mode, bergy, spark, table):
    rewritten = f"{table}_rewritten"
    create(bergy, table, mode)
    create(bergy, rewritten, "copy-on-write")
    for n, statement in enumerate(STATEMENTS):
        spark.sql(statement.format(t=table))
        bergy.sql(statement.format(t=rewritten))
        if n in (2, 5):
            procedure = "rewrite_position_delete_files" if n == 2 else "rewrite_data_files"
            spark.sql(f"CALL system.{procedure}(table => '{table}', options => map('rewrite-all', 'true'))")
    query = "SELECT * EXCLUDE (_commit_snapshot_id) FROM table_changes('{}', key => 'id')"
    assert unordered(bergy.sql(query.format(table))) == unordered(bergy.sql(query.format(rewritten)))


@each_mode
def test_rows_under_equality_deletes_stay_deleted(mode, bergy, spark, java, table):
    bergy.sql(f"CREATE TABLE {table} {stored_as(mode)} AS SELECT id::INT AS id FROM range(5)")
    java.delete_equal(table, [{"id": 1}, {"id": 9}])
    bergy.sql(f"UPDATE {table} SET id = 9 WHERE id = 2")
    java.delete_equal(table, [{"id": 1}, {"id": 3}])
    assert ids(spark, table) == ids(bergy, table) == [0, 4, 9]
    changes = (
        f"SELECT _change_ordinal, _change_type, id FROM table_changes('{table}') "
        "WHERE _change_ordinal > 0 ORDER BY ALL"
    )
    assert tuples(bergy.sql(changes)) == [
        (1, "DELETE", 1),
        (2, "DELETE", 2),
        (2, "INSERT", 9),
        (3, "DELETE", 3),
    ]


def test_one_engine_publishes_what_the_other_staged(bergy, spark, table):
    create(bergy, table, "deletion-vectors", {"write.wap.enabled": "true"})
    bergy.sql(f"SET spark.wap.id = 'ours'; INSERT INTO {table} (id) VALUES (1)")
    spark.sql("SET spark.wap.id = theirs")
    try:
        spark.sql(f"INSERT INTO {table} (id) VALUES (2)")
    finally:
        spark.sql("RESET spark.wap.id")
    bergy.sql(f"INSERT INTO {table} (id) VALUES (3); CALL system.publish_changes('{table}', 'theirs')")
    spark.sql(f"CALL system.publish_changes('{table}', 'ours')")
    assert ids(spark, table) == ids(bergy, table) == [1, 2, 3]
    assert spark.value(f"SELECT count(DISTINCT _row_id) FROM {table}") == 3


@each_mode
def test_no_increment_is_lost_beside_spark(mode, bergy, spark, table):
    settings = stored_as(mode, {"commit.retry.min-wait-ms": 10})
    bergy.sql(f"CREATE TABLE {table} {settings} AS SELECT id, 0 AS n FROM range(2)")
    increment = f"UPDATE {table} SET n = n + 1 WHERE id = 0"
    stop = threading.Event()

    def count_with_bergy():
        done = 0
        while not stop.wait(0.4):
            bergy.sql(f"{increment}; INSERT INTO {table} VALUES (2, 1)")
            done += 1
        return done

    theirs = 0
    with ThreadPoolExecutor() as pool:
        rival = pool.submit(count_with_bergy)
        try:
            for _ in range(8):
                spark.sql(f"INSERT INTO {table} VALUES (3, 1)")
                try:
                    spark.sql(increment)
                    theirs += 1
                except Py4JJavaError as error:
                    assert "ValidationException" in str(error)
        finally:
            stop.set()
    ours = rival.result()
    sums = f"SELECT sum(n) FROM {table} GROUP BY id ORDER BY id"
    assert spark.column(sums) == bergy.column(sums) == [ours + theirs, 0, ours, 8]
