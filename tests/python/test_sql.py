from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import pytest

import bergy

LARGE = "SELECT id FROM range(5000000)"


def test_a_script_runs_and_says_what_it_committed(catalog):
    result = catalog.sql("CREATE TABLE db.t (id INT); USE db; INSERT INTO t VALUES (1), (2);")
    assert result.committed[-1] == "inserted 2 rows into db.t"
    assert (repr(result), result.to_pylist()) == ("\n".join(result.committed), [])
    catalog.sql("MERGE INTO t USING (SELECT 2 AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE")
    assert catalog.sql("FROM t").to_pylist() == [{"id": 1}]
    assert catalog.sql("CALL system.rewrite_data_files('db.t')").to_pandas().shape[0] == 1
    assert catalog.sql("-- nothing").count() == 0


def test_an_error_names_its_line_and_what_came_before(catalog):
    with pytest.raises(bergy.NotFoundError, match="db.missing") as caught:
        catalog.sql("CREATE TABLE db.t (id INT);\nSELECT * FROM db.missing;\nDROP TABLE db.t")
    assert caught.value.__notes__ == [
        "in the statement at line 2",
        "committed before the error: created table db.t",
    ]
    assert catalog.table_exists("db.t")


def test_values_are_pythons_own(catalog):
    query = """SELECT 1::UTINYINT, sum(2), 1.50, 'a'::ENUM('a'), [1, 2]::INT[2], NULL, uuid() IS NULL,
        TIMESTAMP '2024-01-01 01:00:00+01:00', {'a': [map('k', 1)]}"""
    assert list(catalog.sql(query)) == [
        (
            1,
            2,
            Decimal("1.5"),
            "a",
            [1, 2],
            None,
            False,
            datetime(2024, 1, 1, tzinfo=UTC),
            {"a": [[("k", 1)]]},
        )
    ]
    with pytest.raises(bergy.UnsupportedError, match="column span"):
        catalog.sql("SELECT INTERVAL 1 MONTH AS span").to_pylist()
    with pytest.raises(bergy.ValidationError, match="names must differ"):
        catalog.sql("SELECT 1 AS a, 2 AS a").to_pylist()


def test_a_small_result_outlives_later_statements(catalog):
    first = catalog.sql("SELECT 1 AS n")
    catalog.sql("SELECT 2")
    assert list(first) == list(first) == [(1,)]


def test_a_large_result_is_streamed_once_and_never_cut_short(catalog):
    large = catalog.sql(LARGE)
    assert repr(large).endswith("…")
    assert duckdb.connect().from_arrow(large).count("*").fetchall() == [(5_000_000,)]
    with pytest.raises(bergy.ValidationError, match="read once"):
        large.count()
    large, apart = catalog.sql(LARGE), catalog.session().sql(LARGE)
    catalog.sql("SELECT 1")
    with pytest.raises(bergy.ValidationError, match="statement"):
        large.to_arrow()
    assert apart.count() == 5_000_000


def test_each_thread_has_its_own_transaction(catalog):
    catalog.sql("CREATE TABLE db.t (id INT); BEGIN; INSERT INTO db.t VALUES (1)")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(catalog.sql, "FROM db.t").result().count() == 0
    catalog.sql("COMMIT")
    session = catalog.session()
    session.sql("BEGIN; DELETE FROM db.t")
    assert session.in_transaction
    del session
    assert catalog.sql("FROM db.t").count() == 1


def test_a_script_that_fails_ends_its_own_transaction(catalog):
    with pytest.raises(bergy.ValidationError, match="nope"):
        catalog.sql("CREATE TABLE db.t (id INT); BEGIN; INSERT INTO db.t VALUES (1); SELECT nope; COMMIT")
    catalog.sql("INSERT INTO db.t VALUES (2)")
    assert list(catalog.load_table("db.t").scan()) == [(2,)]


def test_pandas_gets_an_unsigned_long_whole(catalog):
    most = 2**64 - 1
    frame = catalog.sql(f"SELECT n, [n] AS l FROM (VALUES ({most}::UBIGINT), (NULL)) t(n)").to_pandas()
    assert (frame["n"].dtype.name, int(frame["n"][0]), int(frame["l"][0][0])) == ("UInt64", most, most)


def test_a_row_without_names_keeps_every_member(catalog):
    assert list(catalog.sql("SELECT (1, 'a'), [(2, 3)]")) == [((1, "a"), [(2, 3)])]


def test_the_end_of_the_day_is_not_its_start(catalog):
    with pytest.raises(bergy.UnsupportedError, match="column closes has the time 24:00"):
        catalog.sql("SELECT TIME '24:00:00' AS closes").to_pylist()
