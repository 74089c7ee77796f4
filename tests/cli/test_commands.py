"""The commands, their options and their output."""

import csv
import io
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from harness import BERGY, Bergy, environment

COMMANDS = ["sql", "load", "scan", "plan", "ls", "describe", "log", "rollback", "completions"]


@pytest.fixture
def events(bergy):
    """Two commits: ids 1 and 2 in different hours, then id 3 a day later."""
    bergy.sql("""
        CREATE TABLE db.events (id BIGINT NOT NULL COMMENT 'key', ts TIMESTAMP, note STRING)
        PARTITION BY (hours(ts));
        INSERT INTO db.events VALUES (1, '2024-01-15 10:30:00', 'a,"b"'), (2, '2024-01-15 11:00:00', '');
        INSERT INTO db.events VALUES (3, '2024-01-16 00:00:00', NULL)""")
    return bergy


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(bergy, command):
    assert f"Example:\n  bergy {command} " in bergy.run(command, "--help").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["lod"],
        ["scan"],
        ["ls", "--format", "xml"],
        ["ls", "--memory-limit", "lots"],
        ["ls", "--set", "x"],
    ],
)
def test_wrong_usage_exits_with_2(bergy, arguments):
    assert bergy.refuses(*arguments, code=2)


def test_reading_creates_nothing(bergy):
    assert bergy.rows("ls") == []
    assert bergy.value("SELECT 42") == 42
    assert "no table db.t" in bergy.refuses("scan", "db.t")
    assert not bergy.warehouse.exists()


def test_scan_filters_selects_and_limits(events):
    assert events.rows("scan", "db.events", "--where", "ts < '2024-01-15 11:00'", "--select", "note, ID") == [
        {"note": 'a,"b"', "id": 1}
    ]
    assert len(events.rows("scan", "db.events", "--limit", "2")) == 2
    assert "no column nots; did you mean note?" in events.refuses("scan", "db.events", "--select", "nots")


def test_formats(events):
    query = ["sql", "-c", "SELECT id, note FROM db.events ORDER BY id"]
    assert events.run(*query).stdout == 'id,note\n1,"a,""b"""\n2,""\n3,\n'
    assert json.loads(events.run(*query, "--format", "json").stdout)[2] == {"id": 3, "note": None}
    table = events.run(
        "sql",
        "--format",
        "table",
        "-c",
        "SELECT '冰山' AS s, 100 AS n UNION ALL SELECT chr(27), 2 ORDER BY n",
    )
    assert table.stdout == "s       n\n----  ---\n\\x1B    2\n冰山  100\n"


def test_times_are_in_the_zone_of_tz(events):
    berlin = {"TZ": "Europe/Berlin"}
    rows = events.rows(
        "scan", "db.events", "--where", "ts = '2024-01-15 11:30'", "--select", "ts", env=berlin
    )
    assert rows == [{"ts": "2024-01-15T11:30:00+01:00"}]
    assert events.column("SELECT id FROM db.events WHERE ts = TIMESTAMP '2024-01-15 12:00'", env=berlin) == [
        2
    ]


def test_scan_writes_files(events, tmp_path):
    for name in ("out.parquet", "out.csv", "out.jsonl"):
        events.run("scan", "db.events", "-o", tmp_path / name)
        events.run("load", f"db.`{name}`", tmp_path / name)
        assert events.sql(f"FROM db.`{name}` ORDER BY id") == events.sql("FROM db.events ORDER BY id")
    assert pq.read_table(tmp_path / "out.parquet").num_rows == 3


def test_plan_shows_each_level(events):
    plan = events.plan("db.events", "ts < '2024-01-15 11:00'")
    assert (plan["manifests_skipped_by_summary"], plan["files_skipped_by_partition"]) == (1, 1)
    assert (plan["files"], plan["records"]) == (1, 1)
    assert events.plan("db.events", "id = 3")["files_skipped_by_bounds"] == 2
    (file,) = events.rows("plan", "db.events", "--where", "id = 1", "--files")
    assert file["partition"] == "ts_hour=2024-01-15-10"
    assert (
        "skipped 1 of 2 manifests"
        in events.run("sql", "-c", "EXPLAIN FROM db.events WHERE ts > '2024-01-15 12:00'").stdout
    )


