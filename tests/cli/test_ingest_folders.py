"""A folder that files land in."""

import os

import pytest
from cli.streams import AT_ONCE, append, complaint, each, ids, ingest, numbered, roll_back, running
from cli.table_files import make_old, verify

ID = ("--id", "s")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def test_files_of_any_depth_and_format_are_read_once(bergy, folder):
    (folder / "day/1").mkdir(parents=True)
    (folder / "a.jsonl").write_text(numbered(2))
    (folder / "day/1/b.csv").write_text("id\n2\n")
    (folder / "header.csv").write_text("id\n")
    (folder / "empty.jsonl").touch()
    (folder / os.fsdecode(b"\xff.jsonl")).write_text(numbered(3, 4))
    bergy.sql("CREATE TABLE db.source AS SELECT 4 AS id")
    bergy.run("scan", "db.source", "-o", folder / "day/c.parquet")
    assert each(ingest(bergy, folder, *ID), "records") == [5]
    assert ingest(bergy, f"{folder}/", *ID) == []
    assert ingest(bergy, folder.rename(folder.with_name("moved")), *ID) == []
    assert ids(bergy) == [0, 1, 2, 3, 4]
    verify(bergy)


def test_the_oldest_file_comes_first(bergy, folder):
    for name, days in (("a", 2), ("b", 1), ("c", 3)):
        (folder / f"{name}.csv").write_text(f"id,name\n1,{name}\n")
        make_old(folder / f"{name}.csv", days=days)
    ingest(bergy, folder, "--key", "id")
    assert bergy.column("SELECT name FROM db.t") == ["b"]


def test_a_late_file_with_an_old_date_is_not_missed(bergy, folder):
    (folder / "b.jsonl").write_text(numbered(1))
    ingest(bergy, folder, *ID)
    (folder / "a.jsonl").write_text(numbered(1, 2))
    make_old(folder / "a.jsonl")
    ingest(bergy, folder, *ID)
    assert ids(bergy) == [0, 1]


def test_temporary_names_wait_for_their_real_ones(bergy, folder):
    (folder / "_staging").mkdir()
    names = [".a", "_b", "c.tmp", "d.part", "e.partial", "f.crdownload", "_staging/g"]
    for n, name in enumerate(names):
        (folder / name).write_text(numbered(n, n + 1))
    assert ingest(bergy, folder) == []
    with running(bergy, folder, "--follow", *ID, *AT_ONCE) as ingester:
        for n, name in enumerate(names):
            (folder / name).rename(folder / f"{n}.jsonl")
        ingester.wait_for(len(names))
        ingester.stop()
    assert ids(bergy) == list(range(len(names)))


def test_a_file_that_is_being_written_waits(bergy, folder):
    with running(bergy, folder, "--follow", *ID, *AT_ONCE) as ingester:
        with (folder / "a.csv").open("w") as slow:
            slow.write("id\n1")
            slow.flush()
            (folder / "b.csv").write_text("id\n2\n")
            ingester.wait_for(1)
            assert ids(bergy) == [2]
            assert "a.csv is still being written" in bergy.run("ingest", "db.other", folder).stderr
            slow.write("00\n")
        ingester.wait_for(2)
        ingester.stop()
    assert ids(bergy) == [2, 100]


def test_a_file_that_grows_gives_its_new_records(bergy, folder):
    (folder / "a.csv").write_text("id\n0\n")
    with running(bergy, folder, "--follow", *ID, *AT_ONCE) as ingester:
        ingester.wait_for(1)
        append(folder / "a.csv", "1\n")
        ingester.wait_for(2)
        ingester.stop()
    make_old(folder / "a.csv")
    assert ingest(bergy, folder, *ID) == []
    append(folder / "a.csv", "2\n")
    ingest(bergy, folder, *ID)
    assert ids(bergy) == [0, 1, 2]


def test_another_file_under_an_old_name_is_new(bergy, folder):
    (folder / "a.jsonl").write_text(numbered(2))
    ingest(bergy, folder, *ID)
    (folder / "a.jsonl").write_text(numbered(2, 5))
    assert "counts as new" in bergy.run("ingest", "db.t", folder, *ID).stderr
    assert ids(bergy) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("changed", [numbered(2), numbered(1) + numbered(7, 10)], ids=["cut", "edited"])
def test_a_changed_file_stops_the_run(bergy, folder, changed):
    (folder / "a.jsonl").write_text(numbered(3))
    ingest(bergy, folder, *ID)
    (folder / "a.jsonl").write_text(changed)
    assert "a.jsonl: it was changed after 3 records" in complaint(bergy, folder, *ID)
    assert ids(bergy) == [0, 1, 2]


def test_the_list_of_files_does_not_outgrow_the_folder(bergy, folder):
    entries = []
    for n in range(4):
        (folder / f"{n}.jsonl").write_text(numbered(n, n + 1))
        ingest(bergy, folder, *ID)
        (folder / f"{n}.jsonl").unlink()
        properties = {row["key"]: row["value"] for row in bergy.sql("SHOW TBLPROPERTIES db.t")}
        entries.append(len(properties["bergy.stream.s.files"].split()))
    assert entries == entries[:1] * 4
    assert ids(bergy) == [0, 1, 2, 3]


