"""verify passes what other engines write, finds what crafted tables claim falsely, and repair mends it."""

import json
import math
import struct
from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pytest
from interop.crafted import ID, Table, column, list_of, part, struct_of
from interop.engines import contents, ids, properties
from interop.samples import EVERYTHING, PRIMITIVES, fill, values
from pyiceberg.transforms import IdentityTransform
from row_modes import LINEAGE_MODES, stored_as

each_format = pytest.mark.parametrize("kind", ["parquet", "orc", "avro"])
ALL = "options => map('rewrite-all', 'true')"


def verify(bergy, table, *options, code=0):
    (result,) = bergy.rows("verify", table, *options, code=code)
    return result


def assert_sound(bergy, table):
    result = verify(bergy, table)
    assert result["faults"] == []
    assert result["rows"] > 0


def faults(bergy, table, *options):
    return sorted(
        (fault["kind"], fault["file"]) for fault in verify(bergy, table, *options, code=5)["faults"]
    )


@each_format
def test_sparks_values_of_every_type_are_sound(kind, bergy, spark, table):
    fill(spark, table, EVERYTHING, properties({"write.format.default": kind}))
    spark.sql(f"""INSERT INTO {table} (id, f, d, s, b, tz) VALUES
        (4, 'NaN'::FLOAT, '-0.0'::DOUBLE, repeat('\U0010ffff', 20), unhex(repeat('FF', 20)), NULL),
        (5, 'NaN'::FLOAT, 0D, '\uffff', X'', TIMESTAMP '1969-12-31 23:59:58.000001'),
        (6, NULL, '-Infinity'::DOUBLE, repeat('é', 2000), X'80', TIMESTAMP '2024-01-15 10:00:00.000999')""")
    spark.sql(
        f"INSERT INTO {table} (id, dt, tz) VALUES (7, DATE '0001-01-01', TIMESTAMP '1500-01-01 00:00:00')"
    )
    assert_sound(bergy, table)


@pytest.mark.parametrize(
    "spec",
    [
        ", ".join(PRIMITIVES),
        ", ".join(f"bucket(5, {name})" for name in PRIMITIVES if name not in ("flag", "f", "d")),
        "truncate(10, id), truncate(7, l), truncate(50, small), truncate(2, s), truncate(1, b), "
        "months(dt), hours(tz), years(ntz), point.tag",
    ],
    ids=["identity", "bucket", "others"],
)
def test_sparks_partitions_are_sound(spec, bergy, spark, table):
    fill(spark, table, EVERYTHING, f"PARTITIONED BY ({spec})")
    assert_sound(bergy, table)


def test_pyicebergs_tables_are_sound(bergy, pyiceberg, table):
    fill(bergy, f"{table}_model", EVERYTHING)
    loaded = pyiceberg.catalog.create_table(table, pyiceberg.table(f"{table}_model").schema())
    with loaded.update_sort_order() as order:
        order.desc("id", transform=IdentityTransform())
    pyiceberg.append(table, values(EVERYTHING))
    pyiceberg.append(table, [{"id": 4, "d": math.nan, "f": 0.0}, {"id": 5, "d": 1.0, "f": -0.0}])
    with pyiceberg.table(table).update_spec() as spec:
        spec.add_identity("flag")
    pyiceberg.append(table, values(EVERYTHING))
    pyiceberg.table(table).delete("id = 2")
    pyiceberg.table(table).delete("flag = false")
    assert_sound(bergy, table)


@each_format
def test_time_uuid_and_fixed_are_sound(kind, bergy, java, pyiceberg, table):
    schema = pa.schema({"id": pa.int32(), "t": pa.time64("us"), "u": pa.uuid(), "x": pa.binary(20)})
    pyiceberg.catalog.create_table(table, schema)
    rows = [{"id": n, "t": n, "u": UUID(int=n << 120).bytes, "x": bytes([n] * 20)} for n in (1, 127, 255)]
    pyiceberg.append(table, rows)
    java.rewrite(table, kind)
    assert_sound(bergy, table)


