"""Spark reads a copy with all its history, and what it does to the copy leaves the original alone."""

import csv
import shutil
from pathlib import Path
from tempfile import mkdtemp

import pytest
from harness import Bergy
from interop.engines import Spark, ids
from py4j.protocol import Py4JJavaError
from row_modes import stored_as

LAYOUTS = {
    "position-deletes": {"write.format.default": "avro", "write.delete.granularity": "partition"},
    "deletion-vectors": {},
}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def history(bergy, spark, table, lineage):
    """The rows of each snapshot and ref, in one query."""
    versions = bergy.column(f"SELECT snapshot_id FROM {table}.snapshots") + ["'old'", "'audit'"]
    columns = "id, name" + ", _row_id, _last_updated_sequence_number" * lineage
    parts = [f'SELECT "{each}" AS version, {columns} FROM {table} VERSION AS OF {each}' for each in versions]
    return spark.sql(" UNION ALL ".join(parts) + " ORDER BY version, id")


def by_copy(bergy, table, source, target):
    (copied,) = bergy.rows("copy", table, target)
    return copied["metadata_location"]


def by_relocate(bergy, table, source, target):
    shutil.copytree(source, target)
    (moved,) = bergy.rows("relocate", target)
    return moved["metadata_location"]


def file_list(bergy, table, source, target, more=""):
    """Where the new metadata file is to be, and pairs of what to copy where."""
    staging = f"staging_location => '{mkdtemp(dir=target.parent)}'"
    prefixes = f"source_prefix => '{source}', target_prefix => '{target}'"
    (result,) = bergy.sql(f"CALL system.rewrite_table_path(table => '{table}', {prefixes}, {staging}{more})")
    lines = Path(result["file_list_location"]).read_text().splitlines()
    return f"{target}/metadata/{result['latest_version']}", list(csv.reader(lines))


def by_file_list(*arguments):
    metadata, pairs = file_list(*arguments)
    for old, new in pairs:
        Path(new).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(old, new)
    return metadata


each_way = pytest.mark.parametrize("way", [by_copy, by_relocate, by_file_list], ids=lambda way: way.__name__)


@pytest.fixture(scope="module", params=LAYOUTS)
def original(request, bergy, spark, java):
    """Its name, its folder, whether it has row ids, and its history."""
    table = f"db.original_{request.param.replace('-', '_')}"
    settings = stored_as(request.param, LAYOUTS[request.param])
    spark.sql(f"CREATE TABLE {table} (id INT, name STRING) USING iceberg PARTITIONED BY (name) {settings}")
    spark.sql(f"INSERT INTO {table} SELECT id, if(id % 2 = 0, 'a b/ü', 'c') FROM range(10)")
    spark.sql(f"DELETE FROM {table} WHERE id IN (0, 1)")
    bergy.sql(f"ALTER TABLE {table} CREATE TAG old; ALTER TABLE {table} CREATE BRANCH audit")
    spark.sql(f"UPDATE {table} SET name = 'c' WHERE id = 2")
    java.delete_equal(table, [{"id": 3}], partition={"name": "c"})
    bergy.sql(f"DELETE FROM {table}.branch_audit WHERE id = 9")
    spark.sql(f"CALL system.compute_partition_stats('{table}')")
    bergy.sql(f"CALL system.compute_table_stats('{table}')")
    lineage = request.param == "deletion-vectors"
    return table, bergy.warehouse.joinpath(*table.split(".")), lineage, history(bergy, spark, table, lineage)


@each_way
def test_a_copy_stands_alone(way, original, bergy, spark, java, table, tmp_path):
    name, source, lineage, expected = original
    before = files_in(source)
    metadata = way(bergy, name, source, tmp_path / "copy")
    source.rename(tmp_path / "away")
    try:
        spark.sql(f"CALL system.register_table('{table}', '{metadata}')")
        assert history(bergy, spark, table, lineage) == expected
        assert java.table(table).newPartitionStatisticsScan().scan().iterator().next().dataRecordCount() == 5
        bergy.run("verify", table)
    finally:
        (tmp_path / "away").rename(source)
    spark.sql(f"DELETE FROM {table} WHERE id = 4")
    assert ids(spark, table) == [2, 5, 6, 7, 8, 9]
    spark.sql(f"DROP TABLE {table} PURGE")
    assert not Path(metadata).exists()
    assert files_in(source) == before


def by_folder(spark, folder):
    """Spark would remember a table that it opened by its path."""
    reader = spark.session.newSession().read
    return sorted(row.id for row in reader.format("iceberg").load(str(folder)).collect())


def test_spark_opens_each_increment_by_its_folder(bergy, spark, table, tmp_path):
    spark.sql(
        f"CREATE TABLE {table} USING iceberg {stored_as('deletion-vectors')} AS SELECT id FROM range(4)"
    )
    bergy.run("copy", table, tmp_path / "copy")
    assert by_folder(spark, tmp_path / "copy") == [0, 1, 2, 3]
    spark.sql(f"DELETE FROM {table} WHERE id = 1")
    spark.sql(f"INSERT INTO {table} VALUES (4)")
    (copied,) = bergy.rows("copy", table, tmp_path / "copy")
    assert (copied["files"], copied["files_already_there"]) == (1, 1)
    spark.sql(f"DROP TABLE {table} PURGE")
    assert by_folder(spark, tmp_path / "copy") == [0, 2, 3, 4]


