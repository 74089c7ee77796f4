"""A table changed by one engine has the metadata that the other would give it, and all go on using it."""

import json
from pathlib import Path

import pytest
from interop.engines import contents, ids, properties
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import LongType, StringType

VERSIONS = [1, 2, 3]
LAYOUT = [
    *("format-version", "schemas", "current-schema-id", "last-column-id", "partition-specs"),
    *("default-spec-id", "last-partition-id", "sort-orders", "default-sort-order-id"),
]
COLUMNS = (
    "id INT NOT NULL, n INT NOT NULL, f FLOAT, price DECIMAL(9, 2), old STRING, gone STRING, "
    "p STRUCT<x: INT, y: INT>, items ARRAY<STRUCT<a: INT, b: INT>>, m MAP<STRING, STRUCT<v: INT>>"
)
FIRST_ROW = (
    "(1, 7, 1.5, 9.99, 'kept', 'lost', named_struct('x', 1, 'y', 2), array(named_struct('a', 3, 'b', 4)), "
    "map('k', named_struct('v', 5)))"
)
SCHEMA_CHANGES = [
    "ALTER COLUMN n TYPE BIGINT",
    "ALTER COLUMN n DROP NOT NULL",
    "ALTER COLUMN f TYPE DOUBLE",
    "ALTER COLUMN price TYPE DECIMAL(20, 2)",
    "ALTER COLUMN price COMMENT 'in euros'",
    "RENAME COLUMN old TO renamed",
    "DROP COLUMN gone",
    "ADD COLUMNS (gone STRING COMMENT 'again' AFTER id, extra STRUCT<l: ARRAY<INT>, s: STRING>)",
    "ALTER COLUMN renamed FIRST",
    "ADD COLUMN p.z STRING FIRST",
    "DROP COLUMN p.y",
    "ALTER COLUMN p.x TYPE BIGINT",
    "RENAME COLUMN items.element.a TO c",
    "ALTER COLUMN items.element.c AFTER b",
    "ADD COLUMN m.value.w INT",
]
EVENTS = "id INT, ts TIMESTAMP, name STRING"
SPEC_CHANGES = [
    "ADD PARTITION FIELD days(ts)",
    "ADD PARTITION FIELD bucket(4, id)",
    "REPLACE PARTITION FIELD days(ts) WITH hours(ts)",
    "ADD PARTITION FIELD truncate(2, name) AS prefix",
    "DROP PARTITION FIELD bucket(4, id)",
    "DROP PARTITION FIELD prefix",
    "ADD PARTITION FIELD bucket(4, id)",
    "ADD PARTITION FIELD name",
]


def layout(pyiceberg, table):
    """From the file itself, since a parser would hide differences."""
    stored = json.loads(Path(pyiceberg.table(table).metadata_location.removeprefix("file://")).read_text())
    mode = stored["properties"].get("write.distribution-mode")
    return {key: stored[key] for key in LAYOUT} | {"distribution": mode}


@pytest.fixture
def on_twins(bergy, spark, pyiceberg, table):
    """Runs a statement in bergy on `table` and in Spark on its twin, and compares what they recorded."""

    def run(statement):
        bergy.sql(statement.format(table))
        spark.sql(statement.format(f"{table}_spark"))
        assert layout(pyiceberg, table) == layout(pyiceberg, f"{table}_spark"), statement
        return layout(pyiceberg, table)

    return run


def create(columns, version, clauses="", verb="CREATE", **settings):
    clause = properties({"format-version": version} | settings)
    return f"{verb} TABLE {{}} ({columns}) USING iceberg {clauses} {clause}"


def event(n):
    return f"({n}, TIMESTAMP '2024-01-{10 + n} {n:02}:30:00', 'name {n}')"


