"""Data files, manifests and metadata as other writers leave them."""

import gzip
import json
import math
import random
import shutil
import struct
import subprocess
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pytest
from harness import environment
from interop.crafted import (
    AVRO_CODECS,
    ID,
    NAME,
    Table,
    avro_bytes,
    column,
    entry_schema,
    ids,
    list_of,
    map_of,
    part,
    record,
    struct_of,
    tuples,
)

FORMATS = ["parquet", "orc", "avro"]


def bounds(lower, upper, nulls=None, **more):
    """Metrics of column 2."""
    counts = {} if nulls is None else {"null_value_counts": {2: nulls}}
    return {"lower_bounds": {2: lower}, "upper_bounds": {2: upper}} | counts | more


def mapped(*fields):
    return {"schema.name-mapping.default": json.dumps(fields)}


def known(id, *names, fields=None):
    return {"names": names} | ({"field-id": id} if id else {}) | ({"fields": fields} if fields else {})


def test_absent_metrics_keep_a_file_and_an_empty_bound_is_a_bound(bergy, tmp_path):
    t = Table(tmp_path)
    t.commit(
        t.data([(1, "m"), (2, None)]),
        t.data([(3, "")], **bounds(b"", b"", 0)),
        t.data([(4, "m"), (5, None)], value_counts={2: 2}, lower_bounds={2: b"m"}),
    )
    assert ids(bergy, t, "name IS NULL") == [2, 5]
    assert ids(bergy, t, "name IS NOT NULL") == [1, 3, 4]
    assert ids(bergy, t, "name = ''") == [3]
    assert ids(bergy, t, "name > 'a'") == [1, 4]
    assert bergy.plan(t, "name > 'a'")["files"] == 2


@pytest.mark.parametrize("nans", [{}, {2: 1}])
def test_bounds_say_nothing_of_nan(bergy, tmp_path, nans):
    t = Table(tmp_path, [ID, column(2, "x", "double")])
    one, minus_zero = struct.pack("<d", 1), struct.pack("<d", -0.0)
    t.commit(
        t.data([(1, 1.0), (2, math.nan)], **bounds(one, one, 0, nan_value_counts=nans)),
        t.data([(3, -0.0)], **bounds(minus_zero, minus_zero, 0, nan_value_counts={2: 0})),
    )
    for where, expected in {"x > 5": [2], "x <> 1": [2, 3], "x < 5": [1, 3], "x = 0": [3]}.items():
        assert ids(bergy, t, where) == [id for (id,) in tuples(bergy, t, "id", where)] == expected, where


def test_negations_are_not_proven_by_shortened_values_or_despite_nulls(bergy, tmp_path):
    t = Table(tmp_path, specs=[[], [part(2, "truncate[2]")]])
    t.commit(
        t.data([(1, "abc"), (2, "abd"), (3, "ab")], spec=1, partition=["ab"], **bounds(b"ab", b"ac", 0)),
        t.data([(4, "x"), (5, None)], **bounds(b"x", b"x")),
    )
    for where, expected in {
        "name <> 'abc'": [2, 3, 4],
        "name NOT IN ('ab', 'q')": [1, 2, 4],
        "name NOT LIKE 'abc%'": [2, 3, 4],
        "NOT (name < 'abd')": [2, 4],
    }.items():
        assert ids(bergy, t, where) == expected, where


@pytest.mark.parametrize("format", FORMATS)
def test_a_promoted_column_is_widened_and_the_literal_is_not_narrowed(bergy, tmp_path, format):
    t = Table(tmp_path, [ID, column(2, "n", "int"), column(3, "x", "float")])
    metrics = bounds(struct.pack("<i", -5), struct.pack("<i", 7), 0)
    t.commit(t.data([(1, -5, 0.1), (2, 7, 0.5)], format=format, **metrics))
    t.evolve(ID, column(2, "n"), column(3, "x", "double"))
    assert tuples(bergy, t) == [(1, -5, Decimal("0.10000000149011612")), (2, 7, Decimal("0.5"))]
    for where, expected in {
        "n < 0": [1],
        "n < 4294967296": [1, 2],
        "n = 4294967303": [],
        "x = 0.1": [],
    }.items():
        assert ids(bergy, t, where) == expected, where
    assert bergy.plan(t, "n > 7")["files"] == 0


