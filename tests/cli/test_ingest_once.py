"""With --id, each record arrives once, whatever happens to the process or the table."""

import random
import time
from contextlib import ExitStack

import pytest
from cli.streams import (
    AT_ONCE,
    append,
    complaint,
    contents,
    each,
    ids,
    ingest,
    jsonl,
    numbered,
    read_jsonl,
    roll_back,
    running,
)
from cli.table_files import make_old, snapshots, verify

ID = ("--id", "s")


@pytest.fixture
def log(tmp_path):
    (tmp_path / "a.jsonl").write_text(numbered(6))
    return tmp_path / "a.jsonl"


def marks(properties):
    return {name: properties[f"bergy.stream.s.{name}"] for name in ("position", "epoch")}


@pytest.mark.parametrize("key", [(), ("--key", "k")], ids=["append", "upsert"])
@pytest.mark.parametrize("kind", ["file", "folder"])
def test_kills_neither_lose_nor_repeat_a_record(bergy, tmp_path, kind, key):
    chance = random.Random(f"{kind} {key}")
    records = [{"id": n if n % 50 else f"bad {n}", "k": chance.randrange(300)} for n in range(1000)]
    good = [(record["id"], record["k"]) for n, record in enumerate(records) if n % 50]
    source = tmp_path / kind
    if kind == "file":
        source.write_text(jsonl(records))
    for n in range(0, 1000, 40) if kind == "folder" else ():
        source.mkdir(exist_ok=True)
        (source / f"{n}.jsonl").write_text(jsonl(records[n : n + 40]))
        make_old(source / f"{n}.jsonl", days=1000 - n)
    options = source, *ID, *key, "--type", "id=int", "--rejects", tmp_path / "bad", "--keep-snapshots", 3

    for _ in range(12):
        with running(bergy, *options, "--batch-rows", 7) as ingester:
            # Some die as they start, and the others at any point of a later commit.
            commits = chance.choice([0, 1, 1, 8])
            while len(ingester.commits) < commits and ingester.process.poll() is None:
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.04))
            assert ingester.process.poll() in (None, 0), ingester.said()
    ingest(bergy, *options)

    assert contents(bergy) == (sorted({k: (n, k) for n, k in good}.values()) if key else good)
    rejected = {entry["record"] + "\n" for entry in read_jsonl(tmp_path / "bad")}
    assert rejected == {jsonl([record]) for record in records[::50]}
    verify(bergy)


def test_the_marks_are_in_the_snapshot_and_the_properties(bergy, log):
    ingest(bergy, log, *ID)
    append(log, numbered(6, 7))
    ingest(bergy, log, *ID)
    properties = {row["key"]: row["value"] for row in bergy.sql("SHOW TBLPROPERTIES db.t")}
    assert marks(properties) == marks(snapshots(bergy)[-1]["summary"])
    assert marks(properties)["epoch"] == "2"


def test_standard_input_is_replayed_from_its_start(bergy):
    ingest(bergy, *ID, input=numbered(3))
    for other in (numbered(3, 9), numbered(2), numbered(2) + numbered(7, 9)):
        assert "does not start with the 3 records" in complaint(bergy, *ID, input=other)
    ingest(bergy, *ID, input=numbered(5))
    assert ids(bergy) == [0, 1, 2, 3, 4]


def test_a_log_that_was_rotated_meanwhile_is_finished_first(bergy, log):
    ingest(bergy, log, *ID)
    append(log, numbered(6, 7))
    old = log.rename(log.with_name("a.1"))
    log.write_text(numbered(7, 9))
    assert "--resume restart" in complaint(bergy, log, *ID, "--follow")
    ingest(bergy, old, *ID)
    ingest(bergy, log, *ID, "--resume", "restart")
    assert ingest(bergy, log, *ID) == []
    assert ids(bergy) == list(range(9))


def test_an_id_keeps_to_its_kind_of_source(bergy, log, tmp_path):
    ingest(bergy, log, *ID)
    (tmp_path / "in").mkdir()
    assert "choose another --id" in bergy.refuses("ingest", "db.t", tmp_path / "in", *ID)


