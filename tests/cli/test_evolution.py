"""Tables that change in place, and the types of format 3."""

import json
import random
import struct
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli.table_files import changing_metadata, metadata_file
from harness import Bergy

FORMATS = ["parquet", "orc", "avro"]


def format_3(format="parquet"):
    return f"TBLPROPERTIES ('format-version' = '3', 'write.format.default' = '{format}')"


def types_of(bergy):
    return {column["name"]: column["type"] for column in bergy.rows("describe", "db.t")[0]["columns"]}


def tuples(bergy, query="FROM db.t ORDER BY 1"):
    return [tuple(row.values()) for row in bergy.sql(query)]


@pytest.fixture(scope="module")
def unchanging(tmp_path_factory):
    bergy = Bergy(tmp_path_factory.mktemp("unchanging"))
    bergy.sql(f"""
        CREATE TABLE db.t (id BIGINT NOT NULL, n INT, x DOUBLE NOT NULL, price DECIMAL(9,2), day DATE,
            born DATE, ts TIMESTAMP, s STRING, one STRUCT<only: INT NOT NULL>, l ARRAY<INT>,
            m MAP<STRUCT<k: INT, j: INT>, INT>)
            PARTITION BY (day(ts), bucket(4, day)) ORDER BY (s) {format_3()};
        ALTER TABLE db.t SET IDENTIFIER FIELDS id;
        INSERT INTO db.t (id, x, l) VALUES (1, 1.5, array(1, NULL));
        CREATE TABLE db.v2 (id INT, day DATE)""")
    return bergy


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("t ALTER COLUMN id TYPE INT", "from long to int: existing files could not be read"),
        ("t ALTER COLUMN x TYPE FLOAT", "from double to float"),
        ("t ALTER COLUMN n TYPE STRING", "from int to string"),
        ("t ALTER COLUMN n TYPE DOUBLE", "from int to double"),
        ("t ALTER COLUMN price TYPE DECIMAL(8,2)", "a decimal gain digits before its point"),
        ("t ALTER COLUMN price TYPE DECIMAL(12,3)", "a decimal gain digits before its point"),
        ("t ALTER COLUMN born TYPE TIMESTAMP", "from date to timestamptz"),
        ("t ALTER COLUMN day TYPE TIMESTAMP_NTZ", "the values of partition field day_bucket"),
        ("t ALTER COLUMN l TYPE ARRAY<STRING>", "change its members one by one"),
        ("t ALTER COLUMN m.key.k TYPE BIGINT", "keys could then repeat"),
        ("t ALTER COLUMN n TYPE BIGINT, id TYPE INT", "from long to int"),
        ("t ALTER COLUMN n SET NOT NULL", "it holds nulls"),
        ("t ALTER COLUMN l.element SET NOT NULL", "it holds nulls"),
        ("t ALTER COLUMN id DROP NOT NULL", "identifier column id must be required"),
        ("t ALTER COLUMN n SET DEFAULT 'many'", "many"),
        ("t ALTER COLUMN n SET DEFAULT 3000000000", "3000000000"),
        ("t ALTER COLUMN ts SET DEFAULT now()", "must be a constant"),
        ("t ALTER COLUMN n AFTER n", "after itself"),
        ("t ADD COLUMN r INT NOT NULL", "without a default: existing rows have no value"),
        ("t ADD COLUMN one.r INT NOT NULL", "without a default"),
        ("t ADD COLUMNS (fine INT, N INT)", "already exists"),
        ("t ADD COLUMN n.member INT", "not a struct"),
        ("t ADD COLUMN v VARIANT DEFAULT '1'", "can only be NULL"),
        ("t ADD COLUMN ts_day INT", "a partition field of another column"),
        ("t DROP COLUMN ts", "partitioned by it"),
        ("t DROP COLUMN s", "sort order uses it"),
        ("t DROP COLUMN id", "identifier field"),
        ("t DROP COLUMN one.only", "the only one"),
        ("t DROP COLUMN l.element", "fixed part of a list or map"),
        ("t DROP COLUMN m.key.k", "keys could then repeat"),
        ("t DROP COLUMN prize", "did you mean price"),
        ("t RENAME COLUMN n TO s", "already exists"),
        ("t REPLACE COLUMNS (id BIGINT)", "every column a new, empty one"),
        ("t SET IDENTIFIER FIELDS n", "must be required"),
        ("t SET IDENTIFIER FIELDS x", "not floating"),
        ("t SET IDENTIFIER FIELDS one.only", "optional struct"),
        ("t ADD PARTITION FIELD days(ts)", "already partitioned by"),
        ("t ADD PARTITION FIELD hour(born)", "hour"),
        ("t ADD PARTITION FIELD bucket(4, x)", "double"),
        ("t ADD PARTITION FIELD bucket(0, id)", "bucket"),
        ("t ADD PARTITION FIELD l", "list"),
        ("t ADD PARTITION FIELD bucket(4, id) AS ts_day", "already a partition field named ts_day"),
        ("t ADD PARTITION FIELD bucket(4, id) AS price", "price"),
        ("t DROP PARTITION FIELD month(ts)", "no partition field month(ts)"),
        ("t REPLACE PARTITION FIELD ts_day WITH day(s)", "string"),
        ("t SET TBLPROPERTIES ('format-version' = '2')", "cannot downgrade"),
        ("t SET TBLPROPERTIES ('format-version' = '4')", "version"),
        ("v2 ALTER COLUMN day TYPE TIMESTAMP_NTZ", "'format-version'='3'"),
        ("v2 ADD COLUMN d INT DEFAULT 1", "'format-version'='3'"),
        ("v2 ADD COLUMN v VARIANT", "'format-version'='3'"),
        ("v2 ADD COLUMN t TIMESTAMP_NS", "'format-version'='3'"),
    ],
)
def test_an_unsafe_change_is_refused_with_its_reason(unchanging, change, reason):
    assert reason in unchanging.refuses_sql(f"ALTER TABLE db.{change}")