def test_a_date_promoted_to_a_timestamp_keeps_its_bounds(bergy, tmp_path):
    t = Table(tmp_path, [ID, column(2, "t", "date")], version=3)
    t.commit(t.data([(1, date(1970, 1, 11))], **bounds(struct.pack("<i", 10), struct.pack("<i", 10), 0)))
    t.evolve(ID, column(2, "t", "timestamp"))
    assert tuples(bergy, t, where="t > '1970-01-10'") == [(1, "1970-01-11T00:00:00")]


@pytest.mark.parametrize("type", ["int", {"type": "int", "logicalType": "date"}], ids=["int", "date"])
@pytest.mark.parametrize("day", [-2, -1], ids=["rounded-down", "toward-zero-as-java-once-did"])
def test_days_before_1970_in_either_avro_form(bergy, tmp_path, type, day):
    t = Table(tmp_path, [ID, column(2, "t", "timestamp")], [[part(2, "day", type)]])
    t.commit(
        t.data([(1, datetime(1969, 12, 30, 12))], partition=[day]),
        t.data([(2, datetime(1970, 1, 5))], partition=[4]),
    )
    assert ids(bergy, t, "t = '1969-12-30 12:00:00'") == ids(bergy, t, "t < '1969-12-30 13:00:00'") == [1]
    assert bergy.plan(t, "t < '1969-12-30 13:00:00'")["files"] == 1


@pytest.mark.parametrize("format", FORMATS)
def test_a_name_mapping_serves_columns_and_filters(bergy, tmp_path, format):
    mapping = mapped(known(1, "key"), known(2, "label", "title"), known(3, "id"))
    t = Table(tmp_path, [ID, NAME, column(3, "n")], properties=mapping)
    key, n = column(None, "key"), column(None, "id")
    t.commit(
        t.data([(100, "a", 1)], [n, column(None, "label", "string"), key], format),
        t.data([(2, "b", 200)], [key, column(None, "title", "string"), n], format),
        t.data([(3, "unmapped")], [key, column(None, "name", "string")], format),
    )
    assert tuples(bergy, t) == [(1, "a", 100), (2, "b", 200), (3, None, None)]
    for where, expected in {"id = 1": [1], "n > 150": [2], "name = 'b'": [2], "name IS NULL": [3]}.items():
        assert ids(bergy, t, where) == expected, where


def test_a_mapping_may_lack_ids_and_names_and_its_dots_are_literal(bergy, tmp_path):
    mapping = mapped(
        known(1, "id"),
        known(None, "name"),
        known(2),
        known(3, "a.b"),
        known(4, "a", fields=[known(5, "b")]),
    )
    columns = [ID, NAME, column(3, "dotted"), column(4, "s", struct_of(column(5, "member")))]
    t = Table(tmp_path, columns, properties=mapping)
    t.commit(t.data(pa.Table.from_pylist([{"a": {"b": 5}, "a.b": 3, "name": "x", "id": 1}])))
    assert tuples(bergy, t, where="dotted = 3 AND s.member = 5") == [(1, None, 3, {"member": 5})]


@pytest.mark.parametrize(
    ("format", "options"), [("parquet", {}), ("parquet", {"use_compliant_nested_type": False}), ("orc", {})]
)
def test_a_mapping_calls_children_element_key_and_value(bergy, tmp_path, format, options):
    mapping = mapped(
        known(1, "old_list", fields=[known(3, "element", fields=[known(4, "x")])]),
        known(2, "old_map", fields=[known(5, "key"), known(6, "value", fields=[known(7, "y")])]),
    )
    columns = [
        column(1, "l", list_of(3, struct_of(column(4, "a")))),
        column(2, "m", map_of(5, "string", struct_of(column(7, "b")))),
    ]
    maps = pa.array([[("k", {"y": 2})]], pa.map_(pa.string(), pa.struct({"y": pa.int64()})))
    t = Table(tmp_path, columns, properties=mapping)
    t.commit(t.data(pa.table({"old_map": maps, "old_list": [[{"x": 1}, None]]}), None, format, options))
    assert tuples(bergy, t) == [([{"a": 1}, None], {"k": {"b": 2}})]


def test_field_ids_win_over_a_mapping(bergy, tmp_path):
    t = Table(tmp_path, [ID, column(2, "n")], properties=mapped(known(1, "n"), known(2, "id")))
    assert tuples(bergy, t.commit(t.data([(1, 2)]))) == [(1, 2)]


