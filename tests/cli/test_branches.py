"""Branches, tags and write-audit-publish."""

from contextlib import suppress

import pytest
from row_modes import MODES, stored_as, tuples

each_mode = pytest.mark.parametrize("mode", MODES)


def create(bergy, mode="copy-on-write"):
    bergy.sql(f"""
        CREATE TABLE db.t (id INT NOT NULL, k STRING)
        PARTITIONED BY (k) {stored_as(mode, {"write.wap.enabled": "true"})};
        INSERT INTO db.t VALUES (1, 'a'), (2, 'a'), (3, 'b'); ALTER TABLE db.t CREATE BRANCH b""")


def ids(bergy, table="db.t"):
    return bergy.column(f"SELECT id FROM {table} ORDER BY id")


def head(bergy, ref="main"):
    return bergy.value(f"SELECT snapshot_id FROM db.t.refs WHERE name = '{ref}'")


@each_mode
def test_every_statement_writes_to_a_branch(bergy, mode):
    create(bergy, mode)
    bergy.sql("""
        DELETE FROM db.t WHERE id = 2; INSERT INTO db.t.branch_b VALUES (4, 'b');
        DELETE FROM db.t.branch_b WHERE id = 1;
        UPDATE db.t.branch_b SET id = 20 WHERE id = 2;
        INSERT OVERWRITE db.t.branch_b PARTITION (k = 'b') VALUES (5);
        MERGE INTO db.t.branch_b t USING db.t s ON t.id = s.id WHEN NOT MATCHED AND s.id > 1 THEN INSERT *""")
    assert (ids(bergy), ids(bergy, "db.t.branch_b")) == ([1, 3], [3, 5, 20])
    assert "ancestor" in bergy.refuses_sql("CALL system.fast_forward('db.t', 'main', 'b')")
    bergy.sql("TRUNCATE TABLE db.t.branch_b")
    assert (ids(bergy), ids(bergy, "db.t.branch_b")) == ([1, 3], [])


def test_a_file_is_loaded_onto_a_branch(bergy):
    create(bergy)
    bergy.run("load", "db.t.branch_b", "-", input="id,k\n4,c\n")
    assert (ids(bergy), ids(bergy, "db.t VERSION AS OF 'b'")) == ([1, 2, 3], [1, 2, 3, 4])


@each_mode
def test_a_session_on_an_audit_branch_reads_and_writes_there(bergy, mode):
    create(bergy, mode)
    script = """SET spark.wap.branch = audit; INSERT INTO db.t VALUES (4, 'c'); DELETE FROM db.t WHERE id = 1;
        UPDATE db.t SET id = (SELECT max(id) + 1 FROM db.t) WHERE id = 2; SELECT id FROM db.t ORDER BY id"""
    assert (bergy.column(script), ids(bergy)) == ([3, 4, 5], [1, 2, 3])
    bergy.sql("CALL system.fast_forward('db.t', 'main', 'audit')")
    assert ids(bergy) == [3, 4, 5]


def test_replacing_a_table_does_not_pass_by_the_audit(bergy):
    create(bergy)
    with suppress(AssertionError):
        bergy.sql("SET spark.wap.branch = audit; CREATE OR REPLACE TABLE db.t AS SELECT 9 AS id")
    assert ids(bergy) == [1, 2, 3]


@each_mode
def test_a_staged_append_is_published_once(bergy, mode):
    create(bergy, mode)
    bergy.sql(
        "SET spark.wap.id = 'night'; INSERT INTO db.t VALUES (4, 'a'); RESET spark.wap.id; "
        "DELETE FROM db.t WHERE id = 1"
    )
    assert ids(bergy) == [2, 3]
    bergy.sql("CALL system.publish_changes('db.t', 'night')")
    assert ids(bergy) == [2, 3, 4]
    assert "already" in bergy.refuses_sql("CALL system.publish_changes('db.t', 'night')")
    assert "day" in bergy.refuses_sql("CALL system.publish_changes('db.t', 'day')")


def test_two_writes_under_one_id_are_not_half_published(bergy):
    create(bergy)
    bergy.sql("SET spark.wap.id = 'x'; INSERT INTO db.t VALUES (4, 'a'); INSERT INTO db.t VALUES (5, 'a')")
    assert "x" in bergy.refuses_sql("CALL system.publish_changes('db.t', 'x')")


@each_mode
def test_a_staged_delete_is_published_only_on_what_it_read(bergy, mode):
    create(bergy, mode)
    bergy.sql(
        "SET spark.wap.id = 'one'; DELETE FROM db.t WHERE id = 1; SET spark.wap.id = 'two'; "
        "DELETE FROM db.t WHERE id = 2"
    )
    bergy.sql("CALL system.publish_changes('db.t', 'one')")
    assert "moved on" in bergy.refuses_sql("CALL system.publish_changes('db.t', 'two')")
    assert ids(bergy) == [2, 3]