@each_format
def test_sparks_evolved_tables_are_sound(kind, bergy, spark, table):
    columns = "(id INT, f FLOAT, n DECIMAL(5, 2), name STRING, p STRUCT<a: INT>)"
    settings = properties({"write.format.default": kind, "format-version": 1})
    spark.sql(f"CREATE TABLE {table} {columns} USING iceberg PARTITIONED BY (bucket(2, id), f) {settings}")
    for statement in [
        "INSERT INTO {} VALUES (-1, 0.1, -1.5, 'a', named_struct('a', 1)), (2, 0.2, 3, NULL, NULL)",
        "ALTER TABLE {} ALTER COLUMN id TYPE BIGINT",
        "ALTER TABLE {} ALTER COLUMN f TYPE DOUBLE",
        "ALTER TABLE {} ALTER COLUMN n TYPE DECIMAL(20, 2)",
        "ALTER TABLE {} DROP PARTITION FIELD bucket(2, id)",
        "ALTER TABLE {} DROP COLUMN name",
        "ALTER TABLE {} ADD COLUMNS (name INT, p.b STRING)",
        "INSERT INTO {} VALUES (3, 0.1, 1, NULL, 1)",
        "ALTER TABLE {} SET TBLPROPERTIES ('format-version' = '3')",
        "INSERT INTO {} VALUES (4, 0.1, 1, NULL, 1)",
    ]:
        spark.sql(statement.format(table))
    assert_sound(bergy, table)


@pytest.mark.parametrize(
    "order",
    [
        "bucket(2, id), truncate(1, name) NULLS LAST, name DESC, id",
        "d, id DESC",
    ],
)
def test_sparks_sorted_files_are_sound(order, bergy, spark, table):
    """Spark takes -0.0 and 0.0 for equal, and so leaves them mixed."""
    spark.sql(f"CREATE TABLE {table} (id INT, name STRING, d DOUBLE) USING iceberg")
    spark.sql(f"ALTER TABLE {table} WRITE ORDERED BY {order}")
    names, numbers = "'a', NULL, '🧊', '\uffff', 'B', ''", "'0.0', '-0.0', 'NaN', NULL, '-1'"
    spark.sql(f"""INSERT INTO {table}
        SELECT id, elt(1 + id::INT % 6, {names}), elt(1 + id::INT % 5, {numbers})::DOUBLE FROM range(30)""")
    assert bergy.column(f"SELECT DISTINCT sort_order_id FROM {table}.files") == [1]
    spark.sql(f"UPDATE {table} SET name = 'z' WHERE id % 4 = 0")
    spark.sql(f"CALL system.rewrite_data_files(table => '{table}', {ALL})")
    spark.sql(f"CALL system.rewrite_data_files('{table}', 'sort', 'id DESC', map('rewrite-all', 'true'))")
    assert_sound(bergy, table)


@pytest.mark.parametrize(("mode", "kind"), [("position-deletes", "orc"), ("deletion-vectors", "avro")])
def test_sparks_changes_and_maintenance_are_sound(mode, kind, bergy, spark, java, table):
    settings = stored_as(mode, {"write.format.default": kind})
    spark.sql(f"CREATE TABLE {table} (id INT NOT NULL, n INT) USING iceberg PARTITIONED BY (n) {settings}")
    spark.sql(f"ALTER TABLE {table} SET IDENTIFIER FIELDS id")
    spark.sql(f"INSERT INTO {table} SELECT id, id % 2 FROM range(20)")
    java.delete_equal(table, [{"id": 1}], kind, partition={"n": 1})
    for statement in [
        "INSERT INTO {t} VALUES (1, 1)",
        "ALTER TABLE {t} CREATE BRANCH audit",
        "UPDATE {t} SET n = 2 WHERE id IN (2, 3)",
        "DELETE FROM {t}.branch_audit WHERE id = 5",
        "DELETE FROM {t} WHERE id = 4",
        "CALL system.rewrite_position_delete_files(table => '{t}', {all})",
        "CALL system.rewrite_manifests('{t}')",
        "DELETE FROM {t} WHERE n = 0",
        "CALL system.rewrite_data_files(table => '{t}', {all})",
        "CALL system.compute_table_stats('{t}')",
    ]:
        spark.sql(statement.format(t=table, all=ALL))
    assert_sound(bergy, table)
    java.table(table).expireSnapshots().expireOlderThan(2**62).retainLast(2).commit()
    assert_sound(bergy, table)


