"""BEGIN, COMMIT and ROLLBACK, and what a transaction makes of a commit that comes between."""

import subprocess

import pytest
from harness import environment
from row_modes import MODES, stored_as, tuples

each_mode = pytest.mark.parametrize("mode", MODES)
UNIQUE = (
    "ALTER TABLE db.a SET IDENTIFIER FIELDS id; "
    "ALTER TABLE db.a SET TBLPROPERTIES ('bergy.enforce-unique' = 'true')"
)
START = [(1, 0), (2, 0), (3, 0)]


def two_tables(bergy, mode="copy-on-write", settings=None):
    for table in "ab":
        bergy.sql(f"""CREATE TABLE db.{table} (id INT NOT NULL, v INT) {stored_as(mode, settings)};
                      INSERT INTO db.{table} VALUES (1, 0), (2, 0), (3, 0)""")


def rows(bergy, table="a"):
    return tuples(bergy.sql(f"FROM db.{table} ORDER BY ALL"))


def interleave(bergy, before, rival, after=""):
    """The transaction's exit code. It waits for the rival in a query whose output does not fit the pipe."""
    script = f"BEGIN; {before}; SELECT repeat('x', 1000) FROM range(2000); {after}; COMMIT"
    command = bergy.command("sql", "-c", script)
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as process:
        assert process.stdout.read(1)
        bergy.sql(rival)
        process.stdout.read()
    return process.returncode


