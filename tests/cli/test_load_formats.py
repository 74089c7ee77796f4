"""Every format and compression that load takes, whole and damaged, and the ways to name files."""

import bz2
import datetime
import gzip
import io
import json
import lzma
import random
import subprocess
from decimal import Decimal

import pyarrow as pa
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from cli.table_files import HEADER, encode
from harness import environment

NOON = datetime.datetime(2024, 1, 15, 12, 0, 1, 5)
# A column's values in Arrow, its type in Iceberg, and its value as JSON.
COLUMNS = {
    "flag": (pa.array([True]), "boolean", True),
    "small": (pa.array([-1], pa.int16()), "int", -1),
    "big": (pa.array([2**63 - 1]), "long", 2**63 - 1),
    "single": (pa.array([1.5], pa.float32()), "float", Decimal("1.5")),
    "real": (pa.array([0.1]), "double", Decimal("0.1")),
    "fee": (pa.array([Decimal("-1.25")], pa.decimal128(20, 2)), "decimal(20, 2)", Decimal("-1.25")),
    "zip": (pa.array(["007"]), "string", "007"),
    "bytes": (pa.array([b"\x00\x12"]), "binary", "0012"),
    "day": (pa.array([NOON.date()]), "date", "2024-01-15"),
    "local": (pa.array([NOON]), "timestamp", "2024-01-15T12:00:01.000005"),
    "at": (pa.array([NOON], pa.timestamp("us", "UTC")), "timestamptz", "2024-01-15T12:00:01.000005+00:00"),
    "items": (pa.array([[{"a": 1}, None]]), "list<struct<a: long>>", [{"a": 1}, None]),
    "tags": (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int32())), "map<string, int>", {"k": 1}),
}
NUMBERS = pa.table({"n": range(300), "s": [f"row {n}" for n in range(300)]})


def ipc_writer(opener, compression=None):
    def write(table, sink):
        with opener(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
            writer.write_table(table, max_chunksize=100)

    return write


WRITERS = {
    "parquet": pq.write_table,
    "orc": pyarrow.orc.write_table,
    "arrow": ipc_writer(pa.ipc.new_file),
    "stream": ipc_writer(pa.ipc.new_stream),
    "zstd-stream": ipc_writer(pa.ipc.new_stream, "zstd"),
    "feather": pyarrow.feather.write_feather,
}
COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}


def encoded(kind, table):
    if kind == "csv":
        return ("n,s\n" + "".join(f"{row['n']},{row['s']}\n" for row in table.to_pylist())).encode()
    if kind == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode()
    sink = io.BytesIO()
    WRITERS[kind](table, sink)
    return sink.getvalue()


@pytest.fixture
def file(tmp_path):
    """Its name says nothing of its format, unless one is given."""

    def write(content, name="data"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content)
        return path

    return write


def all_types():
    return pa.table({name: pa.concat_arrays([a, pa.nulls(1, a.type)]) for name, (a, _, _) in COLUMNS.items()})


def check_all_types(bergy):
    columns = bergy.rows("describe", "db.t")[0]["columns"]
    assert [column["type"] for column in columns] == [kind for _, kind, _ in COLUMNS.values()]
    first = {name: value for name, (_, _, value) in COLUMNS.items()}
    assert bergy.rows("scan", "db.t") == [first, dict.fromkeys(COLUMNS)]


def avro_of(bergy, path):
    bergy.run("load", "db.source", path, "--property", "write.format.default=avro")
    (avro,) = bergy.warehouse.rglob("data/*.avro")
    return avro.read_bytes()


@pytest.mark.parametrize("kind", WRITERS)
def test_a_new_table_has_the_types_that_the_file_declares(bergy, file, kind):
    bergy.run("load", "db.t", file(encoded(kind, all_types())))
    check_all_types(bergy)