def test_sparks_variants_and_adopted_files_are_sound(bergy, spark, table, tmp_path):
    settings = properties({"format-version": 3, "write.parquet.shred-variants": "true"})
    spark.sql(f"""CREATE TABLE {table} USING iceberg {settings}
        AS SELECT id, parse_json(CASE WHEN id > 0 THEN '{{"a": ' || id || '}}' END) AS v FROM range(4)""")
    assert_sound(bergy, table)
    rows = spark.session.sql("SELECT id, id % 2 AS n, TIMESTAMP '2024-01-15 10:00:00' AS ts FROM range(4)")
    rows.write.partitionBy("n").parquet(str(tmp_path / "files"))
    spark.sql(f"CREATE TABLE {table}_b (id BIGINT, n BIGINT, ts TIMESTAMP) USING iceberg PARTITIONED BY (n)")
    spark.sql(f"CALL system.add_files('{table}_b', '`parquet`.`{tmp_path}/files`')")
    assert_sound(bergy, f"{table}_b")


def long(number):
    return struct.pack("<q", number)


ROWS = [(1, "a"), (5, None), (9, "zebra")]
FALSE_CLAIMS = {
    "low": ("bounds", {"lower_bounds": {1: long(2)}}, "id = 1", [1]),
    "high": ("bounds", {"upper_bounds": {1: long(8)}}, "id > 8", [9]),
    "cut": ("bounds", {"upper_bounds": {2: b"zeb"}}, "name = 'zebra'", [9]),
    "no-nulls": ("null-count", {"null_value_counts": {2: 0}}, "name IS NULL", [5]),
    "all-nulls": ("null-count", {"value_counts": {2: 3}, "null_value_counts": {2: 3}}, "name > ''", [1, 9]),
    "values": ("value-count", {"value_counts": {2: 1}, "null_value_counts": {2: 1}}, "name > ''", [1, 9]),
    "no-rows": ("row-count", {"record_count": 0}, "id > 0", [1, 5, 9]),
}


def register(bergy, table, crafted):
    bergy.sql(f"CALL system.register_table('{table}', '{crafted.metadata}')")


@pytest.mark.parametrize("claim", FALSE_CLAIMS)
def test_repair_gives_spark_back_the_rows_that_false_statistics_hid(claim, bergy, spark, table, tmp_path):
    kind, metrics, where, expected = FALSE_CLAIMS[claim]
    t = Table(tmp_path)
    file = t.data(ROWS, **metrics)
    register(bergy, table, t.commit(file))
    assert ids(spark, table, where) == []
    assert faults(bergy, table) == [(kind, file["file_path"])]
    bergy.run("repair", table)
    assert ids(spark, table, where) == expected
    assert spark.value(f"SELECT count(*) FROM {table}") == 3
    assert [fault["snapshots"] for fault in verify(bergy, table, code=5)["faults"]] == [[1]]