def test_a_file_list_from_a_version_on_completes_the_earlier_copy(bergy, spark, table, tmp_path):
    source, target = bergy.warehouse.joinpath(*table.split(".")), tmp_path / "copy"
    spark.sql(
        f"CREATE TABLE {table} USING iceberg {stored_as('position-deletes')} AS SELECT id FROM range(4)"
    )
    spark.sql(f"DELETE FROM {table} WHERE id = 1")
    first = Path(by_file_list(bergy, table, source, target)).name
    spark.sql(f"INSERT INTO {table} VALUES (4), (5)")
    spark.sql(f"DELETE FROM {table} WHERE id = 4")
    metadata = by_file_list(bergy, table, source, target, f", start_version => '{first}'")
    shutil.rmtree(source)
    spark.sql(f"CALL system.register_table('{table}_copy', '{metadata}')")
    assert ids(spark, f"{table}_copy") == [0, 2, 3, 5]
    bergy.run("verify", f"{table}_copy")


def test_a_file_list_from_a_version_on_has_only_new_files(bergy, table, tmp_path):
    source, target = bergy.warehouse.joinpath(*table.split(".")), tmp_path / "copy"
    bergy.sql(f"""CREATE TABLE {table} {stored_as("position-deletes")} AS SELECT id FROM range(4);
        DELETE FROM {table} WHERE id = 1""")
    first = Path(by_file_list(bergy, table, source, target)).name
    bergy.sql(f"INSERT INTO {table} VALUES (4)")
    _, pairs = file_list(bergy, table, source, target, f", start_version => '{first}'")
    assert [new for _, new in pairs if Path(new).exists()] == []


def test_a_relocated_hadoop_table_opens_by_its_folder(bergy, spark, java, tmp_path):
    schema = java.iceberg.spark.SparkSchemaUtil.convert(spark.session.range(1)._jdf.schema())
    java.iceberg.hadoop.HadoopTables().create(schema, str(tmp_path / "original"))
    spark.session.range(3).write.format("iceberg").mode("append").save(str(tmp_path / "original"))
    shutil.move(tmp_path / "original", tmp_path / "moved")
    bergy.run("relocate", tmp_path / "moved")
    spark.session.range(3, 4).write.format("iceberg").mode("append").save(str(tmp_path / "moved"))
    assert by_folder(spark, tmp_path / "moved") == [0, 1, 2, 3]
    assert not (tmp_path / "original").exists()


def test_purging_a_copy_spares_the_originals_outer_folders(bergy, spark, table, tmp_path):
    outer = {"write.data.path": tmp_path / "data", "write.metadata.path": tmp_path / "metadata"}
    settings = stored_as("position-deletes", outer | {"write.object-storage.enabled": "true"})
    spark.sql(f"CREATE TABLE {table} USING iceberg {settings} AS SELECT id FROM range(4)")
    spark.sql(f"DELETE FROM {table} WHERE id = 1")
    before = files_in(tmp_path)
    bergy.run("copy", table, f"{table}_copy")
    spark.sql(f"INSERT INTO {table}_copy VALUES (4)")
    assert ids(spark, f"{table}_copy") == [0, 2, 3, 4]
    spark.sql(f"DROP TABLE {table}_copy PURGE")
    assert files_in(tmp_path) == before


def test_purging_a_relocated_copy_spares_the_files_that_it_shares(bergy, spark, table, tmp_path):
    settings = stored_as("copy-on-write", {"write.data.path": tmp_path / "data"})
    bergy.sql(f"CREATE TABLE {table} {settings} AS SELECT id FROM range(4)")
    before = files_in(tmp_path / "data")
    metadata = by_relocate(bergy, table, bergy.warehouse.joinpath(*table.split(".")), tmp_path / "copy")
    spark.sql(f"CALL system.register_table('{table}_copy', '{metadata}')")
    assert ids(spark, f"{table}_copy") == [0, 1, 2, 3]
    try:
        spark.sql(f"DROP TABLE {table}_copy PURGE")
    except Py4JJavaError as error:
        assert "GC is disabled" in str(error)
    assert files_in(tmp_path / "data") == before


def test_spark_takes_over_a_relocated_warehouse(spark, tmp_path):
    first, second = Bergy(tmp_path / "first"), Bergy(tmp_path / "second")
    first.sql(f"""CREATE TABLE db.t {stored_as("position-deletes")} AS SELECT id FROM range(4);
        DELETE FROM db.t WHERE id = 1""")
    shutil.copytree(first.warehouse, second.warehouse)
    before = files_in(first.warehouse)
    second.run("relocate")
    there = Spark(spark.session.newSession())
    there.session.conf.set("spark.sql.catalog.bergy.uri", f"jdbc:sqlite:{second.warehouse}/catalog.db")
    there.sql("INSERT INTO db.t VALUES (4)")
    assert ids(there, "db.t") == ids(second, "db.t") == [0, 2, 3, 4]
    there.sql("DROP TABLE db.t PURGE")
    assert files_in(first.warehouse) == before
