"""Views, and the warning that Spark would read one differently."""

import pytest
from row_modes import tuples


@pytest.fixture(autouse=True)
def table(bergy):
    bergy.sql(
        "CREATE TABLE db.t (id INT, s STRING, d DECIMAL(5, 2), l ARRAY<INT>); "
        "INSERT INTO db.t VALUES (1, 'a', 1.5, [7])"
    )


def test_a_view_finds_its_tables_from_where_it_was_made(bergy):
    bergy.sql("""
        CREATE TABLE other.t AS SELECT 2 AS id; USE db; CREATE VIEW v AS SELECT id FROM t -- the end
        ; ALTER VIEW v RENAME TO w""")
    assert bergy.column("USE other; FROM db.w") == [1]
    assert bergy.column("USE db; WITH t AS (SELECT 3 AS id) FROM w") == [1]


def test_a_view_reads_a_transactions_writes_and_feeds_a_merge(bergy):
    bergy.sql("""
        CREATE VIEW db.v AS SELECT id + 1 AS id FROM db.t; BEGIN; INSERT INTO db.t (id) VALUES (2);
        MERGE INTO db.t t USING db.v ON t.id = v.id WHEN NOT MATCHED THEN INSERT (id) VALUES (v.id);
        COMMIT""")
    assert bergy.column("SELECT id FROM db.t ORDER BY id") == [1, 2, 3]


def test_a_view_cannot_contain_itself(bergy):
    bergy.sql("CREATE VIEW db.a AS FROM db.t; CREATE VIEW db.b AS FROM db.a")
    assert "db.a" in bergy.refuses_sql("CREATE OR REPLACE VIEW db.a AS FROM db.b")


def test_views_and_tables_are_not_taken_for_each_other(bergy):
    bergy.sql("CREATE VIEW db.v AS SELECT id FROM db.t")
    for statement in (
        "DROP TABLE db.v",
        "DROP VIEW db.t",
        "DELETE FROM db.v",
        "CREATE OR REPLACE VIEW db.t AS SELECT 1 AS n",
        "CREATE OR REPLACE TABLE db.v AS SELECT 1 AS n",
        "ALTER TABLE db.t RENAME TO v",
        "ALTER VIEW db.v RENAME TO t",
    ):
        bergy.refuses_sql(statement)
    assert bergy.column("FROM db.v") == [1]


def test_a_view_keeps_its_columns(bergy):
    bergy.sql("CREATE VIEW db.v (a, b, c, d) AS SELECT * FROM db.t; ALTER TABLE db.t ADD COLUMN n INT FIRST")
    assert tuples(bergy.sql("SELECT a, b FROM db.v")) == [(1, "a")]


def test_a_view_that_starts_with_from_keeps_its_columns(bergy):
    bergy.sql("CREATE VIEW db.v AS FROM db.t; ALTER TABLE db.t ADD COLUMN n INT FIRST")
    assert tuples(bergy.sql("SELECT id, s FROM db.v")) == [(1, "a")]


@pytest.mark.parametrize(
    ("query", "warns"),
    [
        ('SELECT "s" AS x FROM db.t', True),
        ("SELECT id FROM db.t ORDER BY s LIMIT 1", True),
        ("SELECT rank() OVER (ORDER BY s) AS x FROM db.t", True),
        ("SELECT CAST(d AS INT) AS x FROM db.t", True),
        ("SELECT 1 / id AS x FROM db.t", True),
        ("SELECT d / 7 AS x FROM db.t", True),
        ("SELECT concat(s, s) AS x FROM db.t", True),
        (r"SELECT 'a\n' AS x", True),
        ("SELECT id ^ 2 AS x FROM db.t", True),
        ("SELECT log(id) AS x FROM db.t", True),
        ("SELECT l[1] AS x FROM db.t", True),
        ("SELECT regexp_replace(s, 'a', 'b') AS x FROM db.t", True),
        ("SELECT dayofweek(DATE '2024-01-14') AS x", True),
        ("SELECT split(s, '[,;]') AS x FROM db.t", True),
        ("SELECT split(s, ',') AS x, substr(s, 1, 2) AS y, trim(s) AS z FROM db.t", False),
        ("SELECT s || '^' AS x, id / 2 AS y, log(2, id) AS z FROM db.t ORDER BY s NULLS LAST LIMIT 1", False),
    ],
)
def test_creating_warns_of_a_difference_from_spark(bergy, query, warns):
    assert ("Spark" in bergy.run("sql", "-c", f"CREATE VIEW db.v AS {query}").stderr) == warns
    assert bergy.sql("FROM db.v") == bergy.sql(query)
