"""Records that are bad, or have new fields."""

import pyarrow as pa
import pytest
from cli.streams import (
    AT_ONCE,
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
)
from cli.table_files import snapshots, verify
from pyarrow import parquet

BAD = {
    '{"id": 1': "malformed JSON",
    '{"id": 1}{"id": 2}': "malformed JSON",
    "null": "must be a JSON object",
    '[{"id": 1}]': "must be a JSON object",
    '{"id": 1, "id": 2}': "given twice",
    '{"id": "x"}': "not a valid int",
    '{"id": 1.5}': "would be rounded",
    '{"id": 5000000000}': "5000000000",
    "{}": "required",
    '{"id": 1, "new": 2}': "new",
}


@pytest.fixture
def rejects(bergy, tmp_path):
    bergy.sql("CREATE TABLE db.t (id INT NOT NULL)")
    return tmp_path / "bad.jsonl"


def test_a_bad_record_stops_the_run_until_it_is_set_aside(bergy, rejects):
    text = numbered(5) + '\n{"id": "x"}\n' + numbered(5, 9)
    for _ in range(2):
        message = complaint(bergy, "--id", "s", "--batch-rows", 3, input=text)
        assert "standard input, line 7: column id: 'x' is not a valid int" in message
        assert "--rejects FILE would set it aside" in message
        assert ids(bergy) == [0, 1, 2, 3, 4]
    ingest(bergy, "--id", "s", "--rejects", rejects, input=text)
    assert ids(bergy) == list(range(9))
    (rejected,) = read_jsonl(rejects)
    assert rejected.pop("reason").startswith("column id: 'x' is not a valid int")
    assert rejected == {"position": "standard input, line 7", "record": '{"id": "x"}'}


def test_a_bad_record_stops_a_run_whose_source_is_still_open(bergy, rejects):
    with running(bergy, *AT_ONCE) as ingester:
        ingester.send(numbered(1) + "oops\n")
        assert "line 2" in ingester.ends(1)
    assert ids(bergy) == [0]


def test_every_record_is_in_the_table_or_the_rejects(bergy, rejects):
    text = "".join(numbered(n, n + 1) + bad + "\n" for n, bad in enumerate(BAD))
    commits = ingest(bergy, "--rejects", rejects, "--batch-rows", 10, input=text)
    assert each(commits, "rejected") == each(commits, "rows_added") == [5, 5]
    assert ids(bergy) == list(range(10))
    rejected = read_jsonl(rejects)
    assert each(rejected, "record") == list(BAD)
    assert each(rejected, "position") == [f"standard input, line {n}" for n in range(2, 21, 2)]
    assert all(BAD[entry["record"]] in entry["reason"] for entry in rejected)
    verify(bergy)