@pytest.mark.parametrize(
    ("version", "kind"), [(1, "parquet"), (2, "parquet"), (3, "parquet"), (2, "orc"), (2, "avro")]
)
def test_schema_changes(version, kind, on_twins, bergy, spark, pyiceberg, table):
    on_twins(create(COLUMNS, version, **{"write.format.default": kind}))
    on_twins(f"INSERT INTO {{}} VALUES {FIRST_ROW}")
    for change in SCHEMA_CHANGES:
        on_twins(f"ALTER TABLE {{}} {change}")
    old = {
        "renamed": "kept",
        "id": 1,
        "gone": None,
        "n": 7,
        "f": 1.5,
        "p": {"z": None, "x": 1},
        "extra": None,
    }
    old |= {"items": [{"b": 4, "c": 3}], "m": {"k": {"v": 5, "w": None}}}
    new = dict.fromkeys(old) | {"id": 2, "gone": "back", "n": 2**40, "p": {"z": "z", "x": 2**41}}
    cells = f"2, 'back', {2**40}, {10**17}.01, named_struct('z', 'z', 'x', {2**41})"
    for name, other in ((table, spark), (f"{table}_spark", bergy)):
        other.sql(f"INSERT INTO {name} (id, gone, n, price, p) VALUES ({cells})")
        rows = contents(bergy, name)
        assert rows == contents(spark, name)
        if kind == "parquet":
            # PyIceberg turns a null list or map of structs into an empty one.
            assert pyiceberg.contents(name) == [rows[0], rows[1] | {"items": [], "m": {}}]
        assert [str(row.pop("price")) for row in rows] == ["9.99", f"{10**17}.01"]
        assert rows == [old, new]
        assert ids(bergy, name, "n = 7 AND f = 1.5 AND price = 9.99 AND p.x = 1 AND gone IS NULL") == [1]


@pytest.mark.parametrize("version", VERSIONS)
def test_partition_changes_equal_sparks(version, on_twins):
    on_twins(create(EVENTS, version))
    for change in SPEC_CHANGES:
        last = on_twins(f"ALTER TABLE {{}} {change}")
    (spec,) = (spec for spec in last["partition-specs"] if spec["spec-id"] == last["default-spec-id"])
    live = [field["transform"] for field in spec["fields"] if field["transform"] != "void"]
    assert live == ["hour", "bucket[4]", "identity"]


@pytest.mark.parametrize("version", VERSIONS)
def test_rows_under_every_spec(writer, version, bergy, spark, pyiceberg, table):
    other = spark if writer is bergy else bergy
    writer.sql(create(EVENTS, version).format(table))
    for n, change in enumerate(SPEC_CHANGES[:6]):
        writer.sql(f"ALTER TABLE {table} {change}")
        (writer if n % 2 else other).sql(f"INSERT INTO {table} VALUES {event(n)}")
    query = f"SELECT *, _spec_id, _partition FROM {table} ORDER BY id"
    assert bergy.sql(query) == spark.sql(query)
    assert pyiceberg.ids(table) == list(range(6))
    for n in (1, 4):
        where = f"id = {n} AND ts = '2024-01-{10 + n}T{n:02}:30:00+00:00' AND name = 'name {n}'"
        assert ids(bergy, table, where) == ids(spark, table, where) == pyiceberg.ids(table, where) == [n]


@pytest.mark.parametrize("version", VERSIONS)
def test_sort_order_changes_equal_sparks(version, on_twins):
    on_twins(create(EVENTS, version, "PARTITIONED BY (name)"))
    changes = {
        "ORDERED BY name DESC, id": 1,
        "LOCALLY ORDERED BY bucket(4, id), days(ts) DESC NULLS FIRST": 2,
        "UNORDERED": 0,
        "DISTRIBUTED BY PARTITION LOCALLY ORDERED BY name DESC, id": 1,
        "DISTRIBUTED BY PARTITION": 0,
    }
    for change, order in changes.items():
        assert on_twins(f"ALTER TABLE {{}} WRITE {change}")["default-sort-order-id"] == order


def test_identifier_fields_equal_sparks(on_twins, pyiceberg, table):
    on_twins(create("id INT NOT NULL, k STRING NOT NULL, p STRUCT<x: INT NOT NULL> NOT NULL", 2))
    changes = {
        "SET IDENTIFIER FIELDS id": {"id"},
        "SET IDENTIFIER FIELDS k, p.x": {"k", "p.x"},
        "RENAME COLUMN k TO code": {"code", "p.x"},
        "DROP IDENTIFIER FIELDS p.x": {"code"},
    }
    for change, names in changes.items():
        on_twins(f"ALTER TABLE {{}} {change}")
        assert pyiceberg.table(table).schema().identifier_field_names() == names


