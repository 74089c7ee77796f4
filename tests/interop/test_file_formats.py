"""ORC and Avro data files, written by bergy and read by Java, and the reverse."""

from datetime import UTC, date, datetime

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop.engines import contents, ids, metrics, plain, properties
from interop.samples import EVERYTHING, PRIMITIVES, fill, values
from pyarrow import orc

FORMATS = ["orc", "avro"]
# ORC cannot hold an instant in the last second before 1970.
EARLIER = ("TIMESTAMP '1969-12-31 23:59:58.999999'", datetime(1969, 12, 31, 23, 59, 58, 999999, UTC))
COLUMNS = EVERYTHING | {"tz": ("TIMESTAMP", [EARLIER, EVERYTHING["tz"][1][1]])}
FLAT = {name: COLUMNS[name] for name in PRIMITIVES}
# The property's value, and the codec's name in the file.
CODECS = {
    "orc": {"none": "UNCOMPRESSED", "zlib": "ZLIB", "snappy": "SNAPPY", "lz4": "LZ4", "zstd": "ZSTD"},
    "avro": {"uncompressed": "null", "gzip": "deflate", "snappy": "snappy", "zstd": "zstandard"},
}
NUMBERED = "SELECT id, 'row ' || CAST(id % 7 AS STRING) AS name FROM range(1000)"
ROWS = [{"id": n, "name": f"row {n % 7}"} for n in range(1000)]


def stored_as(kind, settings=None):
    return properties({"write.format.default": kind} | (settings or {}))


def paths(bergy, table):
    return [path.removeprefix("file://") for path in bergy.column(f"SELECT file_path FROM {table}.files")]


def codec_of(path):
    if path.endswith(".orc"):
        return orc.ORCFile(path).compression
    with open(path, "rb") as file:
        return fastavro.reader(file).codec


def stripes_or_blocks(path):
    if path.endswith(".orc"):
        return orc.ORCFile(path).nstripes
    with open(path, "rb") as file:
        return sum(1 for _ in fastavro.block_reader(file))


@pytest.mark.parametrize("kind", FORMATS)
def test_every_type(writer, kind, bergy, spark, table):
    fill(writer, table, COLUMNS, stored_as(kind))
    assert bergy.column(f"SELECT file_format FROM {table}.files") == [kind.upper()]
    assert contents(bergy, table) == contents(spark, table) == plain(values(COLUMNS))
    some = f"SELECT deep, point.tag AS tag FROM {table} ORDER BY id"
    assert bergy.sql(some) == spark.sql(some)


@pytest.mark.parametrize("kind", FORMATS)
def test_time_uuid_and_fixed(kind, bergy, java, table):
    key = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
    bergy.sql(
        f"CREATE TABLE {table} (id INT, t TIME, u UUID, x FIXED(3)) {stored_as(kind)};"
        f"INSERT INTO {table} VALUES (1, '23:59:59.999999', '{key}', X'FF0001'), (2, NULL, NULL, NULL)"
    )
    rows = [{"id": 1, "t": "23:59:59.999999", "u": key, "x": "FF0001"}, {"id": 2} | dict.fromkeys("tux")]
    assert java.contents(table) == rows
    java.rewrite(table, kind)
    assert contents(bergy, table) == rows
    for where in ("t > '12:00:00'", f"u = '{key}'", "x = X'FF0001'"):
        assert ids(bergy, table, where) == [1], where


@pytest.mark.parametrize(("kind", "codec"), [(kind, codec) for kind in CODECS for codec in CODECS[kind]])
def test_codecs(kind, codec, bergy, spark, table):
    clause = stored_as(kind, {f"write.{kind}.compression-codec": codec})
    bergy.sql(f"CREATE TABLE {table} {clause} AS {NUMBERED} WHERE id < 500")
    spark.sql(f"INSERT INTO {table} {NUMBERED} WHERE id >= 500")
    assert [codec_of(path) for path in paths(bergy, table)] == [CODECS[kind][codec]] * 2
    assert contents(bergy, table) == contents(spark, table) == ROWS


def test_lzo_is_read_but_not_written(bergy, spark, table):
    clause = stored_as("orc", {"write.orc.compression-codec": "lzo"})
    spark.sql(f"CREATE TABLE {table} USING iceberg {clause} AS {NUMBERED}")
    assert contents(bergy, table) == ROWS
    assert "lzo can be read but not written" in bergy.refuses_sql(f"INSERT INTO {table} {NUMBERED}")


