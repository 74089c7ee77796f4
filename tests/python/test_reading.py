from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import bergy

OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
VALUES = {
    "boolean": True,
    "int": -(2**31),
    "long": 2**63 - 1,
    "float": 0.5,
    "double": float("-inf"),
    "decimal(38, 10)": Decimal("-1234567890123456789012345678.0123456789"),
    "date": date(1, 1, 1),
    "time": time(23, 59, 59, 999_999),
    "timestamp": datetime(1969, 12, 31, 23, 59, 59, 1),
    "timestamptz": datetime(9999, 12, 31, tzinfo=UTC),
    "string": "\0 🧊",
    "uuid": UUID(int=7),
    "fixed[16]": b"\xff" * 16,
    "binary": b"",
    "list<struct<a: int, b: list<string>>>": [None, {"a": 1, "b": ["x", None]}],
    "map<string, date>": [("k", None), ("", date(2024, 2, 29))],
}


@pytest.fixture
def table(catalog):
    table = catalog.create_table("db.t", "id: long, part: int, name: string", partition_spec="part")
    for part in range(3):
        ids = range(10 * part, 10 * part + 10)
        table.append(pa.table({"id": ids, "part": [part] * 10, "name": [f"n{each}" for each in ids]}))
    return table


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
def test_every_type_comes_back(catalog, file_format):
    table = catalog.create_table(
        "db.t", {kind: kind for kind in VALUES}, properties={"write.format.default": file_format}
    )
    rows = [VALUES, dict.fromkeys(VALUES)]
    schema = table.schema().as_arrow()
    # Long enough for slices of the caller's arrays to reach the file's writer.
    frame = pa.Table.from_pylist(rows * 5000, schema).slice(3)
    table.append(frame)
    assert table.scan().to_arrow() == frame
    assert table.scan(limit=3).to_pylist() == [*rows[1:], *rows]
    assert table.verify()


def test_each_library_takes_a_scan(table):
    scan = table.scan("id < 2", ["name", "id"])
    expected = {"name": ["n0", "n1"], "id": [0, 1]}
    assert scan.to_arrow().to_pydict() == pa.table(scan).to_pydict() == expected
    assert scan.to_arrow_batch_reader().read_all().to_pydict() == expected
    assert scan.to_pandas().to_dict("list") == expected
    assert (
        scan.to_polars().to_dict(as_series=False) == pl.DataFrame(scan).to_dict(as_series=False) == expected
    )
    database = scan.to_duckdb("few", duckdb.connect(config=OFFLINE))
    for _ in range(2):
        assert database.sql("SELECT count(*) FROM few a JOIN few b USING (id)").fetchall() == [(2,)]
    assert database.from_arrow(table).count("*").fetchall() == [(30,)]


def test_rows_cross_without_a_copy(table):
    before = pa.total_allocated_bytes()
    rows = table.scan().to_arrow()
    assert (rows.num_rows, pa.total_allocated_bytes() - before < rows.nbytes) == (30, True)


def test_no_rows_keep_their_columns(table):
    for scan in (table.scan("id < 0"), table.scan(limit=0)):
        assert scan.to_arrow().schema == table.schema().as_arrow()
        assert scan.to_polars().columns == ["id", "part", "name"]
        assert (scan.count(), scan.to_pylist()) == (0, [])


def test_a_scan_is_refined_and_stays_at_its_state(table):
    scan = table.scan("id > 5 OR id = 0 -- a comment").filter("part = 0").select("id")
    table.delete()
    assert list(scan) == [(0,), (6,), (7,), (8,), (9,)]
    assert (scan.limit(2).limit(9).count(), table.scan().count()) == (2, 0)


def test_a_count_leaves_deleted_rows_out(table):
    table.set_properties({"write.delete.mode": "merge-on-read"}).delete("id IN (1, 11)")
    assert (table.scan().plan().records, table.scan().count(), table.scan("part = 1").count()) == (30, 28, 9)


def test_time_travel(table):
    first, second, third = table.snapshots()
    table.manage_snapshots().create_tag(second.snapshot_id, "two").commit()
    then = datetime.fromtimestamp((second.timestamp_ms + 0.5) / 1000)
    assert table.scan(snapshot_id=first.snapshot_id).count() == 10
    assert (
        table.scan(at="two").count()
        == table.scan(at=then).count()
        == table.scan().use_ref("two").count()
        == 20
    )
    assert [entry.snapshot_id for entry in table.history()] == [
        each.snapshot_id for each in (first, second, third)
    ]
    assert (
        table.snapshot_as_of_timestamp(second.timestamp_ms, inclusive=False).snapshot_id == first.snapshot_id
    )
    assert table.snapshot_by_name("two").parent_snapshot_id == first.snapshot_id
    with pytest.raises(bergy.NotFoundError, match="nowhere"):
        table.scan(at="nowhere").to_arrow()