@pytest.mark.parametrize(("type", "zone"), [("timestamp", ""), ("timestamptz", "+00:00")])
def test_int96_reaches_beyond_the_range_of_nanoseconds(bergy, tmp_path, type, zone):
    times = [datetime(1, 1, 1), datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(9999, 12, 31)]
    t = Table(tmp_path, [ID, column(2, "t", type)], properties=mapped(known(1, "id"), known(2, "t")))
    t.commit(
        t.data(pa.table({"id": [0, 1, 2], "t": times}), options={"use_deprecated_int96_timestamps": True})
    )
    assert tuples(bergy, t) == [(id, time.isoformat() + zone) for id, time in enumerate(times)]
    assert ids(bergy, t, "t > '2300-01-01'") == [2]


def test_int96_keeps_its_nanoseconds(bergy, tmp_path):
    t = Table(tmp_path, [column(1, "t", "timestamp_ns")], version=3)
    options = {"use_deprecated_int96_timestamps": True}
    t.commit(t.data([(-1,)], [column(1, "t", "timestamp[ns]")], options=options))
    assert tuples(bergy, t) == [("1969-12-31T23:59:59.999999999",)]


@pytest.mark.parametrize("format", FORMATS)
def test_a_missing_column_is_its_partition_then_its_mapped_name_then_its_default(bergy, tmp_path, format):
    name = NAME | {"initial-default": "default", "write-default": "never"}
    specs = [[], [part(2)], [part(2, "void")], [part(2, "truncate[1]", id=1001)]]
    t = Table(tmp_path, [ID, name], specs, 3, mapped(known(1, "id"), known(2, "name")))
    unnumbered = [column(None, "id"), column(None, "name", "string")]
    t.commit(
        t.data([(1, "mapped")], unnumbered, format, spec=1, partition=["partition"]),
        t.data([(2,)], [ID], format, spec=1, partition=[None]),
        t.data([(3, "mapped")], unnumbered, format),
        t.data([(4,)], [ID], format),
        t.data([(5,)], [ID], format, spec=2, partition=[None]),
        t.data([(6,)], [ID], format, spec=3, partition=["d"]),
        t.data([(7, None)], format=format),
    )
    names = ["partition", None, "mapped", "default", "default", "default", None]
    assert tuples(bergy, t) == list(enumerate(names, 1))
    assert ids(bergy, t, "name = 'default'") == [4, 5, 6]
    assert ids(bergy, t, "name IS NULL") == [2, 7]


def test_a_partition_gives_the_value_of_a_missing_member(bergy, tmp_path):
    other = column(4, "other")
    t = Table(tmp_path, [ID, column(3, "s", struct_of(NAME, other))], [[part(2)]])
    t.commit(
        t.data([(1, {"other": 5})], [ID, column(3, "s", struct_of(other))], partition=["a"]),
        t.data([(2,)], [ID], partition=["b"]),
    )
    assert tuples(bergy, t) == [(1, {"name": "a", "other": 5}), (2, {"name": "b", "other": None})]
    assert ids(bergy, t, "s.name = 'b'") == [2]


@pytest.mark.parametrize(
    ("default", "value", "matches"), [({}, None, []), ({"initial_default": {}}, {"x": 7, "y": None}, [1])]
)
def test_a_struct_that_defaults_to_empty_takes_its_members_defaults(bergy, tmp_path, default, value, matches):
    members = struct_of(column(3, "x", initial_default=7), column(4, "y"))
    t = Table(tmp_path, [ID, column(2, "s", members, **default)], version=3)
    t.commit(t.data([(1,)], [ID]))
    assert tuples(bergy, t) == [(1, value)]
    assert ids(bergy, t, "s.x = 7") == matches


def test_a_new_member_has_its_default_only_where_its_struct_is_there(bergy, tmp_path):
    t = Table(tmp_path, [ID, column(2, "s", struct_of(column(3, "old")))], version=3)
    t.commit(t.data([(1, {"old": 1}), (2, None)]))
    t.evolve(ID, column(2, "s", struct_of(column(4, "new", initial_default=7))))
    assert tuples(bergy, t) == [(1, {"new": 7}), (2, None)]
    assert ids(bergy, t, "s.new = 7") == [1]