@pytest.mark.parametrize("kind", FORMATS)
def test_odd_column_names(writer, kind, bergy, spark, table):
    names = ["a b", "1st", "x.y", "größe", "a-b:c,<d>", "列", "🧊"]
    declared = ", ".join(f"`{name}` INT" for name in names)
    writer.sql(f"CREATE TABLE {table} ({declared}, `p q` STRUCT<`r s`: INT>) USING iceberg {stored_as(kind)}")
    writer.sql(f"INSERT INTO {table} VALUES (0, 1, 2, 3, 4, 5, 6, named_struct('r s', 7))")
    row = {name: n for n, name in enumerate(names)} | {"p q": {"r s": 7}}
    assert bergy.sql(f"SELECT * FROM {table}") == spark.sql(f"SELECT * FROM {table}") == [row]


def test_one_table_in_three_formats(bergy, spark, table):
    bergy.sql(f"CREATE TABLE {table} (id BIGINT, name STRING) PARTITIONED BY (bucket(2, id))")
    for n, kind in enumerate(["parquet", *FORMATS]):
        bergy.sql(f"ALTER TABLE {table} SET {stored_as(kind)}")
        bergy.sql(f"INSERT INTO {table} {NUMBERED} WHERE id % 6 = {n}")
        spark.sql(f"INSERT INTO {table} {NUMBERED} WHERE id % 6 = {n + 3}")
    assert set(bergy.column(f"SELECT file_format FROM {table}.files")) == {"PARQUET", "ORC", "AVRO"}
    assert contents(bergy, table) == contents(spark, table) == ROWS


@pytest.mark.parametrize("kind", FORMATS)
def test_many_stripes_or_blocks(writer, kind, bergy, spark, table):
    # With small splits, Spark starts reading in the middle of the file.
    clause = stored_as(kind, {"write.orc.stripe-size-bytes": 65536, "read.split.target-size": 400_000})
    rows = "SELECT id, md5(CAST(id AS STRING)) AS hash FROM range(60000) ORDER BY id"
    writer.sql(f"CREATE TABLE {table} USING iceberg {clause} AS {rows}")
    (path,) = paths(bergy, table)
    assert stripes_or_blocks(path) > 2
    sound = "hash = md5(CAST(id AS STRING)) AND id = _pos"
    for engine in (bergy, spark):
        assert engine.value(f"SELECT count(*) FROM {table} WHERE {sound}") == 60000
        assert engine.column(f"SELECT _pos FROM {table} WHERE id = 54321") == [54321]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_load_in_little_memory_into_small_files(kind, bergy, spark, table, tmp_path):
    count, target = 400_000, 500_000
    numbers = range(count)
    source = {"id": numbers, "part": [n % 3 for n in numbers], "text": [f"{n**3:0200}" for n in numbers]}
    pq.write_table(pa.table(source), tmp_path / "in.parquet", row_group_size=20_000)
    bergy.run(
        *("--memory-limit", "64MB", "load", table, tmp_path / "in.parquet", "--partition-by", "part"),
        *("--property", f"write.format.default={kind}"),
        *("--property", f"write.target-file-size-bytes={target}"),
    )
    sizes = bergy.column(f"SELECT file_size_in_bytes FROM {table}.files")
    assert len(sizes) > 3
    assert max(sizes) < 2 * target
    sound = "part = id % 3 AND CAST(text AS BIGINT) = id * id * id"
    for engine in (bergy, spark):
        totals = engine.sql(f"SELECT count(*) AS n, sum(id) AS total FROM {table} WHERE {sound}")
        assert totals == [{"n": count, "total": sum(numbers)}]


@pytest.mark.parametrize("mode", ["truncate(16)", "full", "counts"])
def test_metrics_equal_those_of_sparks_parquet(mode, bergy, spark, table):
    # Java keeps fewer for ORC, and only the row count for Avro.
    settings = {"write.metadata.metrics.default": mode}
    fill(spark, table, COLUMNS, properties(settings))
    for kind in FORMATS:
        fill(bergy, f"{table}_{kind}", COLUMNS, stored_as(kind, settings))
        assert metrics(spark, f"{table}_{kind}") == metrics(spark, table), kind