def test_a_column_without_nulls_can_become_required(bergy):
    bergy.sql("""CREATE TABLE db.t (id INT, s STRUCT<a: INT>)
                     TBLPROPERTIES ('write.metadata.metrics.default' = 'none');
                 INSERT INTO db.t VALUES (1, {'a': 1}), (2, NULL);
                 ALTER TABLE db.t ALTER COLUMN id SET NOT NULL;
                 ALTER TABLE db.t ALTER COLUMN s.a SET NOT NULL;
                 ALTER TABLE db.t ADD COLUMN late INT""")
    assert "required" in bergy.refuses_sql("INSERT INTO db.t (id) VALUES (NULL)")
    assert "required" in bergy.refuses_sql("INSERT INTO db.t VALUES (3, {'a': NULL}, 0)")
    assert "holds nulls" in bergy.refuses_sql("ALTER TABLE db.t ALTER COLUMN late SET NOT NULL")
    bergy.sql("ALTER TABLE db.t ALTER COLUMN id DROP NOT NULL; INSERT INTO db.t (id) VALUES (NULL)")
    assert tuples(bergy) == [(1, {"a": 1}, None), (2, None, None), (None, None, None)]


@pytest.mark.parametrize("format", FORMATS)
def test_old_rows_keep_the_first_default_and_new_ones_get_the_latest(bergy, format):
    bergy.sql(f"""CREATE TABLE db.t (id INT) {format_3(format)}; INSERT INTO db.t VALUES (1);
        ALTER TABLE db.t ADD COLUMNS (n INT NOT NULL DEFAULT 7, s STRING DEFAULT 'it''s');
        INSERT INTO db.t (id) VALUES (2);
        ALTER TABLE db.t ALTER COLUMN n SET DEFAULT 8; ALTER TABLE db.t ALTER COLUMN n TYPE BIGINT;
        INSERT INTO db.t VALUES (3, DEFAULT, NULL);
        ALTER TABLE db.t ALTER COLUMN s DROP DEFAULT""")
    bergy.run("load", "db.t", "-", input="id\n4\n")
    assert tuples(bergy) == [(1, 7, "it's"), (2, 7, "it's"), (3, 8, None), (4, 8, None)]
    assert bergy.column("SELECT id FROM db.t WHERE n = 7 ORDER BY id") == [1, 2]