def test_a_second_process_fences_off_the_first(bergy):
    with running(bergy, *ID, *AT_ONCE) as first:
        first.commit(numbered(2))
        assert ingest(bergy, *ID, input=numbered(2)) == []
        first.send(numbered(2, 4))
        assert "another process has taken stream s over" in first.ends(1)
    assert ids(bergy) == [0, 1]


def test_processes_that_race_for_one_id_ingest_each_record_once(bergy, log):
    log.write_text(numbered(200))
    with ExitStack() as stack:
        racers = [stack.enter_context(running(bergy, log, *ID, "--batch-rows", 10)) for _ in range(6)]
        codes = [racer.process.wait() for racer in racers]
        for racer, code in zip(racers, codes, strict=True):
            assert code == 0 or "stream s over" in racer.ends(1)
    assert 0 in codes
    assert ids(bergy) == list(range(200))


def test_the_position_outlives_its_snapshot(bergy, log):
    ingest(bergy, log, *ID)
    bergy.sql("""INSERT INTO db.t VALUES (-1); CALL system.rewrite_data_files('db.t');
                 CALL system.expire_snapshots('db.t', older_than => now() + INTERVAL 1 DAY)""")
    assert len(snapshots(bergy)) == 1
    append(log, numbered(6, 7))
    ingest(bergy, log, *ID)
    assert ids(bergy) == list(range(-1, 7))


@pytest.mark.parametrize("during", [False, True], ids=["before", "during"])
@pytest.mark.parametrize(
    ("resume", "expected"),
    [("replay", [0, 1, 2, 3, 4, 5, 6]), ("skip", [0, 1, 6]), ("restart", [0, 0, 1, 1, 2, 3, 4, 5, 6])],
)
def test_a_rollback_must_be_settled(bergy, log, during, resume, expected):
    with running(bergy, log, *ID, "--follow", "--batch-rows", 2, *AT_ONCE) as ingester:
        ingester.wait_for(6)
        if not during:
            ingester.stop()
        roll_back(bergy, ingester.commits[0])
        append(log, numbered(6, 7))
        if during:
            assert "as after a rollback" in ingester.ends(1)
    message = bergy.refuses("ingest", "db.t", log, *ID)
    assert "--resume replay" in message and "--resume skip" in message
    assert ids(bergy) == [0, 1]
    ingest(bergy, log, *ID, "--resume", resume)
    assert ingest(bergy, log, *ID) == []
    assert ids(bergy) == expected
    verify(bergy)


def test_a_rollback_of_another_writer_is_none_of_the_streams_business(bergy):
    with running(bergy, *ID, *AT_ONCE) as ingester:
        first = ingester.commit(numbered(1))
        bergy.sql("DELETE FROM db.t")
        roll_back(bergy, first)
        ingester.commit(numbered(1, 2))
        ingester.finish()
    assert ids(bergy) == [0, 1]


@pytest.mark.parametrize("key", [(), ("--key", "id")], ids=["append", "upsert"])
def test_eight_writers_at_once_all_succeed(bergy, key):
    """They also race to create the table, and compact and expire under each other."""
    with ExitStack() as stack:
        options = "--batch-rows", 5, "--keep-snapshots", 10, *key
        writers = [stack.enter_context(running(bergy, "--id", f"s{n}", *options)) for n in range(8)]
        for n, writer in enumerate(writers):
            writer.send(numbered(50) if key else numbered(50 * n, 50 * n + 50))
        for writer in writers:
            # On a slow machine, one may have to wait long for its turn.
            assert "warning" not in writer.finish().replace("warning: waiting", "").replace(
                "warning: stream", ""
            )
            assert each(writer.commits, "records") == [5] * 10
    assert ids(bergy) == list(range(50 if key else 400))
    verify(bergy)


def test_a_rollback_to_before_the_stream_is_not_hidden_by_later_commits(bergy, log):
    bergy.sql("CREATE TABLE db.t AS SELECT -2 AS id")
    (start,) = bergy.sql("FROM db.t.snapshots")
    ingest(bergy, log, *ID)
    roll_back(bergy, start)
    bergy.sql("""INSERT INTO db.t VALUES (-1);
                 CALL system.expire_snapshots('db.t', older_than => now() + INTERVAL 1 DAY)""")
    assert "as after a rollback" in complaint(bergy, log, *ID)