def test_orc_metrics_equal_sparks(bergy, spark, table):
    # ORC itself has no bounds for binary.
    columns = {name: FLAT[name] for name in FLAT if name != "b"}
    fill(bergy, table, columns, stored_as("orc"))
    fill(spark, f"{table}_spark", columns, stored_as("orc"))
    assert metrics(spark, table) == metrics(spark, f"{table}_spark")
    assert len(metrics(spark, table)["upper_bounds"]) == len(columns) + 1


@pytest.mark.parametrize("kind", FORMATS)
def test_bounds_leave_out_nan(kind, bergy, spark, table):
    rows = "(CAST('NaN' AS DOUBLE), CAST('NaN' AS FLOAT)), (1.5, CAST('NaN' AS FLOAT)), (-2.5, NULL)"
    for engine, name, stored in ((bergy, table, kind), (spark, f"{table}_spark", "orc")):
        engine.sql(f"CREATE TABLE {name} (some_nan DOUBLE, all_nan FLOAT) USING iceberg {stored_as(stored)}")
        engine.sql(f"INSERT INTO {name} VALUES {rows}")
    assert metrics(spark, table) == metrics(spark, f"{table}_spark")
    assert metrics(spark, table)["nan_value_counts"] == {"1": 1, "2": 2}
    assert spark.value(f"SELECT count(*) FROM {table} WHERE some_nan = CAST('NaN' AS DOUBLE)") == 1


@pytest.mark.parametrize("kind", FORMATS)
def test_filters_find_rows(writer, kind, bergy, spark, table):
    # With a file for each row, a wrong bound in the manifest or in a stripe loses a row.
    fill(writer, table, FLAT, f"PARTITIONED BY (id) {stored_as(kind)}")
    for n in range(2):
        where = " AND ".join(f"{name} = {cells[n][0]}" for name, (_, cells) in FLAT.items())
        assert ids(bergy, table, where) == ids(spark, table, where) == [n + 1]


@pytest.mark.parametrize("kind", FORMATS)
def test_dates_before_1582(writer, kind, bergy, spark, table):
    # October 10 does not exist in the calendar that ORC's Java library uses by default.
    days = [date(1, 1, 2), date(1000, 3, 1), date(1582, 10, 10), date(9999, 12, 31)]
    writer.sql(f"CREATE TABLE {table} (id INT, dt DATE, ntz TIMESTAMP_NTZ) USING iceberg {stored_as(kind)}")
    rows = ", ".join(f"({n}, DATE '{day}', TIMESTAMP_NTZ '{day} 01:02:03.5')" for n, day in enumerate(days))
    writer.sql(f"INSERT INTO {table} VALUES {rows}")
    expected = [{"id": n, "dt": str(day), "ntz": f"{day}T01:02:03.500"} for n, day in enumerate(days)]
    assert contents(bergy, table) == contents(spark, table) == expected
    # Spark's filters miss such dates in ORC, in its own files too.
    assert [ids(bergy, table, f"dt = DATE '{day}'") for day in days] == [[0], [1], [2], [3]]


@pytest.mark.parametrize("kind", FORMATS)
def test_the_zone_of_a_process_changes_no_value(kind, bergy, spark, java, table):
    # Clocks in Los Angeles skipped this time.
    row = "TIMESTAMP_NTZ '2024-03-10 02:30:00', TIMESTAMP '2024-07-01 12:00:00+00:00'"
    west = {"TZ": "America/Los_Angeles"}
    bergy.sql(f"CREATE TABLE {table} (id INT, ntz TIMESTAMP_NTZ, tz TIMESTAMP) {stored_as(kind)}")
    bergy.sql(f"INSERT INTO {table} VALUES (0, {row})", env=west)
    query = f"SELECT id FROM {table} WHERE (ntz, tz) = ({row}) ORDER BY id"
    with java.zone("Asia/Kolkata"):
        spark.sql(f"INSERT INTO {table} VALUES (1, {row})")
        assert spark.column(query) == [0, 1]
    assert bergy.column(query, env=west) == [0, 1]
    expected = [{"id": n, "ntz": "2024-03-10T02:30:00", "tz": "2024-07-01T12:00:00+00:00"} for n in range(2)]
    assert contents(bergy, table) == contents(spark, table) == expected
