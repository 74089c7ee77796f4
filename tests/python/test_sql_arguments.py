"""Values and frames that are given to sql()."""

import gc
import os
import tempfile
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bergy

MERGE = """MERGE INTO db.t t USING $df s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET n = s.n WHEN NOT MATCHED THEN INSERT (id, n) VALUES (s.id, s.n)"""
LARGE = "SELECT df.id FROM $df df, range(2500)"
ROWS = {"id": [1, 2], "n": [10, 20]}


class Spent:
    """A stream that has no rows left for a second export."""

    def __init__(self):
        self.rows = pa.table(ROWS)

    def __arrow_c_stream__(self, requested_schema=None):
        rows, self.rows = self.rows, self.rows.slice(0, 0)
        return rows.__arrow_c_stream__()


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "it's temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize(
    "value",
    ["it's", "'; DROP TABLE db.t; --", "\\", "\\'", "?", "$a", "$$", "*/", "a\nb\u00a0", "", None, True, -1]
    + [2**63 - 1, 0.1, Decimal("-1.50"), b"\0'", date(2024, 1, 2), datetime(2024, 1, 2, tzinfo=UTC)],
    ids=repr,
)
def test_a_value_stays_a_value(catalog, value):
    assert list(catalog.sql("SELECT?, ?", [value, 7])) == [(value, 7)]
    assert list(catalog.sql("SELECT $a, $b, $a", {"a": value, "b": 7})) == [(value, 7, value)]


def test_quotes_and_comments_hold_no_placeholders(catalog):
    query = r"""SELECT '?''$a' AS "?", e'\'?' AS `$a`, $$?'$$, $x$$$?$x$, '\' AS a$b, -- ?'
        /* /* ? */ ' ? */ ?"""
    assert list(catalog.sql(query, ["v"])) == [("?'$a", "'?", "?'", "$$?", "\\", "v")]
    assert list(catalog.sql("SELECT -- ?\r ?", ["v"])) == [("v",)]


def test_values_fill_a_whole_script(catalog):
    script = "CREATE TABLE db.t AS SELECT * FROM range(?); SELECT id -?, ?::STRING FROM db.t WHERE id IN ?"
    assert list(catalog.sql(script, (5, -1, -2, [3, 9]))) == [(4, "-2")]
    with pytest.raises(bergy.ValidationError, match="nope") as caught:
        catalog.sql("SELECT ?;\nSELECT nope", ["\n\n"])
    assert caught.value.__notes__ == ["in the statement at line 2"]


@pytest.mark.parametrize(
    ("query", "params", "frames", "error", "message"),
    [
        ("SELECT ?, ?", [1], None, bergy.ValidationError, "2 of \\?, and params lists 1"),
        ("SELECT '?'", [1], None, bergy.ValidationError, "0 of \\?"),
        ("SELECT :a", {"a": 1}, None, bergy.ValidationError, r"write \$a"),
        ("SELECT $a", {}, None, bergy.ValidationError, r"nothing is given for \$a"),
        ("SELECT e'a'\n?", ["\\"], None, bergy.ValidationError, "right after a string"),
        ("SELECT ?", "a", None, TypeError, "not str"),
        ("SELECT ?", [object()], None, TypeError, "literal"),
        ("FROM df", None, {"df": pa.table(ROWS)}, bergy.ValidationError, r"write \$df"),
        ("FROM $df", {"df": 1}, {"df": pa.table(ROWS)}, bergy.ValidationError, "both"),
        ("FROM $df", None, {"df": "id: long"}, TypeError, "in the frame df"),
        ("create view db.v AS FROM $df", None, {"df": pa.table(ROWS)}, bergy.ValidationError, "a view"),
    ],
)
def test_wrong_arguments_run_nothing(catalog, scratch, query, params, frames, error, message):
    with pytest.raises(error, match=message):
        catalog.sql("CREATE TABLE db.t (id INT); " + query, params, frames=frames)
    assert (catalog.list_namespaces(), os.listdir(scratch)) == ([], [])