@each_mode
@pytest.mark.parametrize(
    ("meanwhile", "expected"),
    [
        ("INSERT INTO db.t VALUES (4, 'b')", [3, 4, 9]),
        ("INSERT INTO db.t VALUES (4, 'a')", None),
        ("DELETE FROM db.t WHERE id = 1", None),
    ],
)
def test_a_dynamic_overwrite_is_picked_if_its_partitions_are_untouched(bergy, mode, meanwhile, expected):
    create(bergy, mode)
    bergy.sql(f"""SET spark.sql.sources.partitionOverwriteMode = dynamic;
                  INSERT OVERWRITE db.t.branch_b VALUES (9, 'a'); {meanwhile}""")
    bergy.run(
        "sql", "-c", f"CALL system.cherrypick_snapshot('db.t', {head(bergy, 'b')})", code=0 if expected else 1
    )
    assert expected is None or ids(bergy) == expected


def test_a_picked_append_escapes_the_deletes_and_ids_of_main(bergy):
    create(bergy, "deletion-vectors")
    bergy.sql(
        "INSERT INTO db.t.branch_b VALUES (4, 'a'); INSERT INTO db.t VALUES (5, 'a'); "
        "DELETE FROM db.t WHERE id = 1"
    )
    bergy.sql(f"CALL system.cherrypick_snapshot('db.t', {head(bergy, 'b')})")
    assert tuples(bergy.sql("SELECT list(id ORDER BY id), count(DISTINCT _row_id) FROM db.t")) == [
        ([2, 3, 4, 5], 4)
    ]


def test_publishing_cannot_repeat_a_unique_key(bergy):
    create(bergy)
    bergy.sql("""
        INSERT INTO db.t VALUES (1, 'twice'); ALTER TABLE db.t CREATE TAG twice;
        DELETE FROM db.t WHERE k = 'twice';
        ALTER TABLE db.t SET IDENTIFIER FIELDS id;
        ALTER TABLE db.t SET TBLPROPERTIES ('bergy.enforce-unique' = 'true');
        INSERT INTO db.t.branch_b VALUES (4, 'a'); INSERT INTO db.t VALUES (4, 'b')""")
    for call in (
        f"cherrypick_snapshot('db.t', {head(bergy, 'b')})",
        f"rollback_to_snapshot('db.t', {head(bergy, 'twice')})",
    ):
        assert "enforce-unique" in bergy.refuses_sql(f"CALL system.{call}")


def test_ancestors_follow_the_branch_back(bergy):
    create(bergy)
    first = head(bergy)
    bergy.sql("INSERT INTO db.t.branch_b VALUES (4, 'a'); INSERT INTO db.t VALUES (5, 'a')")
    assert bergy.column("CALL system.ancestors_of('db.t')") == [head(bergy), first]
    assert bergy.column(f"CALL system.ancestors_of('db.t', {head(bergy, 'b')})") == [head(bergy, "b"), first]
    assert "ancestor" in bergy.refuses_sql(f"CALL system.rollback_to_snapshot('db.t', {head(bergy, 'b')})")
    bergy.sql("CALL system.set_current_snapshot(table => 'db.t', ref => 'b')")
    assert ids(bergy) == [1, 2, 3, 4]


def test_retention_outlasts_commits_and_moves(bergy):
    create(bergy)
    bergy.sql("""
        ALTER TABLE db.t REPLACE BRANCH b RETAIN 2 HOURS WITH SNAPSHOT RETENTION 3 SNAPSHOTS 1 MINUTES;
        INSERT INTO db.t VALUES (4, 'a'); CALL system.fast_forward('db.t', 'b', 'main');
        DELETE FROM db.t.branch_b WHERE id = 1""")
    assert tuples(bergy.sql("FROM db.t.refs WHERE name = 'b'"))[0][3:] == (7_200_000, 3, 60_000)


def test_a_branch_of_an_empty_table_is_published(bergy):
    bergy.sql(
        "CREATE TABLE db.t (id INT); ALTER TABLE db.t CREATE BRANCH b; INSERT INTO db.t.branch_b VALUES (1)"
    )
    assert ids(bergy) == []
    bergy.sql("CALL system.fast_forward('db.t', 'main', 'b')")
    assert ids(bergy) == [1]


@pytest.mark.parametrize("k", ["NULL", "'c'"])
def test_staged_nulls_are_not_published_into_a_column_that_became_required(bergy, k):
    create(bergy)
    bergy.sql(f"SET spark.wap.id = 'job'; INSERT INTO db.t VALUES (4, {k})")
    bergy.sql("ALTER TABLE db.t ALTER COLUMN k SET NOT NULL")
    publish = "CALL system.publish_changes('db.t', 'job')"
    if k == "NULL":
        assert "column k is required" in bergy.refuses_sql(publish)
    else:
        bergy.sql(publish)
    assert ids(bergy) == ([1, 2, 3] if k == "NULL" else [1, 2, 3, 4])


def test_going_back_to_nulls_in_a_required_column_gets_a_warning(bergy):
    bergy.sql("""CREATE TABLE db.t AS SELECT 1 AS id; ALTER TABLE db.t ADD COLUMN n INT;
        ALTER TABLE db.t CREATE TAG unfilled; UPDATE db.t SET n = 1; ALTER TABLE db.t CREATE TAG filled;
        ALTER TABLE db.t ALTER COLUMN n SET NOT NULL; INSERT INTO db.t VALUES (2, 2)""")
    assert "is required" not in bergy.run("rollback", "db.t", "--to", "filled").stderr
    assert "column n is required" in bergy.run("rollback", "db.t", "--to", "unfilled").stderr