@pytest.mark.parametrize("version", VERSIONS)
def test_create_or_replace(version, on_twins, bergy, spark, pyiceberg, table):
    on_twins(create(EVENTS, version, "PARTITIONED BY (days(ts), name)"))
    on_twins("ALTER TABLE {} WRITE ORDERED BY id")
    on_twins(f"INSERT INTO {{}} VALUES {event(1)}")
    # Format 1 keeps days(ts) as a void field, and Spark cannot write to such a table once ts is gone.
    last = "ts TIMESTAMP" if version == 1 else "fresh DATE"
    spec = "PARTITIONED BY (bucket(2, id), name)"
    on_twins(create(f"name STRING, score INT, id INT, {last}", version, spec, "CREATE OR REPLACE"))
    for name, other in ((table, spark), (f"{table}_spark", bergy)):
        assert ids(other, name) == []
        other.sql(f"INSERT INTO {name} VALUES ('b', 5, 2, NULL)")
        rows = [{"name": "b", "score": 5, "id": 2, last.split()[0]: None}]
        assert contents(bergy, name) == contents(spark, name) == pyiceberg.contents(name) == rows
        first = bergy.column(f"SELECT snapshot_id FROM {name}.snapshots ORDER BY committed_at")[0]
        before = {"id": 1, "ts": "2024-01-11T01:30:00+00:00", "name": "name 1"}
        assert contents(other, f"{name} VERSION AS OF {first}") == [before]
    on_twins("CREATE OR REPLACE TABLE {} USING iceberg AS SELECT 3 AS id, 'c' AS label")
    for name, other in ((table, spark), (f"{table}_spark", bergy)):
        assert contents(other, name) == pyiceberg.contents(name) == [{"id": 3, "label": "c"}]


def test_format_upgrades(on_twins, bergy, spark, pyiceberg, table):
    on_twins(create(EVENTS, 1, "PARTITIONED BY (days(ts), name)"))
    on_twins("ALTER TABLE {} DROP PARTITION FIELD days(ts)")
    for version in VERSIONS:
        changed = on_twins(f"ALTER TABLE {{}} SET {properties({'format-version': version})}")
        assert changed["format-version"] == version
        spark.sql(f"INSERT INTO {table} VALUES {event(version)}")
        bergy.sql(f"INSERT INTO {table}_spark VALUES {event(version)}")
    for name in (table, f"{table}_spark"):
        assert ids(bergy, name) == ids(spark, name) == pyiceberg.ids(name) == VERSIONS


@pytest.mark.parametrize("version", [1, 2])
def test_taking_turns_with_pyiceberg(version, bergy, spark, pyiceberg, table):
    bergy.sql(create("id INT, name STRING", version, "PARTITIONED BY (name)").format(table))
    pyiceberg.append(table, [{"id": 1, "name": "a"}])
    bergy.sql(
        f"ALTER TABLE {table} RENAME COLUMN name TO label; ALTER TABLE {table} ADD COLUMN n INT FIRST;"
        f"ALTER TABLE {table} ADD PARTITION FIELD truncate(10, n); ALTER TABLE {table} WRITE ORDERED BY id"
    )
    pyiceberg.append(table, [{"n": 25, "id": 2, "label": "b"}])
    with pyiceberg.table(table).update_schema() as schema:
        schema.update_column("n", LongType()).add_column("note", StringType())
    with pyiceberg.table(table).update_spec() as spec:
        spec.add_field("id", BucketTransform(4))
    bergy.sql(f"INSERT INTO {table} VALUES ({2**40}, 3, 'c', 'new')")
    cells = [(None, 1, "a", None), (25, 2, "b", None), (2**40, 3, "c", "new")]
    rows = [dict(zip(["n", "id", "label", "note"], row, strict=True)) for row in cells]
    assert contents(bergy, table) == contents(spark, table) == pyiceberg.contents(table) == rows
    assert ids(bergy, table, "n = 25") == ids(spark, table, "n = 25") == [2]


@pytest.mark.parametrize("version", VERSIONS)
def test_load_evolve(version, bergy, spark, pyiceberg, table, tmp_path):
    spark.sql(create("id INT, p STRUCT<x: INT>", version, "PARTITIONED BY (bucket(2, id))").format(table))
    spark.sql(f"INSERT INTO {table} VALUES (1, named_struct('x', 1))")
    row = {"id": 2**40, "p": {"x": 2, "y": "nested"}, "tags": ["a"]}
    (tmp_path / "more.jsonl").write_text(json.dumps(row))
    bergy.run("load", table, tmp_path / "more.jsonl", "--evolve")
    assert spark.session.table(table).dtypes == [
        ("id", "bigint"),
        ("p", "struct<x:int,y:string>"),
        ("tags", "array<string>"),
    ]
    rows = [{"id": 1, "p": {"x": 1, "y": None}, "tags": None}, row]
    assert contents(bergy, table) == contents(spark, table) == pyiceberg.contents(table) == rows
    assert ids(spark, table, f"id = {2**40}") == [2**40]