def test_a_shredded_variant_is_put_together_again(bergy, tmp_path):
    def shredded(type):
        return pa.struct({"value": pa.binary(), "typed_value": type})

    members = pa.struct({"a": shredded(pa.int64()), "b": shredded(pa.list_(shredded(pa.string())))})
    stored = pa.struct([pa.field("metadata", pa.binary(), False), *shredded(members)])
    names, null, true, text, only_c = b"\x11\x03\0\1\2\3abc", b"\0", b"\4", b"\x09hi", b"\2\1\2\0\2\x0c\x2a"
    items = [{"typed_value": "x"}, {"value": true}, {"value": null}]
    cases = [
        (
            {"typed_value": {"a": {"typed_value": 1}, "b": {"typed_value": items}}},
            {"a": 1, "b": ["x", True, None]},
        ),
        ({"typed_value": {"a": {"value": text}, "b": {}}, "value": only_c}, {"a": "hi", "c": 42}),
        ({"typed_value": {"a": {"value": null}, "b": {"typed_value": []}}}, {"a": None, "b": []}),
        ({"typed_value": {"a": {}, "b": {}}}, {}),
        ({"value": text}, "hi"),
        ({"value": null}, None),
    ]
    rows = [(id, cell | {"metadata": names}) for id, (cell, _) in enumerate(cases)]
    t = Table(tmp_path, [ID, column(2, "v", "variant")], version=3)
    t.commit(t.data([*rows, (9, None)], [ID, column(2, "v", stored)]))
    texts = [text for _, text in tuples(bergy, t, "id, v::STRING", "v IS NOT NULL")]
    assert list(map(json.loads, texts)) == [value for _, value in cases]
    assert ids(bergy, t, "v IS NULL") == [9]


@pytest.mark.parametrize(
    ("format", "options"),
    [
        *(("avro", {"codec": codec}) for codec in AVRO_CODECS),
        *(("orc", {"compression": codec}) for codec in ["uncompressed", "zlib", "snappy", "lz4", "zstd"]),
    ],
    ids=str,
)
def test_codecs(bergy, tmp_path, format, options):
    rows = [(id, f"row {id}" if id % 3 else None) for id in range(250)]
    t = Table(tmp_path)
    assert tuples(bergy, t.commit(t.data(rows, format=format, options=options))) == rows


def logical(type, name, **more):
    return {"type": type, "logicalType": name} | more


def test_avro_types_that_iceberg_does_not_write(bergy, tmp_path):
    pairs = logical("array", "map", items=record("pair", (22, "key", "int"), (23, "value", ["string"])))
    plain_map = {"type": "map", "values": ["long", "null"], "key-id": 20, "value-id": 21}
    uuid = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
    cases = [
        ("string", {"type": "enum", "name": "suit", "symbols": ["HEART", "SPADE"]}, "SPADE", "SPADE"),
        ("timestamptz", logical("long", "timestamp-millis"), -1, "1969-12-31T23:59:59.999+00:00"),
        ("timestamp", logical("long", "local-timestamp-millis"), 1000, "1970-01-01T00:00:01"),
        ("time", logical("int", "time-millis"), 61_000, "00:01:01"),
        (
            "decimal(9,2)",
            logical("bytes", "decimal", precision=9, scale=2),
            Decimal("-1.28"),
            Decimal("-1.28"),
        ),
        ("uuid", logical("string", "uuid"), uuid, uuid),
        (map_of(20, "string", "long"), plain_map, {"a": 1, "b": None}, {"a": 1, "b": None}),
        (map_of(22, "int", "string"), pairs, [{"key": 1, "value": "x"}], {"1": "x"}),
    ]
    t = Table(tmp_path, [column(id, f"c{id}", case[0]) for id, case in enumerate(cases, 1)])
    unread = (90, "unread", {"type": "array", "items": "string", "element-id": 91})
    schema = record("row", unread, *((id, f"f{id}", [case[1]]) for id, case in enumerate(cases, 1)))
    row = {f"f{id}": case[2] for id, case in enumerate(cases, 1)} | {"unread": ["skipped"]}
    t.commit(t.file(avro_bytes(schema, [row]), "avro", 1))
    assert tuples(bergy, t) == [tuple(case[3] for case in cases)]