@pytest.mark.parametrize(("name", "symbol"), [("Status", "ON"), ("a.Status", "ON"), ("b.Status", "PAID")])
def test_avro_types_of_one_name_are_told_apart_by_their_namespaces(bergy, file, name, symbol):
    fields = [
        {"name": "x", "type": {"type": "enum", "name": "Status", "symbols": ["ON"]}},
        {"name": "y", "type": {"type": "enum", "name": "Status", "namespace": "b", "symbols": ["PAID"]}},
        {"name": "z", "type": name},
    ]
    schema = json.dumps({"type": "record", "name": "a.Row", "fields": fields})
    header = b"Obj\1" + encode(HEADER, [{"key": "avro.schema", "value": schema}])
    marker = b"m" * 16
    bergy.run("load", "db.t", file(header + marker + encode("long", 1) + encode("bytes", bytes(3)) + marker))
    assert bergy.rows("scan", "db.t") == [{"x": "ON", "y": "PAID", "z": symbol}]


def test_avro_is_loaded_whole_or_not_at_all(bergy, file):
    content = avro_of(bergy, file(encoded("parquet", all_types())))
    assert "cut.avro: " in bergy.refuses("load", "db.t", file(content[:-20], "cut.avro"))
    bergy.run("load", "db.t", file(content))
    check_all_types(bergy)


@pytest.mark.parametrize("kind", ["parquet", "orc", "stream"])
def test_columns_and_members_are_matched_by_name(bergy, file, kind):
    bergy.sql("CREATE TABLE db.t (id BIGINT, absent STRING, p STRUCT<x: INT, y: INT>)")
    bergy.run("load", "db.t", file(encoded(kind, pa.table({"P": [{"Y": 2, "x": 1}], "ID": [7]}))))
    assert bergy.rows("scan", "db.t") == [{"id": 7, "absent": None, "p": {"x": 1, "y": 2}}]


def test_each_batch_of_a_stream_may_have_its_own_dictionary(bergy, file):
    words = pa.chunked_array([pa.array(part).dictionary_encode() for part in (["a", "b"], ["c", None, "a"])])
    bergy.run("load", "db.t", file(encoded("stream", pa.table({"word": words}))))
    assert bergy.column("FROM db.t") == ["a", "b", "c", None, "a"]