def upsert(key, value):
    source = f"(SELECT {key} AS id, {value} AS v)"
    return (
        f"MERGE INTO db.a t USING {source} s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )


@each_mode
def test_statements_read_earlier_ones_and_commit_together(bergy, mode):
    two_tables(bergy, mode)
    script = """BEGIN; INSERT INTO db.a VALUES (4, 4), (5, 5); DELETE FROM db.a WHERE id IN (1, 5);
        ALTER TABLE db.b ADD COLUMN n INT; UPDATE db.b SET n = (SELECT sum(id) FROM db.a) WHERE id = 1;
        CREATE TABLE db.c AS SELECT n FROM db.b WHERE id = 1; UPDATE db.c SET n = n + 1; FROM db.c"""
    before = bergy.contents()
    assert bergy.column(f"{script}; ROLLBACK") == [10]
    assert "no COMMIT" in bergy.refuses_sql(script)
    assert "required" in bergy.refuses_sql(f"{script}; INSERT INTO db.a VALUES (NULL, 1); COMMIT")
    assert bergy.contents() == before
    bergy.sql(f"{script}; COMMIT")
    assert rows(bergy) == [(2, 0), (3, 0), (4, 4)]
    assert (rows(bergy, "b")[0], rows(bergy, "c")) == ((1, 0, 9), [(10,)])


@each_mode
def test_a_conflict_on_one_table_commits_to_neither(bergy, mode):
    two_tables(bergy, mode)
    both = "UPDATE db.a SET v = 1; UPDATE db.b SET v = 1 WHERE id = 1"
    assert interleave(bergy, both, "DELETE FROM db.b WHERE id = 1") == 3
    assert (rows(bergy), rows(bergy, "b")) == (START, START[1:])


@each_mode
@pytest.mark.parametrize(
    ("statement", "added", "level", "expected"),
    [
        ("DELETE FROM db.a WHERE id % 2 = 1", "(4, 0), (6, 0)", "serializable", [(2, 0), (4, 0), (6, 0)]),
        ("DELETE FROM db.a WHERE id % 2 = 1", "(5, 0)", "serializable", None),
        ("DELETE FROM db.a WHERE id % 2 = 1", "(5, 0)", "snapshot", [(2, 0), (5, 0)]),
        (upsert(7, 1), "(6, 0), (8, 0)", "serializable", [*START, (6, 0), (7, 1), (8, 0)]),
        (upsert(7, 1), "(7, 0)", "serializable", None),
        (upsert(7, 1), "(7, 0)", "snapshot", [*START, (7, 0), (7, 1)]),
    ],
)
def test_appended_rows_conflict_only_if_they_are_affected(bergy, mode, statement, added, level, expected):
    two_tables(bergy, mode, {f"write.{kind}.isolation-level": level for kind in ("delete", "merge")})
    assert interleave(bergy, statement, f"INSERT INTO db.a VALUES {added}") == (0 if expected else 3)
    assert expected is None or rows(bergy) == expected


@each_mode
@pytest.mark.parametrize("level", ["serializable", "snapshot"])
@pytest.mark.parametrize(
    "rival", ["UPDATE db.a SET v = 9 WHERE id = 1", "DELETE FROM db.a WHERE id = 1", "TRUNCATE db.a"]
)
def test_no_update_is_lost_and_no_row_comes_back(bergy, mode, level, rival):
    two_tables(bergy, mode, {"write.update.isolation-level": level})
    assert interleave(bergy, "UPDATE db.a SET v = v + 1 WHERE id = 1", rival) == 3
    assert (1, 1) not in rows(bergy)


def test_a_table_stays_as_it_was_first_read(bergy):
    two_tables(bergy)
    copy = "INSERT INTO db.a SELECT 4, count(*) FROM db.b"
    assert interleave(bergy, copy, "UPDATE db.b SET v = 7", copy) == 3
    bergy.sql("ALTER TABLE db.b SET TBLPROPERTIES ('write.merge.isolation-level' = 'snapshot')")
    assert interleave(bergy, copy, "TRUNCATE db.b", copy) == 0
    assert rows(bergy)[3:] == [(4, 3), (4, 3)]


def test_a_number_drawn_from_the_table_is_not_drawn_twice(bergy):
    two_tables(bergy)
    draw = "INSERT INTO db.a SELECT max(id) + 1, 0 FROM db.a"
    assert interleave(bergy, draw, draw) == 3
    assert rows(bergy) == [*START, (4, 0)]


@pytest.mark.parametrize(
    "removal",
    [
        "DELETE FROM db.a WHERE id > 0",
        "DELETE FROM db.a",
        "TRUNCATE TABLE db.a",
        "INSERT OVERWRITE db.a FROM db.b",
    ],
)
def test_rows_that_are_moved_between_tables_are_not_lost(bergy, removal):
    two_tables(bergy)
    interleave(bergy, f"INSERT INTO db.b FROM db.a; {removal}", "INSERT INTO db.a VALUES (4, 0)")
    assert (4, 0) in rows(bergy) + rows(bergy, "b")


def test_a_transaction_never_sees_half_of_another(bergy):
    two_tables(bergy)
    bergy.sql("CREATE TABLE db.seen (v INT)")
    transfer = "BEGIN; UPDATE db.a SET v = -1; UPDATE db.b SET v = 1; COMMIT"
    interleave(
        bergy, "INSERT INTO db.seen SELECT v FROM db.a", transfer, "INSERT INTO db.seen SELECT v FROM db.b"
    )
    assert bergy.value("SELECT coalesce(sum(v), 0) FROM db.seen") == 0


def test_an_overwrite_from_the_table_itself_loses_no_appended_row(bergy):
    two_tables(bergy)
    assert (
        interleave(
            bergy, "INSERT OVERWRITE db.a SELECT DISTINCT * FROM db.a", "INSERT INTO db.a VALUES (4, 0)"
        )
        == 3
    )
    assert rows(bergy) == [*START, (4, 0)]


def test_rows_of_a_transaction_get_ids_after_the_rivals(bergy):
    two_tables(bergy, "deletion-vectors")
    ours = "INSERT INTO db.a VALUES (4, 0), (5, 0); UPDATE db.a SET v = 1 WHERE id IN (1, 4)"
    assert interleave(bergy, ours, "INSERT INTO db.a VALUES (6, 0), (7, 0)") == 0
    assert bergy.value("SELECT count(DISTINCT _row_id) FROM db.a") == 7
    assert bergy.column("SELECT id FROM db.a WHERE v = 1 ORDER BY id") == [1, 4]


@each_mode
def test_a_repeated_key_is_refused(bergy, mode):
    two_tables(bergy, mode)
    bergy.sql(UNIQUE)
    for statement in [
        "INSERT INTO db.a VALUES (1, 1)",
        "INSERT INTO db.a VALUES (7, 1), (7, 2)",
        "UPDATE db.a SET id = 1 WHERE id = 2",
        "INSERT OVERWRITE db.a VALUES (7, 1), (7, 1)",
        "INSERT INTO db.a REPLACE WHERE id = 1 VALUES (2, 1)",
        "BEGIN; INSERT INTO db.a VALUES (7, 1); INSERT INTO db.a VALUES (7, 2); COMMIT",
        f"INSERT INTO db.b VALUES (1, 1); {UNIQUE.replace('db.a', 'db.b')}",
    ]:
        assert "enforce-unique" in bergy.run("sql", "-c", statement, code=1).stderr
    assert "enforce-unique" in bergy.refuses("load", "db.a", "-", input="id,v\n3,1\n")
    bergy.sql(
        "UPDATE db.a SET id = 4 - id, v = id; DELETE FROM db.a WHERE id = 2; INSERT INTO db.a VALUES (2, 9)"
    )
    assert rows(bergy) == [(1, 3), (2, 9), (3, 1)]


@pytest.mark.parametrize("key", [7, 8])
def test_a_key_that_a_rival_took_is_refused(bergy, key):
    two_tables(bergy, settings={"write.merge.isolation-level": "snapshot"})
    bergy.sql(UNIQUE)
    assert interleave(bergy, upsert(7, 1), f"INSERT INTO db.a VALUES ({key}, 2)") in (
        (1, 3) if key == 7 else (0,)
    )
    assert rows(bergy)[3:] == ([(7, 2)] if key == 7 else [(7, 1), (8, 2)])


def test_a_promise_of_unique_keys_binds_a_write_that_began_before_it(bergy):
    two_tables(bergy)
    assert interleave(bergy, "INSERT INTO db.a VALUES (1, 1)", UNIQUE) in (1, 3)
    assert rows(bergy) == START


@pytest.mark.parametrize("then", ["", "ALTER TABLE db.a ADD PARTITION FIELD bucket(4, id)"])
def test_rows_do_not_land_in_a_partition_spec_that_expiry_has_removed(bergy, then):
    two_tables(bergy)
    bergy.sql("ALTER TABLE db.a ADD PARTITION FIELD v")
    rival = f"""ALTER TABLE db.a DROP PARTITION FIELD v;
        CALL system.expire_snapshots('db.a', clean_expired_metadata => true); {then}"""
    assert interleave(bergy, "INSERT INTO db.a VALUES (4, 9)", rival) == 3
    assert rows(bergy) == START