def test_a_file_is_finished_after_its_bad_record_is_mended(bergy, folder):
    (folder / "a.jsonl").write_text(numbered(2) + "oops\n" + numbered(3, 4))
    assert "a.jsonl, line 3" in complaint(bergy, folder, *ID)
    (folder / "a.jsonl").write_text(numbered(4))
    (folder / "older.jsonl").write_text(numbered(4, 5))
    make_old(folder / "older.jsonl")
    ingest(bergy, folder, *ID)
    assert ids(bergy) == [0, 1, 2, 3, 4]


def test_a_file_that_leaves_half_read_is_named(bergy, folder):
    (folder / "a.jsonl").write_text(numbered(2) + "oops\n")
    complaint(bergy, folder, *ID)
    (folder / "a.jsonl").unlink()
    assert "after only 2 records" in bergy.run("ingest", "db.t", folder, *ID).stderr


def test_a_file_that_cannot_be_read_stops_the_run_despite_rejects(bergy, folder, tmp_path):
    (folder / "a.jsonl").write_text(numbered(2))
    make_old(folder / "a.jsonl")
    (folder / "b.parquet").write_bytes(b"PAR1" + bytes(100))
    assert "b.parquet" in complaint(bergy, folder, *ID, "--rejects", tmp_path / "bad")
    assert ids(bergy) == [0, 1]


@pytest.mark.parametrize("kept", [1, 2, 3], ids=["in the first", "in the second", "between two"])
@pytest.mark.parametrize("resume", ["replay", "skip"])
def test_a_folder_is_resumed_after_a_rollback(bergy, folder, resume, kept):
    for n in range(3):
        (folder / f"{n}.jsonl").write_text(numbered(3 * n, 3 * n + 3))
        make_old(folder / f"{n}.jsonl", days=9 - n)
    roll_back(bergy, ingest(bergy, folder, *ID, "--batch-rows", 2)[kept - 1])
    (folder / "new.jsonl").write_text(numbered(9, 10))
    assert "--resume replay" in complaint(bergy, folder, *ID)
    ingest(bergy, folder, *ID, "--resume", resume)
    assert ingest(bergy, folder, *ID) == []
    assert ids(bergy) == [*range(9 if resume == "replay" else 2 * kept), 9]


def test_a_renamed_file_is_not_read_again(bergy, folder):
    (folder / "a.log").write_text(numbered(2))
    ingest(bergy, folder, *ID)
    (folder / "a.log").rename(folder / "a.log.1")
    (folder / "a.log").write_text(numbered(2, 4))
    ingest(bergy, folder, *ID)
    assert ids(bergy) == [0, 1, 2, 3]


def test_a_name_is_free_once_a_commit_has_seen_its_file_gone(bergy, folder):
    (folder / "a.jsonl").write_text(numbered(2))
    ingest(bergy, folder, *ID)
    (folder / "b.jsonl").write_text(numbered(2, 3))
    (folder / "a.jsonl").unlink()
    ingest(bergy, folder, *ID)
    (folder / "a.jsonl").write_text(numbered(1) + numbered(3, 4))
    ingest(bergy, folder, *ID)
    assert ids(bergy) == [0, 0, 1, 2, 3]


def test_a_folder_that_holds_the_table_is_refused(bergy, tmp_path):
    bergy.sql("CREATE TABLE db.t AS FROM range(2)")
    assert "holds an Iceberg table" in bergy.refuses("ingest", "db.t", tmp_path, *ID)


def test_a_refused_replay_leaves_skip_open(bergy, folder):
    (folder / "a.jsonl").write_text(numbered(2))
    (first,) = ingest(bergy, folder, *ID)
    append(folder / "a.jsonl", numbered(2, 4))
    ingest(bergy, folder, *ID)
    roll_back(bergy, first)
    assert "cannot be replayed" in bergy.refuses("ingest", "db.t", folder, *ID, "--resume", "replay")
    ingest(bergy, folder, *ID, "--resume", "skip")
    assert ids(bergy) == [0, 1]


def test_a_replay_does_not_trust_the_files_of_another_history(bergy, folder):
    (folder / "a.jsonl").write_text(numbered(2))
    (first,) = ingest(bergy, folder, *ID)
    (folder / "b.jsonl").write_text(numbered(2, 4))
    make_old(folder / "b.jsonl")
    ingest(bergy, folder, *ID, "--resume", "restart")
    roll_back(bergy, first)
    assert "cannot be replayed" in bergy.refuses("ingest", "db.t", folder, *ID, "--resume", "replay")


def test_a_replacement_of_the_same_size_and_date_is_noticed(bergy, folder):
    for n in range(2):
        (folder / "a.jsonl").write_text(numbered(n, n + 1))
        os.utime(folder / "a.jsonl", (1e9, 1e9))
        ingest(bergy, folder, *ID)
    assert ids(bergy) == [0, 1]
