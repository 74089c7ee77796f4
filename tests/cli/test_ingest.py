"""A stream from a pipe or a file: its formats, batches, signals, memory and usage."""

import fcntl
import gzip
import os
import signal
import termios
import time

import pyarrow as pa
import pytest
from cli.streams import (
    AT_ONCE,
    append,
    columns,
    complaint,
    contents,
    each,
    ids,
    ingest,
    jsonl,
    numbered,
    read_jsonl,
    running,
    wait_until,
)
from cli.table_files import data_files, snapshot_ids, verify
from pyarrow import feather, parquet

ROWS = [{"id": n, "name": f"é{n}"} for n in range(5)]
CSV = "id,name\n" + "".join(f"{n},é{n}\n" for n in range(5))
TEXTS = {
    "a.jsonl": jsonl(ROWS).encode(),
    "a.jsonl.gz": gzip.compress(jsonl(ROWS).encode()),
    "a.json": ("[\n" + ",".join(jsonl(ROWS).splitlines(keepends=True)) + "]").encode(),
    "a.csv": CSV.encode(),
    "a.tsv": CSV.replace(",", "\t").encode(),
    "excel.csv": CSV.replace(",", ";").replace("\n", "\r\n").encode("utf-16"),
}


def write_sample(bergy, path):
    table = pa.Table.from_pylist(ROWS)
    if path.name in TEXTS:
        path.write_bytes(TEXTS[path.name])
    elif path.suffix == ".arrow":
        feather.write_feather(table, path)
    elif path.suffix == ".parquet":
        parquet.write_table(table, path, row_group_size=3)
    else:
        bergy.sql(f"""CREATE TABLE db.source TBLPROPERTIES ('write.format.default' = '{path.suffix[1:]}')
                      AS SELECT id, 'é' || id AS name FROM range(5)""")
        (written,) = data_files(bergy, "db.source")
        path.write_bytes(written.read_bytes())


def is_drained(pipe):
    return not any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))


@pytest.mark.parametrize("name", [*TEXTS, "a.parquet", "a.arrow", "a.orc", "a.avro"])
def test_a_file_of_any_format_is_resumed_where_it_was_left(bergy, tmp_path, name):
    write_sample(bergy, tmp_path / name)
    commits = ingest(bergy, tmp_path / name, "--id", "s", "--batch-rows", 2)
    assert each(commits, "records") == [2, 2, 1]
    assert ingest(bergy, tmp_path / name, "--id", "s") == []
    bergy.run("rollback", "db.t", "--to", commits[0]["snapshot_id"])
    assert each(ingest(bergy, tmp_path / name, "--id", "s", "--resume", "replay"), "records") == [3]
    assert bergy.sql("FROM db.t ORDER BY id") == ROWS


def test_each_commit_is_reported(bergy, tmp_path):
    (tmp_path / "a.jsonl").write_text(numbered(25))
    commits = ingest(bergy, tmp_path / "a.jsonl", "--batch-rows", 10)
    assert each(commits, "snapshot_id") == snapshot_ids(bergy)
    assert each(commits, "records") == each(commits, "rows_added") == [10, 10, 5]
    assert each(commits, "rows_removed") == each(commits, "rejected") == [0, 0, 0]
    assert each(each(commits, "position"), "records") == [10, 20, 25]
    assert [behind > 0 for behind in each(commits, "bytes_behind")] == [True, True, False]
    assert all(commit.keys() >= {"records_per_second", "commit_ms", "lag_ms"} for commit in commits)
    verify(bergy)


def test_the_first_batch_makes_the_table(bergy):
    events = jsonl({"ts": f"2024-01-0{day}T10:00:00Z", "price": day} for day in (1, 2))
    options = "--partition-by", "day(ts)", "--type", "price=decimal(9,2)", "--property", "format-version=3"
    done = bergy.run("ingest", "db.t", *options, input=events)
    assert (done.stdout, done.stderr) == ("", "ingested 2 records into db.t in 1 commit\n")
    assert bergy.column("SELECT price::STRING FROM db.t ORDER BY 1") == ["1.00", "2.00"]
    assert bergy.column("SELECT _row_id FROM db.t ORDER BY 1") == [0, 1]
    assert bergy.value("SELECT count(*) FROM db.t.partitions") == 2


