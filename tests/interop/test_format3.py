"""The types and default values of format 3. Where Spark's SQL lacks a type, Java's library stands in."""

import json
import struct
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from interop.engines import contents, ids, plain, properties
from interop.samples import PRIMITIVES, values

FORMATS = ["parquet", "orc", "avro"]
# In ORC, Java has no geometry or geography, and only reads variants, and not through Spark.
BUT_ORC = ["parquet", "avro"]
DOCUMENTS = [
    '{"a": 1, "b": {"c": [1, "two", null, 4.5]}, "ü": true}',
    '{"a": 300, "b": {"c": []}, "only here": -9007199254740993}',
    '{"a": "not a number", "b": null}',
    '{"a": 2}',
    json.dumps({f"key {n}": n for n in range(300)}),
    json.dumps("long " * 30),
    "[[], {}, 12345678901234567890.123, 1e300]",
    "null",
]
POINT = struct.pack("<BIdd", 1, 1, 13.5, 52.5).hex().upper()
LINE = struct.pack("<BII4d", 1, 2, 2, -10, -20, 30, 40).hex().upper()


def create(engine, table, columns, kind="parquet", clauses="", settings=None):
    clause = properties({"format-version": 3, "write.format.default": kind} | (settings or {}))
    engine.sql(f"CREATE TABLE {table} (id INT, {columns}) USING iceberg {clauses} {clause}")


def parsed(texts):
    return [text and json.loads(text, parse_float=Decimal) for text in texts]


def insert_documents(engine, table, documents, spelling):
    rows = ", ".join(f"({n}, {spelling.format(text)})" for n, text in enumerate(documents))
    engine.sql(f"INSERT INTO {table} VALUES {rows}, ({len(documents)}, NULL)")


@pytest.mark.parametrize("kind", BUT_ORC)
def test_variant(writer, kind, bergy, spark, table):
    create(writer, table, "v VARIANT", kind)
    insert_documents(writer, table, DOCUMENTS, "'{}'" if writer is bergy else "parse_json('{}')")
    for engine, text in ((bergy, "CAST(v AS STRING)"), (spark, "to_json(v)")):
        assert parsed(engine.column(f"SELECT {text} FROM {table} ORDER BY id")) == parsed([*DOCUMENTS, None])
        assert ids(engine, table, "v IS NULL") == [len(DOCUMENTS)]
    # Spark finds a key by binary search, so this needs the keys in order.
    assert ids(spark, table, "try_variant_get(v, '$[\"key 299\"]', 'int') = 299") == [4]


def test_java_reads_variant_in_orc(bergy, spark, java, table):
    create(bergy, table, "v VARIANT", "orc")
    insert_documents(bergy, table, DOCUMENTS, "'{}'")
    java.rewrite(table, "parquet")
    assert parsed(spark.column(f"SELECT to_json(v) FROM {table} ORDER BY id")) == parsed([*DOCUMENTS, None])


def test_shredded_variant(bergy, spark, table):
    # The first row decides the columns, so the others fit them in part or not at all.
    documents = ['{"a": 1, "b": {"c": [1, 2]}}', *DOCUMENTS]
    settings = {"write.parquet.shred-variants": "true", "write.parquet.variant-inference-buffer-size": 1}
    create(spark, table, "v VARIANT", settings=settings)
    insert_documents(spark, table, documents, "parse_json('{}')")
    columns = pq.read_metadata(bergy.value(f"SELECT file_path FROM {table}.files")).schema
    assert "v.typed_value.b.typed_value.c.typed_value.list.element.typed_value" in [c.path for c in columns]
    assert bergy.column(f"SELECT v FROM {table} ORDER BY id") == parsed([*documents, None])
    assert ids(bergy, table, "v IS NULL") == [len(documents)]


@pytest.mark.parametrize("shredded", ["false", "true"])
def test_variant_values_that_json_lacks(shredded, bergy, spark, table):
    cells = (
        "'dt', DATE '2024-02-29', 'ntz', TIMESTAMP_NTZ '2024-01-15 10:20:30.123456', "
        "'tz', TIMESTAMP '2024-01-15 10:20:30.123456', 'f', 1.5F, 'd', -1.28BD, 'b', X'00FF'"
    )
    create(spark, table, "v VARIANT", settings={"write.parquet.shred-variants": shredded})
    spark.sql(f"INSERT INTO {table} SELECT 1, to_variant_object(named_struct({cells}))")
    moment = "2024-01-15T10:20:30.123456"
    times = {"dt": "2024-02-29", "ntz": moment, "tz": f"{moment}+00:00"}
    assert bergy.value(f"SELECT v FROM {table}") == times | {"f": 1.5, "d": Decimal("-1.28"), "b": "00FF"}


