"""What each commit inserted, deleted and updated."""

import json
import signal
import subprocess

import pytest
from harness import environment
from row_modes import LINEAGE_MODES, MODES, stored_as

each_mode = pytest.mark.parametrize("mode", MODES)


def history(bergy, mode):
    bergy.sql(f"""
        CREATE TABLE db.t (id INT, v STRING) {stored_as(mode)};
        INSERT INTO db.t VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'); ALTER TABLE db.t CREATE TAG loaded;
        DELETE FROM db.t WHERE id = 1; UPDATE db.t SET v = 'B' WHERE id = 2;
        ALTER TABLE db.t CREATE TAG updated;
        TRUNCATE TABLE db.t""")


def brief(rows):
    return sorted((row["_change_ordinal"], row["_change_type"], row["id"], row["v"]) for row in rows)


def changes(bergy, *options):
    return brief(bergy.rows("changes", "db.t", *options))


@each_mode
def test_each_row_is_deleted_once(bergy, mode):
    history(bergy, mode)
    expected = [(0, "DELETE", 1, "a"), (1, "DELETE", 2, "b"), (1, "INSERT", 2, "B")]
    assert changes(bergy, "--from", "loaded", "--to", "updated") == expected
    assert brief(bergy.sql("FROM table_changes('db.t', from => 'loaded', to => 'updated')")) == expected
    assert changes(bergy, "--from", "updated") == [
        (0, "DELETE", 2, "B"),
        (0, "DELETE", 3, "c"),
        (0, "DELETE", 4, "d"),
    ]
    assert changes(bergy, "--from", "main") == []
    assert changes(bergy, "--carry-overs") == brief(bergy.sql("FROM db.t.changes"))


@each_mode
def test_updates_are_paired_by_key(bergy, mode):
    history(bergy, mode)
    expected = [(0, "DELETE", 1, "a"), (1, "UPDATE_AFTER", 2, "B"), (1, "UPDATE_BEFORE", 2, "b")]
    assert changes(bergy, "--from", "loaded", "--to", "updated", "--key", "id") == expected


@pytest.mark.parametrize("mode", LINEAGE_MODES)
def test_updates_are_paired_by_row_id(bergy, mode):
    bergy.sql(f"""
        CREATE TABLE db.t (id INT, v STRING) {stored_as(mode)};
        INSERT INTO db.t VALUES (1, 'a'), (2, 'b'), (3, 'c'); ALTER TABLE db.t CREATE TAG loaded;
        UPDATE db.t SET id = 9 WHERE id = 1; INSERT INTO db.t REPLACE WHERE id = 2 VALUES (2, 'B')""")
    assert changes(bergy, "--from", "loaded", "--key", "_row_id") == [
        (0, "UPDATE_AFTER", 9, "a"),
        (0, "UPDATE_BEFORE", 1, "a"),
        (1, "DELETE", 2, "b"),
        (1, "INSERT", 2, "B"),
    ]


@each_mode
def test_equal_rows_are_counted(bergy, mode):
    bergy.sql(f"""
        CREATE TABLE db.t (id INT, v STRING) {stored_as(mode)};
        INSERT INTO db.t VALUES (1, NULL), (1, NULL), (1, NULL); ALTER TABLE db.t CREATE TAG loaded;
        DELETE FROM db.t WHERE _pos > 0""")
    assert changes(bergy, "--from", "loaded") == [(0, "DELETE", 1, None)] * 2


def test_a_reader_learns_that_what_it_saw_was_rolled_back(bergy):
    history(bergy, "copy-on-write")
    bergy.run("rollback", "db.t", "--to", "loaded")
    assert "rolled back" in bergy.refuses("changes", "db.t", "--from", "updated")


@each_mode
def test_follow_gives_each_commit_once(bergy, mode):
    bergy.sql(
        f"CREATE TABLE db.t (id INT, v STRING) {stored_as(mode)}; INSERT INTO db.t VALUES (1, 'a'), (2, 'b')"
    )
    command = bergy.command("--format", "jsonl", "changes", "db.t", "--follow", "--key", "id")
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as follower:

        def next_two():
            return brief(json.loads(follower.stdout.readline()) for _ in range(2))

        try:
            assert next_two() == [(0, "INSERT", 1, "a"), (0, "INSERT", 2, "b")]
            bergy.sql("UPDATE db.t SET v = 'B' WHERE id = 2")
            assert next_two() == [(1, "UPDATE_AFTER", 2, "B"), (1, "UPDATE_BEFORE", 2, "b")]
            bergy.sql("DELETE FROM db.t WHERE id = 1; INSERT INTO db.t VALUES (3, 'c')")
            assert next_two() == [(2, "DELETE", 1, "a"), (3, "INSERT", 3, "c")]
        finally:
            follower.send_signal(signal.SIGINT)
        assert (follower.stdout.read(), follower.wait()) == (b"", 0)