def test_plans(table):
    scan = table.scan("part > 0 AND id < 15")
    plan = scan.plan(row_groups=True)
    assert (plan.files, plan.records, plan.skipped_files, plan.skipped_manifests) == (1, 10, 2, 1)
    (task,) = scan.plan_files()
    assert (task.partition, task.file.record_count) == ("part=1", 10)
    assert Path(task.file.file_path).stat().st_size == task.file_size_in_bytes == plan.bytes
    assert table.scan().plan_files()[-1].partition == "part=0"


def test_changes(table):
    start = table.current_snapshot().snapshot_id
    table.upsert(pa.table({"id": [1, 99], "part": [0, 0], "name": ["new", "n99"]}), "id")
    found = {(row["_change_type"], row["name"]) for row in table.changes(start, key="id").to_pylist()}
    assert found == {("UPDATE_BEFORE", "n1"), ("UPDATE_AFTER", "new"), ("INSERT", "n99")}
    followed = table.changes(table.current_snapshot().snapshot_id, follow=True)
    rows = iter(followed)
    table.delete("id = 99")
    assert next(rows)[:4] == (99, 0, "n99", "DELETE")
    with pytest.raises(bergy.ValidationError, match="never end"):
        followed.to_arrow()


def test_metadata_tables_agree_with_sql(table, catalog):
    names = [name for name in dir(table.inspect) if not name.startswith("_")]
    assert len(names) == 16
    for name in names:
        rows = getattr(table.inspect, name)().to_arrow()
        assert [(rows.num_rows,)] == list(catalog.sql(f"SELECT count(*) FROM db.t.{name}"))
    assert table.inspect.files(table.snapshots()[0].snapshot_id).count() == 1


@pytest.mark.parametrize("read", ["to_arrow", "to_pandas", "to_polars", "to_pylist"])
def test_damage_keeps_its_class_through_other_libraries(table, read):
    path = Path(table.scan().plan_files()[1].file_path)
    path.write_bytes(path.read_bytes().replace(b"n1", b"n7"))
    with pytest.raises(bergy.CorruptError, match=path.name):
        getattr(table.scan(), read)()
    with pytest.raises(OSError, match=path.name):
        pa.table(table.scan())
    assert [fault.file for fault in table.verify().faults] == [str(path)]


def test_things_print_well_and_text_stays_text(catalog):
    table = catalog.create_table(
        "db.t", {"<b>": "string", "n": "struct<a: list<int>>"}, partition_spec="`<b>`"
    )
    table.append(pa.table({"<b>": ["<script>\x1b\n"] * 12, "n": [{"a": [1, None]}] * 12}))
    scan = table.scan("`<b>` > '<i>'")
    for shown in (table, table.schema(), scan, scan.plan(), scan.plan_files(), catalog.sql("FROM db.t")):
        assert "<table>" in shown._repr_html_()
        assert not [tag for tag in ("<b>", "<i>", "<script>") if tag in shown._repr_html_()]
    assert "{a: [1, null]}" in scan._repr_html_()
    assert repr(table).startswith("db.t: format 2; 12 stored rows; 1 data file;")
    assert repr(scan).splitlines()[-2:] == [r'<script>\x1B\n  {"a":[1,null]}', "…"]
    assert "left to read          1 file, 12 rows" in repr(scan.plan())
    assert repr(table.verify()) == "sound: 1 snapshot, 1 file, 12 rows"


def test_wrong_choices_are_refused(table):
    assert table.scan(selected_fields=["*", "_pos"]).column_names == ["id", "part", "name", "_pos"]
    assert table.scan("name <> ')'").filter("id = 1").count() == 1
    with pytest.raises(bergy.BergyError, match="nope"):
        table.scan("id = 1", ["nope"]).count()
    with pytest.raises(bergy.ValidationError, match="parenthesis"):
        table.scan("id = 1").filter("id = 1) OR (id = 2")
    with pytest.raises(bergy.ValidationError, match="empty"):
        table.scan(at="")


@pytest.mark.parametrize(
    ("kind", "first", "last"),
    [("date", date.min, date.max), ("timestamp", datetime.min, datetime.max)],
)
def test_a_year_that_python_lacks_is_refused_by_name(catalog, kind, first, last):
    table = catalog.create_table("db.t", f"at: {kind}")
    ends = pa.array([first, last])
    table.append(pa.table({"at": ends}))
    assert list(table.scan()) == [(first,), (last,)]
    ticks = ends.cast(pa.int32() if kind == "date" else pa.int64())
    for beyond in (ticks[0].as_py() - 1, ticks[1].as_py() + 1):
        table.overwrite(pa.table({"at": pa.array([beyond], ends.type)}))
        with pytest.raises(bergy.UnsupportedError, match="column at has a year outside 1 to 9999"):
            table.scan().to_pylist()
