"""Other engines read what `ingest` writes, and may write beside it."""

import json
import subprocess
from contextlib import contextmanager

import pytest
from harness import environment
from interop.engines import by_id, contents, properties
from row_modes import MODES, stored_as

REWRITE = "CALL system.rewrite_data_files(table => '{}', options => map('rewrite-all', 'true'))"
EXPIRE = "CALL system.expire_snapshots(table => '{}', older_than => TIMESTAMP '2200-01-01 00:00:00')"
COLUMNS = "(id INT, part INT, name STRING) USING iceberg PARTITIONED BY (part)"


def rows(keys, name):
    """A key's partition depends on the name, so upserts move rows between partitions."""
    return [{"id": key, "part": (key + len(name)) % 2, "name": name} for key in keys]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def latest(records, without=()):
    return by_id({record["id"]: record for record in records if record["id"] not in without}.values())


def ingest(bergy, table, records, *options):
    return bergy.rows("ingest", table, *options, input=lines(records))


def create(bergy, table, version):
    bergy.sql(f"CREATE TABLE {table} {COLUMNS} {properties({'format-version': version})}")


@contextmanager
def running(bergy, table, *options):
    """Gives a function that sends one full batch and waits for its commit."""
    command = bergy.command("--format", "jsonl", "ingest", table, *options)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=environment(), **pipes) as process:

        def send(records):
            print(lines(records), end="", file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["records"] == len(records)

        try:
            yield send
            process.stdin.close()
            assert process.wait(timeout=300) == 0
        finally:
            process.kill()


UPSERTS = (
    rows(range(20), "old") + rows(range(5, 25), "next") + rows([3, 7, 3, 30], "third") + rows([3], "last")
)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_engine_reads_upserts(version, bergy, spark, pyiceberg, table):
    create(bergy, table, version)
    ingest(bergy, table, UPSERTS, "--key", "id", "--batch-rows", 10)
    assert contents(bergy, table) == contents(spark, table) == pyiceberg.contents(table) == latest(UPSERTS)
    kinds = spark.column(f"SELECT DISTINCT file_format FROM {table}.delete_files")
    assert kinds == {1: [], 2: ["PARQUET"], 3: ["PUFFIN"]}[version]
    bergy.run("verify", table)


def test_an_upsert_keeps_the_row_id(bergy, spark, table):
    query = f"SELECT id, _row_id AS row, _last_updated_sequence_number AS changed FROM {table} ORDER BY id"
    create(bergy, table, 3)
    ingest(bergy, table, rows(range(10), "old"))
    before = spark.sql(query)
    ingest(bergy, table, rows(range(5, 12), "next"), "--key", "id")
    spark.sql(REWRITE.format(table))
    ingest(bergy, table, rows(range(8, 15), "third"), "--key", "id")

    after = spark.sql(query)
    assert after == bergy.sql(query)
    assert after[:5] == before[:5]
    assert [row["row"] for row in after[:10]] == [row["row"] for row in before]
    assert len({row["row"] for row in after}) == 15
    assert after[4]["changed"] < after[5]["changed"] < after[8]["changed"] == after[14]["changed"]


@pytest.mark.parametrize("version", [2, 3])
def test_spark_reads_equality_deletes_and_pyiceberg_their_conversion(version, bergy, spark, pyiceberg, table):
    spec = f"PARTITIONED BY (bucket(2, id)) {properties({'format-version': version})}"
    bergy.sql(f"CREATE TABLE {table} (id INT, part INT, name STRING) {spec}")
    ingest(bergy, table, UPSERTS, "--key", "id", "--equality-deletes", "--batch-rows", 10, "--no-upkeep")
    assert spark.column(f"SELECT DISTINCT content FROM {table}.delete_files") == [2]
    assert contents(bergy, table) == contents(spark, table) == latest(UPSERTS)
    bergy.run("maintain", table)
    assert contents(spark, table) == pyiceberg.contents(table) == latest(UPSERTS)


def test_equality_deletes_reach_a_row_in_another_partition(bergy, spark, table):
    create(bergy, table, 2)
    ingest(bergy, table, UPSERTS, "--key", "id", "--equality-deletes", "--batch-rows", 10, "--no-upkeep")
    assert contents(bergy, table) == contents(spark, table) == latest(UPSERTS)


@pytest.mark.parametrize("version", [2, 3])
def test_every_engine_reads_change_events(version, bergy, spark, pyiceberg, table):
    old, new = rows(range(6), "old"), rows(range(8), "next")
    events = [{"op": "r", "before": None, "after": row} for row in old] + [
        {"op": "u", "before": old[1], "after": new[1]},
        {"op": "d", "before": old[2], "after": None},
        {"op": "u", "before": old[3], "after": new[7]},
        {"op": "c", "before": None, "after": new[6]},
        {"op": "d", "before": new[6], "after": None},
        {"op": "c", "before": None, "after": new[2]},
        {"op": "d", "before": old[4], "after": None},
    ]
    create(bergy, table, version)
    ingest(bergy, table, events, "--debezium", "--key", "id", "--batch-rows", 4)
    expected = [old[0], new[1], new[2], old[5], new[7]]
    assert contents(bergy, table) == contents(spark, table) == pyiceberg.contents(table) == expected


@pytest.mark.parametrize("mode", MODES)
def test_a_running_stream_notices_what_spark_does(mode, bergy, spark, pyiceberg, table):
    spark.sql(f"CREATE TABLE {table} {COLUMNS} {stored_as(mode)}")
    steps = [
        (f"INSERT INTO {table} VALUES (20, 0, 'spark'), (21, 1, 'spark')", [0, 1, 20, 30]),
        (f"UPDATE {table} SET name = 'spark' WHERE id IN (1, 2, 21)", [1, 3, 21, 31]),
        (f"DELETE FROM {table} WHERE id IN (3, 30)", [0, 2, 3, 32]),
        (REWRITE.format(table), [0, 20, 31, 33]),
        (EXPIRE.format(table), [1, 2, 32, 33]),
    ]
    with running(bergy, table, "--key", "id", "--id", "app", "--batch-rows", 4) as send:
        send(rows(range(4), "first"))
        for n, (statement, keys) in enumerate(steps):
            spark.sql(statement)
            before, batch = contents(spark, table), rows(keys, "x" * n)
            send(batch)
            assert contents(spark, table) == latest(before + batch), statement
    assert contents(bergy, table) == pyiceberg.contents(table) == contents(spark, table)
    bergy.run("verify", table)


@pytest.mark.parametrize("key", [[], ["--key", "id"]], ids=["appends", "upserts"])
def test_the_position_outlives_sparks_writes_compaction_and_expiry(key, bergy, spark, table):
    first, second = rows(range(10), "first"), rows(range(10, 20), "second")
    create(bergy, table, 2)
    ingest(bergy, table, first, "--id", "app", "--batch-rows", 4, *key)
    spark.sql(f"DELETE FROM {table} WHERE id = 3")
    spark.sql(REWRITE.format(table))
    spark.sql(EXPIRE.format(table))
    assert spark.column(f"SELECT operation FROM {table}.snapshots") == ["replace"]

    commits = ingest(bergy, table, first + second, "--id", "app", *key)
    assert sum(commit["records"] for commit in commits) == len(second)
    assert contents(bergy, table) == contents(spark, table) == latest(first + second, without=[3])


def test_a_rollback_by_spark_needs_a_decision(bergy, spark, table):
    records = rows(range(10), "first")
    create(bergy, table, 2)
    commits = ingest(bergy, table, records, "--id", "app", "--batch-rows", 4)
    spark.sql(f"CALL system.rollback_to_snapshot('{table}', {commits[0]['snapshot_id']})")
    assert "--resume" in bergy.run("ingest", table, "--id", "app", input=lines(records), code=1).stderr
    ingest(bergy, table, records, "--id", "app", "--resume", "replay")
    assert contents(spark, table) == records
