import pickle
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bergy


def columns_of(table):
    return [(field.name, field.field_type, field.required) for field in table.schema().fields]


def test_connecting_creates_nothing_and_follows_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("BERGY_WAREHOUSE", str(tmp_path / "lake"))
    assert bergy.connect().list_namespaces() == []
    assert not list(tmp_path.iterdir())
    assert bergy.connect().create_table("db.t", "id: long").location() == str(tmp_path / "lake/db/t")
    assert bergy.connect(f"sqlite:///{tmp_path}/lake/catalog.db").list_tables("db") == [("db", "t")]


def test_namespaces(catalog):
    catalog.create_namespace("a", {"owner": "me", "old": 1})
    catalog.create_namespace(("a", "b c"))
    catalog.create_namespace_if_not_exists("a")
    catalog.update_namespace_properties("a", {"old"}, {"new": True})
    assert catalog.load_namespace_properties("a").items() >= {"owner": "me", "new": "true"}.items()
    assert "old" not in catalog.load_namespace_properties("a")
    assert catalog.list_namespaces() == [("a",)]
    assert catalog.list_namespaces("a") == [("a", "b c")]
    with pytest.raises(bergy.NamespaceAlreadyExistsError):
        catalog.create_namespace("a")
    with pytest.raises(bergy.NoSuchNamespaceError):
        catalog.list_tables("missing")
    assert not catalog.namespace_exists("missing")


@pytest.mark.parametrize("name", ["my-db.my table", ("db", "a.b"), ("db", "tick`'\""), "db.`x.y`", "дб.表"])
def test_odd_names_stay_names(catalog, name):
    table = catalog.create_table(name, {"odd `name`, x": "long"})
    assert catalog.list_tables(table.name()[:1]) == [table.name()]
    assert catalog.load_table(table.name()).schema().column_names == ["odd `name`, x"]


def test_tables_are_renamed_registered_and_dropped(catalog, tmp_path):
    table = catalog.create_table("db.t", "id: long")
    table.append(pa.table({"id": [1]}))
    with pytest.raises(bergy.TableAlreadyExistsError):
        catalog.create_table("db.t", "id: long")
    assert catalog.create_table_if_not_exists("db.t", "other: int").uuid == table.uuid
    assert catalog.rename_table("db.t", "db.u").name() == ("db", "u")
    catalog.drop_table("db.u")
    assert not catalog.table_exists("db.u")
    by_path = catalog.load_table(tmp_path / "warehouse/db/t")
    assert list(by_path.scan()) == [(1,)]
    with pytest.raises(bergy.ValidationError, match="by its path"):
        by_path.delete()
    catalog.register_table("db.v", table.metadata_location)
    catalog.purge_table("db.v")
    assert not list(tmp_path.rglob("*.parquet"))
    with pytest.raises(bergy.NoSuchTableError, match="db.v"):
        catalog.load_table("db.v")


def test_a_table_whose_metadata_is_lost_still_exists(catalog, tmp_path):
    (tmp_path / catalog.create_table("db.t", "id: long").metadata_location).unlink()
    with pytest.raises(bergy.BergyError, match="metadata.json"):
        catalog.table_exists("db.t")


@pytest.mark.parametrize(
    "schema",
    [
        "id long, at: timestamptz, tags: list<string>",
        {"id": pa.int64(), "at": pl.Datetime("ns", "UTC"), "tags": "list<string>"},
        pa.schema({"id": pa.int64(), "at": pa.timestamp("s", "CET"), "tags": pa.list_(pa.large_string())}),
        pl.Schema({"id": pl.Int64, "at": pl.Datetime("ms", "UTC"), "tags": pl.List(pl.String)}),
        pl.LazyFrame({"id": [1], "at": [datetime.now(UTC)], "tags": [["a"]]}),
        pd.DataFrame({"id": [1], "at": [pd.Timestamp(1, tz="UTC")], "tags": [["a"]]}),
    ],
    ids=lambda schema: type(schema).__module__,
)
def test_every_form_of_a_schema(catalog, schema):
    table = catalog.create_table("db.t", schema, partition_spec="day(at)", sort_order=["id DESC", "at"])
    assert columns_of(table) == [
        ("id", "long", False),
        ("at", "timestamptz", False),
        ("tags", "list<string>", False),
    ]
    assert (table.spec(), table.sort_order(), table.scan().count()) == ("day(at)", "id DESC, at", 0)


def test_required_columns_comments_and_nanoseconds(catalog):
    arrow = pa.schema([pa.field("at", pa.timestamp("ns"), False, {"doc": "when"})])
    table = catalog.create_table("db.t", arrow, properties={"format-version": 3})
    assert columns_of(table) == [("at", "timestamp_ns", True)]
    assert table.schema().find_field("at").doc == "when"
    nested = catalog.create_table(
        "db.u", "m: map<int, struct<a: fixed[4] not null, b: decimal(9, 2)>> not null"
    ).schema()
    assert nested.find_field("m.value.a").required
    assert pickle.loads(pickle.dumps(nested)) == nested
    assert pa.schema(nested) == nested.as_arrow()


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("id: bigint", "column id: unknown type 'bigint'; Iceberg has"),
        ("id: long,", "a column's name"),
        ("id: list<int, int>", "a list has one type"),
        ({"id": "long, evil: int"}, "more than one type"),
        ("id: " + "list<" * 5000, "nest deeper"),
        ("id: int, id: int", "id"),
        ("v: variant", "format"),
    ],
    ids=range(7),
)
def test_a_wrong_schema_is_refused(catalog, schema, message):
    with pytest.raises(bergy.BergyError, match=message):
        catalog.create_table("db.t", schema)
    assert catalog.list_namespaces() == []


def test_files_are_loaded(catalog, tmp_path, caplog):
    source = tmp_path / "prices.csv"
    source.write_text("id;price\n1;2,50\n")
    catalog.load("db.t", source, types={"price": "double"}, properties={"write.format.defualt": "orc"})
    assert "write.format.default" in caplog.text
    source.write_text("id;price\n1;3,50\n")
    assert list(catalog.load("db.t", source, key="id").scan()) == [(1, 3.5)]
    with pytest.raises(TypeError, match="no option keys"):
        catalog.load("db.t", source, keys="id")


def test_a_pickled_table_opens_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    catalog = bergy.connect("lake", catalog="sqlite:///names.db")
    table = catalog.create_table("db.t", "id: long")
    pickled = pickle.dumps(table)
    monkeypatch.chdir("/")
    pickle.loads(pickled).append(pa.table({"id": [1]}))
    assert list(table.refresh().scan()) == [(1,)]
    catalog.drop_table("db.t")
    catalog.create_table("db.t", "id: long")
    with pytest.raises(bergy.NoSuchTableError, match="another table"):
        pickle.loads(pickled)


def test_no_secret_is_shown():
    assert "hunter2" not in repr(bergy.connect("postgresql://me:hunter2@127.0.0.1:1/db"))
