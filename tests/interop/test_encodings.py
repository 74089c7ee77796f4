"""The codecs of data files, manifests and table metadata, and the files that bergy must refuse."""

from pathlib import Path

import fastavro
import pyarrow.parquet as pq
import pytest
from interop.engines import contents, ids, properties

ROWS = [{"id": n, "name": f"row {n % 7}"} for n in range(1000)]
# The property's value, and PyArrow's name for the codec.
PARQUET_CODECS = {
    "uncompressed": "UNCOMPRESSED",
    "snappy": "SNAPPY",
    "gzip": "GZIP",
    "zstd": "ZSTD",
    "lz4_raw": "LZ4",
}


def create(engine, table, settings):
    rows = "SELECT id, 'row ' || CAST(id % 7 AS STRING) AS name FROM range(1000)"
    engine.sql(f"CREATE TABLE {table} USING iceberg {properties(settings)} AS {rows}")


def codecs(bergy, table):
    paths = bergy.column(f"SELECT file_path FROM {table}.files")
    return {pq.read_metadata(path).row_group(0).column(0).compression for path in paths}


@pytest.mark.parametrize("codec", PARQUET_CODECS)
def test_parquet_codecs(writer, codec, bergy, spark, pyiceberg, table):
    create(writer, table, {"write.parquet.compression-codec": codec})
    assert codecs(bergy, table) == {PARQUET_CODECS[codec]}
    assert contents(bergy, table) == contents(spark, table) == pyiceberg.contents(table) == ROWS


def test_lz4_between_bergy_and_spark(writer, bergy, spark, table):
    create(writer, table, {"write.parquet.compression-codec": "lz4"})
    assert contents(bergy, table) == contents(spark, table) == ROWS


@pytest.mark.parametrize(("codec", "stored"), [("brotli", "BROTLI"), ("lz4", "LZ4")])
def test_codecs_between_bergy_and_pyiceberg(codec, stored, bergy, pyiceberg, table):
    # Spark comes without a Brotli codec.
    create(bergy, table, {"write.parquet.compression-codec": codec})
    pyiceberg.append(table, [{"id": 1000, "name": "last"}])
    assert stored in codecs(bergy, table)
    assert contents(bergy, table) == pyiceberg.contents(table) == [*ROWS, {"id": 1000, "name": "last"}]


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "zstd"])
def test_manifest_codecs(codec, bergy, spark, table):
    settings = {"write.avro.compression-codec": codec, "commit.manifest.min-count-to-merge": 2}
    create(spark, table, settings)
    bergy.sql(f"INSERT INTO {table} VALUES (1000, 'last')")
    assert ids(bergy, table) == ids(spark, table) == list(range(1001))


def test_manifests_are_plain_avro(bergy, table):
    create(bergy, table, {"format-version": 2})
    with open(bergy.value(f"SELECT path FROM {table}.manifests"), "rb") as file:
        reader = fastavro.reader(file)
        assert sum(entry["data_file"]["record_count"] for entry in reader) == len(ROWS)
    assert {"schema", "partition-spec", "partition-spec-id"} <= reader.metadata.keys()
    assert (reader.metadata["format-version"], reader.metadata["content"]) == ("2", "data")


def test_gzip_metadata(writer, bergy, spark, pyiceberg, table):
    create(writer, table, {"write.metadata.compression-codec": "gzip"})
    bergy.sql(f"INSERT INTO {table} VALUES (1000, 'last')")
    location = Path(pyiceberg.table(table).metadata_location)
    assert location.name.endswith(".gz.metadata.json")
    assert location.read_bytes().startswith(b"\x1f\x8b")
    assert ids(bergy, table) == ids(spark, table) == pyiceberg.ids(table) == list(range(1001))