def test_a_record_that_is_not_text_is_kept_as_hex(bergy, rejects, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(b'{"id": 0}\n{"id": "\xff"}\n{"id": 1}\n')
    ingest(bergy, tmp_path / "a.jsonl", "--rejects", rejects)
    assert [bytes.fromhex(text) for text in each(read_jsonl(rejects), "record_hex")] == [b'{"id": "\xff"}']
    assert ids(bergy) == [0, 1]


def test_bad_rows_of_csv_and_parquet_are_set_aside(bergy, rejects, tmp_path):
    (tmp_path / "a.csv").write_text('id\n0\n1,2\n"x\ny"\n1\n')
    parquet.write_table(pa.table({"id": [2, None, 3]}), tmp_path / "a.parquet")
    for name in ("a.csv", "a.parquet"):
        ingest(bergy, name, "--rejects", rejects, cwd=tmp_path)
    assert [(entry["position"], entry["record"]) for entry in read_jsonl(rejects)] == [
        ("a.csv, line 3", "1,2"),
        ("a.csv, line 4", '"x\ny"'),
        ("a.parquet, row 2", '{"id":null}'),
    ]
    assert ids(bergy) == [0, 1, 2, 3]


def test_a_batch_of_only_bad_records_moves_the_position(bergy, rejects):
    rejects.write_text('{"cut by a crash')
    for _ in range(2):
        ingest(bergy, "--id", "s", "--rejects", rejects, input="oops\n")
    cut, whole = rejects.read_text().splitlines()
    assert cut == '{"cut by a crash' and whole.endswith('"record":"oops"}')


def test_nothing_is_committed_if_the_rejects_cannot_be_written(bergy, rejects):
    message = complaint(bergy, "--id", "s", "--rejects", "/dev/full", input=numbered(1) + "oops\n")
    assert "No space left" in message
    assert ids(bergy) == []


def test_a_new_field_needs_evolve(bergy, rejects):
    text = jsonl([{"id": 0}, {"id": 1, "name": "a"}])
    assert "--evolve" in complaint(bergy, "--id", "s", input=text)
    ingest(bergy, "--id", "s", "--evolve", input=text)
    assert contents(bergy) == [(0, None), (1, "a")]
    assert each(snapshots(bergy), "schema-id") == [0, 1]


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_evolve_adds_fields_at_any_depth_and_widens(bergy, rejects, batch_rows):
    records = [
        {"id": 0, "late": None, "never": None},
        {"id": 1, "user": {"name": "a"}},
        {"id": 5_000_000_000, "late": True, "user": {"age": 3}, "price": 1},
    ]
    ingest(bergy, "--evolve", "--type", "price=double", "--batch-rows", batch_rows, input=jsonl(records))
    assert columns(bergy) == {
        "id": "bigint",
        "late": "boolean",
        "user": "struct<name:string,age:bigint>",
        "price": "double",
    }
    assert bergy.sql("SELECT late, user FROM db.t ORDER BY id") == [
        {"late": None, "user": None},
        {"late": None, "user": {"name": "a", "age": None}},
        {"late": True, "user": {"name": None, "age": 3}},
    ]
    verify(bergy)


def test_a_column_that_another_writer_adds_is_used_at_once(bergy, rejects):
    with running(bergy, *AT_ONCE) as ingester:
        ingester.commit(numbered(1))
        bergy.sql("ALTER TABLE db.t ADD COLUMN name STRING")
        ingester.commit(jsonl([{"id": 1, "NAME": "a"}]))
        ingester.finish()
    assert contents(bergy) == [(0, None), (1, "a")]


def test_a_first_line_in_brackets_is_one_bad_record(bergy, rejects):
    ingest(bergy, "--rejects", rejects, input="[INFO] started\n" + numbered(2))
    assert each(read_jsonl(rejects), "record") == ["[INFO] started"]
    assert ids(bergy) == [0, 1]


def test_a_log_may_start_with_a_banner(bergy, tmp_path):
    (tmp_path / "a.log").write_text("started\n" + numbered(2))
    ingest(bergy, tmp_path / "a.log", "--rejects", tmp_path / "bad")
    assert ids(bergy) == [0, 1]


def test_a_field_that_cannot_be_a_column_is_one_bad_record(bergy, rejects):
    ingest(
        bergy, "--evolve", "--rejects", rejects, input=jsonl([{"id": 0}, {"id": 1, "": 1}, {"id": 2, "n": 2}])
    )
    assert each(read_jsonl(rejects), "position") == ["standard input, line 2"]
    assert contents(bergy) == [(0, None), (2, 2)]


def test_a_bad_record_adds_no_column(bergy, rejects):
    ingest(bergy, "--evolve", "--rejects", rejects, input=jsonl([{"id": "x", "junk": 1}, {"id": 1, "n": 1}]))
    assert list(columns(bergy)) == ["id", "n"]


def test_records_without_values_do_not_vanish_before_the_table_exists(bergy, tmp_path):
    (tmp_path / "bad").touch()
    records = jsonl([{}, {"id": None}, {"id": 1}])
    ingest(bergy, "--evolve", "--batch-rows", 1, "--rejects", tmp_path / "bad", input=records)
    assert len(ids(bergy)) + len(read_jsonl(tmp_path / "bad")) == 3


def test_the_rejects_cannot_be_standard_input(bergy, rejects):
    rejects.write_text("oops\n")
    with rejects.open() as source:
        assert "the source itself" in complaint(bergy, "--rejects", rejects, stdin=source)


def test_a_view_in_the_tables_place_rejects_nothing(bergy, tmp_path):
    bergy.sql("CREATE NAMESPACE db; CREATE VIEW db.t AS SELECT 1 AS id")
    assert "db.t" in complaint(bergy, "--rejects", tmp_path / "bad", input=numbered(2))
    assert read_jsonl(tmp_path / "bad") == []