@pytest.mark.parametrize("kind", ["parquet", "orc"])
@pytest.mark.parametrize("start", [0, 3, 4, 9, "end", "end, then 4", 10**9])
def test_split_offsets_are_a_fault_just_when_spark_misses_rows(start, kind, bergy, spark, table, tmp_path):
    t = Table(tmp_path)
    file = t.data(ROWS, format=kind)
    end = file["file_size_in_bytes"] - 1
    file["split_offsets"] = {"end": [end], "end, then 4": [end, 4]}.get(start, [start])
    register(bergy, table, t.commit(file))
    is_hidden = start == "end" or (kind == "orc" and start in (4, 9))
    assert ids(spark, table) == ([] if is_hidden else [1, 5, 9])
    if is_hidden:
        assert faults(bergy, table) == [("split-offsets", file["file_path"])]
        bergy.run("repair", table)
        assert ids(spark, table) == [1, 5, 9]
        assert [fault["snapshots"] for fault in verify(bergy, table, code=5)["faults"]] == [[1]]
    else:
        assert_sound(bergy, table)


@pytest.mark.parametrize("version", [2, 3])
def test_repair_keeps_deletes_and_mends_their_bounds(version, bergy, spark, table, tmp_path):
    t = Table(tmp_path, version=version)
    file = t.data([*ROWS, (7, "b")], lower_bounds={1: long(1)}, upper_bounds={1: long(8)})
    t.commit(file, t.equalities([(1,)]))
    by_position = t.vectors((file, [1])) if version == 3 else [t.positions((file, 1))]
    t.commit(*by_position, t.equalities([(7,)], lower_bounds={1: long(70)}, upper_bounds={1: long(70)}))
    register(bergy, table, t)
    (plan,) = bergy.rows("repair", table)
    assert plan["corrected_files"] == 2
    assert ids(spark, table) == [1, 9]
    assert ids(spark, table, "id = 9") == [9]
    if version == 3:
        assert spark.column(f"SELECT _row_id FROM {table} ORDER BY id") == [0, 2]


@each_format
def test_every_false_claim_is_reported_with_its_snapshots(kind, bergy, tmp_path):
    t = Table(tmp_path, [ID, column(2, "d", "double")])
    rows = [(1, math.nan), (2, 1.0)]
    nans = t.data(rows, format=kind, nan_value_counts={2: 0})
    t.commit(nans, t.data(rows, format=kind, nan_value_counts={2: 1}))
    short, sized = t.data(rows, format=kind, record_count=3), t.data(rows, format=kind, file_size_in_bytes=9)
    t.commit(short, sized)
    found = {
        fault["file"]: (fault["kind"], fault["snapshots"]) for fault in verify(bergy, t, code=5)["faults"]
    }
    assert found == {
        nans["file_path"]: ("nan-count", [1, 2]),
        short["file_path"]: ("row-count", [2]),
        sized["file_path"]: ("size", [2]),
    }
    assert faults(bergy, t, "--quick") == [("size", sized["file_path"])]


@pytest.mark.parametrize(
    ("field", "value", "stray"),
    [
        (part(1, "identity", "long"), 1, 2),
        (part(1, "identity", "long"), 1, None),
        (part(1, "truncate[10]", "long"), 0, 10),
        (part(1, "bucket[2]", "int"), 0, 3),
    ],
    ids=["identity", "null", "truncate", "bucket"],
)
def test_a_row_of_another_partition_is_a_fault(field, value, stray, bergy, tmp_path):
    t = Table(tmp_path, specs=[[field]])
    file = t.data([(1, "a"), (stray, "b"), (1, "c")], partition=[value])
    t.commit(t.data([(1, "a")], partition=[value]), file)
    assert faults(bergy, t) == [("partition", file["file_path"])]