def test_an_empty_stream_makes_nothing(bergy):
    assert ingest(bergy, input="\n\n") == []
    assert bergy.rows("ls") == []


def test_the_last_line_needs_no_end(bergy):
    ingest(bergy, "-", input='{"id": 0}\r\n\r\n{"id": 1}')
    assert ids(bergy) == [0, 1]


def test_a_lone_record_is_committed_after_the_interval(bergy):
    with running(bergy, "--interval", "100ms") as ingester:
        assert ingester.commit(numbered(1))["lag_ms"] >= 100
        ingester.commit(numbered(1, 2))
        assert ids(bergy) == [0, 1]
        assert ingester.finish() == "ingested 2 records into db.t in 2 commits\n"


def test_a_full_batch_does_not_wait_for_the_interval(bergy):
    with running(bergy, "--interval", "1h", "--batch-rows", 3) as ingester:
        ingester.send(numbered(7))
        ingester.wait_for(6)
        assert ids(bergy) == list(range(6))
        ingester.finish()
    assert each(ingester.commits, "records") == [3, 3, 1]


def test_csv_in_a_pipe_is_committed_as_it_comes(bergy):
    with running(bergy, "--input-format", "csv", *AT_ONCE) as ingester:
        ingester.send('id,name\n1,a\n2,"two\n')
        ingester.wait_for(1)
        ingester.send('lines"\n')
        ingester.wait_for(2)
        ingester.finish()
    assert columns(bergy) == {"id": "bigint", "name": "string"}
    assert contents(bergy) == [(1, "a"), (2, "two\nlines")]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_commits_what_was_read(bergy, how):
    with running(bergy, "--interval", "1h") as ingester:
        ingester.send(numbered(100))
        wait_until(lambda: is_drained(ingester.process.stdin))
        assert ingester.stop(how) == "ingested 100 records into db.t in 1 commit\n"
    assert ids(bergy) == list(range(100))


def test_a_signal_in_a_large_file_leaves_its_position(bergy, tmp_path):
    source = tmp_path / "a.jsonl"
    source.write_text(numbered(300_000))
    with running(bergy, source, "--id", "s", "--batch-rows", 10) as ingester:
        ingester.wait_until(ingester.records)
        ingester.stop()
    assert sum(each(ingest(bergy, source, "--id", "s"), "records")) == 300_000 - ingester.records()
    assert bergy.sql("SELECT count(*) AS n, count(DISTINCT id) AS ids FROM db.t") == [
        {"n": 300_000, "ids": 300_000}
    ]


def test_a_slow_table_pushes_back(bergy):
    """A commit a record is slow. The pipe is filled as fast as it is read, for twenty commits."""
    block = b'{"id": 1234567}\n' * 256
    sent = 0
    with running(bergy, "--batch-rows", 1) as ingester:
        pipe = ingester.process.stdin.fileno()
        os.set_blocking(pipe, False)
        while ingester.records() < 20:
            try:
                sent += os.write(pipe, block)
            except BlockingIOError:
                time.sleep(0.001)
    assert sent < 5_000_000


def test_a_followed_file_is_read_by_whole_lines(bergy, tmp_path):
    log = tmp_path / "a.log"
    log.write_text('{"id": 0}\n{"id": 1')
    with running(bergy, log, "--follow", *AT_ONCE) as ingester:
        ingester.wait_for(1)
        append(log, '2}\n{"i')
        ingester.wait_for(2)
        ingester.stop()
    assert ids(bergy) == [0, 12]


@pytest.mark.parametrize(("name", "text"), [("a.log", '{{"id": {}}}\n'), ("a.csv", "id,name\n{},x\n")])
def test_a_followed_file_is_rotated_and_truncated(bergy, tmp_path, name, text):
    log = tmp_path / name
    log.write_text(text.format(0))
    with running(bergy, log, "--follow", "--id", "s", *AT_ONCE) as ingester:
        ingester.wait_for(1)
        old = log.rename(tmp_path / "old")
        log.touch()
        append(old, text.format(1).splitlines(keepends=True)[-1])
        append(log, text.format(2))
        ingester.wait_for(3)
        log.write_text(text.format(300))
        ingester.wait_for(4)
        assert f"{log} was truncated" in ingester.stop()
    append(log, text.format(400).splitlines(keepends=True)[-1])
    ingest(bergy, log, "--id", "s")
    assert ids(bergy) == [0, 1, 2, 300, 400]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("last", ["12,x", "1", "12,José", '12,"a', '12,"a\n', '12,"a\n13,b\n14,c'])