@pytest.mark.parametrize("kind", BUT_ORC)
def test_nested_variant(kind, bergy, spark, table):
    create(bergy, table, "p STRUCT<v: VARIANT>, l ARRAY<VARIANT>", kind)
    for n, (engine, cell) in enumerate([(bergy, "'[0]'"), (spark, "parse_json('[1]')")]):
        engine.sql(f"INSERT INTO {table} VALUES ({n}, named_struct('v', {cell}), array({cell}, NULL))")
    expected = [{"a": text, "b": text} for text in ("[0]", "[1]")]
    assert spark.sql(f"SELECT to_json(p.v) AS a, to_json(l[0]) AS b FROM {table} ORDER BY id") == expected
    inner = bergy.sql(f"SELECT p.v AS a, unnest(l) AS b FROM {table} ORDER BY id, b NULLS LAST")
    assert inner == [{"a": [n], "b": item} for n in range(2) for item in ([n], None)]


def test_a_nested_variant_is_printed_as_spark_prints_it(bergy, spark, table):
    create(spark, table, "v VARIANT, p STRUCT<v: VARIANT>")
    spark.sql(f"INSERT INTO {table} VALUES (1, parse_json('[0]'), named_struct('v', parse_json('[0]')))")
    printed = json.loads(spark.value(f"SELECT to_json(struct(*)) FROM {table}"))
    assert contents(bergy, table) == [printed] == [{"id": 1, "v": [0], "p": {"v": [0]}}]


@pytest.mark.parametrize("kind", FORMATS)
def test_nanosecond_timestamps(kind, bergy, java, table):
    moments = ["1960-01-01T00:00:00.000000001", "2024-01-15T10:20:30.123456789"]
    create(bergy, table, "ntz TIMESTAMP_NS, tz TIMESTAMPTZ_NS", kind)
    rows = ", ".join(f"({n}, '{moment}', '{moment}')" for n, moment in enumerate(moments))
    bergy.sql(f"INSERT INTO {table} VALUES {rows}, (2, NULL, NULL)")
    expected = [
        {"id": n, "ntz": moment, "tz": moment and f"{moment}Z"} for n, moment in enumerate([*moments, None])
    ]
    assert java.contents(table) == expected
    assert java.contents(table, java.iceberg.expressions.Expressions.equal("ntz", moments[1])) == [
        expected[1]
    ]
    java.rewrite(table, kind)
    for column in ("ntz", "tz"):
        texts = bergy.column(f"SELECT CAST({column} AS STRING) FROM {table} ORDER BY id")
        assert texts == [moment.replace("T", " ") for moment in moments] + [None]
        assert [ids(bergy, table, f"{column} = '{moment}'") for moment in moments] == [[0], [1]]


def test_java_prunes_partitions_of_nanoseconds(bergy, java, table):
    moments = ["1969-12-31T23:59:59.999999999", "1970-01-01T00:00:00.000000001"]
    create(
        bergy, table, "a TIMESTAMP_NS, b TIMESTAMP_NS", clauses="PARTITIONED BY (hours(a), bucket(16, a), b)"
    )
    bergy.sql(
        f"INSERT INTO {table} VALUES " + ", ".join(f"({n}, '{at}', '{at}')" for n, at in enumerate(moments))
    )
    for n, moment in enumerate(moments):
        for column in "ab":
            where = java.iceberg.expressions.Expressions.equal(column, moment)
            assert [(row["id"], row["a"]) for row in java.contents(table, where)] == [(n, moment)]


def test_pyiceberg_reads_nanoseconds(bergy, pyiceberg, table):
    create(bergy, table, "ntz TIMESTAMP_NS, tz TIMESTAMPTZ_NS")
    cells = "'1969-12-31 23:59:59.999999999', '1970-01-01 05:30:00.000000001'"
    bergy.sql(f"INSERT INTO {table} VALUES (1, {cells})", env={"TZ": "Asia/Kolkata"})
    rows = pyiceberg.table(table).scan().to_arrow()
    assert [rows[name].cast("int64").to_pylist() for name in ("ntz", "tz")] == [[-1], [1]]