def test_a_false_order_is_a_fault_that_repair_withdraws(bergy, spark, table):
    bergy.sql(f"CREATE TABLE {table} (id INT); ALTER TABLE {table} WRITE ORDERED BY id")
    spark.sql(f"INSERT INTO {table} VALUES (1), (2)")
    metadata = max(bergy.warehouse.joinpath(*table.split("."), "metadata").glob("0*.metadata.json"))
    stored = json.loads(metadata.read_text())
    stored["sort-orders"][-1]["fields"][0]["direction"] = "desc"
    metadata.write_text(json.dumps(stored))
    metadata.with_name(f".{metadata.name}.crc").unlink()
    assert faults(bergy, table) == [("order", bergy.value(f"SELECT file_path FROM {table}.files"))]
    bergy.run("repair", table)
    assert spark.column(f"SELECT sort_order_id FROM {table}.files") == [0]


@pytest.mark.parametrize(
    ("kind", "required", "sound", "unsound"),
    [
        ("long", {"required": True}, 1, None),
        (struct_of(column(3, "a")), {"type": struct_of(column(3, "a", required=True))}, None, {"a": None}),
        (list_of(3, "long"), {"type": list_of(3, "long") | {"element-required": True}}, None, [1, None]),
    ],
    ids=["column", "member", "element"],
)
def test_null_in_a_required_column_is_a_fault(kind, required, sound, unsound, bergy, tmp_path):
    optional = [ID, column(2, "x", kind)]
    t = Table(tmp_path, [ID, optional[1] | required])
    file = t.data([(1, sound), (2, unsound)], optional)
    t.commit(t.data([(1, sound)], optional), file)
    assert faults(bergy, t) == [("required", file["file_path"])]


def test_a_repeated_identifier_is_a_fault_until_it_is_deleted(bergy, spark, table):
    spark.sql(f"CREATE TABLE {table} (id INT NOT NULL, n INT) USING iceberg {stored_as('position-deletes')}")
    spark.sql(f"ALTER TABLE {table} SET IDENTIFIER FIELDS id")
    spark.sql(f"INSERT INTO {table} VALUES (1, 1), (2, 1)")
    spark.sql(f"INSERT INTO {table} VALUES (2, 2), (3, 2)")
    assert [kind for kind, _ in faults(bergy, table)] == ["unique"]
    spark.sql(f"DELETE FROM {table} WHERE id = 2 AND n = 1")
    assert_sound(bergy, table)


@pytest.mark.parametrize(
    "total",
    [
        "records",
        "data-files",
        "delete-files",
        "position-deletes",
        "equality-deletes",
    ],
)
def test_a_false_total_is_a_fault_that_repair_counts_afresh(total, bergy, table, tmp_path):
    t = Table(tmp_path)
    file = t.data(ROWS)
    t.commit(file, t.positions((file, 0)), t.equalities([(5,)]))
    t.snapshots[0]["summary"][f"total-{total}"] = "0"
    register(bergy, table, t.save())
    assert faults(bergy, table, "--quick") == [("summary", str(t.metadata))]
    bergy.run("repair", table)
    assert verify(bergy, table, code=5)["newest_whole_snapshot"] not in (None, 1)


def test_a_false_count_of_added_rows_is_a_fault(bergy, tmp_path):
    t = Table(tmp_path)
    t.commit(t.data(ROWS))
    t.snapshots[0]["summary"] |= {"added-records": "7", "total-records": "3"}
    assert faults(bergy, t.save(), "--quick") == [("summary", str(t.metadata))]


def test_sequence_numbers_out_of_order_are_faults(bergy, tmp_path):
    t = Table(tmp_path / "entry")
    t.commit(t.data(ROWS, sequence_number=5))
    assert faults(bergy, t, "--quick") == [("sequence", t.manifests[0]["manifest_path"])]
    t = Table(tmp_path / "rows", version=3)
    t.commit(t.data(ROWS), next_row_id=2)
    assert faults(bergy, t, "--quick") == [("sequence", str(t.metadata))]


def test_row_ids_given_out_twice_are_a_fault(bergy, tmp_path):
    t = Table(tmp_path, version=3)
    t.commit(t.data(ROWS))
    t.next_row_id = 1
    t.commit(t.data(ROWS))
    t.snapshots[1]["parent-snapshot-id"] = 1
    assert {kind for kind, _ in faults(bergy, t.save())} == {"sequence"}


