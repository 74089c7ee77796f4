import io
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import bergy

ROWS = {"name": ["a", None], "id": [1, 2]}


def ids(*numbers):
    return pa.table({"id": pa.array(numbers, pa.int64())})


def ids_in(table, **options):
    return sorted(each for (each,) in table.scan(selected_fields="id", **options))


@pytest.fixture
def table(catalog):
    return catalog.create_table("db.t", "id: long not null, name: string")


@pytest.mark.parametrize(
    "make",
    [
        lambda: pa.table(ROWS),
        lambda: pa.record_batch(ROWS),
        lambda: pa.table(ROWS).to_reader(1),
        lambda: pa.table(ROWS).to_batches(1),
        lambda: pa.table(ROWS | {"name": pa.array(ROWS["name"]).dictionary_encode()}),
        lambda: ds.dataset(pa.table(ROWS)),
        lambda: pd.DataFrame(ROWS, index=[7, 3]),
        lambda: pd.DataFrame(ROWS).set_index("id"),
        lambda: pd.DataFrame(ROWS).set_index("id", drop=False),
        lambda: pd.DataFrame(ROWS).set_index("id", append=True),
        lambda: pd.read_csv(io.StringIO("id,name\n1,a\n2,\n"), chunksize=1),
        lambda: pl.DataFrame(ROWS),
        lambda: pl.DataFrame(ROWS).cast({"name": pl.Categorical, "id": pl.UInt8}),
        lambda: pl.LazyFrame(ROWS),
        lambda: duckdb.connect().sql("FROM (VALUES (1, 'a'), (2, NULL)) t(id, name)"),
        lambda: (frame for frame in [[], pl.DataFrame({"id": [1], "name": ["a"]}), ids(), ids(2)]),
    ],
    ids=range(16),
)
def test_rows_come_from_anywhere(table, make):
    assert table.append(make()).added == 2
    assert table.scan().to_arrow().to_pydict() == ROWS
    assert len(table.snapshots()) == 1


def test_rows_come_from_scans_and_queries(table, catalog):
    table.append(catalog.sql("SELECT id FROM range(2)"))
    table.append(table)
    table.overwrite(table.scan("id = 1"), "id = 0")
    assert ids_in(table) == [1, 1, 1, 1]


def test_a_generator_runs_on_the_callers_thread(table):
    cursor = sqlite3.connect(":memory:").execute("VALUES (1), (2)")
    table.append(ids(*row) for row in cursor)
    assert ids_in(table) == [1, 2]


def failing():
    yield ids(*range(300_000))
    raise ZeroDivisionError("mine")


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (failing, ZeroDivisionError, "mine"),
        (
            lambda: pa.RecordBatchReader.from_batches(
                ids().schema, (each.to_batches()[0] for each in failing())
            ),
            bergy.BergyError,
            "mine",
        ),
        (lambda: [ids(1), ids(None)], bergy.ValidationError, "row 2"),
        (lambda: [ids(1), pa.table({"id": [1], "nmae": ["x"]})], bergy.ValidationError, "nmae"),
        (lambda: pa.table({"id": [1.5]}), bergy.ValidationError, "1.5"),
        (
            lambda: pa.table({"id": [1], "name": pa.array([b"\xff"]).view(pa.string())}),
            bergy.ValidationError,
            "UTF-8",
        ),
        (lambda: {"id": [1]}, TypeError, "cannot come from dict"),
        (lambda: "rows.csv", TypeError, "cannot come from str"),
        (lambda: pl.Series([1]), TypeError, "to_frame"),
        (
            lambda: pl.DataFrame({"name": pl.Series([object()], dtype=pl.Object)}),
            bergy.UnsupportedError,
            "column name",
        ),
        (lambda: pd.DataFrame({"id": [pd.Period("2024-01")]}), bergy.UnsupportedError, "column id"),
        (lambda: None, TypeError, "cannot come from NoneType"),
    ],
    ids=range(12),
)
def test_a_failed_write_leaves_nothing(table, tmp_path, make, error, message):
    table.append(ids(7))
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(error, match=message):
        table.overwrite(make())
    assert sorted(tmp_path.rglob("*")) == before
    assert ids_in(table.refresh()) == [7]


def test_times_are_not_cut_unasked(catalog):
    frame = pd.DataFrame({"at": [pd.Timestamp("2024-01-01 01:00:00.000000001")]})
    table = catalog.create_table("db.t", "at: timestamptz")
    with pytest.raises(bergy.ValidationError, match="row 1"):
        table.append(frame)
    table.append(frame, timezone=timezone(timedelta(hours=1)), allow_rounding=True)
    assert list(table.scan()) == [(datetime(2024, 1, 1, tzinfo=UTC),)]


