"""Calls that a new user tries, and the warnings for those that may surprise."""

from datetime import UTC, date, datetime, time

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bergy


@pytest.fixture
def table(catalog):
    return catalog.create_table("db.t", "id: long, name: string")


@pytest.mark.parametrize(
    "script",
    [
        "INSERT INTO DB.T VALUES (1, 'a')",
        "MERGE INTO db.t USING (SELECT 1 AS id, 'a' AS name) s ON false WHEN NOT MATCHED THEN INSERT *",
        "USE db; BEGIN; INSERT INTO t VALUES (1, 'a'); CREATE TABLE u (id INT); COMMIT",
    ],
)
def test_a_table_stays_put_after_sql_and_says_so_once(catalog, table, caplog, script):
    catalog.session().sql(script)
    assert (table.scan().count(), table.to_arrow().num_rows) == (0, 0)
    (message,) = caplog.messages
    assert "db.t" in message and "refresh()" in message
    assert table.refresh().scan().count() == 1


@pytest.mark.parametrize(
    "read", [repr, pa.table, bergy.Table.snapshots, bergy.Table.changes, lambda table: table.inspect]
)
def test_each_kind_of_read_warns(catalog, caplog, read):
    table = catalog.create_table(("db", "a `b`; c.d"), "id: long")
    catalog.sql(f"INSERT INTO {bergy.identifier(*table.name())} VALUES (1)")
    read(table)
    assert len(caplog.messages) == 1


def test_a_table_that_is_not_behind_is_quiet(catalog, table, caplog):
    insert = "INSERT INTO db.t VALUES (1, 'a')"
    catalog.sql(f"CREATE TABLE db.t2 AS FROM db.t; DELETE FROM db.t; BEGIN; {insert}; ROLLBACK")
    earlier = table.scan()
    catalog.sql(insert)
    assert (earlier.count(), catalog.load_table("db.t").scan().count()) == (0, 1)
    first = table.refresh().current_snapshot().snapshot_id
    catalog.sql(insert)
    assert table.scan(snapshot_id=first).count() == 1
    table.append([{"id": 2}])
    assert table.scan().count() == 3
    catalog.sql(insert)
    with table.transaction() as transaction:
        transaction.append([{"id": 3}])
    assert (table.scan().count(), caplog.messages) == (5, [])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_create_table_says_that_it_left_the_rows(catalog, caplog, make):
    frame = make({"id": [1, 2]})
    assert catalog.create_table("db.t", frame).scan().count() == 0
    (message,) = caplog.messages
    assert "db.t is empty" in message and "2 rows" in message and "append" in message

    caplog.clear()
    catalog.create_table_if_not_exists("db.t", frame)
    for i, schema in enumerate([frame[:0], getattr(frame, "schema", "id: long"), pl.LazyFrame({"id": [1]})]):
        catalog.create_table(f"db.empty{i}", schema)
    with catalog.create_table_transaction("db.full", frame) as transaction:
        transaction.append(frame)
    assert caplog.messages == []


def test_a_table_gives_frames_and_upserts_by_key(table):
    table.append([{"id": 1, "name": "a"}, {"id": 1, "name": "b"}])
    assert table.upsert([{"id": 1}], key="id").rows_updated == 2
    assert table.to_arrow().to_pylist() == [{"id": 1, "name": None}]
    assert table.to_pandas(types_mapper=pd.ArrowDtype)["id"].dtype == "int64[pyarrow]"
    with pytest.raises(TypeError, match="not both"):
        table.upsert([{"id": 1}], "id", key="name")


def test_dictionaries_are_rows(catalog):
    table = catalog.create_table("db.t", "id: long, tags: map<string, long>, at: timestamptz")
    at = datetime(2024, 1, 1, tzinfo=UTC)
    table.append([{"id": 2**63 - 1}, {"tags": {"k": 2**53 + 1}, "at": at}, {"tags": [("a", None)]}])
    assert list(table.scan()) == [
        (2**63 - 1, None, None),
        (None, [("k", 2**53 + 1)], at),
        (None, [("a", None)], None),
    ]
    with pytest.raises(bergy.ValidationError, match="mixes booleans and numbers"):
        table.append([{"tags": {"a": 1.0, "b": True}}])
    assert catalog.create_table("db.u", [{"a": 1}, {"b": "x"}]).schema().column_names == ["a", "b"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": 1}, {"nmae": "a"}], "nmae"),
        ([{"id": 1}, {"id": 1.5}], "1.5"),
        ([{"id": 2**53 + 1}, {"id": 1.0}], "column id"),
        ([{"id": 1}, {"id": "a"}], "column id"),
        ([{"id": 1.0}, {"id": True}], "mixes booleans and numbers"),
        ([{"id": [date(2024, 1, 1)]}, {"id": [datetime(2024, 1, 1, 5)]}], "mixes dates and times"),
        ([{"id": datetime(2024, 1, 1)}, {"id": datetime(2024, 1, 1, tzinfo=UTC)}], "mixes times"),
        ([{"id": pd.Timestamp(1)}], "nanoseconds"),
        ([{"id": time(1, tzinfo=UTC)}], "zone"),
        ([{}], "names of columns"),
    ],
)
def test_dictionaries_lose_nothing_quietly(table, rows, message):
    with pytest.raises(bergy.ValidationError, match=message):
        table.append(rows)
    assert table.refresh().snapshots() == []


def test_a_mistyped_folder_is_empty_and_shows_where_it_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    catalog = bergy.connect("warehose")
    assert (catalog.list_namespaces(), list(tmp_path.iterdir())) == ([], [])
    assert repr(catalog) == f"<bergy.Catalog bergy in {tmp_path / 'warehose'}>"