def test_defaults_of_every_kind_of_value(bergy):
    uuid = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
    cases = {
        "BOOLEAN DEFAULT true": True,
        "DECIMAL(5,2) DEFAULT -1.5": Decimal("-1.50"),
        "DATE DEFAULT '1969-12-31'": "1969-12-31",
        "TIME DEFAULT '01:02:03'": "01:02:03",
        "TIMESTAMP DEFAULT '2024-01-15 10:00:00+02:00'": "2024-01-15T08:00:00+00:00",
        "TIMESTAMP_NS DEFAULT '2024-01-15 10:00:00.123456789'": "2024-01-15T10:00:00.123456789",
        f"UUID DEFAULT '{uuid}'": uuid,
        "STRING DEFAULT ''": "",
    }
    columns = ", ".join(f"c{n} {definition}" for n, definition in enumerate(cases))
    bergy.sql(f"""CREATE TABLE db.t {format_3()} AS SELECT 1 AS id;
                  ALTER TABLE db.t ADD COLUMNS ({columns}); INSERT INTO db.t (id) VALUES (2)""")
    assert tuples(bergy) == [(1, *cases.values()), (2, *cases.values())]


def test_changes_rewrite_no_file_of_any_format(bergy):
    bergy.sql(
        "CREATE TABLE db.t (id INT, ts TIMESTAMP, a STRING, l ARRAY<STRUCT<x: FLOAT>>) PARTITION BY (day(ts))"
    )
    for id, format in enumerate(FORMATS):
        bergy.sql(f"""ALTER TABLE db.t SET TBLPROPERTIES ('write.format.default' = '{format}');
                      INSERT INTO db.t VALUES ({id}, '2024-01-15 10:00:00', 'old', [{{'x': 0.5}}])""")
    files = bergy.sql("SELECT file_path, file_format FROM db.t.files ORDER BY 2")
    assert [file["file_format"] for file in files] == ["AVRO", "ORC", "PARQUET"]
    changes = """ALTER COLUMN id TYPE BIGINT; DROP COLUMN a; ADD COLUMN a STRING AFTER id;
        RENAME COLUMN l.x TO y; ALTER COLUMN l.y TYPE DOUBLE; ADD COLUMN l.x INT FIRST;
        REPLACE PARTITION FIELD day(ts) WITH hour(ts); SET TBLPROPERTIES ('format-version' = '3')"""
    bergy.sql(";".join(f"ALTER TABLE db.t {change}" for change in changes.split(";")))
    assert bergy.sql("SELECT file_path, file_format FROM db.t.files ORDER BY 2") == files
    bergy.sql("INSERT INTO db.t VALUES (5000000000, 'new', '2024-01-15 11:00:00', [])")
    old = [(id, None, [{"x": None, "y": Decimal("0.5")}]) for id in range(3)]
    assert tuples(bergy, "SELECT * EXCLUDE ts FROM db.t ORDER BY 1") == [*old, (5_000_000_000, "new", [])]
    assert bergy.plan("db.t", "ts >= '2024-01-15 11:00:00'")["files"] == 1


POINT = struct.pack("<BIdd", 1, 1, 1.5, -2).hex().upper()
VARIANTS = [
    {"a": [1, Decimal("2.5"), None, True], "b": {"é": "x" * 100}, "big": 2**63 - 1},
    "text",
    [],
    Decimal("-0.001"),
]