@pytest.mark.parametrize("kind", FORMATS)
def test_unknown(kind, bergy, spark, pyiceberg, table):
    create(bergy, table, "nothing VOID, p STRUCT<u: VOID, x: INT>", kind)
    assert str(pyiceberg.table(table).schema().find_type("nothing")) == "unknown"
    for n, engine in enumerate([bergy, spark]):
        engine.sql(f"INSERT INTO {table} VALUES ({n}, NULL, named_struct('u', NULL, 'x', {n}))")
    rows = [{"id": n, "nothing": None, "p": {"u": None, "x": n}} for n in range(2)]
    assert contents(bergy, table) == contents(spark, table) == rows
    bergy.sql(
        f"ALTER TABLE {table} ALTER COLUMN nothing TYPE STRING; INSERT INTO {table} VALUES (2, 'a', NULL)"
    )
    for engine in (bergy, spark):
        assert engine.column(f"SELECT nothing FROM {table} ORDER BY id") == [None, None, "a"]


@pytest.mark.parametrize("kind", BUT_ORC)
def test_geometry_and_geography(kind, bergy, java, table):
    create(bergy, table, "flat GEOMETRY, web GEOMETRY(3857), globe GEOGRAPHY('OGC:CRS84', 'karney')", kind)
    shapes = [POINT, LINE, None]
    cells = [f"X'{shape}'" if shape else "NULL" for shape in shapes]
    bergy.sql(
        f"INSERT INTO {table} VALUES " + ", ".join(f"({n}, {c}, {c}, {c})" for n, c in enumerate(cells))
    )
    schema = java.table(table).schema()
    assert (schema.findType("web").crs(), schema.findType("globe").algorithm().name()) == (
        "srid:3857",
        "KARNEY",
    )
    rows = [{"id": n} | dict.fromkeys(["flat", "web", "globe"], shape) for n, shape in enumerate(shapes)]
    assert java.contents(table) == rows
    java.rewrite(table, kind)
    assert contents(bergy, table) == rows


@pytest.mark.parametrize("kind", FORMATS)
def test_spark_reads_bergys_initial_defaults_and_writes_its_write_defaults(kind, bergy, spark, table):
    create(bergy, table, "name STRING DEFAULT 'nobody'", kind)
    spark.sql(f"INSERT INTO {table} (id) VALUES (1)")
    added = ", ".join(f"{name} {of} DEFAULT {cells[1][0]}" for name, (of, cells) in PRIMITIVES.items())
    bergy.sql(f"ALTER TABLE {table} ADD COLUMNS ({added}); ALTER TABLE {table} ALTER COLUMN i SET DEFAULT 5")
    bergy.sql(f"INSERT INTO {table} (id) VALUES (2)")
    spark.sql(f"INSERT INTO {table} (id) VALUES (3)")
    defaults = plain(values(PRIMITIVES)[1]) | {"name": "nobody"}
    rows = [defaults | {"id": 1}, defaults | {"id": 2, "i": 5}, defaults | {"id": 3, "i": 5}]
    assert contents(bergy, table) == rows
    if kind != "orc":  # Java refuses to read an initial default from ORC.
        assert contents(spark, table) == rows


@pytest.mark.parametrize("kind", FORMATS)
def test_bergy_applies_javas_defaults(kind, bergy, spark, java, table):
    create(spark, table, "p STRUCT<x: INT>", kind)
    spark.sql(f"INSERT INTO {table} VALUES (1, named_struct('x', 1)), (2, NULL)")
    kinds, literal = java.iceberg.types.Types, java.iceberg.expressions.Expressions.lit
    change = java.table(table).updateSchema()
    change.addRequiredColumn("day", kinds.DateType.get(), literal("2024-02-29"))
    change.addColumn("price", kinds.DecimalType.of(9, 2), literal(Decimal("-1.20")))
    change.addColumn("p", "tag", kinds.StringType.get(), literal("old")).commit()
    java.table(table).updateSchema().updateColumnDefault("day", literal("2025-01-01")).commit()
    bergy.sql(f"INSERT INTO {table} (id, price) VALUES (3, NULL)")
    old = {"day": "2024-02-29", "price": Decimal("-1.20")}
    assert contents(bergy, table) == [
        {"id": 1, "p": {"x": 1, "tag": "old"}} | old,
        {"id": 2, "p": None} | old,
        {"id": 3, "p": None, "day": "2025-01-01", "price": None},
    ]
    assert ids(bergy, table, "day = DATE '2024-02-29' AND price IS NOT NULL") == [1, 2]


def test_pyiceberg_reads_bergys_defaults(bergy, pyiceberg, table):
    create(bergy, table, "name STRING")
    bergy.sql(
        f"INSERT INTO {table} VALUES (1, 'a'); ALTER TABLE {table} ADD COLUMN n BIGINT NOT NULL DEFAULT 7;"
        f"ALTER TABLE {table} ALTER COLUMN n SET DEFAULT 8; INSERT INTO {table} (id) VALUES (2)"
    )
    assert pyiceberg.contents(table) == [{"id": 1, "name": "a", "n": 7}, {"id": 2, "name": None, "n": 8}]