@pytest.mark.parametrize("kind", ["parquet", "orc", "arrow", "stream"])
def test_a_file_without_rows_gives_its_columns(bergy, file, kind):
    bergy.run("load", "db.t", file(encoded(kind, NUMBERS.slice(0, 0))))
    assert bergy.sql("SELECT count(n) AS n, count(s) AS s FROM db.t") == [{"n": 0, "s": 0}]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (pa.array([5], pa.duration("s")), "column c: Iceberg has no type for duration[s]"),
        (pa.array([1], pa.decimal256(50, 2)), "column c: decimal256(50, 2) has more than the 38 digits"),
        (pa.array([b"\xff"]).view(pa.string()), "the Arrow file is damaged"),
    ],
    ids=["duration", "wide-decimal", "not-utf-8"],
)
def test_what_iceberg_cannot_hold_is_refused(bergy, file, values, message):
    assert message in bergy.refuses("load", "db.t", file(encoded("stream", pa.table({"c": values}))))


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_that_is_cut_short_is_refused(bergy, file, kind):
    content = encoded(kind, NUMBERS)
    assert "data: " in bergy.refuses("load", "db.t", file(content[: len(content) * 5 // 6]))


@pytest.mark.parametrize("kind", ["parquet", "orc", "arrow", "zstd-stream", "avro"])
def test_damage_never_crashes(bergy, file, kind):
    """Not every format has checksums, so a load may succeed."""
    content = encoded("parquet" if kind == "avro" else kind, all_types())
    content = avro_of(bergy, file(content)) if kind == "avro" else content
    chance = random.Random(kind)
    for _ in range(6):
        damaged = bytearray(content)
        damaged[chance.randrange(8, len(content))] ^= chance.randrange(1, 256)
        command = bergy.command("load", "db.t", file(damaged), "--dry-run")
        done = subprocess.run(command, capture_output=True, env=environment(), check=False, timeout=600)
        assert done.returncode in {0, 1}, done.stderr


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_compression_is_judged_by_content(bergy, file, compression):
    parts = {"csv": NUMBERS[:100], "jsonl": NUMBERS[100:200], "parquet": NUMBERS[200:]}
    paths = [file(COMPRESSORS[compression](encoded(*part)), part[0][0]) for part in parts.items()]
    bergy.run("load", "db.t", *paths)
    assert bergy.sql("FROM db.t ORDER BY n") == NUMBERS.to_pylist()


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_compressed_streams_joined_with_cat_are_all_read(bergy, file, compression):
    text, compress = encoded("csv", NUMBERS), COMPRESSORS[compression]
    bergy.run("load", "db.t", file(compress(text[:1001]) + compress(text[1001:])))
    assert bergy.rows("scan", "db.t") == NUMBERS.to_pylist()


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_a_compressed_file_that_is_cut_short_is_refused(bergy, file, compression):
    content = COMPRESSORS[compression](encoded("csv", NUMBERS))
    assert f"the {compression} data ends early" in bergy.refuses("load", "db.t", file(content[:-3]))


@pytest.mark.parametrize("compression", ["gzip", "bzip2", "xz"])
def test_a_compressed_file_with_a_wrong_checksum_is_refused(bergy, file, compression):
    content = bytearray(COMPRESSORS[compression](encoded("csv", NUMBERS)))
    content[-5] ^= 1
    assert f"the {compression} data is damaged" in bergy.refuses("load", "db.t", file(content))


@pytest.mark.parametrize("kind", ["parquet", "orc", "stream", "csv"])
def test_standard_input_takes_any_format(bergy, file, kind):
    with file(gzip.compress(encoded(kind, NUMBERS))).open("rb") as stdin:
        bergy.run("load", "db.t", "-", stdin=stdin)
    assert bergy.rows("scan", "db.t") == NUMBERS.to_pylist()


def test_arrow_streams_joined_with_cat_are_refused(bergy, file):
    assert "bytes follow the end" in bergy.refuses("load", "db.t", file(encoded("stream", NUMBERS) * 2))


def test_a_workbook_is_refused(bergy, file):
    assert "save it as CSV" in bergy.refuses("load", "db.t", file(b"PK\x03\x04\x14\x00", "t.xlsx"))


def test_input_format_overrules_content(bergy, file):
    bergy.run("load", "db.t", file(b"[id],[n]\n1,2\n"), "--input-format", "csv")
    assert bergy.rows("scan", "db.t") == [{"[id]": 1, "[n]": 2}]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("in", "abcd"),
        ("in/*.csv", "a"),
        ("in/*/[bc].csv", "b"),
        ("in/**", "abcd"),
        ("in/**/*.csv", "abc"),
        ("in/**/y/*", "cd"),
        ("**/c.csv", "c"),
    ],
)
def test_patterns_and_folders(bergy, file, tmp_path, pattern, found):
    for name in ["a.csv", "x/b.csv", "x/y/c.csv", "x/y/d.txt", "x/_tmp/e.csv", "x/.f.csv"]:
        file(f"name\n{name[-5]}\n".encode(), f"in/{name}")
    bergy.run("load", "db.t", pattern, cwd=tmp_path)
    assert bergy.column("FROM db.t ORDER BY name") == list(found)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("in", "Hive-style"), ("in/**/*.csv", "Hive-style"), ("in/*.json", "no file matches in/*.json")],
)
def test_patterns_that_are_refused(bergy, file, tmp_path, pattern, message):
    file(b"n\n1\n", "in/day=1/a.csv")
    assert message in bergy.refuses("load", "db.t", pattern, cwd=tmp_path)
