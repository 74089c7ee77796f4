"""Input past the limits of docs/limits.md is refused by name, and in little memory."""

import gzip
import json
import zlib

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from cli.table_files import (
    HEADER,
    changing_avro,
    changing_metadata,
    encode,
    long_bytes,
    manifest_lists,
    metadata_file,
    paths,
)

MB = 1_000_000


def deflated_zeros(megabytes):
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH)) * megabytes + packer.flush()


def avro_file(fields, count, block, codec="null"):
    header = {
        "avro.schema": json.dumps({"type": "record", "name": "r", "fields": fields}),
        "avro.codec": codec,
    }
    pairs = [{"key": key, "value": value} for key, value in header.items()]
    return (
        b"Obj\1" + encode(HEADER, pairs) + bytes(16) + long_bytes(count) + encode("bytes", block) + bytes(16)
    )


def refusal(bergy, *arguments):
    done, peak = bergy.measure("--memory-limit", "200MB", *arguments)
    assert done.returncode == 1, done.stderr
    assert peak < 400 * MB
    return done.stderr


@pytest.fixture
def table(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id; INSERT INTO db.t VALUES (2); INSERT INTO db.t VALUES (3)")


@pytest.mark.memory
def test_a_bomb_in_a_metadata_file(bergy, table):
    metadata_file(bergy).write_bytes(gzip.compress(b"")[:10] + deflated_zeros(1000) + bytes(8))
    message = refusal(bergy, "scan", "db.t")
    assert "would inflate to more than 134.2 MB" in message
    assert metadata_file(bergy).name in message


@pytest.mark.memory
def test_a_bomb_in_a_manifest_list(bergy, table):
    fields = [
        {"name": "path", "type": "string", "field-id": 500},
        {"name": "spec", "type": "int", "field-id": 502},
    ]
    manifest_lists(bergy)[-1].write_bytes(avro_file(fields, 1, deflated_zeros(1000), "deflate"))
    assert "would inflate to more than" in refusal(bergy, "scan", "db.t")
    manifest_lists(bergy)[-1].write_bytes(avro_file(fields, 16 * MB, deflated_zeros(32), "deflate"))
    assert "entry 1 has no path" in refusal(bergy, "scan", "db.t")


def write_bomb(path):
    if path.suffix == ".avro":
        path.write_bytes(avro_file([{"name": "s", "type": "bytes"}], 1, deflated_zeros(1000), "deflate"))
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(b'[{"s":\n"') + gzip.compress(b"a" * MB) * 2000)
    else:
        rows = pa.table({"s": [bytes(500 * MB)]})
        if path.suffix == ".parquet":
            pq.write_table(rows, path, compression="zstd", use_dictionary=False, write_statistics=False)
        elif path.suffix == ".orc":
            pyarrow.orc.write_table(rows, path, compression="zstd")
        else:
            with pa.ipc.new_file(
                path, rows.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
            ) as file:
                file.write(rows)


@pytest.mark.memory
@pytest.mark.parametrize("name", ["a.avro", "a.parquet", "a.orc", "a.arrow", "a.csv.gz", "a.json.gz"])
def test_a_bomb_in_a_file_that_is_loaded(bergy, tmp_path, name):
    write_bomb(tmp_path / name)
    message = refusal(bergy, "load", "db.t", tmp_path / name)
    assert name in message
    assert "memory limit" in message or "longer than" in message


@pytest.mark.memory
@pytest.mark.parametrize("file_format", ["parquet", "avro"])
def test_rows_that_are_all_alike_can_be_read_within_a_larger_memory_limit(bergy, file_format):
    bergy.sql(f"""CREATE TABLE db.t TBLPROPERTIES ('write.format.default' = '{file_format}')
                  AS SELECT repeat('a', {210 * MB}) AS s""")
    assert "raise the memory limit" in refusal(bergy, "scan", "db.t")
    assert bergy.rows("--memory-limit", "2GB", "sql", "-c", "SELECT strlen(s) AS n FROM db.t") == [
        {"n": 210 * MB}
    ]