def test_a_key_that_a_scan_refuses_is_a_fault_of_its_file(bergy, tmp_path):
    nested = column(3, "s", struct_of(column(4, "key")))
    t = Table(tmp_path, [ID, nested])
    deletes = t.equalities([({"key": 7},)], [nested])
    t.commit(t.data([(1, {"key": 7})])).commit(deletes)
    assert "cannot be a key" in bergy.refuses("scan", t)
    assert faults(bergy, t) == [("unreadable", deletes["file_path"])]


def test_keys_dangle_beside_later_ones_that_apply(bergy, tmp_path):
    t = Table(tmp_path)
    same_commit, later = t.equalities([(1,)]), t.equalities([(2,)])
    result = verify(bergy, t.commit(t.data(ROWS), same_commit).commit(later))
    assert [note["file"] for note in result["notes"]] == [same_commit["file_path"]]


def test_dangling_deletes_are_a_note(bergy, tmp_path):
    t = Table(tmp_path)
    deletes = t.equalities([(1,)])
    result = verify(bergy, t.commit(t.data(ROWS), deletes))
    assert [(note["kind"], note["file"]) for note in result["notes"]] == [
        ("dangling-deletes", deletes["file_path"])
    ]


@pytest.mark.parametrize(("mode", "kind"), [("position-deletes", "avro"), ("deletion-vectors", "parquet")])
def test_sealing_sparks_files(mode, kind, bergy, spark, table):
    columns = "id, n" + ", _row_id, _last_updated_sequence_number" * (mode in LINEAGE_MODES)
    query = f"SELECT {columns} FROM {table} ORDER BY id"
    settings = stored_as(mode, {"write.format.default": kind})
    spark.sql(f"CREATE TABLE {table} USING iceberg {settings} AS SELECT id, 0 AS n FROM range(9)")
    spark.sql(f"UPDATE {table} SET n = 1 WHERE id = 4")
    expected = spark.sql(query)
    assert verify(bergy, table, "--seal")["newly_sealed_files"] == 3
    assert verify(bergy, table, "--seal")["newly_sealed_files"] == 0
    assert spark.sql(query) == expected
    spark.sql(f"INSERT INTO {table} VALUES (9, 0)")
    assert verify(bergy, table)["unsealed_files"] == 1
    for name in bergy.column(f"SELECT file_path FROM {table}.files WHERE record_count <> 1 OR content = 1"):
        whole = Path(name).read_bytes()
        for at in (0, len(whole) // 2, len(whole) - 9):
            Path(name).write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
            assert ("checksum", name) in faults(bergy, table)
        Path(name).write_bytes(whole)
    spark.sql(f"DELETE FROM {table} WHERE id = 0")
    spark.sql(f"CALL system.rewrite_manifests('{table}')")
    assert ids(spark, table) == list(range(1, 10))
    assert_sound(bergy, table)


@pytest.mark.parametrize("mode", ["position-deletes", "deletion-vectors"])
def test_spark_reads_what_is_left_once_a_lost_file_is_dropped(mode, bergy, spark, table):
    spark.sql(f"""CREATE TABLE {table} USING iceberg PARTITIONED BY (n) {stored_as(mode)}
        AS SELECT id, id % 2 AS n FROM range(8)""")
    spark.sql(f"DELETE FROM {table} WHERE id < 2")
    Path(bergy.value(f"SELECT DISTINCT _file FROM {table} WHERE n = 0")).unlink()
    bergy.run("repair", table, code=5)
    bergy.run("repair", table, "--drop-lost")
    spark.sql(f"INSERT INTO {table} VALUES (8, 0)")
    assert contents(spark, table) == [{"id": id, "n": id % 2} for id in (3, 5, 7, 8)]
