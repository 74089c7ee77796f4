"""Time travel and rollback, across engines."""

from datetime import UTC, datetime, timedelta

from interop.engines import ids


def three_commits(engine, pyiceberg, table):
    engine.sql(f"CREATE TABLE {table} (id INT) USING iceberg")
    for n in (1, 2, 3):
        engine.sql(f"INSERT INTO {table} VALUES ({n})")
    return pyiceberg.table(table).snapshots()


def test_time_travel(writer, bergy, spark, pyiceberg, table):
    first, second, _ = three_commits(writer, pyiceberg, table)
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=second.timestamp_ms)
    for engine in (bergy, spark):
        assert ids(engine, f"{table} VERSION AS OF {first.snapshot_id}") == [1]
        assert ids(engine, f"{table} TIMESTAMP AS OF '{moment:%F %T.%f}'") == [1, 2]
        assert ids(engine, f"{table} TIMESTAMP AS OF '{moment - timedelta(milliseconds=1):%F %T.%f}'") == [1]
    assert pyiceberg.ids(table, snapshot_id=second.snapshot_id) == [1, 2]


def test_others_see_and_build_on_a_rollback(writer, bergy, spark, pyiceberg, table):
    other = spark if writer is bergy else bergy
    first, second, third = (s.snapshot_id for s in three_commits(other, pyiceberg, table))
    writer.sql(f"CALL system.rollback_to_snapshot('{table}', {first})")
    assert ids(other, table) == pyiceberg.ids(table) == [1]
    other.sql(f"INSERT INTO {table} VALUES (4)")
    assert ids(writer, table) == [1, 4]
    assert ids(writer, f"{table} VERSION AS OF {third}") == [1, 2, 3]
    undone = f"SELECT snapshot_id FROM {table}.history WHERE NOT is_current_ancestor ORDER BY made_current_at"
    assert bergy.column(undone) == spark.column(undone) == [second, third]


def test_rollbacks_between_bergy_and_pyiceberg(bergy, pyiceberg, table):
    first, second, _ = three_commits(bergy, pyiceberg, table)
    bergy.run("rollback", table, "--to", second.snapshot_id)
    assert pyiceberg.ids(table) == [1, 2]
    pyiceberg.table(table).manage_snapshots().rollback_to_snapshot(first.snapshot_id).commit()
    assert ids(bergy, table) == [1]


def test_sparks_tags_and_branches_survive_a_commit(bergy, spark, pyiceberg, table):
    first, *_ = three_commits(bergy, pyiceberg, table)
    spark.sql(f"ALTER TABLE {table} CREATE TAG early AS OF VERSION {first.snapshot_id} RETAIN 7 DAYS")
    spark.sql(f"ALTER TABLE {table} CREATE BRANCH audit WITH SNAPSHOT RETENTION 2 SNAPSHOTS")
    spark.sql(f"INSERT INTO {table}.branch_audit VALUES (9)")
    refs = f"SELECT * FROM {table}.refs WHERE name != 'main' ORDER BY name"
    before = spark.sql(refs)
    bergy.sql(f"INSERT INTO {table} VALUES (4)")
    assert spark.sql(refs) == bergy.sql(refs) == before
    for engine in (bergy, spark):
        assert ids(engine, f"{table} VERSION AS OF 'early'") == [1]
        assert ids(engine, f"{table}.branch_audit") == [1, 2, 3, 9]
        assert ids(engine, table) == [1, 2, 3, 4]