@pytest.mark.memory
def test_avro_values_of_no_bytes(bergy, tmp_path):
    nothing = {"type": "array", "items": {"type": "array", "items": "null"}}
    block = long_bytes(50_000) + (long_bytes(60_000) + b"\0") * 50_000 + b"\0"
    (tmp_path / "a.avro").write_bytes(avro_file([{"name": "l", "type": nothing}], 1, block))
    assert "values" in refusal(bergy, "load", "db.t", tmp_path / "a.avro", "--property", "format-version=3")


WIDE_OR_NULL = ["null", {"type": "fixed", "name": "f", "size": 65_536}]


@pytest.mark.memory
@pytest.mark.parametrize(
    ("item", "is_nested"),
    [
        ({"type": "enum", "name": "e", "symbols": ["a" * 60_000]}, True),
        (WIDE_OR_NULL, True),
        (WIDE_OR_NULL, False),
    ],
    ids=["symbols", "nested nulls", "nulls"],
)
def test_avro_values_that_are_far_larger_in_memory(bergy, tmp_path, item, is_nested):
    count = 60_000
    fields = [{"name": "c", "type": {"type": "array", "items": item} if is_nested else item}]
    block = long_bytes(count) + bytes(count + 1) if is_nested else bytes(count)
    (tmp_path / "a.avro").write_bytes(avro_file(fields, 1 if is_nested else count, block))
    assert "column c would take too much memory" in refusal(bergy, "load", "db.t", tmp_path / "a.avro")


def test_avro_symbols_count_only_in_an_enum(bergy, tmp_path):
    fields = [{"name": "l", "type": {"type": "array", "items": "int", "symbols": ["a"]}}]
    (tmp_path / "a.avro").write_bytes(avro_file(fields, 1, b"\2\4\0"))
    bergy.run("load", "db.t", tmp_path / "a.avro")
    assert bergy.column("FROM db.t") == [[2]]


def test_a_page_of_a_negative_type(bergy, tmp_path):
    pq.write_table(pa.table({"id": [1]}), tmp_path / "a.parquet")
    content = (tmp_path / "a.parquet").read_bytes()
    (tmp_path / "a.parquet").write_bytes(content[:5] + long_bytes(-39) + content[6:])
    assert "its header is damaged" in bergy.refuses("load", "db.t", tmp_path / "a.parquet")


def test_a_dictionary_of_more_values_than_bytes(bergy, tmp_path):
    pq.write_table(pa.table({"ids": [[1, 2]]}), tmp_path / "a.parquet")
    content = (tmp_path / "a.parquet").read_bytes()
    assert content[12:13] == long_bytes(2)
    (tmp_path / "a.parquet").write_bytes(content[:12] + long_bytes(63) + content[13:])
    assert "more values than bytes" in bergy.refuses("load", "db.t", tmp_path / "a.parquet")


@pytest.mark.parametrize("command", ["scan", "log", "changes", "verify", "maintain"])
def test_a_cycle_of_snapshots(bergy, table, command):
    with changing_metadata(bergy) as metadata:
        metadata["snapshots"][0]["parent-snapshot-id"] = metadata["snapshots"][2]["snapshot-id"]
    done = bergy.run(command, "db.t", code=1)
    assert "is its own ancestor" in done.stderr


@pytest.mark.parametrize("field", ["record_count", "file_size_in_bytes"])
def test_a_file_that_claims_too_much(bergy, table, field):
    manifest = paths(bergy, "SELECT path FROM db.t.manifests")[0]
    with changing_avro(manifest) as entries:
        entries[0]["data_file"][field] = 2**63 - 1
    assert f"{manifest}: entry 1 claims more" in bergy.refuses("plan", "db.t")


LAST_INT = 2**31 - 1
LAST_LONG = 2**63 - 1