def test_a_line_of_csv_that_a_truncation_cuts_is_a_bad_record(bergy, tmp_path, encoding, last):
    log, rejects = tmp_path / "a.csv", tmp_path / "bad.jsonl"
    with log.open("ab", buffering=0) as writer:
        writer.write(f"id,name\n0,x\n1,x\n{last}".encode(encoding))
        with running(bergy, log, "--follow", "--id", "s", "--rejects", rejects, *AT_ONCE) as ingester:
            ingester.wait_for(2)
            writer.truncate(0)
            writer.write("id,name\n300,x\n".encode(encoding))
            ingester.wait_for(4)
            ingester.stop()
    [bad] = read_jsonl(rejects)
    assert bad["record"] == last and "line 4 was cut" in bad["reason"]
    assert ingest(bergy, log, "--id", "s") == []
    assert ids(bergy) == [0, 1, 300]


def test_a_cut_line_stops_a_run_without_rejects_after_the_lines_before_it(bergy, tmp_path):
    log = tmp_path / "a.csv"
    with log.open("ab", buffering=0) as writer:
        writer.write(b"id\n0\n1\n12")
        with running(bergy, log, "--follow", *AT_ONCE) as ingester:
            ingester.wait_for(2)
            writer.truncate(0)
            assert "line 4 was cut before its end: '12'" in ingester.ends(1)
    assert ids(bergy) == [0, 1]


@pytest.mark.parametrize("last", ["x", "José"])
@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_closed_file_needs_no_last_line_break_when_it_is_replaced(bergy, tmp_path, last, is_renamed):
    log = tmp_path / "a.csv"
    log.write_text(f"id,name\n0,x\n1,{last}")
    with running(bergy, log, "--follow", *AT_ONCE) as ingester:
        ingester.wait_for(1)
        time.sleep(0.3)  # For it to see that the file is closed.
        if is_renamed:
            log.rename(tmp_path / "old")
        with log.open("w") as writer:
            print("name,id\ny,2", file=writer, flush=True)
            ingester.wait_for(3)
        ingester.stop()
    assert contents(bergy) == [(0, "x"), (1, last), (2, "y")]


def test_half_a_line_in_a_rotated_file_that_stays_open_is_no_row(bergy, tmp_path):
    log = tmp_path / "a.csv"
    with log.open("ab", buffering=0) as writer:
        writer.write(b"id\n1\n12")
        with running(bergy, log, "--follow", "--rejects", tmp_path / "bad", *AT_ONCE) as ingester:
            ingester.wait_for(1)
            log.rename(tmp_path / "old")
            log.write_text("id\n3\n")
            ingester.wait_for(3)
            ingester.stop()
    assert each(read_jsonl(tmp_path / "bad"), "record") == ["12"]
    assert ids(bergy) == [1, 3]


def test_a_row_that_starts_a_truncated_log_is_not_taken_for_its_header(bergy, tmp_path):
    log = tmp_path / "a.csv"
    log.write_text("user,act\nann,login\n")
    with running(bergy, log, "--follow", "--evolve", *AT_ONCE) as ingester:
        ingester.wait_for(1)
        log.write_text("bob,logout\ncy,login\n")
        assert "starts with 'bob,logout', which is not like the header" in ingester.ends(1)
    assert contents(bergy) == [("ann", "login")]


def test_a_long_line_of_a_followed_file_does_not_wait_for_more(bergy, tmp_path):
    log = tmp_path / "a.csv"
    log.write_text(f"id,name\n0,a\n1,{'x' * 2_500_000}\n2,b\n")
    with running(bergy, log, "--follow", *AT_ONCE) as ingester:
        ingester.wait_for(3)
        ingester.stop()
    assert ids(bergy) == [0, 1, 2]


