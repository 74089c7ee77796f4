"""One catalog.db, shared by three engines."""

import shutil

import pyarrow as pa
from harness import Bergy
from interop.engines import PyIceberg, ids

SCHEMA = pa.schema({"id": pa.int64()})


def test_namespaces_and_renames(writer, bergy, spark, pyiceberg, table):
    other = spark if writer is bergy else bergy
    space = table.replace(".", "_")
    writer.sql(f"CREATE NAMESPACE {space} WITH PROPERTIES ('team' = 'ice')")
    assert space in other.column("SHOW NAMESPACES")
    assert pyiceberg.catalog.load_namespace_properties(space)["team"] == "ice"

    other.sql(f"CREATE TABLE {table} USING iceberg AS SELECT 1 AS id")
    writer.sql(f"ALTER TABLE {table} RENAME TO {space}.moved")
    assert [row["tableName"] for row in other.sql(f"SHOW TABLES IN {space}")] == ["moved"]
    assert not pyiceberg.catalog.table_exists(table)
    other.sql(f"INSERT INTO {space}.moved VALUES (2)")
    assert ids(writer, f"{space}.moved") == pyiceberg.ids(f"{space}.moved") == [1, 2]

    writer.sql(f"DROP TABLE {space}.moved")
    writer.sql(f"DROP NAMESPACE {space}")
    assert space not in other.column("SHOW NAMESPACES")


def test_nested_namespaces(bergy, spark, pyiceberg):
    pyiceberg.catalog.create_namespace("outer_space.a")
    pyiceberg.catalog.create_table("outer_space.a.t", SCHEMA)
    pyiceberg.append("outer_space.a.t", [{"id": 1}])
    bergy.sql("CREATE TABLE outer_space.b.t AS SELECT * FROM outer_space.a.t")
    assert sorted(spark.column("SHOW NAMESPACES IN outer_space")) == ["outer_space.a", "outer_space.b"]
    assert ids(spark, "outer_space.b.t") == pyiceberg.ids("outer_space.b.t") == [1]


def test_sparks_views_are_not_taken_for_tables(bergy, spark):
    bergy.sql("CREATE TABLE viewed.t AS SELECT 1 AS id")
    spark.sql("CREATE VIEW viewed.v AS SELECT * FROM viewed.t")
    assert [row["tableName"] for row in bergy.sql("SHOW TABLES IN viewed")] == ["t"]
    bergy.refuses_sql("CREATE TABLE viewed.v (id INT)")
    assert ids(spark, "viewed.v") == [1]


def test_a_copy_of_pyicebergs_warehouse_leaves_the_original_alone(tmp_path):
    home = tmp_path / "original"
    original = PyIceberg(home)
    original.catalog.create_namespace("db")
    original.catalog.create_table("db.t", SCHEMA)
    original.append("db.t", [{"id": 1}])
    copy = Bergy(shutil.copytree(home, tmp_path / "copy"))

    def originals():
        return {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}

    before = originals()
    assert ids(copy, "db.t") == [1]
    copy.run("relocate", "db")
    for n in (2, 3):
        copy.sql(f"INSERT INTO db.t VALUES ({n})")
        assert originals() == before
    assert original.ids("db.t") == [1]

    shutil.rmtree(home)
    assert ids(copy, "db.t") == [1, 2, 3]