def test_overwrite_delete_and_upsert(catalog):
    table = catalog.create_table("db.t", "id: long", partition_spec="truncate(10, id)")
    table.append(ids(1, 2, 11, 12, 21))
    assert table.dynamic_partition_overwrite(ids(13)).removed == 2
    assert table.overwrite(ids(3), "id = 2").removed == 1
    assert table.delete("id > 20").removed == 1
    result = table.upsert(ids(1, 4, 5), ["id"])
    assert (result.rows_updated, result.rows_inserted, ids_in(table)) == (1, 2, [1, 3, 4, 5, 13])
    with pytest.raises(bergy.ValidationError, match="empty"):
        table.delete("")
    with pytest.raises(TypeError, match="NoneType"):
        table.delete(None)
    assert table.overwrite([]).removed == 5


def test_snapshot_properties_and_branches(table):
    table.append(ids(1), {"job": 7})
    assert table.current_snapshot().summary["job"] == "7"
    table.manage_snapshots().create_branch("main", "audit").commit()
    with table.transaction() as transaction:
        transaction.append(ids(2), {"job": 8}, "audit")
        transaction.append(ids(3))
    assert (ids_in(table), ids_in(table, at="audit")) == ([1, 3], [1, 2])
    assert "job" not in table.current_snapshot().summary
    with pytest.raises(bergy.ValidationError, match="total-records"):
        table.append(ids(4), {"total-records": 0})


def test_files_are_adopted(table, tmp_path):
    pq.write_table(ids(1, 2), tmp_path / "old.parquet")
    assert table.add_files([tmp_path / "old.parquet"]).added == 2
    with pytest.raises(bergy.BergyError, match="old.parquet"):
        table.add_files([tmp_path / "old.parquet"])
    assert ids_in(table) == [1, 2]


def test_a_transaction_lands_whole_or_not_at_all(table, catalog, tmp_path):
    with pytest.raises(KeyError), table.transaction() as transaction:
        transaction.append(ids(1))
        raise KeyError
    assert not list(tmp_path.rglob("*.parquet"))
    with table.transaction() as transaction:
        transaction.update_schema().add_column("more", "int").commit()
        transaction.append(pa.table({"id": [1, 2], "more": [3, 4]}))
        transaction.delete("more = 3")
        assert (ids_in(transaction.table), ids_in(catalog.load_table("db.t"))) == ([2], [])
    assert table.scan().to_pylist() == [{"id": 2, "name": None, "more": 4}]
    with pytest.raises(bergy.ValidationError, match="has ended"):
        transaction.append(ids(5))


def test_a_transaction_takes_one_step_at_a_time(table):
    def rows():
        yield ids(1)
        transaction.abort()

    with table.transaction() as transaction, pytest.raises(bergy.ValidationError, match="another step"):
        transaction.append(rows())


def test_tables_commit_together(table, catalog):
    first, second = table.transaction(), catalog.create_table_transaction("db.u", "id: long")
    first.append(ids(1))
    second.append(ids(2))
    assert not catalog.table_exists("db.u")
    assert list(map(ids_in, bergy.commit_together(first, second))) == [ids_in(table), [2]] == [[1], [2]]


def test_a_stale_transaction_conflicts(table, catalog):
    catalog.load_table("db.t").append(ids(1))
    with pytest.raises(bergy.CommitFailedException), table.transaction() as transaction:
        transaction.upsert(ids(1), "id")
    assert table.upsert(ids(1), "id").rows_updated == 1


def test_a_stream_that_lost_a_race_is_not_read_again(table, catalog):
    def batches():
        yield from ids(1).to_batches()
        catalog.load_table("db.t").append(ids(2))

    with pytest.raises(bergy.CommitFailedException):
        table.overwrite(pa.RecordBatchReader.from_batches(ids().schema, batches()), "id > 0")
    assert ids_in(table.refresh()) == [2]