@pytest.mark.parametrize(
    ("key", "value", "statement", "message"),
    [
        ("last-column-id", LAST_INT, "ALTER TABLE db.t ADD COLUMN s STRUCT<a: INT>", "the last there is"),
        ("last-partition-id", LAST_INT, "ALTER TABLE db.t ADD PARTITION FIELD id", "the last there is"),
        ("last-sequence-number", LAST_LONG, "INSERT INTO db.t VALUES (4)", "which no table reaches"),
        ("last-updated-ms", LAST_LONG, "INSERT INTO db.t VALUES (4)", "which no table reaches"),
    ],
)
def test_a_counter_that_has_no_next(bergy, table, key, value, statement, message):
    with changing_metadata(bergy) as metadata:
        metadata[key] = value
    assert message in bergy.refuses_sql(statement)


def test_an_impossible_total_or_schema_id_is_not_counted_on_from(bergy, table):
    with changing_metadata(bergy) as metadata:
        metadata["snapshots"][-1]["summary"]["total-records"] = str(LAST_LONG)
        metadata["schemas"].append(metadata["schemas"][0] | {"schema-id": LAST_INT})
    bergy.sql("INSERT INTO db.t VALUES (4); ALTER TABLE db.t ADD COLUMN s STRING")
    metadata = json.loads(metadata_file(bergy).read_text())
    assert "total-records" not in metadata["snapshots"][-1]["summary"]
    assert metadata["current-schema-id"] == 1


def test_a_fixed_that_is_too_long(bergy, table):
    assert "from 1 to 1048576" in bergy.refuses_sql("ALTER TABLE db.t ADD COLUMN f FIXED(1048577)")
    bergy.sql("CREATE TABLE db.u (f FIXED(65537)) TBLPROPERTIES ('write.format.default' = 'avro')")
    assert "65536 bytes at most" in bergy.refuses_sql("INSERT INTO db.u VALUES (NULL)")
    with changing_metadata(bergy) as metadata:
        metadata["schemas"][0]["fields"][0]["type"] = f"fixed[{LAST_INT}]"
    assert "1048576 bytes at most" in bergy.refuses("scan", "db.t")


DEEP = 20_000


@pytest.mark.parametrize(
    "statement",
    [
        f"SELECT {'(' * DEEP}1{')' * DEEP}",
        f"SELECT {'array(' * DEEP}1{')' * DEEP}",
        f"SELECT * FROM {'(SELECT * FROM ' * DEEP}db.t{')' * DEEP}",
        f"DELETE FROM db.t WHERE {'NOT ' * DEEP}id = 1",
        f"SELECT {'CAST(' * DEEP}1{' AS INT)' * DEEP}",
        f"{'EXPLAIN ' * DEEP}SELECT 1",
        f"CREATE TABLE db.u (a {'ARRAY<' * DEEP}INT{'>' * DEEP})",
        f"CREATE TABLE db.u (v VARIANT) TBLPROPERTIES ('format-version' = '3');"
        f"INSERT INTO db.u VALUES ('{'[' * DEEP}{']' * DEEP}')",
    ],
    ids=["brackets", "calls", "subqueries", "not", "casts", "explain", "type", "variant"],
)
def test_sql_that_nests_too_deep(bergy, table, statement):
    message = bergy.run("sql", input=statement, code=1).stderr
    assert any(words in message for words in ("deeper than", "depth limit", "memory exhausted", "EXPLAIN")), (
        message[:500]
    )


def test_a_filter_or_json_that_nests_too_deep(bergy, table, tmp_path):
    assert "200" in bergy.refuses("scan", "db.t", "--where", f"{'(' * DEEP}id = 1{')' * DEEP}")
    (tmp_path / "a.json").write_text(f'{{"a": {"[" * DEEP}{"]" * DEEP}}}')
    assert "deeper than 500 levels" in bergy.refuses("load", "db.u", tmp_path / "a.json")
    metadata_file(bergy).write_bytes((tmp_path / "a.json").read_bytes())
    assert "deeper than 500 levels" in bergy.refuses("scan", "db.t")