@pytest.mark.parametrize("format", FORMATS)
def test_format_3_types_go_through_sql_scan_and_load(bergy, tmp_path, format):
    columns = "(id INT, v VARIANT, g GEOMETRY, y GEOGRAPHY, u UNKNOWN, ns TIMESTAMP_NS, tz TIMESTAMPTZ_NS)"
    early, late = "1969-12-31T23:59:58.999999999", "2262-01-01T00:00:00.000000001"
    rows = [
        f"({id}, '{json.dumps(v, default=float)}', X'{POINT}', X'{POINT}', NULL, '{early}', '{late}Z')"
        for id, v in enumerate(VARIANTS)
    ]
    bergy.sql(f"""CREATE TABLE db.t {columns} {format_3(format)};
                  INSERT INTO db.t VALUES {", ".join(rows)}; INSERT INTO db.t (id) VALUES (9)""")
    assert set(bergy.column("SELECT file_format FROM db.t.files")) == {format.upper()}
    assert tuples(bergy, "SELECT id, v, hex(g), hex(y), u, ns FROM db.t ORDER BY 1") == [
        *((id, v, POINT, POINT, None, early) for id, v in enumerate(VARIANTS)),
        (9, None, None, None, None, None),
    ]
    assert bergy.column("SELECT id FROM db.t WHERE v->>'$.a[1]' = '2.5'") == [0]
    assert bergy.column("SELECT count(*) FROM db.t WHERE ns > '1969-12-31 23:59:58.999999998'") == [4]

    def scanned(table):
        return sorted(bergy.rows("scan", table), key=lambda row: row["id"])

    original = scanned("db.t")
    assert (original[0]["v"], original[0]["ns"], original[0]["tz"]) == (VARIANTS[0], early, late + "+00:00")
    for kind in ["parquet", "jsonl", "csv", "sql"]:
        bergy.sql(f"CREATE TABLE db.{kind}_copy {columns} {format_3(format)}")
        if kind == "sql":
            bergy.sql("INSERT INTO db.sql_copy FROM db.t")
        else:
            bergy.run("scan", "db.t", "-o", tmp_path / f"out.{kind}")
            bergy.run("load", f"db.{kind}_copy", tmp_path / f"out.{kind}")
        assert scanned(f"db.{kind}_copy") == original, kind


@pytest.mark.parametrize(
    ("type", "value"),
    [("VARIANT", "'{oops'"), ("GEOMETRY", "X'0102'"), ("UNKNOWN", "1"), ("TIMESTAMP_NS", "'2263-01-01'")],
)
def test_a_value_that_is_not_of_its_format_3_type_is_refused(bergy, type, value):
    bergy.sql(f"CREATE TABLE db.t (id INT, odd {type}) {format_3()}")
    assert "odd" in bergy.refuses_sql(f"INSERT INTO db.t VALUES (1, {value})")


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_load_adds_and_widens_columns_only_when_asked(bergy, tmp_path, kind):
    bergy.sql("CREATE TABLE db.t (id INT, kept STRING); INSERT INTO db.t VALUES (1, 'a')")
    path, row = tmp_path / f"new.{kind}", {"extra": True, "ID": 5_000_000_000}
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist([row]), path)
    else:
        path.write_text(json.dumps(row) if kind == "json" else "extra,ID\ntrue,5000000000\n")
    assert "no column extra" in bergy.refuses("load", "db.t", path)
    bergy.run("load", "db.t", path, "--evolve")
    assert types_of(bergy) == {"id": "long", "kept": "string", "extra": "boolean"}
    assert tuples(bergy) == [(1, "a", None), (5_000_000_000, None, True)]
    assert len(bergy.sql("FROM db.t.metadata_log_entries")) == 3


def test_load_evolves_nested_columns_and_leaves_what_fits(bergy, tmp_path):
    bergy.sql("""CREATE TABLE db.t (id INT, s STRUCT<a: INT>, l ARRAY<STRUCT<a: INT>>);
                 INSERT INTO db.t VALUES (1, {'a': 1}, [{'a': 1}])""")
    (tmp_path / "new.json").write_text('{"id": 2, "s": {"b": "x"}, "l": [{"a": 2, "c": [true]}]}')
    bergy.run("load", "db.t", tmp_path / "new.json", "--evolve")
    assert types_of(bergy)["id"] == "int"
    assert tuples(bergy) == [
        (1, {"a": 1, "b": None}, [{"a": 1, "c": None}]),
        (2, {"a": None, "b": "x"}, [{"a": 2, "c": [True]}]),
    ]


