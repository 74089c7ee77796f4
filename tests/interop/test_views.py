"""A view gives the same rows in both engines, or bergy refuses it."""

import gzip
import json

import pytest


@pytest.fixture(scope="module")
def source(bergy):
    bergy.sql("""CREATE TABLE db.view_source (id INT, s STRING, d DECIMAL(5, 2), l ARRAY<INT>);
                 INSERT INTO db.view_source VALUES (1, 'a', 1.75, [7, 8]), (2, NULL, 2.25, [NULL, 1])""")
    return "db.view_source"


def test_engines_replace_each_others_views(writer, bergy, spark, source, table):
    other = spark if writer is bergy else bergy
    writer.sql(f"CREATE VIEW {table} (n COMMENT 'key', m) AS SELECT id, nvl(s, 'none') FROM {source}")
    assert other.sql(f"SELECT * FROM {table} ORDER BY n") == [{"n": 1, "m": "a"}, {"n": 2, "m": "none"}]
    (file,) = (bergy.warehouse / table.replace(".", "/") / "metadata").glob("*.json")
    text = gzip.decompress(file.read_bytes()) if ".gz." in file.name else file.read_bytes()
    (representation,) = json.loads(text)["versions"][0]["representations"]
    assert representation["dialect"] == ("bergy" if writer is bergy else "spark")
    other.sql(
        f"CREATE OR REPLACE VIEW {table} TBLPROPERTIES ('replace.drop-dialect.allowed' = 'true') "
        f"AS SELECT count(*) AS n FROM {source}"
    )
    assert writer.sql(f"SELECT * FROM {table}") == [{"n": 2}]
    writer.sql(f"DROP VIEW {table}")


@pytest.mark.parametrize(
    "columns", ["*", "id + 1, upper(s)", "count(*), sum(id)", "named_struct('a', id) AS p"]
)
def test_columns_that_have_no_names_of_their_own(columns, writer, bergy, spark, source, table):
    writer.sql(f"CREATE VIEW {table} AS SELECT {columns} FROM {source} WHERE id = 1")
    assert spark.sql(f"SELECT * FROM {table}") == bergy.sql(f"SELECT * FROM {table}")


@pytest.mark.parametrize(
    "query",
    [
        'SELECT "s" AS x FROM {}',
        "SELECT id AS x FROM {} ORDER BY s LIMIT 1",
        "SELECT id AS x FROM {} ORDER BY s",
        "SELECT sort_array(l) AS x FROM {}",
        "SELECT CAST(d AS INT) AS x FROM {}",
        "SELECT CAST(d AS SHORT) AS x FROM {}",
        "SELECT try_cast(d AS INT) AS x FROM {}",
        "SELECT d / 7 AS x FROM {}",
        "SELECT CAST(d / 7 AS STRING) AS x FROM {}",
        "SELECT avg(d * d) AS x FROM {}",
        "SELECT concat(s, 'x') AS x FROM {}",
        r"SELECT length('a\n') AS x FROM {}",
        "SELECT id ^ 2 AS x FROM {}",
        "SELECT log(id) AS x FROM {}",
        "SELECT l[1] AS x FROM {}",
        "SELECT l[1 - 1] AS x FROM {}",
        "SELECT array(1, 2)[1] AS x FROM {}",
    ],
)
def test_a_view_of_sparks_never_gives_other_rows(query, bergy, spark, source, table):
    spark.sql(f"CREATE VIEW {table} AS {query.format(source)}")
    theirs = ours = spark.sql(f"SELECT * FROM {table}")
    try:
        ours = bergy.sql(f"SELECT * FROM {table}")
    except AssertionError as refusal:
        assert "exit 1" in str(refusal)
    assert sorted(ours, key=str) == sorted(theirs, key=str)