def test_each_manifest_is_read_with_its_own_spec_even_if_its_source_is_gone(bergy, tmp_path):
    t = Table(tmp_path, specs=[[part(2)], [part(1, "truncate[10]", "long", 1001)]])
    t.commit(t.data([(15, "a")], partition=["a"])).evolve(ID, column(3, "name", "string"))
    t.commit(t.data([(16, "b")], spec=1, partition=[10]), t.data([(26, "a")], spec=1, partition=[20]))
    assert tuples(bergy, t) == [(15, None), (16, "b"), (26, "a")]
    assert ids(bergy, t, "name = 'a'") == [26]
    assert bergy.plan(t, "id < 20")["files"] == 2


def test_an_unknown_transform_is_read_but_blocks_writes(bergy, tmp_path, table):
    t = Table(tmp_path, specs=[[part(1, "zorder[3]", "int")]])
    t.commit(t.data([(1, "a")], partition=[9]), t.data([(9, "b")], partition=[None]))
    assert ids(bergy, t, "id = 9") == [9]
    bergy.sql(f"CALL system.register_table('{table}', '{t.metadata}')")
    assert "zorder[3]" in bergy.refuses_sql(f"INSERT INTO {table} VALUES (2, 'c')")
    bergy.sql(f"ALTER TABLE {table} DROP PARTITION FIELD p1000; INSERT INTO {table} VALUES (2, 'c')")
    assert bergy.column(f"SELECT id FROM {table} ORDER BY id") == [1, 2, 9]


def test_format_1_without_partition_ids_or_a_manifest_list(bergy, tmp_path):
    t = Table(tmp_path, specs=[[part(2), part(1, "truncate[10]", "long", 1001)]], version=1)
    t.commit(t.data([(1,)], [ID], partition=["a", 0]), t.data([(12,)], [ID], partition=["b", 10]))
    newer = ["schemas", "current_schema_id", "partition_specs", "default_spec_id", "last_partition_id"]
    t.save(
        **dict.fromkeys([*newer, "sort_orders", "default_sort_order_id", "table_uuid"]),
        schema=struct_of(ID, NAME),
        partition_spec=[
            {key: field[key] for key in ("name", "transform", "source-id")} for field in t.specs[0]
        ],
        snapshots=[{"snapshot-id": 1, "timestamp-ms": 1, "manifests": [t.manifests[0]["manifest_path"]]}],
    )
    assert tuples(bergy, t) == [(1, "a"), (12, "b")]
    assert bergy.plan(t, "id > 10")["files"] == 1


@pytest.mark.parametrize("scheme", ["", "file:", "file://"])
def test_stored_paths_are_never_unescaped(bergy, tmp_path, scheme):
    t = Table(tmp_path)
    folders = ["p=a%20b", "p=a b", "p=a+b", "p=a%2Fb#c?d"]
    files = [t.data([(n, "a"), (n + 10, "a")], name=f"data/{name}/f") for n, name in enumerate(folders)]
    files = [file | {"file_path": scheme + file["file_path"]} for file in files]
    assert ids(bergy, t.commit(*files, t.positions((files[0], 1)))) == [0, 1, 2, 3, 11, 12, 13]


def test_manifests_and_their_lists_are_read_by_field_id(bergy, tmp_path):
    def disguise(type):
        if isinstance(type, dict) and type["type"] == "record":
            type["fields"].reverse()
            for field in type["fields"]:
                field.update(aliases=[field["name"]], name=f"_{field['field-id']}_x2E")
                disguise(field["type"])
        return type

    t = Table(tmp_path, specs=[[part(2, name="1 a.b"), part(1, "truncate[10]", "long", 1001)]])
    t.commit(t.data([(1,), (2,)], [ID], partition=["a", 0])).commit(t.equalities([(1,)], partition=["a", 0]))
    for path in tmp_path.glob("metadata/*.avro"):
        with path.open("rb") as file:
            schema = disguise(json.loads(fastavro.reader(file).metadata["avro.schema"]))
            file.seek(0)
            rows = list(fastavro.reader(file, schema))
        path.write_bytes(avro_bytes(schema, rows))
    assert tuples(bergy, t) == [(2, "a")]