def test_threads_share_a_table(table):
    with ThreadPoolExecutor(6) as pool:
        list(
            pool.map(
                lambda each: table.upsert(ids(each // 4), "id") if each % 2 else table.append(ids(-1)),
                range(40),
            )
        )
    assert ids_in(table.refresh()) == [-1] * 20 + list(range(10))


def test_an_upsert_needs_its_key(catalog):
    with pytest.raises(bergy.ValidationError, match="lack the key's column id"):
        catalog.create_table("db.u", "id: long, name: string").upsert(pa.table({"name": ["a"]}), "id")


def test_an_overwrite_from_a_spent_stream_warns(table, caplog):
    reader = ids(1).to_reader()
    table.overwrite(reader)
    assert not caplog.text
    table.overwrite(reader)
    assert "was its stream read before" in caplog.text


def test_an_upsert_that_empties_a_column_warns(table, caplog):
    table.upsert(pa.table({"id": [1], "name": ["a"]}), "id")
    table.upsert(ids(2), "id")
    assert not caplog.text
    table.upsert(ids(1), "id")
    assert "lacks column name, now null or the default in 1 row" in caplog.text


def test_a_load_with_escapes_and_a_footer(catalog, tmp_path):
    (tmp_path / "a.csv").write_text('id,name\n1,"a \\"b\\""\nTotal,1\n')
    table = catalog.load("db.u", tmp_path / "a.csv", escape="\\", skip_footer=1)
    assert table.to_arrow().to_pylist() == [{"id": 1, "name": 'a "b"'}]


def test_a_change_from_within_another_does_not_wait_for_it(table, caplog):
    def rows():
        yield ids(5)
        table.delete("id = 1")

    table.append(ids(1))
    table.upsert(rows(), "id")
    assert (ids_in(table), caplog.text) == ([5], "")


def test_a_transactions_table_is_for_reading(table):
    with table.transaction() as transaction:
        transaction.append(ids(1))
        for staged in (transaction.table, transaction.table.refresh()):
            with pytest.raises(bergy.ValidationError, match="for reading"):
                staged.append(ids(2))
    assert ids_in(table) == [1]


def test_half_a_call_never_lands(table):
    with pytest.raises(bergy.ValidationError, match="rolled back"), table.transaction() as transaction:
        with pytest.raises(bergy.ValidationError, match="row 1"):
            transaction.append(ids(None))
        transaction.append(ids(1))
        with pytest.raises(bergy.BergyError, match="nope"):
            transaction.update_spec().add_identity("id").add_identity("nope").commit()
    assert (table.refresh().spec(), ids_in(table)) == ("", [])


@pytest.mark.parametrize(
    "meanwhile", [lambda table: table.append(ids(3)), lambda table: table.delete("id = 1")]
)
def test_writing_back_what_was_read_erases_no_other_commit(table, catalog, meanwhile):
    table.append(ids(1, 2))
    with pytest.raises(bergy.CommitFailedException), table.transaction() as transaction:
        rows = transaction.table.scan().to_arrow()
        meanwhile(catalog.load_table("db.t"))
        transaction.overwrite(rows)


def test_pandas_rounds_no_long(catalog):
    table = catalog.create_table("db.u", "id: long")
    table.append(ids(2**53 + 1, None))
    table.overwrite(table.scan().to_pandas())
    assert list(table.scan()) == [(2**53 + 1,), (None,)]


BIG = 2**53 + 1


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (pa.list_(pa.int64()), [[BIG, None], [], None]),
        (pa.struct({"a": pa.int64()}), [{"a": BIG}, {"a": None}, None]),
        (pa.map_(pa.string(), pa.int64()), [[("a", BIG), ("b", None)], [], None]),
        (pa.map_(pa.string(), pa.string()), [None, [("a", "b")]]),
        (pa.map_(pa.int32(), pa.float64()), [[(1, float("nan")), (2, None)]]),
        (pa.map_(pa.int32(), pa.string()), [[], None]),
        (pa.map_(pa.string(), pa.timestamp("us", "UTC")), [[("a", datetime(2024, 1, 15, tzinfo=UTC))]]),
        (pa.map_(pa.string(), pa.list_(pa.int64())), [[("a", [BIG, None]), ("b", None)]]),
        (pa.list_(pa.map_(pa.string(), pa.int64())), [[[("a", BIG)], None, []], None]),
        (pa.struct({"m": pa.map_(pa.string(), pa.int64())}), [{"m": [("a", BIG)]}, {"m": None}, None]),
        (pa.struct({"m": pa.map_(pa.string(), pa.int64())}), [None]),
    ],
    ids=str,
)
def test_nested_values_survive_pandas(catalog, kind, values):
    rows = pa.table({"c": pa.array(values, kind)})
    table = catalog.create_table("db.u", rows.schema)
    table.append(rows)
    frame = table.scan().to_pandas()
    table.overwrite(frame)
    assert repr(table.scan().to_pydict()["c"]) == repr(values)
    assert frame["c"].dtype == object


def test_a_map_from_pandas_may_be_a_dictionary_and_is_never_cut(catalog):
    table = catalog.create_table("db.u", "m: map<string, long>")
    table.append([pd.DataFrame({"M": [{"a": 1}, {"b": 2}]})])
    assert list(table.scan()) == [([("a", 1)],), ([("b", 2)],)]
    for wrong in ({"a": 1.5}, "ab", ["ab"], [(None, 1)], [("a", 1), ("a", 2)]):
        with pytest.raises(bergy.ValidationError, match="column m"):
            table.append(pd.DataFrame({"m": pd.Series([wrong], dtype=object)}))


@pytest.mark.parametrize("name", ["CET", "UTC", "ours"])
def test_a_fixed_offset_counts_and_its_name_does_not(catalog, name):
    table = catalog.create_table("db.times", "at: timestamptz")
    table.append([{"at": datetime(2024, 7, 1, 12)}], timezone=timezone(timedelta(hours=1), name))
    assert list(table.scan()) == [(datetime(2024, 7, 1, 11, tzinfo=UTC),)]