def test_ls_and_describe(events):
    (listed,) = csv.DictReader(io.StringIO(events.run("ls").stdout))
    assert (listed["table"], listed["rows"], listed["partitioned_by"]) == ("db.events", "3", "hour(ts)")
    (described,) = events.rows("describe", "db.events")
    assert (
        described["columns"][0] | {"id": 1, "type": "long", "required": True, "comment": "key"}
        == described["columns"][0]
    )
    assert described["format_version"] == 2


def test_rollback_and_its_undoing(events):
    second, first = (entry["snapshot_id"] for entry in events.rows("log", "db.events"))
    events.run("rollback", "db.events", "--to", first)
    assert events.value("SELECT count(*) FROM db.events") == 2
    assert [entry["in_current"] for entry in events.rows("log", "db.events")] == [False, True]
    assert len(events.rows("scan", "db.events", "--at", second)) == 3
    assert "not an ancestor" in events.refuses("rollback", "db.events", "--to", second)
    events.run("rollback", "db.events", "--to", second, "--any")
    assert events.value("SELECT count(*) FROM db.events") == 3
    assert "no snapshot 17: it has expired" in events.refuses("rollback", "db.events", "--to", "17")


def test_a_table_is_read_by_its_path_from_where_it_is(events, tmp_path):
    shutil.move(events.warehouse / "db/events", tmp_path / "moved")
    assert len(events.rows("scan", tmp_path / "moved")) == 3
    assert events.value(f"SELECT sum(id) FROM iceberg_scan('{tmp_path}/moved')") == 6
    relocation = f"{events.warehouse}/db/events={tmp_path}/moved"
    assert len(events.rows("scan", "db.events", "--relocate", relocation)) == 3


def test_a_copied_warehouse_never_touches_the_original(events, tmp_path):
    copy = Bergy(shutil.copytree(events.warehouse, tmp_path / "copy"))
    original = events.contents()
    assert "bergy relocate db.events" in copy.refuses_sql("INSERT INTO db.events (id) VALUES (4)")
    copy.run("relocate")
    copy.sql("INSERT INTO db.events (id) VALUES (4)")
    assert copy.rows("describe", "db.events")[0]["location"] == f"{copy.warehouse}/db/events"
    second_copy = Bergy(shutil.copytree(copy.warehouse, tmp_path / "second"))
    copy.sql("DROP TABLE db.events PURGE")
    assert events.contents() == original
    assert events.value("SELECT sum(id) FROM db.events") == 6
    shutil.rmtree(events.warehouse)
    assert second_copy.value("SELECT sum(id) FROM db.events") == 10
    assert len(second_copy.rows("scan", second_copy.warehouse / "db/events")) == 4


def test_a_copy_is_recognised_without_a_record_of_its_original(events, tmp_path):
    with closing(sqlite3.connect(events.warehouse / "catalog.db")) as catalog:
        catalog.execute("DROP TABLE bergy_warehouse_roots")
    copy = Bergy(shutil.copytree(events.warehouse, tmp_path / "copy"))
    original = events.contents()
    assert "relocate" in copy.refuses_sql("INSERT INTO db.events (id) VALUES (4)")
    copy.sql("DROP TABLE db.events PURGE")
    assert events.contents() == original


def test_a_named_catalog_comes_from_pyiceberg_yaml(tmp_path):
    (tmp_path / ".pyiceberg.yaml").write_text(
        f"catalog:\n  lake:\n    uri: sqlite:///{tmp_path}/lake.db\n    warehouse: file://{tmp_path}/lake\n"
    )
    done = subprocess.run(
        [BERGY, "sql", "-c", "CREATE TABLE lake.db.t AS SELECT 1.5 AS x; FROM db.t"],
        env=environment(HOME=str(tmp_path), BERGY_CATALOG="lake"),
        capture_output=True,
        text=True,
        check=True,
    )
    assert Decimal(done.stdout.split()[1]) == Decimal("1.5")
    assert (tmp_path / "lake/db/t/metadata").is_dir()


def test_a_failed_script_lists_what_it_committed(bergy):
    message = bergy.run(
        "sql", input="CREATE TABLE db.t (x INT);\nINSERT INTO db.t VALUES (1);\nFROM db.tt;", code=1
    ).stderr
    assert "statement 3 (line 3): no table db.tt; did you mean db.t?" in message
    assert message.endswith("committed before the error:\n  created table db.t\n  inserted 1 row into db.t\n")