@pytest.mark.parametrize("format", FORMATS)
def test_files_manifests_and_lists_may_be_empty(bergy, tmp_path, format):
    t = Table(tmp_path)
    assert ids(bergy, t.commit()) == []
    t.commit(t.data([], format=format), t.data([(1, "a")]))
    t.commit(t.equalities([], format=format), t.positions(format=format))
    nothing = t.put("metadata/empty.avro", avro_bytes(entry_schema([], 2), []))
    sizes = {"manifest_length": Path(nothing).stat().st_size, "added_files_count": 0, "added_rows_count": 0}
    t.manifests.append(t.manifests[0] | {"manifest_path": nothing} | sizes)
    assert ids(bergy, t.commit()) == [1]


@pytest.fixture
def twice(tmp_path):
    """A table of two commits, in which the second adds 2 and deletes 0."""
    t = Table(tmp_path / "t")
    first = t.data([(0, "a"), (1, "a")])
    return t.commit(first).commit(t.data([(2, "b")]), t.positions((first, 0)))


def test_minus_one_is_no_snapshot_and_time_travel_follows_the_log(bergy, twice):
    assert ids(bergy, twice.save(current_snapshot_id=-1)) == []
    log = [{"snapshot-id": id, "timestamp-ms": ms} for id, ms in [(1, 1000), (2, 5000), (1, 7000)]]
    twice.save(current_snapshot_id=1, snapshot_log=log, last_updated_ms=7000)
    for second, expected in {3: {0, 1}, 5: {1, 2}, 8: {0, 1}}.items():
        assert {
            row["id"] for row in bergy.rows("scan", twice, "--at", f"1970-01-01 00:00:0{second}")
        } == expected


