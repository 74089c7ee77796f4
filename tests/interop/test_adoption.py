"""Files and tables that exist already, taken over by add_files and register_table."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest
from interop.engines import contents, ids, metrics, plain, properties
from interop.samples import EVERYTHING, values

FORMATS = ["parquet", "orc"]
COLUMNS = {name: EVERYTHING[name] for name in EVERYTHING if name not in ("tz", "ntz")}
UP_TO_STRING = [str(field_id) for field_id in range(1, list(COLUMNS).index("s") + 3)]
# Hive escapes all but the first two, and has a folder of its own for null.
REGIONS = ["north", "ü +", "a/b=c", "50%: #1", None]
# Spark's TIMESTAMP is an instant in Parquet and a clock's reading in ORC: the type, and how a value ends.
TIMESTAMPS = {"parquet": ("TIMESTAMP", "+00:00"), "orc": ("TIMESTAMP_NTZ", "")}


def sold(kind="parquet"):
    clock = "10:20:30.123456" + TIMESTAMPS[kind][1]
    return [
        {"id": n, "ts": f"2024-01-1{n}T{clock}", "region": region, "day": f"2024-01-1{n % 2}"}
        for n, region in enumerate(REGIONS)
    ]


def write_sales(spark, folder, kind):
    rows = spark.session.range(len(REGIONS)).selectExpr(
        "CAST(id AS INT) AS id",
        "CAST('2024-01-1' || id || ' 10:20:30.123456' AS TIMESTAMP) AS ts",
        f"array({', '.join(repr(region) if region else 'NULL' for region in REGIONS)})[id] AS region",
        "date_add(DATE '2024-01-10', CAST(id % 2 AS INT)) AS day",
    )
    rows.write.partitionBy("region", "day").format(kind).save(str(folder))


def create_sales(engine, table, kind="parquet", version=2):
    engine.sql(
        f"CREATE TABLE {table} (id INT, ts {TIMESTAMPS[kind][0]}, region STRING, day DATE) USING iceberg "
        f"PARTITIONED BY (region, day) {properties({'format-version': version})}"
    )


def add_files(engine, table, folder, kind, more=""):
    source = f"source_table => '`{kind}`.`{folder}`'"
    return engine.column(f"CALL system.add_files(table => '{table}', {source}{more})")[0]


@pytest.fixture(scope="module")
def sales(spark, tmp_path_factory):
    """A folder for each format, as Spark writes them without Iceberg."""
    folders = {kind: tmp_path_factory.mktemp("hive") / kind for kind in FORMATS}
    for kind, folder in folders.items():
        write_sales(spark, folder, kind)
    assert pq.read_metadata(next(folders["parquet"].rglob("*.parquet"))).schema[1].physical_type == "INT96"
    return folders


@pytest.mark.parametrize(("kind", "version"), [("parquet", 1), ("parquet", 2), ("parquet", 3), ("orc", 2)])
def test_a_hive_folder(writer, kind, version, sales, bergy, spark, table):
    create_sales(writer, table, kind, version)
    assert add_files(writer, table, sales[kind], kind) == len(REGIONS)
    for path in bergy.column(f"SELECT file_path FROM {table}.files"):
        assert Path(path.removeprefix("file:")).is_relative_to(sales[kind])
    for engine in (bergy, spark):
        assert contents(engine, table) == sold(kind)
        assert ids(engine, table, "region = 'a/b=c' OR region IS NULL") == [2, 4]
        assert ids(engine, table, "ts > '2024-01-12 00:00:00' AND day = DATE '2024-01-11'") == [3]
    assert bergy.plan(table, "region = '50%: #1'")["files"] == 1


def test_a_partition_filter_and_duplicates(sales, bergy, spark, table):
    create_sales(bergy, table)
    only = ", partition_filter => map('day', '2024-01-1{}')"
    assert add_files(bergy, table, sales["parquet"], "parquet", only.format(1)) == 2
    assert ids(spark, table) == [1, 3]
    assert add_files(spark, table, sales["parquet"], "parquet", only.format(0)) == 3
    again = f"CALL system.add_files('{table}', '`parquet`.`{sales['parquet']}`'{only.format(0)})"
    assert "already" in bergy.refuses_sql(again)
    assert contents(bergy, table) == sold()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_type_gets_sparks_metrics_and_name_mapping(kind, bergy, spark, pyiceberg, table, tmp_path):
    rows = [[cells[n][0] for _, cells in COLUMNS.values()] for n in range(2)] + [["NULL"] * len(COLUMNS)]
    typed = [zip(row, COLUMNS.items(), strict=True) for row in rows]
    selects = [", ".join(f"CAST({cell} AS {of}) AS {name}" for cell, (name, (of, _)) in row) for row in typed]
    query = " UNION ALL ".join(f"SELECT {n} AS id, {cells}" for n, cells in enumerate(selects, 1))
    spark.session.sql(query).coalesce(1).write.format(kind).save(str(tmp_path / "flat"))
    declared = ", ".join(f"{name} {of}" for name, (of, _) in COLUMNS.items())
    for engine, name in ((bergy, table), (spark, f"{table}_spark")):
        engine.sql(f"CREATE TABLE {name} (id INT, {declared}) USING iceberg")
        assert add_files(engine, name, tmp_path / "flat", kind) == 1
        assert contents(bergy, name) == contents(spark, name) == plain(values(COLUMNS))
    assert pyiceberg.table(table).name_mapping() == pyiceberg.table(f"{table}_spark").name_mapping()
    ours, theirs = metrics(spark, table), metrics(spark, f"{table}_spark")
    if kind == "parquet":
        assert ours == theirs
    # Of ORC, Java has no NaN counts and no bounds for binary, and counts nested columns in its own way.
    for name in ("value_counts", "null_value_counts", "lower_bounds", "upper_bounds"):
        assert [ours[name][key] for key in UP_TO_STRING] == [theirs[name][key] for key in UP_TO_STRING]


@pytest.mark.parametrize("kind", FORMATS)
def test_adopted_files_follow_later_changes(writer, kind, sales, bergy, spark, table):
    other = spark if writer is bergy else bergy
    create_sales(writer, table, kind)
    add_files(writer, table, sales[kind], kind)
    for change in ("RENAME COLUMN ts TO sold", "ALTER COLUMN id TYPE BIGINT", "ADD COLUMN note STRING"):
        other.sql(f"ALTER TABLE {table} {change}")
    other.sql(f"INSERT INTO {table} (id, region, note) VALUES (5, 'a/b=c', 'new')")
    expected = [{"sold": row["ts"], "note": None} for row in sold(kind)] + [{"sold": None, "note": "new"}]
    for engine in (bergy, spark):
        assert engine.sql(f"SELECT sold, note FROM {table} ORDER BY id") == expected


def test_pyiceberg_reads_what_bergy_adopted(sales, bergy, pyiceberg, table):
    create_sales(bergy, table)
    add_files(bergy, table, sales["parquet"], "parquet")
    assert pyiceberg.contents(table) == sold()


def test_register_table(writer, bergy, spark, pyiceberg, table):
    other = spark if writer is bergy else bergy
    other.sql(f"CREATE TABLE {table}_old USING iceberg AS SELECT id FROM range(3)")
    original = pyiceberg.table(f"{table}_old")
    pyiceberg.catalog.drop_table(f"{table}_old")
    assert writer.sql(f"CALL system.register_table('{table}', '{original.metadata_location}')") == [
        {
            "current_snapshot_id": original.current_snapshot().snapshot_id,
            "total_records_count": 3,
            "total_data_files_count": 1,
        }
    ]
    bergy.sql(f"INSERT INTO {table} VALUES (3)")
    spark.sql(f"INSERT INTO {table} VALUES (4)")
    assert ids(bergy, table) == ids(spark, table) == pyiceberg.ids(table) == list(range(5))
    assert pyiceberg.table(table).metadata.table_uuid == original.metadata.table_uuid