def test_a_writer_that_does_not_append_leaves_a_hole_after_a_truncation(bergy, tmp_path):
    log = tmp_path / "a.log"
    with log.open("w", buffering=1) as writer, running(bergy, log, "--follow", *AT_ONCE) as ingester:
        writer.write(numbered(2))
        ingester.wait_for(2)
        os.truncate(log, 0)
        writer.write(numbered(2, 4))
        ingester.wait_for(4)
        ingester.stop()
    assert ids(bergy) == [0, 1, 2, 3]


def test_a_stream_goes_to_a_branch(bergy):
    bergy.sql("CREATE TABLE db.t AS FROM range(1); ALTER TABLE db.t CREATE BRANCH b")
    for count in (2, 3):
        bergy.run("ingest", "db.t.branch_b", "--id", "s", "--key", "id", input=numbered(count))
    assert (ids(bergy), ids(bergy, "db.t.branch_b")) == ([0], [0, 1, 2])
    bergy.sql("CALL system.fast_forward('db.t', 'main', 'b')")
    assert each(ingest(bergy, "--id", "s", input=numbered(4)), "records") == [1]
    assert ids(bergy) == [0, 1, 2, 3]


@pytest.mark.memory
@pytest.mark.parametrize("more", [(), ("--key", "id")])
def test_a_large_stream_stays_within_the_memory_limit(bergy, tmp_path, more):
    source = tmp_path / "large.jsonl"
    bergy.sql("""CREATE TABLE db.source AS
                 SELECT id * 7919 % 300000 AS id, repeat(md5(id::STRING), 12) AS s FROM range(400000)""")
    bergy.run("scan", "db.source", "-o", source)
    done, peak = bergy.measure("--memory-limit", "150MB", "ingest", "db.t", source, *more)
    source.unlink()
    assert done.returncode == 0, done.stderr
    assert peak < 150_000_000
    assert bergy.value("SELECT count(*) FROM db.t") == (300_000 if more else 400_000)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--interval 5", 2, "--interval"),
        ("--batch-rows 0", 2, "--batch-rows"),
        ("--keep-snapshots 0", 2, "--keep-snapshots"),
        ("--keep-snapshots 1 --no-upkeep", 2, "--keep-snapshots excludes --no-upkeep"),
        ("--resume skip", 2, "--resume requires --id"),
        ("--id s --resume on", 2, "replay,restart,skip"),
        ("--id a/b", 1, "a stream's id has 1 to 100 letters"),
        ("--equality-deletes", 1, "--equality-deletes needs --key or --debezium"),
        ("--key id --equality-deletes", 1, "equality deletes need 'format-version'='2' or later"),
        ("--id s --key nope", 1, "no column nope"),
        ("--debezium --key id --input-format csv", 1, "--debezium reads JSON"),
        ("--kafka a=b", 1, "are for a kafka:// source"),
        ("--partition-by id", 1, "db.t exists and is partitioned by"),
        ("--rejects missing/bad.jsonl", 1, "cannot create missing/bad.jsonl"),
        ("a.jsonl --rejects ./a.jsonl", 1, "the rejects cannot go to the source itself"),
        (". --rejects bad.jsonl", 1, "the rejects would be ingested"),
        ("missing.jsonl --id s", 1, "missing.jsonl: No such file"),
        ("a.parquet --follow", 1, "--follow needs CSV or JSON"),
    ],
)
def test_wrong_usage_is_refused(bergy, tmp_path, options, code, message):
    bergy.sql("CREATE TABLE db.t (id INT) TBLPROPERTIES ('format-version' = '1')")
    folder = tmp_path / "work"
    folder.mkdir()
    write_sample(bergy, folder / "a.jsonl")
    write_sample(bergy, folder / "a.parquet")
    assert message in bergy.refuses("ingest", "db.t", *options.split(), code=code, input="", cwd=folder)


def test_a_file_that_is_cut_short_stops_the_run_despite_rejects(bergy, tmp_path):
    source = tmp_path / "a.jsonl.gz"
    source.write_bytes(gzip.compress(numbered(1000).encode())[:-100])
    assert str(source) in complaint(bergy, source, "--rejects", tmp_path / "bad")