def test_a_load_that_fails_evolves_nothing(bergy):
    bergy.sql("CREATE TABLE db.t (id INT)")
    assert "seven" in bergy.refuses("load", "db.t", "-", "--evolve", input="id,extra\n1,a\nseven,b\n")
    assert types_of(bergy) == {"id": "int"}


@pytest.mark.parametrize("format", ["orc", "avro"])
def test_a_flipped_bit_in_a_file_that_bergy_wrote_is_an_error(bergy, format):
    bergy.sql(f"""CREATE TABLE db.t {format_3(format)} AS SELECT id, md5(id::STRING) AS s FROM range(200)""")
    path = Path(bergy.value("SELECT file_path FROM db.t.files"))
    whole, dice = path.read_bytes(), random.Random(6)
    for at in [5, len(whole) - 1, len(whole) - 30, *dice.sample(range(len(whole)), 12)]:
        flipped = bytearray(whole)
        flipped[at] ^= 1 << dice.randrange(8)
        path.write_bytes(flipped)
        assert str(path) in bergy.refuses("scan", "db.t"), at


def test_orc_refuses_the_times_that_it_would_read_back_a_second_late(bergy):
    bergy.sql(f"CREATE TABLE db.t (t TIMESTAMP_NTZ) {format_3('orc')}")
    assert "last second before 1970" in bergy.refuses_sql("INSERT INTO db.t VALUES ('1969-12-31 23:59:59.5')")


def test_a_date_that_nanoseconds_cannot_hold_stops_its_promotion(bergy):
    bergy.sql("CREATE TABLE db.t TBLPROPERTIES ('format-version' = '3') AS SELECT DATE '9999-12-31' AS d")
    bergy.refuses_sql("ALTER TABLE db.t ALTER COLUMN d TYPE TIMESTAMP_NS")
    assert bergy.column("SELECT d FROM db.t") == ["9999-12-31"]


@pytest.mark.parametrize(
    ("changes", "added", "ids"),
    [(["DROP", "ADD"], "b", [1000, 1001, 1002]), (["DROP", "ADD", "DROP"], "a", [1000, 1002])],
)
def test_partitioning_changes_after_format_1_gave_a_field_two_ids(bergy, changes, added, ids):
    bergy.sql("CREATE TABLE db.t (a INT, b INT) PARTITIONED BY (a) TBLPROPERTIES ('format-version' = '1')")
    bergy.sql(";".join(f"ALTER TABLE db.t {change} PARTITION FIELD a" for change in changes))
    bergy.sql("ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '2')")
    bergy.sql(f"ALTER TABLE db.t ADD PARTITION FIELD {added}")
    spec = json.loads(metadata_file(bergy).read_text())["partition-specs"][-1]
    assert [field["field-id"] for field in spec["fields"]] == ids


def test_old_equality_deletes_keep_their_type_when_spark_replaces_the_table(bergy):
    bergy.sql("CREATE TABLE db.t (id STRING, v INT); INSERT INTO db.t VALUES ('1', 0), ('01', 0)")
    bergy.run("ingest", "db.t", "--key=id", "--equality-deletes", "--no-upkeep", input='{"id":"1","v":1}\n')
    bergy.sql("ALTER TABLE db.t CREATE TAG old")
    # Java gives a column the id of its namesake, whatever their types.
    with changing_metadata(bergy) as metadata:
        fields = [{"id": 1, "name": "id", "required": False, "type": "long"}]
        metadata["schemas"].append({"type": "struct", "schema-id": 9, "fields": fields})
        metadata.update({"current-schema-id": 9, "current-snapshot-id": -1})
        del metadata["refs"]["main"]
    assert tuples(bergy, "FROM db.t VERSION AS OF 'old' ORDER BY 1") == [("01", 0), ("1", 1)]