@pytest.mark.parametrize(
    "make",
    [
        lambda _: pd.DataFrame(ROWS),
        lambda _: pl.DataFrame(ROWS),
        lambda _: pl.LazyFrame(ROWS),
        lambda _: pa.table(ROWS),
        lambda _: pa.table(ROWS).to_reader(1),
        lambda _: pa.table(ROWS).to_pylist(),
        lambda _: Spent(),
        lambda _: duckdb.connect().from_arrow(pa.table(ROWS)),
        lambda catalog: catalog.sql("FROM (VALUES (1, 10), (2, 20)) v(id, n)"),
    ],
    ids=range(9),
)
def test_a_frame_is_merged_and_leaves_no_trace(catalog, scratch, make):
    catalog.sql("CREATE TABLE db.t AS SELECT 1 AS id, 0 AS n, 'kept' AS note")
    catalog.sql(MERGE, frames={"df": make(catalog)})
    assert list(catalog.sql("FROM db.t ORDER BY id")) == [(1, 10, "kept"), (2, 20, None)]
    assert (catalog.list_namespaces(), os.listdir(scratch)) == ([("db",)], [])


def test_a_transaction_outlives_its_frames(catalog, scratch):
    catalog.sql("CREATE TABLE db.t (id INT, n INT); BEGIN")
    catalog.sql(MERGE, frames={"df": pa.table(ROWS)})
    catalog.sql("INSERT INTO db.t FROM $df WHERE id > ?", [1], frames={"df": pa.table(ROWS)})
    catalog.sql("COMMIT")
    assert list(catalog.sql("FROM db.t ORDER BY id")) == [(1, 10), (2, 20), (2, 20)]


def test_a_frames_values_are_exact(catalog):
    repeated_hour = [datetime(2024, 10, 27, hour, 30, tzinfo=UTC) for hour in (0, 1)]
    frame = pa.table(
        {
            "long": [2**63 - 1, None],
            "money": [Decimal("0.10"), Decimal("1" * 30)],
            "at": pa.array(repeated_hour, pa.timestamp("ns", "UTC")),
            "nothing": [None, None],
            "map": pa.array([[("k", [2**53 + 1, None])], []], pa.map_(pa.string(), pa.list_(pa.int64()))),
        }
    )
    catalog.sql("SET TIME ZONE 'Europe/Berlin'")
    assert catalog.sql("FROM $df", frames={"df": frame}).to_pylist() == frame.to_pylist()
    assert catalog.sql("FROM $df", frames={"df": frame.slice(0, 0)}).column_names == frame.column_names
    fine = pa.table({"at": pa.array([1], pa.timestamp("ns"))})
    assert catalog.sql("FROM $df", frames={"df": fine}).to_arrow()["at"][0].value == 1
    with pytest.raises(bergy.ValidationError, match="row 1"):
        catalog.sql("FROM $df", frames={"df": fine.cast(pa.schema({"at": pa.timestamp("ns", "UTC")}))})


def test_a_table_is_made_from_a_frame_of_nanoseconds(catalog):
    frames = {"df": pa.table({"ts": pa.array([1001], pa.timestamp("ns"))})}
    catalog.sql("CREATE TABLE db.fine TBLPROPERTIES ('format-version'='3') AS FROM $df", frames=frames)
    catalog.sql("CREATE TABLE db.cut AS SELECT CAST(ts AS TIMESTAMP_NTZ) AS ts FROM $df", frames=frames)
    fine, cut = (catalog.sql(f"FROM db.{name}").to_arrow()["ts"][0] for name in ("fine", "cut"))
    assert (fine.value, cut.value, cut.type) == (1001, 1, pa.timestamp("us"))


def test_frames_last_as_long_as_a_streamed_result(catalog, scratch):
    frames = {"df": pa.table({"id": range(2000)})}
    reader = catalog.sql(LARGE, frames=frames).to_arrow_batch_reader()
    assert len(os.listdir(scratch)) == 1
    assert sum(map(len, reader)) == 5_000_000
    with pytest.raises(bergy.ValidationError, match="nope"):
        catalog.sql("SELECT nope FROM $df", frames=frames)
    assert os.listdir(scratch) == []

    result = catalog.session().sql(LARGE, frames=frames)
    assert len(os.listdir(scratch)) == 1
    assert result.count() == 5_000_000
    del result
    gc.collect()
    assert os.listdir(scratch) == []


def test_frames_stay_out_of_a_configured_catalog(catalog, tmp_path, monkeypatch):
    (tmp_path / ".bergy.yaml").write_text(
        f"catalog:\n  default:\n    uri: sqlite:///{tmp_path}/mine.db\n    warehouse: {tmp_path}/mine\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BERGY_CATALOG", "default")
    frames = {"a": pa.table(ROWS), "b": pl.DataFrame({"id": [2]})}
    assert list(catalog.sql("SELECT n FROM $a a JOIN $b b USING (id)", frames=frames)) == [(20,)]
    assert list(tmp_path.glob("mine*")) == []