@pytest.mark.parametrize(
    ("older", "newer", "hint"),
    [
        ("v9", "v10", None),
        ("00009-b", "00010-a", None),
        ("v1", "v2", "2\n"),
        ("v1", "v2", "1"),
        ("v1", "v2", ""),
        ("00002-a", "00002-b", "00002-b"),
        ("v1", "v2.gz", "2"),
    ],
    ids=["by-number", "catalog-names", "hint", "lagging-hint", "empty-hint", "hint-of-a-name", "gzip"],
)
def test_a_folder_gives_its_current_metadata(bergy, twice, older, newer, hint):
    folder = twice.metadata.parent
    (folder / "v1.metadata.json").rename(folder / f"{older}.metadata.json")
    path = twice.metadata.rename(folder / f"{newer}.metadata.json")
    if newer.endswith(".gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    if hint is not None:
        (folder / "version-hint.text").write_text(hint)
    assert ids(bergy, twice) == [1, 2]
    assert ids(bergy, folder / f"{older}.metadata.json") == [0, 1]


def test_two_newest_metadata_files_are_ambiguous(bergy, twice):
    names = ["00002-a.metadata.json", "00002-b.metadata.json"]
    for path, name in zip(sorted(twice.folder.glob("metadata/*.json")), names, strict=True):
        path.rename(path.with_name(name))
    message = bergy.refuses("scan", twice)
    assert all(word in message for word in ["ambiguous", *names])


def test_a_copy_is_read_from_where_it_is_while_the_original_exists(bergy, twice, tmp_path):
    copy = shutil.copytree(twice.folder, tmp_path / "t copy")
    twice.data([(7, "x"), (8, "x")], name="data/0.parquet")
    assert ids(bergy, twice) == [2, 8]
    assert ids(bergy, copy) == ids(bergy, copy / "metadata/v2.metadata.json") == [1, 2]
    (copy / "data/0.parquet").unlink()
    assert "data/0.parquet" in bergy.refuses("scan", copy)


def test_relocate_finds_files_outside_the_table(bergy, tmp_path):
    t, outside = Table(tmp_path / "t", version=3), Table(tmp_path / "old")
    a, b = outside.data([(1, "a"), (2, "a")]), outside.data([(3, "a"), (4, "a")])
    neighbour = Table(tmp_path / "older").data([(5, "a")])
    t.commit(a, b, neighbour).commit(outside.positions((a, 0)), *outside.vectors((b, [1])))
    outside.folder.rename(tmp_path / "new")
    assert f"{outside}/data/" in bergy.refuses("scan", t)
    assert ids(bergy, t, None, "--relocate", f"{outside}={tmp_path}/new") == [2, 3, 5]


@pytest.fixture
def mixed(tmp_path):
    """Every kind of file, none with a seal. Ids 2 to 298 are left, but for 100 and 200."""
    t = Table(tmp_path, version=3)
    codecs = {
        "parquet": {"write_page_checksum": True},
        "orc": {"compression": "zlib"},
        "avro": {"codec": "snappy"},
    }
    parquet, orc, avro = (
        t.data([(id, f"row {id}") for id in range(n * 100, n * 100 + 100)], format=format, options=options)
        for n, (format, options) in enumerate(codecs.items())
    )
    keys = t.equalities([(0,), (1,)], name="data/keys", options=codecs["parquet"])
    return t.commit(parquet, orc, avro).commit(keys, *t.vectors((orc, [0]), (avro, [0, 99])))


FILES = ["data/*.parquet", "data/*.orc", "data/*.avro", "data/keys", "data/*.puffin"]
FILES += ["metadata/manifest-*", "metadata/snap-2.avro", "metadata/v2.*"]


@pytest.mark.parametrize(
    ("pattern", "magic"), [*((pattern, b"AGS1") for pattern in FILES), ("data/*.parquet", b"PARE")]
)
def test_an_encrypted_file_is_refused_as_such(bergy, mixed, pattern, magic):
    path = min(mixed.folder.glob(pattern))
    noise = random.Random(1).randbytes(path.stat().st_size - 8)
    path.write_bytes(magic + (noise + magic if magic == b"PARE" else struct.pack("<I", 1 << 20) + noise))
    message = bergy.refuses("scan", mixed)
    assert f"{path}: " in message
    assert "is encrypted" in message


def test_encryption_is_judged_by_a_files_bytes(bergy, twice):
    assert ids(bergy, twice.save(properties={"encryption.key-id": "k"})) == [1, 2]


def test_a_newer_format_version_is_refused(bergy, twice):
    message = bergy.refuses("scan", twice.save(format_version=4))
    assert f"{twice.metadata}: " in message
    assert "format version 4 is not supported" in message


@pytest.mark.memory
@pytest.mark.parametrize("pattern", FILES[1:])
def test_damage_to_an_unsealed_file_is_never_a_crash(bergy, mixed, pattern):
    path = min(mixed.folder.glob(pattern))
    whole, dice = path.read_bytes(), random.Random(4)
    right = bergy.run("scan", mixed).stdout
    assert len(right.splitlines()) == 1 + 295
    cuts = [b"", whole[:-1], *(whole[: dice.randrange(len(whole))] for _ in range(2))]
    flips = [bytearray(whole) for _ in range(8)]
    for flipped in flips:
        flipped[dice.randrange(len(whole))] ^= 1 << dice.randrange(8)
    command = ["prlimit", f"--data={1 << 30}", *bergy.command("--threads", "2", "scan", mixed)]
    for content in cuts + flips:
        path.write_bytes(content)
        done = subprocess.run(command, capture_output=True, env=environment(), check=False, timeout=20)
        message = done.stderr.decode(errors="replace")
        assert done.returncode in (0, 1), message
        assert "alloc" not in message
        # Without a checksum, a flipped bit may spell another value, or the path of another file.
        if content in cuts or pattern in ("data/*.avro", "data/*.puffin"):
            assert done.stdout.decode() == right if done.returncode == 0 else str(path) in message
        elif done.returncode == 1:
            assert str(path) in message or (pattern.startswith("metadata") and "/" in message)


@pytest.mark.parametrize("kind", ["data", "keys"])
def test_an_avro_file_cut_between_blocks_is_an_error(bergy, tmp_path, kind):
    t = Table(tmp_path, [ID])
    rows = [(id,) for id in range(150)]
    data, keys = t.data(rows, format="avro"), t.equalities(rows[1:], format="avro")
    t.commit(data, t.data([(999,)])).commit(keys)
    assert ids(bergy, t.save()) == [0, 999]
    path = Path({"data": data["file_path"], "keys": keys["file_path"]}[kind])
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(whole[-16:], 0, -16) + 16])
    assert str(path) in bergy.refuses("scan", t)


def test_an_orc_file_that_lost_its_stripes_is_an_error(bergy, tmp_path):
    t = Table(tmp_path)
    file = t.data([], format="orc", record_count=40)
    assert file["file_path"] in bergy.refuses("scan", t.commit(file))