@pytest.mark.parametrize(
    ("name", "start", "rest"),
    [
        ("a.csv", "id\n1\n2", "00\n3\n"),
        ("a.csv", "id\r1\r2", "00\r3\r"),
        ("a.jsonl", '{"id": 1}\n{"id": 2', '00}\n{"id": 3}'),
    ],
)
def test_a_half_written_line_waits_for_the_next_run(bergy, tmp_path, name, start, rest):
    with (tmp_path / name).open("w") as log:
        print(start, end="", file=log, flush=True)
        assert "left for the next run" in bergy.run("ingest", "db.t", log.name, *ID).stderr
        assert ids(bergy) == [1]
        print(rest, end="", file=log, flush=True)
        assert "warning" not in bergy.run("ingest", "db.t", log.name, *ID).stderr
    assert ids(bergy) == [1, 3, 200]


def test_the_unended_line_of_a_closed_file_is_taken_with_a_warning(bergy, tmp_path):
    (tmp_path / "a.csv").write_text("id\n1\n2")
    assert "must not grow: " in bergy.run("ingest", "db.t", tmp_path / "a.csv", *ID).stderr
    assert ids(bergy) == [1, 2]


def test_a_half_written_first_line_waits_too(bergy, tmp_path):
    with (tmp_path / "a.csv").open("w") as log:
        for text in ("2", "00\n"):
            print(text, end="", file=log, flush=True)
            ingest(bergy, log.name, *ID, "--columns", "id")
    assert ids(bergy) == [200]


def test_the_last_line_of_an_open_json_array_is_whole(bergy, tmp_path):
    with (tmp_path / "a.json").open("w") as log:
        print('[{"id": 1},\n{"id": 2}]', end="", file=log, flush=True)
        assert "warning" not in bergy.run("ingest", "db.t", log.name, *ID).stderr
    assert ids(bergy) == [1, 2]


@pytest.mark.parametrize(
    ("name", "start", "rest"),
    [("a.csv", "id\n1\n2", "\n3\n"), ("a.jsonl", '{"id": 1}\n{"id": 2}', '\n{"id": 3}\n')],
)
def test_following_goes_on_after_a_last_line_without_a_line_break(bergy, tmp_path, name, start, rest):
    log = tmp_path / name
    log.write_text(start)
    ingest(bergy, log, *ID)
    with running(bergy, log, *ID, "--follow", *AT_ONCE) as ingester:
        time.sleep(0.5)  # So that it mostly meets the end before the file grows. It must work either way.
        append(log, rest)
        assert ingester.wait_for(1)["position"]["records"] == 3
        ingester.stop()
    ingest(bergy, log, *ID)
    assert ids(bergy) == [1, 2, 3]


@pytest.mark.parametrize(
    ("end", "name"), [("\r", "b"), ("\n", "b" * 2_500_000)], ids=["carriage returns", "a long line"]
)
def test_following_resumes_before_half_a_line_that_is_met_on_the_way(bergy, tmp_path, end, name):
    log = tmp_path / "a.csv"
    log.write_text(f"id,name{end}1,a{end}2,{name}{end}")
    ingest(bergy, log, *ID)
    append(log, "3,Zoé")
    with running(bergy, log, *ID, "--follow", *AT_ONCE) as ingester:
        time.sleep(0.5)  # So that it mostly meets the end before the file grows. It must work either way.
        append(log, f" Smith{end}4,d\n")
        ingester.wait_for(2)
        ingester.stop()
    assert ingest(bergy, log, *ID) == []
    assert bergy.column("SELECT name FROM db.t WHERE id > 2 ORDER BY id") == ["Zoé Smith", "d"]


def test_following_resumes_while_the_file_ends_within_a_character(bergy, tmp_path):
    log = tmp_path / "a.csv"
    log.write_text("id,name\n1,a\n")
    ingest(bergy, log, *ID)
    with log.open("ab", buffering=0) as writer:
        writer.write(b"2,b\n3,Jos\xc3")
        with running(bergy, log, *ID, "--follow", *AT_ONCE) as ingester:
            ingester.wait_for(1)
            writer.write(b"\xa9\n")
            ingester.wait_for(2)
            ingester.stop()
    assert bergy.column("SELECT name FROM db.t ORDER BY id") == ["a", "b", "José"]
